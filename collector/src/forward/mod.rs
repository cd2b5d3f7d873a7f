//! Sends crashes to Sentry and to OpenTelemetry, by way of a queue in the store. What is sent is a shared view.

mod client;
mod otlp;
mod outgoing;
mod queue;
mod sentry;
mod settings;
mod summary;

pub use outgoing::{BackgroundSender, Outgoing};
pub use queue::Forwarder;
pub use settings::{OTLP_HEADERS, Settings};

use anyhow::Result;
use client::{Exchange, Reply};
use lastgasp_report::redact::Forwarded;
use std::time::Duration;
use ureq::http::HeaderMap;

/// A server, and the protocol that it speaks.
trait Destination: Send + Sync {
    /// Such as `Sentry`.
    fn protocol(&self) -> &'static str;
    fn url(&self) -> &str;
    fn headers(&self) -> &HeaderMap;
    /// Posts the crash. If that takes more than one request, returns the last reply.
    fn send(&self, report: &Forwarded, exchange: &Exchange) -> Result<Reply>;
    fn verdict(&self, reply: &Reply) -> Verdict;
    /// For how long the reply asks that nothing be sent.
    fn pause(&self, reply: &Reply) -> Option<Duration>;
}

/// What a reply means for the crash, and the server's own words, if it gave any.
struct Verdict {
    fate: Fate,
    message: String,
}

enum Fate {
    Taken,
    /// The same request may succeed later.
    Deferred,
    /// The protocol forbids sending it again.
    Refused,
}

impl Fate {
    /// What a status means in both protocols. A gateway answers 502 to 504 when the server is out of reach.
    fn of(reply: &Reply) -> Self {
        match reply.status().as_u16() {
            200..300 => Self::Taken,
            ..400 | 502..=504 => Self::Deferred,
            _ => Self::Refused,
        }
    }
}
