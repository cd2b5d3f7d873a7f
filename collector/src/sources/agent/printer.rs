//! Writes to a crashed process's stderr, which nobody may read until that process has ended.

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

const TIMEOUT: Duration = Duration::from_secs(3);

/// The descriptor is shared with other programs, so it cannot be made non-blocking, and may be so already.
pub fn print(mut stderr: &File, text: &str) -> io::Result<()> {
    let deadline = Instant::now() + TIMEOUT;
    let mut rest = text.as_bytes();
    while !rest.is_empty() {
        let left = deadline.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut)?;
        let timeout = PollTimeout::try_from(left).unwrap_or(PollTimeout::MAX);
        if poll(&mut [PollFd::new(stderr.as_fd(), PollFlags::POLLOUT)], timeout) != Ok(1) {
            continue;
        }
        // A pipe that is ready takes this much without waiting.
        match stderr.write(&rest[..rest.len().min(libc::PIPE_BUF)]) {
            Ok(count) => rest = &rest[count..],
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
