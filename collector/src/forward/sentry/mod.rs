//! Sentry's envelope protocol.

mod event;

use super::client::{self, Exchange, Reply};
use super::{Destination, Fate, Verdict, summary};
use crate::http;
use anyhow::Result;
use jiff::Timestamp;
use lastgasp_report::redact::Forwarded;
use serde_json::json;
use std::time::Duration;
use ureq::http::HeaderMap;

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

    fn send(&self, report: &Forwarded, exchange: &Exchange) -> Result<Reply> {
        let event = event::encode(report);
        let envelope = json!({"event_id": summary::event_id(report), "sent_at": Timestamp::now()});
        let item = json!({"type": "event", "length": event.len()});
        exchange.post("application/x-sentry-envelope", format!("{envelope}\n{item}\n{event}\n").as_bytes())
    }

    /// Unlike OTLP, this protocol counts a 429 as a refusal: only later events wait for the limit to end.
    fn verdict(&self, reply: &Reply) -> Verdict {
        // Sentry explains itself in `detail`, and Bugsink in `message`.
        let body = client::json(reply).unwrap_or_default();
        let message = body["detail"].as_str().or(body["message"].as_str()).filter(|_| !reply.status().is_success());
        Verdict { fate: Fate::of(reply), message: message.unwrap_or_default().to_owned() }
    }

    fn pause(&self, reply: &Reply) -> Option<Duration> {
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
