//! `lastgasp run`

mod check_heap;
pub mod id;
mod inherited;
mod program;

use crate::files::find_program;
use crate::install;
use crate::log::say;
use crate::sources::witness;
use anyhow::bail;
use lastgasp_wire::places;
use nix::errno::Errno;
use nix::sys::signal::Signal;
use program::Obstacle;
use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::time::Duration;
use std::{env, process};

const EXAMPLES: &str = "\
Examples:
  lastgasp run -- python train.py
  lastgasp run --check-heap -- python fit.py           stops at the line that misuses the heap
  lastgasp run --hang-after 10m -- pytest              says why, if it stalls
  lastgasp run --snap-on SIGUSR2 -- julia solve.jl     `kill -USR2 PID` then reports where it is";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Report on the process whenever it gets this signal, and let it go on
    #[arg(long, value_name = "SIGNAL", value_parser = snap_signal)]
    snap_on: Option<Signal>,
    /// Report when nothing in the run has moved for this long, such as 10m. Nothing is ended
    #[arg(long, value_name = "DURATION", value_parser = stall_time)]
    hang_after: Option<Duration>,
    #[command(flatten)]
    heap: check_heap::Args,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Becomes the command, so that its status, signals and job control are its own.
pub fn run(args: Args) -> anyhow::Result<()> {
    let name = Path::new(&args.command[0]).display();
    let path = find_program(&args.command[0]);
    let obstacle = path.clone().and_then(program::obstacle);
    if let Some(obstacle) = obstacle {
        say(format_args!("{name} {obstacle}, so {}", obstacle.consequence()));
    }
    // A one-shot collector has nowhere to say this.
    crate::forward::Settings::from_environment().check().unwrap_or_else(say);
    // The loader of a foreign program would complain of the agent. The other kinds ignore it, and may start programs that do not.
    if !matches!(obstacle, Some(Obstacle::Foreign | Obstacle::Musl)) {
        set_variables(agent_environment(args.snap_on, &args.heap)?);
    }
    let is_enabled = env::var_os(places::DISABLE_VARIABLE).is_none_or(|value| value.is_empty() || value == "0");
    let of_witness = if is_enabled { witness::start(path, &args.command, args.hang_after) } else { Vec::new() };
    if is_enabled && of_witness.is_empty() && args.hang_after.is_some() {
        say("--hang-after has no effect here, since no process could be started to watch the run");
    }
    set_variables(of_witness);
    let command =
        args.command.iter().map(|argument| CString::new(argument.as_bytes())).collect::<Result<Vec<_>, _>>()?;
    inherited::restore();
    let Err(error) = nix::unistd::execvp(&command[0], &command);
    // These are the statuses that a shell gives for a command that it cannot run.
    if error == Errno::ENOENT {
        say(format_args!("cannot run {name}: command not found; check its name, its interpreter and PATH"));
        process::exit(127);
    }
    say(format_args!("cannot run {name}: {}; check that it is an executable file", error.desc()));
    process::exit(126)
}

fn set_variables(variables: Vec<(&str, impl AsRef<OsStr>)>) {
    for (variable, value) in variables {
        // SAFETY: this is the only thread. `Command` would sort the whole environment.
        unsafe { env::set_var(variable, value) };
    }
}

fn agent_environment(
    snap_on: Option<Signal>,
    heap: &check_heap::Args,
) -> anyhow::Result<Vec<(&'static str, OsString)>> {
    let installation = if heap.check_heap { install::locate_with_checker()? } else { install::locate()? };
    let preloads = preload_list(&env::var_os("LD_PRELOAD").unwrap_or_default(), &installation.agent, heap.check_heap);
    let mut variables = vec![
        ("LD_PRELOAD", preloads),
        (places::COLLECTOR_VARIABLE, installation.collector.into()),
        (places::RUN_VARIABLE, id::of_launch().unwrap_or_else(id::fresh).into()),
    ];
    variables.extend(heap.environment());
    variables.extend(snap_on.map(|signal| (places::SNAP_VARIABLE, (signal as i32).to_string().into())));
    // A child that starts in another directory must mean the same place.
    for variable in [places::STORE_VARIABLE, places::SOCKET_VARIABLE] {
        variables.extend(
            env::var_os(variable).and_then(|path| std::path::absolute(path).ok()).map(|path| (variable, path.into())),
        );
    }
    Ok(variables)
}

/// The agent goes last, since sanitizers want to be first, and replaces any other copy. The checking allocator goes
/// before every other allocator.
fn preload_list(existing: &OsStr, agent: &Path, checks_heap: bool) -> OsString {
    let is_replaced = |name: &OsStr| name == places::AGENT_FILE || checks_heap && name == places::CHECKER_FILE;
    let is_kept =
        |entry: &&[u8]| Path::new(OsStr::from_bytes(entry)).file_name().is_some_and(|name| !is_replaced(name));
    let checker = checks_heap.then(|| agent.with_file_name(places::CHECKER_FILE));
    let others = existing.as_bytes().split(|byte| b" :".contains(byte)).filter(is_kept);
    let first = checker.iter().map(|checker| checker.as_os_str().as_bytes());
    OsString::from_vec(first.chain(others).chain([agent.as_os_str().as_bytes()]).collect::<Vec<_>>().join(&b':'))
}

fn stall_time(text: &str) -> Result<Duration, &'static str> {
    Some(super::daemon::duration(text)?).filter(|time| time.as_secs() > 0).ok_or("give at least a second, such as 10m")
}

fn snap_signal(text: &str) -> anyhow::Result<Signal> {
    use Signal::*;
    let name = format!("SIG{}", text.to_uppercase().trim_start_matches("SIG"));
    match text.parse::<i32>().map_or_else(|_| name.parse(), Signal::try_from) {
        Ok(SIGKILL | SIGSTOP) => bail!("no process can catch it; try SIGUSR2"),
        Ok(SIGSEGV | SIGBUS | SIGILL | SIGFPE | SIGTRAP | SIGABRT | SIGSYS) => {
            bail!("it already means a crash; try SIGUSR2")
        }
        Ok(signal) => Ok(signal),
        Err(_) => bail!("there is no such signal; try SIGUSR2"),
    }
}
