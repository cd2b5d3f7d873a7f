//! Ends a process whose own crash handler hangs.

use crate::process;
use crate::signals::fault::Fault;
use crate::signals::internal::{Purpose, Timer};
use crate::sys::syscall;
use core::mem::MaybeUninit;
use core::time::Duration;

static mut CAUSE: MaybeUninit<libc::siginfo_t> = MaybeUninit::zeroed();

/// Makes the calling thread, whose crash has been reported, die of `fault`'s signal after `time`.
pub fn arm(fault: &Fault, time: Duration) {
    // SAFETY: a process has one crash, so this thread is the only one to use it.
    unsafe { CAUSE = MaybeUninit::new(*fault.info()) };
    let _ = Timer::start(Purpose::Watchdog, time);
}

pub fn expire(timer: &Fault) {
    // SAFETY: as in `arm`; the system call takes no pointers.
    unsafe {
        let cause = CAUSE.assume_init();
        if process::is_init() {
            // No signal that is sent can end PID 1, so it gets the status that a shell would show.
            let _ = syscall!(SYS_exit_group, 128 + cause.si_signo);
        }
        super::end_with(&cause, timer);
    }
}
