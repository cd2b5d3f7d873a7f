//! What the source shows of the queue or the event that the main thread waits on, where no producer is to blame.

use super::Waits;
use crate::evidence::loops::Change;
use crate::evidence::wait::{Party, Thing, Wait, Waker};

const GIVE_BACK: &str =
    "put the item back on every path, in `finally`, and take no second one while holding the first.";
const SHARE: &str = "use the kind of queue or event that processes share: one for threads works only within a process.";

impl Waits<'_> {
    pub(super) fn follow_queues(&mut self) {
        let Some(&main) = self.own().first().filter(|_| !self.evidence.facts.forked) else { return };
        if let Some(wait) = self.on_copy(main).or_else(|| self.on_pool(main)) {
            self.waits.insert(main, wait);
        }
    }

    /// A function that puts back what it has taken uses the queue as a pool.
    fn on_pool(&self, party: Party) -> Option<Wait> {
        let wait = self.of(party).filter(|it| it.waker == Waker::AnyInProcess && it.thing == Thing::Item)?;
        let frame = self.own_frames(party).next()?;
        let text = self.evidence.statement(frame)?.text;
        let of_method = || Some(text.split_once(".get(")?.0.trim_start_matches("await "));
        let name = text.strip_prefix("take!(").and_then(|rest| rest.strip_suffix(')')).or_else(of_method)?;
        let (source, line) = (self.source_of(frame)?, frame.line?);
        let puts = |later: &str| later.contains(&format!("{name}.put")) || later.contains(&format!("put!({name},"));
        (!source.is_in_loop(line) && source.rest_of_function(line).any(puts)).then_some(())?;
        let remark = format!(
            "That function puts back what it takes from `{name}`, so an earlier use has probably kept its item."
        );
        Some(wait.clone().remarking(remark).if_left(GIVE_BACK))
    }

    /// What a child does to its copy of a queue or an event of threads ends no wait here.
    fn on_copy(&self, party: Party) -> Option<Wait> {
        let is_private =
            |it: &&Wait| it.waker == Waker::AnyInProcess && matches!(it.thing, Thing::Item | Thing::Notification);
        let wait = self.of(party).filter(is_private)?;
        let path = wait.object.strip_suffix('`')?.rsplit('`').next()?;
        let frame = self.own_frames(party).next()?;
        let source = self.source_of(frame)?;
        let changes = source.changes(path, frame.line?);
        let is_in_child = |change: &Change| change.function.as_ref().is_some_and(|it| source.starts_process_with(it));
        let function = changes.first().filter(|_| changes.iter().all(is_in_child))?.function.as_ref()?;
        let remark = format!("`{path}` is changed only in {function}, which a child process runs on a copy of it.");
        Some(wait.clone().remarking(remark).if_left(SHARE))
    }
}
