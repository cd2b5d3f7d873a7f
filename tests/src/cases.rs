//! The programs in `tests/programs/agent`, and what the agent promises of them.

use crate::{Build, Outcome, Running, Sandbox, TestCommand, agent, functions, repository, runtime, test_cache};
use serde_json::Value;
use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

/// A C program of cases, such as `crashes`.
pub fn cases(name: &str) -> PathBuf {
    cases_build(name).compile()
}

pub fn cases_build(name: &str) -> Build {
    Build::file(format!("tests/programs/agent/{name}.c")).flags("-w -fno-stack-protector")
}

/// The same program as a library, whose `main` runs a case.
pub fn cases_library(name: &str) -> PathBuf {
    cases_build(name).library(&format!("lib{name}.so")).compile()
}

/// The same program, with its code in a library that is opened with `RTLD_DEEPBIND`.
pub fn deep_bound_cases(name: &str) -> PathBuf {
    cases_build("deepbind").flags(&format!("-DLIBRARY=\"{}\"", cases_library(name).display())).compile()
}

/// Builds one of the Go programs, in a mode such as `exe` or `c-shared`.
pub fn go_build(name: &str, mode: &str) -> PathBuf {
    let output = test_cache("go").join(format!("{name}-{mode}"));
    let sandbox = Sandbox::new();
    let mut build = sandbox.command(runtime("go").join("bin/go"));
    build.envs([("CGO_ENABLED", "1"), ("CC", "gcc"), ("GOTOOLCHAIN", "local")]).env("GOCACHE", test_cache("go/cache"));
    build.args(["build", "-buildmode", mode, "-o"]).arg(&output);
    build.arg(repository().join(format!("tests/programs/agent/{name}.go"))).succeed();
    output
}

/// Runs a command without the agent and then with it, and fails if its status or output differ.
#[track_caller]
pub fn assert_same_with_agent(command: &mut Command) -> Outcome {
    let without = command.env_remove("LD_PRELOAD").finish();
    let with = command.env("LD_PRELOAD", agent()).finish();
    let seen = |outcome: &Outcome| (outcome.status, outcome.stdout.clone(), outcome.stderr.clone());
    assert!(seen(&with) == seen(&without), "with the agent, {with}\nwithout it, {without}");
    with
}

/// Fails unless the report is of `first_fault` in `cases.h`, with the registers that it had.
#[track_caller]
pub fn assert_first_fault(report: &Value) {
    let signal = &report["signal"];
    assert_eq!([&signal["name"], &signal["code"], &signal["address"]], ["SIGSEGV", "SEGV_MAPERR", "0x10"]);
    assert_eq!(report["threads"][0]["registers"]["r12"], "0x1122334455667788");
    assert_eq!(functions(report)[0], "first_fault");
}

/// The agent's ways out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Daemon,
    OneShot,
    Spool,
}

impl Way {
    pub const ALL: [Self; 3] = [Self::Daemon, Self::OneShot, Self::Spool];

    /// Leaves `command` this way as its best. The result is the daemon, if that is the way.
    #[must_use]
    pub fn open(self, sandbox: &Sandbox, command: &mut Command) -> Option<Running> {
        if self != Self::OneShot {
            command.env("LASTGASP_COLLECTOR", "/nonexistent");
        }
        (self == Self::Daemon).then(|| sandbox.daemon())
    }
}

/// A user id that no account has.
pub const SCRATCH_USER: u32 = 61_234;

impl Sandbox {
    /// Gives the sandbox to `user`, and makes a command of theirs. Without root, the user is the one who runs the tests.
    pub fn command_of(&self, user: u32, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.command(program);
        command.env_remove("XDG_CACHE_HOME").env_remove("XDG_DATA_HOME");
        if nix::unistd::geteuid().is_root() {
            for folder in ["", "home", "runtime"] {
                std::os::unix::fs::chown(self.path().join(folder), Some(user), Some(user)).unwrap();
            }
            command.uid(user).gid(user);
        }
        command
    }

    /// The streams that the agent has left for a later command.
    pub fn spooled(&self) -> Vec<PathBuf> {
        std::fs::read_dir(self.store().join("spool")).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
    }
}
