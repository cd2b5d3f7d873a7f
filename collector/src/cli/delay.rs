//! Says what a command is waiting for.

use crate::log::say;
use crate::pipeline::Progress;
use crossbeam_channel::{RecvTimeoutError, Sender};
use std::sync::Once;
use std::thread::{Builder, sleep};
use std::time::Duration;

const SILENCE: Duration = Duration::from_secs(4);
const TICK: Duration = Duration::from_millis(500);
const STACK_SIZE: usize = 128 << 10;

/// Says `message` after a while, unless the result has been dropped by then.
pub fn unless_soon(message: String) -> Sender<()> {
    let (done, is_done) = crossbeam_channel::bounded(0);
    in_background(move || {
        if is_done.recv_timeout(SILENCE) == Err(RecvTimeoutError::Timeout) {
            say(message);
        }
    });
    done
}

/// Says so if the thread gets stuck on a file system that had answered, or that has no server to ask.
pub fn watch_this_thread() {
    static STARTED: Once = Once::new();
    let mut progress = Progress::of_this_thread();
    STARTED.call_once(|| {
        in_background(move || {
            while progress.stalled_for() < Some(SILENCE) {
                sleep(TICK);
            }
            say("waiting for a file system that does not answer; set LASTGASP_STORE to read a store on another");
        });
    });
}

fn in_background(work: impl FnOnce() + Send + 'static) {
    let _ = Builder::new().stack_size(STACK_SIZE).spawn(work);
}
