//! Undoes what Rust's runtime does before `main`, so that the command inherits just what this process did.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IGNORED_SIGPIPE: AtomicBool = AtomicBool::new(false);
/// The runtime opens `/dev/null` in place of a closed stdin, stdout or stderr.
static CLOSED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];

#[used]
#[unsafe(link_section = ".init_array")]
static OBSERVE: extern "C" fn() = observe;

extern "C" fn observe() {
    // SAFETY: both calls only ask, and zeroes are a valid action.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGPIPE, std::ptr::null(), &mut action);
        IGNORED_SIGPIPE.store(action.sa_sigaction == libc::SIG_IGN, Relaxed);
        (0..).zip(&CLOSED).for_each(|(fd, closed)| closed.store(libc::fcntl(fd, libc::F_GETFD) < 0, Relaxed));
    }
}

pub fn restore() {
    // SAFETY: no handler is installed, and the descriptors stay open until `exec`.
    unsafe {
        if !IGNORED_SIGPIPE.load(Relaxed) {
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        }
        for (fd, _) in (0..).zip(&CLOSED).filter(|(_, closed)| closed.load(Relaxed)) {
            libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC);
        }
    }
}
