//! When the crash happened. Any number of these may hold.

mod after_fork;
mod at_exit;
mod during_import;
mod during_library_load;
mod thread_race;

use super::Rule;

pub const RULES: [Rule; 5] =
    [thread_race::find, during_library_load::find, during_import::find, at_exit::find, after_fork::find];
