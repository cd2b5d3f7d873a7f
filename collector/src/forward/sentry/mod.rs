//! Sentry's envelope protocol.

mod event;

use super::{Destination, client, summary};
use crate::http;
use jiff::Timestamp;
use lastgasp_report::Report;
use serde_json::json;
use std::time::Duration;
use ureq::http::header::CONTENT_TYPE;
use ureq::http::{HeaderMap, HeaderValue, Response};

/// What a 429 means if it names no time.
const USUAL_PAUSE: Duration = Duration::from_secs(60);

pub struct Sentry {
    url: String,
    headers: HeaderMap,
}

impl Sentry {
    /// Takes `scheme://key[:secret]@host[/path]/project`.
    pub fn new(dsn: &str) -> Option<Self> {
        let dsn = http::parse_url(dsn)?;
        let (keys, host) = dsn.authority()?.as_str().rsplit_once('@')?;
        let (key, secret) = keys.split_once(':').unwrap_or((keys, ""));
        let (path, project) = dsn.path().trim_end_matches('/').rsplit_once('/').filter(|_| !key.is_empty())?;
        let secret = if secret.is_empty() { String::new() } else { format!(", sentry_secret={secret}") };
        let version = env!("CARGO_PKG_VERSION");
        let auth = format!("Sentry sentry_version=7, sentry_client=lastgasp/{version}, sentry_key={key}{secret}");
        let mut headers = HeaderMap::new();
        headers.insert("x-sentry-auth", auth.parse().ok()?);
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-sentry-envelope"));
        Some(Self { url: format!("{}://{host}{path}/api/{project}/envelope/", dsn.scheme()?), headers })
    }
}

impl Destination for Sentry {
    fn protocol(&self) -> &'static str {
        "Sentry"
    }

    fn url(&self) -> &str {
        &self.url
    }

    fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    fn body(&self, report: &Report) -> Vec<u8> {
        let event = event::encode(report);
        let envelope = json!({"event_id": summary::event_id(report), "sent_at": Timestamp::now()});
        let item = json!({"type": "event", "length": event.len()});
        format!("{envelope}\n{item}\n{event}\n").into_bytes()
    }

    /// Anything but a verdict on the event itself: a wrong key, say, can be put right.
    fn is_worth_retrying(&self, status: u16) -> bool {
        !matches!(status, 400 | 409 | 413 | 422)
    }

    fn pause(&self, reply: &Response<()>) -> Option<Duration> {
        // Each limit is `seconds:category;category:scope…`, and one without categories is on all.
        let on_errors = |limit: &str| {
            let mut fields = limit.split(':');
            let seconds = client::seconds(fields.next()?)?;
            fields.next()?.split(';').any(|category| matches!(category, "" | "error")).then_some(seconds)
        };
        let limits = client::header(reply, "x-sentry-rate-limits").unwrap_or_default();
        limits.split(',').filter_map(on_errors).max().or_else(|| match reply.status().as_u16() {
            429 => Some(client::retry_after(reply).unwrap_or(USUAL_PAUSE)),
            503 => client::retry_after(reply),
            _ => None,
        })
    }
}
