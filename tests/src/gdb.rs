//! gdb as an oracle.

use crate::{Sandbox, TestCommand};
use serde::Deserialize;
use std::path::Path;
use std::process::Command;

#[derive(Clone, Debug, Deserialize)]
pub struct GdbThread {
    /// The kernel's id.
    pub id: u32,
    /// Innermost first, and past `main`.
    pub frames: Vec<GdbFrame>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct GdbFrame {
    pub address: u64,
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The shared library, which is none for the executable and for JIT code.
    pub library: Option<String>,
    pub inlined: bool,
    pub tail_call: bool,
    /// The frame that gdb prints as `<signal handler called>`.
    pub signal_trampoline: bool,
}

/// gdb in batch mode on a core, with no start-up files, scripts or network. Add `-ex COMMAND`.
pub fn gdb(sandbox: &Sandbox, executable: &Path, core: &Path) -> Command {
    let mut command = sandbox.command("gdb");
    command.args(["-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set auto-load python-scripts off"]);
    command.arg(executable).arg(core);
    command
}

/// The stacks that gdb finds in a core, the crashed thread first.
#[track_caller]
pub fn gdb_threads(sandbox: &Sandbox, executable: &Path, core: &Path) -> Vec<GdbThread> {
    let script = sandbox.write("gdb_threads.py", include_str!("gdb_threads.py"));
    let outcome = gdb(sandbox, executable, core).arg("-x").arg(script).finish();
    let json = outcome.stdout.lines().find_map(|line| line.strip_prefix("threads="));
    let Some(json) = json else { panic!("gdb gave no stacks: {outcome}") };
    serde_json::from_str(json).unwrap()
}
