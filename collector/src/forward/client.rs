//! Posts to a destination within a time limit, and reads what its reply asks for.

use super::Destination;
use crate::http;
use anyhow::{Result, ensure};
use jiff::Timestamp;
use std::time::{Duration, Instant};
use ureq::Agent;
use ureq::http::Response;

const LONGEST_REPLY: u64 = 1 << 16;

pub type Reply = Response<Vec<u8>>;

/// The requests that deliver one crash.
pub struct Exchange<'a> {
    pub agent: &'a Agent,
    pub destination: &'a dyn Destination,
    pub deadline: Instant,
}

impl Exchange<'_> {
    /// Fails unless the server itself answered.
    pub fn post(&self, content_type: &str, body: &[u8]) -> Result<Reply> {
        let (url, limit) = (self.destination.url(), self.deadline.saturating_duration_since(Instant::now()));
        let mut request = self.agent.post(url).config().timeout_global(Some(limit)).build();
        for (name, value) in self.destination.headers().iter().filter(|(name, _)| *name != "content-type") {
            request = request.header(name, value);
        }
        let reply = request.content_type(content_type).send(body)?;
        let reply = reply.map(|mut body| body.with_config().limit(LONGEST_REPLY).read_to_vec().unwrap_or_default());
        let is_proxys = reply.status() == 407 || http::proxy_can_answer(self.agent, url) && !is_verdict(&reply);
        ensure!(!is_proxys, "the proxy answered {}", reply.status());
        // A login page, from a proxy or a gateway, says nothing of the event.
        let is_page = reply.status().is_success() && reply.body().trim_ascii_start().starts_with(b"<");
        ensure!(!is_page, "a web page answered in place of the server");
        Ok(reply)
    }
}

/// Whether a reply that came through a proxy is about the request's content, or has the form of a server's reply.
/// A proxy's own failures come as a page for people to read.
fn is_verdict(reply: &Reply) -> bool {
    matches!(reply.status().as_u16(), 200..300 | 400 | 413 | 415 | 429)
        || has_type(reply, "json")
        || has_type(reply, "protobuf")
}

pub fn has_type(reply: &Reply, format: &str) -> bool {
    header(reply, "content-type").is_some_and(|content_type| content_type.contains(format))
}

pub fn header<'a>(reply: &'a Reply, name: &str) -> Option<&'a str> {
    reply.headers().get(name)?.to_str().ok()
}

pub fn json(reply: &Reply) -> Option<serde_json::Value> {
    serde_json::from_slice(reply.body()).ok().filter(serde_json::Value::is_object)
}

pub fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

/// The header holds seconds or a date.
pub fn retry_after(reply: &Reply) -> Option<Duration> {
    let text = header(reply, "retry-after")?;
    seconds(text).or_else(|| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(date.duration_since(Timestamp::now()).try_into().unwrap_or_default())
    })
}
