//! Takes a snapshot from an agent, which sends a stream of records and then waits.

mod connection;
mod printer;
mod process;
mod stream;

pub use connection::{Connection, has_hung_up, send_reply};
pub use process::{Captured, Held};
pub use stream::Crash;
