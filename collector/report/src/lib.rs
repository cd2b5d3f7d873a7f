//! The crash report: its model, what may be shown to whom, and its renderers.
#![forbid(unsafe_code)]

mod address;
mod contents;
mod event;
mod finding;
mod json;
mod memory;
mod model;
mod query;
pub mod redact;
pub mod render;
pub mod text;
mod ties;
mod trace;
mod wait;
mod walk;

pub use address::Address;
pub use contents::*;
pub use event::Event;
pub use finding::{AtFault, Finding, Kind};
pub use json::{UnknownName, Unreadable};
pub use memory::{MemorySample, MemoryShare, MemoryUse};
pub use model::*;
pub use ties::Ties;
pub use trace::{Role, Trace};
pub use wait::{GRADIENTS, SIGNAL_FRAME, Wait};

/// The JSON Schema of a report, as `docs/report.schema.json` has it.
pub fn json_schema() -> String {
    format!("{:#}\n", schemars::schema_for!(Report).as_value())
}
