//! Samples the threads that use the CPU, to tell a loop that gets nowhere from a computation.
//!
//! A computation has a counter, a pointer or a sum that keeps taking new values. In a loop that only waits, every
//! register and every word of memory goes round among a few.

use super::survey::{bytes_moved, io_counts, page_faults, stream, time_on_cpu};
use super::{Frozen, threads};
use foldhash::HashMap;
use lastgasp_snapshot::activity::{BusyThread, FutileCall, Motion};
use lastgasp_snapshot::cpu::{MIN_PAGE_SIZE, SystemCall};
use lastgasp_snapshot::{Call, Memory, Snapshot, Thread, words};
use nix::unistd::Pid;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

const SAMPLES: usize = 24;
const PAUSE: Duration = Duration::from_millis(2);
/// A sample counts once the thread has run for so many nanoseconds since the last. On a crowded machine it may not have.
const LEAST_RUN: u64 = 300_000;
const LONGEST: Duration = Duration::from_millis(600);
/// A thread that has run for less than this share of the time, as a poll with a pause does, is not using the CPU.
const LEAST_SHARE: f64 = 0.01;
/// An interpreter's own counters may account for so many words that advance.
const FEW_WORDS: usize = 64;
const MOST_THREADS: usize = 8;
/// Memory is watched in blocks of this size.
const BLOCK: u64 = 128;
const MOST_BLOCKS: usize = 4096;
/// How much of a busy thread's stack is watched.
const STACK_REACH: u64 = 64 << 10;

/// The values that a register or a word has had, each once for every time that it changed.
#[derive(Default)]
struct History(Vec<u64>);

impl History {
    fn add(&mut self, value: u64) {
        if self.0.last() != Some(&value) {
            self.0.push(value);
        }
    }

    /// Whether it changed a few times and never went back, or had another value in nearly every sample.
    fn advances(&self) -> bool {
        let distinct = self.0.iter().collect::<foldhash::HashSet<_>>().len();
        distinct > 3 && distinct == self.0.len() || distinct > SAMPLES * 3 / 4
    }
}

struct Busy<'a> {
    thread: &'a Thread,
    for_collector: u32,
    samples: usize,
    time_on_cpu: [u64; 2],
    registers: Vec<History>,
    /// Its CPU has a link register, and that has kept its first value.
    has_kept_link: bool,
    /// The system calls that samples caught at their ends, with their results.
    calls: Vec<(SystemCall, i64)>,
}

impl Busy<'_> {
    /// A program that goes through many files opens them too, and gets data now and then.
    fn futile_call(&self, snapshot: &Snapshot) -> Option<FutileCall> {
        let meaning = |call: &SystemCall| call.meaning(snapshot.architecture);
        let is_transfer = |it: &&(SystemCall, i64)| match meaning(&it.0) {
            Call::Read(_) | Call::Open(_) => true,
            // It may log each turn.
            other => matches!(other, Call::Write(_)) && it.1 < 0,
        };
        let transfers = self.calls.iter().filter(is_transfer);
        let &(first, result) = transfers.clone().next().filter(|it| it.1 <= 0)?;
        let (Call::Read(descriptor) | Call::Write(descriptor)) = meaning(&first) else { return None };
        transfers.clone().all(|it| meaning(&it.0) == meaning(&first) && it.1 == result).then_some(())?;
        Some(FutileCall {
            name: snapshot.architecture.system_call_name(first.number?)?.to_owned(),
            descriptor: (descriptor >= 0).then_some(descriptor),
            target: stream(snapshot.facts.pid, descriptor),
            error: result.checked_neg()?.try_into().ok()?,
            count: transfers.count(),
        })
    }
}

