//! Sends crashes to Sentry and to OpenTelemetry, by way of a queue in the store. What is sent is a shared view.

mod client;
mod otlp;
mod outgoing;
mod queue;
mod sentry;
mod settings;
mod summary;

pub use outgoing::{Courier, Outgoing};
pub use queue::Forwarder;
pub use settings::{OTLP_HEADERS, Settings};

use lastgasp_report::Report;
use std::time::Duration;
use ureq::http::{HeaderMap, Response};

/// A server, and the protocol that it speaks.
trait Destination: Send + Sync {
    /// Such as `Sentry`.
    fn protocol(&self) -> &'static str;
    fn url(&self) -> &str;
    fn headers(&self) -> &HeaderMap;
    fn body(&self, report: &Report) -> Vec<u8>;
    /// Whether a request that failed with this status may succeed later.
    fn is_worth_retrying(&self, status: u16) -> bool;
    /// For how long the reply asks that nothing be sent.
    fn pause(&self, reply: &Response<()>) -> Option<Duration>;
}
