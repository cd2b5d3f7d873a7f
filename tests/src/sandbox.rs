//! A scratch home, store and socket for one test.

use crate::{Running, TestCommand, agent, binary, items, test_cache, wait_until};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde_json::Value;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::TempDir;

/// Removed when dropped, unless `KEEP_SANDBOX` is set. It then fails the test if an analysis in it panicked.
pub struct Sandbox {
    root: TempDir,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            crate::panics::reject_in_stores(self.path());
        }
    }
}

impl Sandbox {
    pub fn new() -> Self {
        let keep = std::env::var_os("KEEP_SANDBOX").is_some();
        let root = tempfile::Builder::new().prefix("lastgasp-test-").disable_cleanup(keep).tempdir().unwrap();
        if keep {
            eprintln!("keeping {}", root.path().display());
        }
        for folder in ["home", "runtime"] {
            fs::DirBuilder::new().mode(0o700).create(root.path().join(folder)).unwrap();
        }
        Self { root }
    }

    /// The working directory of its commands.
    pub fn path(&self) -> &Path {
        self.root.path()
    }

    pub fn store(&self) -> PathBuf {
        self.path().join("store")
    }

    pub fn socket(&self) -> PathBuf {
        self.path().join("socket")
    }

    /// Writes a file, with its folders, and gives its path.
    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Copies a file in, so that a test can strip, replace or delete it.
    pub fn copy(&self, file: &Path) -> PathBuf {
        let path = self.path().join(file.file_name().unwrap());
        fs::copy(file, &path).unwrap();
        path
    }

    /// `program` with no agent, no input, no core file and a fresh environment. For speed, all sandboxes share
    /// `XDG_CACHE_HOME` and `XDG_DATA_HOME`: a test of what is kept there sets its own.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path()).stdin(Stdio::null()).env_clear();
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("LANG", "C.UTF-8")
            .env("HOME", self.path().join("home"))
            .env("XDG_RUNTIME_DIR", self.path().join("runtime"))
            .env("XDG_CACHE_HOME", test_cache("cache"))
            .env("XDG_DATA_HOME", test_cache("data"))
            .env("LASTGASP_STORE", self.store())
            .env("LASTGASP_SOCKET", self.socket());
        allow_core(&mut command, false);
        command
    }

    /// `lastgasp ARGUMENTS`.
    pub fn lastgasp(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = self.command(binary());
        command.args(arguments);
        command
    }

    /// `lastgasp run -- PROGRAM`.
    pub fn run(&self, program: impl AsRef<OsStr>) -> Command {
        self.lastgasp(["run".as_ref(), "--".as_ref(), program.as_ref()])
    }

    /// `LD_PRELOAD=$(lastgasp agent-path) PROGRAM`.
    pub fn preloaded(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.command(program);
        command.env("LD_PRELOAD", agent());
        command
    }

    /// A daemon that is ready, and is killed when the result is dropped.
    #[must_use]
    #[track_caller]
    pub fn daemon(&self) -> Running {
        self.start_daemon(&mut self.lastgasp(["daemon"]))
    }

    /// The same, for a daemon with settings of its own.
    #[must_use]
    #[track_caller]
    pub fn start_daemon(&self, command: &mut Command) -> Running {
        // A killed daemon leaves its socket, and only a connection tells that from a new one.
        let stale = self.socket().exists();
        let mut daemon = command.start();
        daemon.wait_for("a socket", |_| {
            if stale { UnixStream::connect(self.socket()).is_ok() } else { self.socket().exists() }
        });
        daemon
    }

    /// `lastgasp list --json`: a row for each report, newest first.
    #[track_caller]
    pub fn list(&self) -> Vec<Value> {
        items(&self.lastgasp(["list", "--json"]).json()).to_vec()
    }

    /// `lastgasp show ID --json` for each report there is now, newest first.
    #[track_caller]
    pub fn reports(&self) -> Vec<Value> {
        self.list().iter().map(|row| self.lastgasp(["show", row["id"].as_str().unwrap(), "--json"]).json()).collect()
    }

    /// Waits for `count` reports, and fails if there are more.
    #[track_caller]
    pub fn wait_for_reports(&self, count: usize) -> Vec<Value> {
        wait_until(&format!("{count} report(s)"), || (self.list().len() >= count).then_some(()));
        let reports = self.reports();
        let signals: Vec<_> = reports.iter().map(|report| report["signal"].to_string()).collect();
        assert_eq!(reports.len(), count, "too many reports: {signals:#?}");
        reports
    }

    /// Waits for a report, which must be the only one.
    #[track_caller]
    pub fn report(&self) -> Value {
        self.wait_for_reports(1).remove(0)
    }

    /// Runs one of this sandbox's commands, which must crash, and gives the core file that the kernel wrote.
    #[track_caller]
    pub fn core_of(&self, command: &mut Command) -> PathBuf {
        self.core_after(command, |_| {})
    }

    /// The same, for a command that `end` makes crash.
    #[track_caller]
    pub fn core_after(&self, command: &mut Command, end: impl FnOnce(&mut Running)) -> PathBuf {
        allow_core(command, true);
        let mut running = command.start();
        end(&mut running);
        let outcome = running.finish();
        let core = self.path().join(format!("core.{}", outcome.pid));
        // The name lacks the pid unless kernel.core_uses_pid is set.
        let _ = fs::rename(self.path().join("core"), &core);
        assert!(core.exists(), "no core file (tests need kernel.core_pattern to be `core`): {outcome}");
        core
    }
}

fn allow_core(command: &mut Command, allowed: bool) {
    let (_, hard) = getrlimit(Resource::RLIMIT_CORE).unwrap();
    // SAFETY: the closure makes one system call and allocates nothing.
    unsafe { command.pre_exec(move || Ok(setrlimit(Resource::RLIMIT_CORE, if allowed { hard } else { 0 }, hard)?)) };
}
