//! A crash as an OTLP/HTTP log record.

mod messages;

use super::client::{self, Exchange, Reply};
use super::summary::{self, shared};
use super::{Destination, Fate, Verdict};
use crate::http;
use anyhow::Result;
use jiff::Timestamp;
use lastgasp_report::redact::Forwarded;
use lastgasp_report::render;
use messages::{
    AnyValue, ExportLogsPartialSuccess, ExportLogsServiceRequest, ExportLogsServiceResponse, InstrumentationScope,
    KeyValue, LogRecord, Resource, ResourceLogs, ScopeLogs, Status,
};
use percent_encoding::percent_decode_str;
use prost::Message;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use ureq::http::{HeaderMap, HeaderName, HeaderValue};

const LOGS_PATH: &str = "/v1/logs";
const SEVERITY_FATAL: i32 = 21;

pub struct Otlp {
    url: String,
    headers: HeaderMap,
    /// The receiver took the last record only as protobuf.
    needs_protobuf: AtomicBool,
}

impl Otlp {
    /// Takes the receiver's base URL, or the whole URL for logs.
    pub fn new(endpoint: &str, headers: HeaderMap) -> Option<Self> {
        let url = http::parse_url(endpoint)?;
        let base = url.path().trim_end_matches('/').trim_end_matches(LOGS_PATH);
        let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
        let url = format!("{}://{}{base}{LOGS_PATH}{query}", url.scheme()?, url.authority()?);
        Some(Self { url, headers, needs_protobuf: false.into() })
    }

    /// The format of `OTEL_EXPORTER_OTLP_HEADERS`: `name=value,name=value`, with percent-encoded values.
    pub fn parse_headers(text: &str) -> Option<HeaderMap> {
        let header = |pair: &str| {
            let (name, value) = pair.split_once('=')?;
            let value: Vec<u8> = percent_decode_str(value.trim()).collect();
            Some((HeaderName::try_from(name.trim()).ok()?, HeaderValue::from_bytes(&value).ok()?))
        };
        text.split(',').filter(|pair| !pair.trim().is_empty()).map(header).collect()
    }
}

impl Destination for Otlp {
    fn protocol(&self) -> &'static str {
        "OTLP"
    }

    fn url(&self) -> &str {
        &self.url
    }

    fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    /// A receiver may know only one encoding. One that knows only protobuf says so, but one that knows only JSON is
    /// often a plain web hook that takes anything, so JSON goes first.
    fn send(&self, report: &Forwarded, exchange: &Exchange) -> Result<Reply> {
        let request = request(report);
        if !self.needs_protobuf.load(Relaxed) {
            let reply = exchange.post("application/json", &serde_json::to_vec(&request)?)?;
            if !cannot_read_json(&reply) {
                return Ok(reply);
            }
        }
        let reply = exchange.post("application/x-protobuf", &request.encode_to_vec())?;
        self.needs_protobuf.store(reply.status().is_success(), Relaxed);
        Ok(reply)
    }

    fn verdict(&self, reply: &Reply) -> Verdict {
        if !reply.status().is_success() {
            let fate = if reply.status() == 429 { Fate::Deferred } else { Fate::of(reply) };
            return Verdict { fate, message: failure_message(reply) };
        }
        let partial = partial_success(reply);
        let fate = if partial.rejected_log_records > 0 { Fate::Refused } else { Fate::Taken };
        Verdict { fate, message: partial.error_message }
    }

    fn pause(&self, reply: &Reply) -> Option<Duration> {
        client::retry_after(reply).filter(|_| matches!(reply.status().as_u16(), 429 | 502..=504))
    }
}

/// Dynatrace answers JSON with 415. Elastic fails to parse it as protobuf, and says so in protobuf, whereas a receiver
/// that has read JSON must answer in JSON.
fn cannot_read_json(reply: &Reply) -> bool {
    match reply.status().as_u16() {
        415 => true,
        400 => client::json(reply).is_none(),
        500 => client::has_type(reply, "protobuf"),
        _ => false,
    }
}

/// The body decides its encoding, since some receivers label protobuf as JSON.
fn partial_success(reply: &Reply) -> ExportLogsPartialSuccess {
    let Some(body) = client::json(reply) else {
        return ExportLogsServiceResponse::decode(&reply.body()[..]).unwrap_or_default().partial_success;
    };
    let (count, message) = (&body["partialSuccess"]["rejectedLogRecords"], &body["partialSuccess"]["errorMessage"]);
    ExportLogsPartialSuccess {
        rejected_log_records: count.as_i64().or_else(|| count.as_str()?.parse().ok()).unwrap_or(0),
        error_message: message.as_str().unwrap_or_default().to_owned(),
    }
}

fn failure_message(reply: &Reply) -> String {
    match client::json(reply) {
        Some(body) => body["message"].as_str().unwrap_or_default().to_owned(),
        None => Status::decode(&reply.body()[..]).unwrap_or_default().message,
    }
}

fn request(report: &Forwarded) -> ExportLogsServiceRequest {
    let (process, system) = (&report.process, &report.system);
    let resource = [
        ("service.name", Some(report.program())),
        ("process.executable.path", Some(&process.executable)),
        ("container.id", process.container.as_deref()),
        ("host.name", system.host.as_deref()),
        ("host.cpu.model.name", system.cpu.as_deref()),
        ("os.type", Some("linux")),
        ("os.description", system.os.as_deref()),
    ];
    let resource = resource.into_iter().filter_map(|(key, value)| Some(attribute(key, shared(value?)))).chain([
        attribute("process.command_line", summary::command_line(report)),
        attribute("process.pid", i64::from(process.pid)),
    ]);
    let standard = [
        attribute("exception.type", summary::exception_type(report)),
        attribute("exception.message", summary::cause(report)),
        attribute("exception.stacktrace", render::plain_stack(report)),
        attribute("log.record.uid", summary::event_id(report)),
    ];
    let own = summary::tags(report).chain(summary::details(report));
    let own = own.map(|(name, value)| attribute(&format!("lastgasp.{name}"), value));
    let record = LogRecord {
        time_unix_nano: nanoseconds(report.time),
        observed_time_unix_nano: nanoseconds(Timestamp::now()),
        severity_number: SEVERITY_FATAL,
        severity_text: "FATAL".into(),
        body: render::headline(report).into(),
        attributes: standard.into_iter().chain(own).collect(),
    };
    let scope = InstrumentationScope { name: "lastgasp".into(), version: env!("CARGO_PKG_VERSION").into() };
    let scope_logs = vec![ScopeLogs { scope, log_records: vec![record] }];
    let resource = Resource { attributes: resource.collect() };
    ExportLogsServiceRequest { resource_logs: vec![ResourceLogs { resource, scope_logs }] }
}

fn attribute(key: &str, value: impl Into<AnyValue>) -> KeyValue {
    KeyValue { key: key.to_owned(), value: value.into() }
}

fn nanoseconds(time: Timestamp) -> u64 {
    time.as_nanosecond().try_into().unwrap_or(0)
}
