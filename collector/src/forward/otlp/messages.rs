//! The part of opentelemetry-proto that one log record needs, in both of the protocol's encodings.
//!
//! The crate of generated messages would bring the whole OpenTelemetry SDK into the build.

use prost::{Message, Oneof};
use serde::{Serialize, Serializer};
use std::fmt::Display;

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ExportLogsServiceRequest {
    #[prost(message, repeated, tag = "1")]
    pub resource_logs: Vec<ResourceLogs>,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourceLogs {
    #[prost(message, required, tag = "1")]
    pub resource: Resource,
    #[prost(message, repeated, tag = "2")]
    pub scope_logs: Vec<ScopeLogs>,
}

#[derive(Message, Serialize)]
pub struct Resource {
    #[prost(message, repeated, tag = "1")]
    pub attributes: Vec<KeyValue>,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ScopeLogs {
    #[prost(message, required, tag = "1")]
    pub scope: InstrumentationScope,
    #[prost(message, repeated, tag = "2")]
    pub log_records: Vec<LogRecord>,
}

#[derive(Message, Serialize)]
pub struct InstrumentationScope {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub version: String,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LogRecord {
    #[prost(fixed64, tag = "1")]
    #[serde(serialize_with = "as_string")]
    pub time_unix_nano: u64,
    #[prost(fixed64, tag = "11")]
    #[serde(serialize_with = "as_string")]
    pub observed_time_unix_nano: u64,
    #[prost(int32, tag = "2")]
    pub severity_number: i32,
    #[prost(string, tag = "3")]
    pub severity_text: String,
    #[prost(message, required, tag = "5")]
    pub body: AnyValue,
    #[prost(message, repeated, tag = "6")]
    pub attributes: Vec<KeyValue>,
}

#[derive(Message, Serialize)]
pub struct KeyValue {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(message, required, tag = "2")]
    pub value: AnyValue,
}

#[derive(Message, Serialize)]
#[serde(transparent)]
pub struct AnyValue(#[prost(oneof = "Value", tags = "1, 3")] Option<Value>);

#[derive(Oneof, Serialize)]
enum Value {
    #[prost(string, tag = "1")]
    #[serde(rename = "stringValue")]
    String(String),
    #[prost(int64, tag = "3")]
    #[serde(rename = "intValue", serialize_with = "as_string")]
    Int(i64),
}

impl From<String> for AnyValue {
    fn from(text: String) -> Self {
        Self(Some(Value::String(text)))
    }
}

impl From<i64> for AnyValue {
    fn from(number: i64) -> Self {
        Self(Some(Value::Int(number)))
    }
}

/// The protocol's JSON has 64-bit integers as strings.
fn as_string<S: Serializer>(number: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(number)
}

/// The body of a reply that succeeded.
#[derive(Message)]
pub struct ExportLogsServiceResponse {
    #[prost(message, required, tag = "1")]
    pub partial_success: ExportLogsPartialSuccess,
}

#[derive(Message)]
pub struct ExportLogsPartialSuccess {
    #[prost(int64, tag = "1")]
    pub rejected_log_records: i64,
    #[prost(string, tag = "2")]
    pub error_message: String,
}

/// The body of a reply that failed.
#[derive(Message)]
pub struct Status {
    #[prost(string, tag = "2")]
    pub message: String,
}
