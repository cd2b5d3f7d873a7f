//! What a collector does about forwarding. None of it may fail a crash, so problems are only logged.

use super::queue::BackOff;
use super::{Forwarder, Settings};
use crate::log::say;
use anyhow::Result;
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use lastgasp_store::Store;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

/// How long a crashed process waits for forwarding, if the collector would be killed when the process ends.
const WAIT_BEFORE_EXIT: Duration = Duration::from_secs(5);
/// How long a one-shot collector goes on trying.
const ONE_SHOT_LIMIT: Duration = Duration::from_secs(20);
/// How often a daemon looks for crashes that others have queued.
const POLL_INTERVAL: Duration = Duration::from_secs(30);
/// How long a daemon that stops waits for a reply, without which it would send that crash again.
const WAIT_FOR_LAST_REPLY: Duration = Duration::from_secs(3);

/// Forwards one store's crashes to the destinations that the environment names.
#[derive(Clone)]
pub struct Outgoing {
    store: Store,
    forwarders: Vec<Arc<Forwarder>>,
}

/// Sends in the background until it is dropped.
pub struct BackgroundSender {
    outgoing: Outgoing,
    wakers: Vec<Sender<()>>,
    /// This channel closes when all the threads have ended.
    ended: Receiver<()>,
}

impl Outgoing {
    pub fn new(store: &Store) -> Self {
        let settings = Settings::from_environment();
        let forwarders = settings.forwarders().filter_map(|forwarder| forwarder.map_err(say).ok());
        Self { store: store.clone(), forwarders: forwarders.map(Arc::new).collect() }
    }

    pub fn is_on(&self) -> bool {
        !self.forwarders.is_empty()
    }

    pub fn has_queued(&self) -> bool {
        self.forwarders.iter().any(|it| it.has_queued(&self.store))
    }

    /// A one-shot collector has no log, so the next one tells of its refused crashes.
    pub fn warning(&self) -> Option<String> {
        let has_refusal = |it: &Forwarder| it.outbox(&self.store).new_refusals(1).is_ok_and(|new| !new.is_empty());
        let refused = self.forwarders.iter().find(|it| has_refusal(it))?;
        Some(format!("an earlier crash was not forwarded to {}; `lastgasp forward` says why", refused.protocol()))
    }

    /// Queues a crash. Call it before the crash is stored, so that it is forwarded whoever finishes its report.
    pub fn enqueue(&self, id: &str) {
        // If it has a report already, the same crash arrived earlier, and may have been sent.
        for forwarder in self.forwarders.iter().filter(|_| !self.store.has_report(id)) {
            forwarder.outbox(&self.store).add(id).unwrap_or_else(say);
        }
    }

    /// Sends one crash at once, for a collector that is about to be killed.
    pub fn send_now(&self, id: &str) {
        self.in_parallel(|forwarder| forwarder.send_within(&self.store, id, WAIT_BEFORE_EXIT));
    }

    /// Sends all that is queued, for a collector that has nothing else to do.
    pub fn flush(&self) {
        self.in_parallel(|forwarder| forwarder.flush(&self.store, ONE_SHOT_LIMIT));
    }

    /// Gives each destination a thread, so that an outage of one does not delay the other.
    fn in_parallel(&self, work: impl Fn(&Forwarder) -> Result<()> + Sync) {
        let work = |forwarder| work(forwarder).unwrap_or_else(|error| say(format_args!("{error:#}")));
        thread::scope(|scope| {
            for forwarder in &self.forwarders {
                if thread::Builder::new().spawn_scoped(scope, || work(forwarder)).is_err() {
                    work(forwarder);
                }
            }
        });
    }

    pub fn send_in_background(&self) -> BackgroundSender {
        let (running, ended) = crossbeam_channel::bounded::<()>(0);
        let start = |forwarder: &Arc<Forwarder>| {
            let (waker, woken) = crossbeam_channel::bounded(1);
            let (forwarder, store, running) = (forwarder.clone(), self.store.clone(), running.clone());
            let work = move || {
                keep_sending(&forwarder, &store, &woken);
                drop(running);
            };
            thread::Builder::new().spawn(work).map(|_| waker).map_err(say).ok()
        };
        BackgroundSender { outgoing: self.clone(), wakers: self.forwarders.iter().filter_map(start).collect(), ended }
    }
}

fn keep_sending(forwarder: &Forwarder, store: &Store, woken: &Receiver<()>) {
    let mut outage: Option<BackOff> = None;
    loop {
        let wait = match forwarder.flush(store, Duration::ZERO) {
            Ok(()) => {
                outage = None;
                POLL_INTERVAL
            }
            Err(error) => {
                if outage.is_none() {
                    say(format_args!("{error:#}"));
                }
                forwarder.next_wait(store, outage.get_or_insert_default())
            }
        };
        if woken.recv_timeout(wait) == Err(RecvTimeoutError::Disconnected) {
            return;
        }
    }
}

impl BackgroundSender {
    /// Says that there is a new report.
    pub fn wake(&self) {
        self.wakers.iter().for_each(|waker| _ = waker.try_send(()));
    }
}

impl Drop for BackgroundSender {
    fn drop(&mut self) {
        self.outgoing.forwarders.iter().for_each(|forwarder| forwarder.stop());
        self.wakers.clear();
        let _ = self.ended.recv_timeout(WAIT_FOR_LAST_REPLY);
    }
}
