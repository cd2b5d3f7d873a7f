//! What retention gives up, and in which order.

use std::collections::{BTreeMap, BinaryHeap, HashMap, VecDeque};

/// A crash and the bytes of its two files.
pub struct StoredCrash {
    pub id: String,
    pub group: String,
    pub executable: String,
    pub report: u64,
    pub snapshot: u64,
}

#[derive(Clone, Copy)]
pub enum Loss<'a> {
    Snapshot(&'a StoredCrash),
    Report(&'a StoredCrash),
}

impl Loss<'_> {
    pub fn bytes(self) -> u64 {
        match self {
            Self::Snapshot(crash) => crash.snapshot,
            Self::Report(crash) => crash.report,
        }
    }
}

/// What to drop to free `excess` bytes. `stored` runs from the oldest to the newest, whose report always stays.
pub fn losses(stored: &[StoredCrash], mut excess: u64) -> Vec<Loss<'_>> {
    let mut ends = HashMap::new();
    for (position, crash) in stored.iter().enumerate() {
        ends.entry(&crash.group).or_insert([position; 2])[1] = position;
    }
    let (mut repeats, mut firsts_and_latests) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for (position, crash) in stored.iter().enumerate() {
        if ends[&crash.group].contains(&position) {
            // These are queued by program, because a loop that corrupts memory may look like a new bug every time.
            firsts_and_latests.entry(&crash.executable).or_default().push(crash);
        } else {
            repeats.entry(&crash.group).or_default().push(crash);
        }
    }
    let is_newest = |crash: &StoredCrash| stored.last().is_some_and(|newest| newest.id == crash.id);
    let mut losses = Vec::new();
    for tier in [repeats, firsts_and_latests] {
        let queues = tier.into_values().map(|crashes| {
            let snapshots = crashes.iter().filter(|crash| crash.snapshot > 0).map(|crash| Loss::Snapshot(crash));
            snapshots.chain(crashes.iter().filter(|crash| !is_newest(crash)).map(|crash| Loss::Report(crash))).collect()
        });
        take_from_heaviest(queues.collect(), &mut excess, &mut losses);
    }
    losses
}

/// Always takes from the queue that holds the most bytes, so that a crash loop loses its own files first.
fn take_from_heaviest<'a>(mut queues: Vec<VecDeque<Loss<'a>>>, excess: &mut u64, losses: &mut Vec<Loss<'a>>) {
    let weight = |queue: &VecDeque<Loss>| queue.iter().map(|loss| loss.bytes()).sum::<u64>();
    let mut heaviest: BinaryHeap<(u64, usize)> = queues.iter().map(weight).zip(0..).collect();
    while *excess > 0
        && let Some((weight, queue)) = heaviest.pop()
    {
        if let Some(loss) = queues[queue].pop_front() {
            *excess = excess.saturating_sub(loss.bytes());
            heaviest.push((weight - loss.bytes(), queue));
            losses.push(loss);
        }
    }
}
