//! A thread that has started and prepared itself before its job comes. It answers a crash 0.1 ms sooner than a new one.

use crossbeam_channel::Sender;
use std::thread::{self, Scope};

/// Each thread does one job, and then another takes its place. The last ends when this is dropped.
pub struct Standby<Job>(Sender<Option<Job>>);

impl<Job: Send> Standby<Job> {
    pub fn start<'scope>(
        scope: &'scope Scope<'scope, '_>,
        prepare: impl Fn() + Send + Sync + 'scope,
        work: impl Fn(Job) + Send + Sync + 'scope,
    ) -> Self
    where
        Job: 'scope,
    {
        let (sender, jobs) = crossbeam_channel::bounded::<Option<Job>>(0);
        // At a limit on threads there is none, and each job is given back.
        let _ = thread::Builder::new().spawn_scoped(scope, move || {
            let wait_and_work = || {
                prepare();
                jobs.recv().map(|job| job.map(&work)).is_ok()
            };
            // A job that panics does not end the succession.
            while thread::scope(|scope| {
                let thread = thread::Builder::new().spawn_scoped(scope, wait_and_work);
                thread.is_ok_and(|thread| thread.join().unwrap_or(true))
            }) {}
        });
        Self(sender)
    }

    /// Gives the job back if no thread is waiting.
    pub fn offer(&self, job: Job) -> Option<Job> {
        self.0.try_send(Some(job)).err()?.into_inner()
    }

    /// Replaces the waiting thread, so that it prepares again.
    pub fn renew(&self) {
        let _ = self.0.try_send(None);
    }
}
