//! The crash report: its model, what may be shown to whom, and its renderers.
#![forbid(unsafe_code)]

mod address;
mod finding;
mod model;

pub use address::Address;
pub use finding::{Finding, Kind};
pub use model::*;
