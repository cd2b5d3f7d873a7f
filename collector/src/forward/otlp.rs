//! A crash as an OTLP/HTTP log record, in JSON.

use super::summary::{self, shared};
use super::{Destination, client};
use crate::http;
use jiff::Timestamp;
use lastgasp_report::{Report, render};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use std::time::Duration;
use ureq::http::header::CONTENT_TYPE;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Response};

const LOGS_PATH: &str = "/v1/logs";
const SEVERITY_FATAL: u8 = 21;

pub struct Otlp {
    url: String,
    headers: HeaderMap,
}

impl Otlp {
    /// Takes the receiver's base URL, or the whole URL for logs.
    pub fn new(endpoint: &str, mut headers: HeaderMap) -> Option<Self> {
        let url = http::parse_url(endpoint)?;
        let base = url.path().trim_end_matches('/').trim_end_matches(LOGS_PATH);
        let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        Some(Self { url: format!("{}://{}{base}{LOGS_PATH}{query}", url.scheme()?, url.authority()?), headers })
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

    fn body(&self, report: &Report) -> Vec<u8> {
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
            json!({"key": "process.pid", "value": {"intValue": process.pid.to_string()}}),
        ]);
        let standard = [
            attribute("exception.type", summary::signal_name(report)),
            attribute("exception.message", summary::cause(report)),
            attribute("exception.stacktrace", render::plain_stack(report)),
            attribute("log.record.uid", summary::event_id(report)),
        ];
        let own = summary::tags(report).chain(summary::details(report));
        let own = own.map(|(name, value)| attribute(&format!("lastgasp.{name}"), value));
        let record = json!({
            "timeUnixNano": nanoseconds(report.time),
            "observedTimeUnixNano": nanoseconds(Timestamp::now()),
            "severityNumber": SEVERITY_FATAL,
            "severityText": "FATAL",
            "body": {"stringValue": render::headline(report)},
            "attributes": standard.into_iter().chain(own).collect::<Value>(),
        });
        let scope = json!({"name": "lastgasp", "version": env!("CARGO_PKG_VERSION")});
        let request = json!({"resourceLogs": [{
            "resource": {"attributes": resource.collect::<Value>()},
            "scopeLogs": [{"scope": scope, "logRecords": [record]}],
        }]});
        request.to_string().into_bytes()
    }

    fn is_worth_retrying(&self, status: u16) -> bool {
        matches!(status, 429 | 502 | 503 | 504)
    }

    fn pause(&self, reply: &Response<()>) -> Option<Duration> {
        client::retry_after(reply).filter(|_| self.is_worth_retrying(reply.status().as_u16()))
    }
}

fn attribute(key: &str, value: String) -> Value {
    json!({"key": key, "value": {"stringValue": value}})
}

/// The protocol's JSON has 64-bit integers as strings.
fn nanoseconds(time: Timestamp) -> String {
    time.as_nanosecond().clamp(0, u64::MAX.into()).to_string()
}
