//! Holds a process's threads from a thread that touches no file.
//!
//! Only the thread that stopped them can let them go, and a process cannot even finish dying until it has. A thread
//! that reads files may be stuck on a stalled file system for good.

use super::Live;
use super::stops::Traced;
use super::threads::{self, Outcome};
use crossbeam_channel::{Sender, bounded};
use lastgasp_snapshot::Snapshot;
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

/// The threads are let go after this long at the latest, since no agent waits for longer.
const LONGEST_HOLD: Duration = Duration::from_secs(30);
const STACK_SIZE: usize = 256 << 10;

/// The threads go on when this is dropped.
#[derive(Default)]
pub struct Stopped {
    pub outcome: Outcome,
    /// The tracer ends when its channel closes.
    tracer: Option<(Sender<Snapshot>, JoinHandle<()>)>,
    /// If no thread can be started, the calling thread does the tracing.
    _traced: Option<Traced>,
}

impl Stopped {
    /// Adds every thread that the snapshot does not have yet.
    pub fn all(live: &Live, snapshot: &mut Snapshot) -> Self {
        Self::all_but(None, live, snapshot)
    }

    pub fn all_but(spared: Option<&[u32]>, live: &Live, snapshot: &mut Snapshot) -> Self {
        if snapshot.threads.len() == 1 && threads::has_one_thread(live) {
            return Self::default();
        }
        let ((lend, lent), (give_back, given_back), its_live) = (bounded(1), bounded(1), live.clone());
        let its_spared = spared.map(<[u32]>::to_vec);
        let tracer = Builder::new().stack_size(STACK_SIZE).spawn(move || {
            let Ok(mut snapshot) = lent.recv() else { return };
            let (_traced, outcome) = threads::stop(&its_live, &mut snapshot, its_spared.as_deref());
            let _ = give_back.send((snapshot, outcome));
            let _ = lent.recv_timeout(LONGEST_HOLD);
        });
        let Ok(tracer) = tracer else {
            let (traced, outcome) = threads::stop(live, snapshot, spared);
            return Self { outcome, tracer: None, _traced: Some(traced) };
        };
        let _ = lend.send(std::mem::take(snapshot));
        let outcome;
        (*snapshot, outcome) = given_back.recv().expect("the tracer gives the snapshot back");
        Self { outcome, tracer: Some((lend, tracer)), _traced: None }
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        if let Some((channel, tracer)) = self.tracer.take() {
            drop(channel);
            let _ = tracer.join();
        }
    }
}
