//! Takes samples of living processes to stored reports.

use super::Collector;
use crate::capture::pin_modules_missing_at_capture;
use crate::files::{ProcessFiles, Root};
use crate::parallel;
use crate::sources::attach::{self, Care};
use crate::sources::witness::requests;
use anyhow::Result;
use lastgasp_report::render::{self, words};
use lastgasp_report::{Event, Report};
use lastgasp_snapshot::activity::EarlierCrash;
use lastgasp_snapshot::{Facts, core_file};
use lastgasp_store::{Filter, RowRange, Stores};
use lastgasp_wire::places::RUN_VARIABLE;
use std::collections::BTreeMap;
use std::time::Duration;

impl Collector {
    /// The processes' reports, and for each that has none the reason.
    pub fn add_samples(&self, pids: &[u32]) -> (Vec<Report>, Vec<String>) {
        let mut by_witness = BTreeMap::<_, Vec<_>>::new();
        pids.iter().for_each(|&pid| by_witness.entry(requests::needed_for(pid)).or_default().push(pid));
        let outcomes = by_witness.into_iter().flat_map(|(witness, its_pids)| match witness {
            Some(witness) => parallel::map(requests::ask(witness, &its_pids), |core| self.add_core(&core?, pids)),
            None => parallel::map(attach::sample_all(&its_pids, &self.images, Care::Once), |sample| {
                let mut sample = sample?;
                mention_children(&mut sample.snapshot.facts, pids);
                self.recall_crashes(&mut sample.snapshot.facts);
                let memory = sample.gather()?;
                self.add(&sample.snapshot, &memory, &sample.files)
            }),
        });
        let (mut reports, mut errors) = (Vec::new(), Vec::new());
        for outcome in outcomes {
            outcome.map_or_else(|error| errors.push(format!("{error:#}")), |report| reports.push(report));
        }
        // One hang is one bug, however many processes it holds up.
        for report in render::regrouped(&reports) {
            errors.extend(self.store.add_report(&Report { seen: None, ..report }).err().map(|error| error.to_string()));
        }
        (reports, errors)
    }

    fn add_core(&self, bytes: &[u8], sampled: &[u32]) -> Result<Report> {
        let mut core = core_file::read(bytes)?;
        mention_children(&mut core.snapshot.facts, sampled);
        self.recall_crashes(&mut core.snapshot.facts);
        let files = ProcessFiles::new(&self.images, Root::own());
        pin_modules_missing_at_capture(&core.snapshot, &core.memory, &files);
        self.add(&core.snapshot, &core.memory, &files)
    }

    /// Adds the stored crashes that may be those of its children. A store that cannot be searched adds none.
    fn recall_crashes(&self, facts: &mut Facts) -> Option<()> {
        const MOST_ROWS: usize = 1024;
        const MOST_CRASHES: usize = 16;
        let activity = facts.activity.as_mut().filter(|activity| activity.has_lost_child())?;
        let run = facts.environment.iter().find_map(|it| it.strip_prefix(RUN_VARIABLE)?.strip_prefix('='))?;
        let since = facts.time.checked_sub(Duration::from_millis(facts.age_ms?)).ok();
        let filter = Filter { since, host: facts.host.name.clone(), ..Filter::default() };
        let rows = Stores::from(self.store.clone()).list(&filter, RowRange::first(MOST_ROWS)).ok()?;
        let ends = rows.iter().filter(|row| row.event() != Event::Sampled).take(MOST_CRASHES);
        let reports = ends.filter_map(|row| self.store.report(&row.id).ok());
        activity.crashes = reports.filter(|it| it.process.run.as_deref() == Some(run)).map(earlier_crash).collect();
        Some(())
    }
}

fn earlier_crash(report: Report) -> EarlierCrash {
    let end = match report.signal.as_ref().filter(|_| report.event == Event::Crashed) {
        Some(signal) => format!("crashed with {}", signal.name),
        None => words::ending(&report),
    };
    let place = words::culprit(&report).map(|culprit| format!(" in {culprit}")).unwrap_or_default();
    EarlierCrash { pid: report.process.pid, executable: report.process.executable, id: report.id, ending: end + &place }
}

fn mention_children(facts: &mut Facts, sampled: &[u32]) {
    let children = facts.activity.iter().filter_map(|activity| activity.own()).flat_map(|own| &own.children);
    let children = match children.filter(|child| !sampled.contains(child)).count() {
        0 => return,
        1 => "1 child process".to_owned(),
        count => format!("{count} child processes"),
    };
    facts.notes.push(format!("It has {children}. `lastgasp snap --tree {}` takes the whole job.", facts.pid));
}
