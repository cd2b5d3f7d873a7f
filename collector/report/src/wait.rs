//! What a thread of a living process waits for.

use crate::contents::*;
use crate::walk::walk_fields;
use macro_rules_attribute::macro_rules_derive;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

/// What a rank waits in at the end of a backward pass.
pub const GRADIENTS: &str = "the allreduce of gradients";
/// The function of the frame between a signal's handler and the code that it has interrupted.
pub const SIGNAL_FRAME: &str = "<signal handler called>";

#[macro_rules_derive(walk_fields)]
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Wait {
    /// `lock`, `join`, `result`, `input`, `output`, `child`, `file-lock`, `ranks`, `collection`, `kernel`, `stopped`, `work` or `sleep`.
    pub kind: Name,
    /// Such as "waits for `table_mutex`, which thread 981 holds".
    pub text: Prose,
    /// It only sleeps or waits for work.
    pub idle: bool,
    /// The id of the thread that can end the wait.
    pub holder: Option<u32>,
    /// The other processes that can end the wait.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub processes: Vec<u32>,
    /// It is on a socket that is connected to an address.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub remote: bool,
    /// How many of the innermost frames only do the waiting.
    pub frames: usize,
}
