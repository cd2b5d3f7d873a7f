//! What the finding of a hang has to do with the other processes of its job.

use crate::walk::walk_fields;
use macro_rules_attribute::macro_rules_derive;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

#[macro_rules_derive(walk_fields)]
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Ties {
    /// The other processes that the summary is about, in its order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub processes: Vec<u32>,
    /// The summary tells of a thread, a task or a child that has failed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub tells_of_failure: bool,
    /// The next step is only to sample this process, or the job that it is in.
    pub to_sample: Option<u32>,
}

impl Ties {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