/// `running` has each thread's own id and the collector's. It needs a thread of its own, whose end frees any thread
/// that was slow to stop.
pub fn watch_motion(snapshot: &Snapshot, frozen: &Frozen, running: &[(u32, u32)]) -> Option<Motion> {
    let (live, pid, start) = (&frozen.live, snapshot.facts.pid, Instant::now());
    let busy = running.iter().filter_map(|&(id, for_collector)| {
        let thread = snapshot.threads.iter().find(|thread| thread.id == id)?;
        let time_on_cpu = [time_on_cpu(pid, for_collector)?; 2];
        let (has_kept_link, (samples, registers, calls)) = (thread.registers.link().is_some(), Default::default());
        let busy = Busy { thread, for_collector, samples, time_on_cpu, registers, has_kept_link, calls };
        thread.registers.interrupted_call(live).is_none().then_some(busy)
    });
    let mut busy: Vec<_> = busy.take(MOST_THREADS).collect();
    busy.first()?;
    let counts = || (bytes_moved(pid), page_faults(pid));
    let (mut watch, counts_before) = (Watch::new(snapshot, frozen, &busy), counts());
    let (mut rounds, io_before) = (0, io_counts(pid));
    while rounds < SAMPLES && start.elapsed() < LONGEST && !live.has_ended() {
        std::thread::sleep(PAUSE);
        let mut has_run = false;
        for busy in &mut busy {
            let Some(time) = time_on_cpu(pid, busy.for_collector) else { continue };
            if time >= busy.time_on_cpu[1] + LEAST_RUN
                && let Some(now) =
                    threads::glimpse(live, Pid::from_raw(busy.for_collector as i32), snapshot.architecture)
            {
                let values: Vec<_> = now.registers.general().into_iter().chain(words(&now.extended_state)).collect();
                busy.registers.resize_with(values.len(), History::default);
                // Addresses of code and of static variables change with the place in a loop, and show no progress.
                // They all count as one value, to which the register keeps going back.
                let is_place = |value| snapshot.facts.modules.iter().any(|module| module.range.contains(&value));
                let pairs = busy.registers.iter_mut().zip(values);
                for (history, value) in pairs {
                    history.add(if is_place(snapshot.without_signature(value)) { 0 } else { value });
                }
                busy.has_kept_link &= now.registers.link() == busy.thread.registers.link();
                busy.calls.extend(now.registers.finished_call(live));
                watch.add_targets(now.registers.general());
                busy.time_on_cpu[1] = time_on_cpu(pid, busy.for_collector).unwrap_or(time);
                (busy.samples, has_run) = (busy.samples + 1, true);
            }
        }
        if has_run {
            watch.compare(live);
            rounds += 1;
        } else if rounds == 0 && start.elapsed() > 10 * PAUSE && !is_runnable(&busy, frozen) {
            return None;
        }
    }
    let elapsed = start.elapsed();
    busy.retain(|it| (it.time_on_cpu[1] - it.time_on_cpu[0]) as f64 > LEAST_SHARE * elapsed.as_nanos() as f64);
    let is_scripts = |address: &u64| frozen.state.word(*address).is_some() && frozen.stacks.word(*address).is_none();
    let changed_script_words: Vec<_> = watch.changed.keys().copied().filter(is_scripts).take(MOST_BLOCKS).collect();
    // A loop in a script has its state in objects, and the interpreter spills its own counters onto the stack.
    let counts_as_state = |address: &u64| changed_script_words.is_empty() || frozen.stacks.word(*address).is_none();
    let advancing = watch.changed.iter().filter(|(_, history)| history.advances()).map(|(&address, _)| address);
    let advancing_words: Vec<_> = advancing.filter(counts_as_state).take(FEW_WORDS + 1).collect();
    let has_counter = busy.iter().flat_map(|busy| &busy.registers).any(History::advances);
    let io = io_before.zip(io_counts(pid));
    let empty_reads =
        io.and_then(|(before, after)| (before[0] == after[0]).then(|| after[2].saturating_sub(before[2])));
    let threads = busy.iter().map(|busy| {
        let sp = busy.thread.registers.sp();
        let last_change = watch.changed.range(sp..stack_end(frozen, sp)).next_back();
        let settled_from = last_change.map_or(sp, |it| it.0 + 8);
        // Samples may miss the reads that give data.
        let futile_call = busy.futile_call(snapshot).filter(|_| io.is_none() || empty_reads.is_some());
        BusyThread {
            id: busy.thread.id,
            samples: busy.samples,
            settled_from,
            has_kept_link: busy.has_kept_link,
            futile_call,
        }
    });
    Some(Motion {
        milliseconds: elapsed.as_millis() as u64,
        advances: counts() != counts_before || has_counter || advancing_words.len() > FEW_WORDS,
        advancing_words,
        changed_script_words,
        empty_reads,
        threads: threads.collect(),
    })
}

