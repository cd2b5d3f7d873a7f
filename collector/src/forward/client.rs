//! Posts to a destination within a time limit, and reads what its reply asks for.

use super::Destination;
use jiff::Timestamp;
use std::time::Duration;
use ureq::Agent;
use ureq::http::Response;

pub fn post(agent: &Agent, to: &dyn Destination, body: &[u8], limit: Duration) -> Result<Response<()>, ureq::Error> {
    let mut request = agent.post(to.url()).config().timeout_global(Some(limit)).build();
    for (name, value) in to.headers() {
        request = request.header(name, value);
    }
    // Only a connection whose reply was read can be used again.
    Ok(request.send(body)?.map(|mut body| drop(body.with_config().limit(1 << 16).read_to_vec())))
}

pub fn header<'a>(reply: &'a Response<()>, name: &str) -> Option<&'a str> {
    reply.headers().get(name)?.to_str().ok()
}

pub fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

/// The header holds seconds or a date.
pub fn retry_after(reply: &Response<()>) -> Option<Duration> {
    let text = header(reply, "retry-after")?;
    seconds(text).or_else(|| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(date.duration_since(Timestamp::now()).try_into().unwrap_or_default())
    })
}
