//! Works through one destination's queue. A crash leaves it only once the server has taken it, or refused it for good.

use super::client::Exchange;
use super::{Destination, Fate, Verdict};
use crate::http;
use crate::log::say;
use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use lastgasp_report::redact::Forwarded;
use lastgasp_report::text::{clip, printable};
use lastgasp_store::{Outbox, QueuedCrash, Store};
use std::collections::HashSet;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

const LONGEST_REQUEST: Duration = Duration::from_secs(15);
/// How often to look whether another process has finished sending a crash.
const POLL: Duration = Duration::from_millis(50);
const FIRST_BACK_OFF: Duration = Duration::from_millis(500);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(60);
/// A pause is cut to this, so that a server's mistake cannot stop forwarding for good.
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 3600);

pub struct Forwarder {
    destination: Box<dyn Destination>,
    /// Names the queue after the URL, so that one project's crashes never go to another's.
    queue: String,
    agent: OnceLock<Result<ureq::Agent>>,
    is_stopped: AtomicBool,
}

/// What came of one try at a queued crash.
enum Delivery {
    Sent,
    Refused(String),
    /// It has no report yet, or another process has it.
    Skipped,
}

/// Counts the failures in a row, each of which doubles the wait.
#[derive(Default)]
pub struct BackOff(u32);

impl Forwarder {
    pub(super) fn new(destination: Box<dyn Destination>) -> Self {
        let queue = format!("{}-{:08x}", destination.protocol(), crc32fast::hash(destination.url().as_bytes()));
        Self { destination, queue: queue.to_ascii_lowercase(), agent: OnceLock::new(), is_stopped: false.into() }
    }

