//! Messages on stderr.

use std::fmt::Display;
use std::io::Write;

/// Writes one line to stderr, in one piece so that concurrent writers do not interleave. A closed stderr is no error.
pub fn say(message: impl Display) {
    let _ = std::io::stderr().write_all(format!("lastgasp: {message}\n").as_bytes());
}