/// Whether one of the threads only waits for a CPU.
fn is_runnable(busy: &[Busy], frozen: &Frozen) -> bool {
    let call = |busy: &Busy| frozen.live.contents(&format!("task/{}/syscall", busy.for_collector));
    busy.iter().filter_map(call).any(|call| call.starts_with(b"running"))
}

fn stack_end(frozen: &Frozen, sp: u64) -> u64 {
    let kept = frozen.stacks.ranges().find(|range| range.contains(&sp));
    kept.map_or(sp, |range| range.end).min(sp.saturating_add(STACK_REACH))
}

/// The memory that is compared from one sample to the next.
struct Watch<'a> {
    snapshot: &'a Snapshot,
    /// The first contents of each block, once it has been read.
    blocks: BTreeMap<u64, Vec<u8>>,
    changed: BTreeMap<u64, History>,
    /// The stacks of the other threads, which may wake now and then.
    ignored: HashMap<usize, bool>,
}

impl<'a> Watch<'a> {
    /// Begins with the busy threads' stacks, the scripts' state, and what the stacks point to.
    fn new(snapshot: &'a Snapshot, frozen: &Frozen, busy: &[Busy]) -> Self {
        let stack_of = |thread: &Thread| snapshot.maps.position(thread.registers.sp());
        let others = snapshot.threads.iter().map(|thread| (stack_of(thread), true));
        let ignored = others.chain(busy.iter().map(|busy| (stack_of(busy.thread), false))).collect();
        let mut watch = Self { snapshot, blocks: BTreeMap::new(), changed: BTreeMap::new(), ignored };
        let stacks = busy.iter().map(|busy| busy.thread.registers.sp()).map(|sp| sp..stack_end(frozen, sp));
        for block in stacks.clone().chain(frozen.state.ranges()).flat_map(|range| range.step_by(BLOCK as usize)) {
            watch.add(block);
        }
        for stack in stacks {
            watch.add_targets(words(&frozen.stacks.some_bytes(stack.start, 16 * BLOCK as usize)));
        }
        watch
    }

    fn add_targets(&mut self, pointers: impl IntoIterator<Item = u64>) {
        pointers.into_iter().flat_map(|pointer| [pointer, pointer.wrapping_add(BLOCK)]).for_each(|it| self.add(it));
    }

    fn add(&mut self, address: u64) {
        let maps = &self.snapshot.maps;
        let is_variable = maps.at(address).is_some_and(|it| it.writable && !it.shared && !it.is_device());
        if is_variable && self.blocks.len() < MOST_BLOCKS && self.ignored.get(&maps.position(address)) != Some(&true) {
            self.blocks.entry(address - address % BLOCK).or_default();
        }
    }

    fn compare(&mut self, memory: &dyn Memory) {
        // A read costs about the same for a page as for a block.
        let mut page = (u64::MAX, Vec::new());
        for (&start, first) in &mut self.blocks {
            let offset = start % MIN_PAGE_SIZE;
            if page.0 != start - offset {
                page = (start - offset, memory.some_bytes(start - offset, MIN_PAGE_SIZE as usize));
            }
            let now = page.1.get(offset as usize..(offset + BLOCK) as usize).unwrap_or_default();
            if now == first && self.changed.range(start..start + BLOCK).next().is_none() {
                continue;
            }
            for (address, (old, new)) in (start..).step_by(8).zip(words(first).zip(words(now))) {
                if old != new || self.changed.contains_key(&address) {
                    self.changed.entry(address).or_insert_with(|| History(vec![old])).add(new);
                }
            }
            if first.is_empty() {
                *first = now.to_vec();
            }
        }
    }
}