    pub fn protocol(&self) -> &'static str {
        self.destination.protocol()
    }

    pub fn outbox<'a>(&self, store: &'a Store) -> Outbox<'a> {
        store.outbox(&self.queue)
    }

    pub fn has_queued(&self, store: &Store) -> bool {
        self.outbox(store).ids().is_ok_and(|ids| !ids.is_empty())
    }

    /// Gives the reason for each refusal that nobody has asked about yet, and returns how many there were.
    pub fn tell_refusals(&self, store: &Store) -> Result<usize> {
        let outbox = self.outbox(store);
        let refusals = outbox.new_refusals(usize::MAX)?;
        for (id, reason) in &refusals {
            self.say_refused(id, reason);
            outbox.forget_reason(id)?;
        }
        Ok(refusals.len())
    }

    fn say_refused(&self, id: &str, reason: &str) {
        say(format_args!("report {id} was not forwarded to {}: {}", self.protocol(), printable(reason)));
    }

    /// Lets a request that is under way finish, and starts no other.
    pub fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
    }

    /// Sends one queued crash, and takes no longer than `time_limit`.
    pub fn send_within(&self, store: &Store, id: &str, time_limit: Duration) -> Result<()> {
        let deadline = Instant::now() + time_limit;
        self.retry(store, deadline, || {
            self.send(store, id, deadline.saturating_duration_since(Instant::now()))?;
            if self.outbox(store).holds(id) { bail!("another collector is still sending it") } else { Ok(()) }
        })
    }

    /// Tries each queued crash once, and counts those that it sends. It waits for any that another process is sending,
    /// so success means that none of them is left.
    pub fn send_each(&self, store: &Store, sent: &mut usize) -> Result<()> {
        let outbox = self.outbox(store);
        for id in shuffled_ids(&outbox)? {
            let deadline = Instant::now() + LONGEST_REQUEST;
            loop {
                match self.send(store, &id, LONGEST_REQUEST).with_context(|| self.still_queued())? {
                    Delivery::Sent => *sent += 1,
                    Delivery::Skipped if outbox.holds(&id) && store.has_report(&id) => {
                        ensure!(Instant::now() < deadline, "another collector is still sending report {id}");
                        std::thread::sleep(POLL);
                        continue;
                    }
                    Delivery::Skipped | Delivery::Refused(_) => {}
                }
                break;
            }
        }
        Ok(())
    }

    /// Sends all that is queued, unless another process is at it. Failures are retried until `time_limit` has passed.
    pub fn flush(&self, store: &Store, time_limit: Duration) -> Result<()> {
        let (outbox, deadline) = (self.outbox(store), Instant::now() + time_limit);
        let mut passed_over = HashSet::new();
        // Whoever queued a crash while this process was the sender left it to this process, so look again afterwards.
        while outbox.ids()?.iter().any(|id| !passed_over.contains(id) || matches!(self.claim(&outbox, id), Ok(Some(_))))
        {
            outbox.sync()?;
            let Some(_sender) = outbox.become_sender()? else { break };
            self.retry(store, deadline, || {
                for id in shuffled_ids(&outbox)? {
                    if let Delivery::Refused(reason) = self.send(store, &id, LONGEST_REQUEST)? {
                        self.say_refused(&id, &reason);
                    }
                    passed_over.insert(id);
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    fn claim<'a>(&self, outbox: &'a Outbox, id: &str) -> Result<Option<QueuedCrash<'a>>> {
        Ok(if self.is_stopped.load(Relaxed) { None } else { outbox.claim(id)? })
    }

    fn retry(&self, store: &Store, deadline: Instant, mut attempt: impl FnMut() -> Result<()>) -> Result<()> {
        let mut back_off = BackOff::default();
        loop {
            let Err(error) = attempt() else { return Ok(()) };
            let wait = self.next_wait(store, &mut back_off);
            if Instant::now() + wait >= deadline {
                return Err(error.context(self.still_queued()));
            }
            std::thread::sleep(wait);
        }
    }

    fn still_queued(&self) -> String {
        format!("cannot forward to {} yet; the crash stays queued", self.protocol())
    }

    /// Counts a failure, and says when to try again. The jitter keeps a fleet from coming back all at once.
    pub fn next_wait(&self, store: &Store, BackOff(failures): &mut BackOff) -> Duration {
        let wait = LONGEST_BACK_OFF.min(FIRST_BACK_OFF * 2_u32.saturating_pow(*failures));
        *failures = failures.saturating_add(1);
        self.pause_left(store).unwrap_or_default().max(wait.mul_f64(0.5 + fastrand::f64() / 2.0))
    }

    fn pause_left(&self, store: &Store) -> Option<Duration> {
        let left = self.outbox(store).paused_until()?.duration_since(Timestamp::now());
        Duration::try_from(left).ok().filter(|left| *left <= LONGEST_PAUSE)
    }

    /// An error leaves the crash queued, and a refusal sets it aside.
    fn send(&self, store: &Store, id: &str, limit: Duration) -> Result<Delivery> {
        let (outbox, destination) = (self.outbox(store), &*self.destination);
        let Some(queued) = self.claim(&outbox, id)? else { return Ok(Delivery::Skipped) };
        if let Some(left) = self.pause_left(store) {
            bail!("the server asked for a pause, of which {} s are left", left.as_secs() + 1);
        }
        let refusal = match store.report(id).map(Forwarded::new) {
            Err(error) => error.to_string(),
            Ok(report) => {
                let agent = self.agent.get_or_init(|| http::agent(destination.url()));
                let agent = agent.as_ref().map_err(|error| anyhow!("{error}"))?;
                let reply =
                    destination.send(&report, &Exchange { agent, destination, deadline: Instant::now() + limit })?;
                if let Some(pause) = destination.pause(&reply) {
                    // On a full disk the pause is forgotten, which is better than sending this crash twice.
                    let _ = outbox.pause_until(Timestamp::now() + pause.min(LONGEST_PAUSE));
                }
                let (status, Verdict { fate, message }) = (reply.status(), destination.verdict(&reply));
                let words =
                    if message.is_empty() { String::new() } else { format!(": {}", printable(&clip(&message, 300))) };
                match fate {
                    Fate::Deferred => bail!("the server answered {status}{words}"),
                    Fate::Refused if status.is_success() => format!("the server rejected it{words}"),
                    Fate::Refused => format!("the server answered {status}{words}"),
                    Fate::Taken => {
                        if !words.is_empty() {
                            say(format_args!("{} took report {id} with a warning{words}", self.protocol()));
                        }
                        queued.remove()?;
                        return Ok(Delivery::Sent);
                    }
                }
            }
        };
        outbox.set_aside(queued, &refusal)?;
        Ok(Delivery::Refused(refusal))
    }
}

/// The order is random, so that an event that makes the server fail does not always hold up the rest.
fn shuffled_ids(outbox: &Outbox) -> Result<Vec<String>> {
    let mut ids = outbox.ids()?;
    fastrand::shuffle(&mut ids);
    Ok(ids)
}
