//! Starting a worker.

use super::channel::Channel;
use super::{Account, Settings};
use crate::log::say;
use lastgasp_report::text::printable;
use lastgasp_store::Store;
use lastgasp_wire::places::{DISABLE_VARIABLE, MAX_SIZE_VARIABLE, STORE_VARIABLE};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, Command, Stdio};

/// What another user's worker gets of root's environment: the variables that start with one of these.
const PASSED_ON: [&str; 13] = [
    "LASTGASP_",
    "DEBUGINFOD_URLS",
    "DEBUGINFOD_HEADERS_FILE",
    "DEBUGINFOD_IMA_CERT_PATH",
    "DEBUGINFOD_MAX",
    "DEBUGINFOD_TIMEOUT",
    "SSL_CERT_",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "PATH",
    "TZ",
];
const LONGEST_LOG_LINE: u64 = 4096;

pub struct Launcher {
    pub settings: Settings,
    pub own_store: PathBuf,
    /// The folder with a store for each other user. Only root has one, and serves others.
    pub users: Option<PathBuf>,
}

impl Launcher {
    pub fn launch(&self, user: Account) -> io::Result<(Child, Channel)> {
        // This is still the running program after an upgrade has replaced its file.
        let mut command = Command::new("/proc/self/exe");
        command.arg0("lastgasp").arg("worker").current_dir("/");
        command.arg(format!("--idle-timeout={}ms", self.settings.idle_timeout.as_millis()));
        match &self.users {
            Some(users) if user != Account::own() => for_other_user(&mut command, user, users),
            _ => {
                command.arg("--resident").env_remove("NOTIFY_SOCKET");
                // A user's daemon without a named store looks after their fallback stores too.
                if self.settings.store.is_some() || self.users.is_some() {
                    command.env(STORE_VARIABLE, &self.own_store);
                }
            }
        }
        command.envs(self.settings.max_size.map(|size| (MAX_SIZE_VARIABLE, size.to_string())));
        command.envs(self.settings.forward.variables());
        // With the agent preloaded, a worker that crashed would report to its successor, and so on for ever.
        command.env(DISABLE_VARIABLE, "1");
        let (ours, theirs) = Channel::pair()?;
        let mut child = command.stdin(theirs.0).stdout(Stdio::null()).spawn()?;
        if let Some(log) = child.stderr.take() {
            let _ = std::thread::Builder::new().spawn(move || relay(log, user));
        }
        Ok((child, ours))
    }

    /// The other users whose stores hold a crash without a report, or one to forward.
    pub fn users_with_unfinished_work(&self) -> Vec<Account> {
        let stores = self.users.as_deref().map(Store::all_beneath).unwrap_or_default();
        let unfinished =
            stores.iter().filter(|store| store.has_unfinished() || self.settings.forward.has_queued(store));
        unfinished.filter_map(Store::foreign_owner).map(|owner| Account { uid: owner.uid, gid: owner.gid }).collect()
    }
}

fn for_other_user(command: &mut Command, user: Account, users: &Path) {
    let store = users.join(user.uid.to_string());
    let passed_on = std::env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy().to_ascii_uppercase();
        PASSED_ON.iter().any(|prefix| name.starts_with(prefix))
    });
    command.env_clear().envs(passed_on).env(STORE_VARIABLE, &store).env("XDG_CACHE_HOME", store.join("cache"));
    command.arg(format!("--user={user}")).arg("--store").arg(store);
    // The user can debug the worker's children, so they must not hold root's terminal or log.
    command.stderr(Stdio::piped());
}

/// Copies a worker's log into the daemon's, marked with whose it is.
fn relay(log: ChildStderr, user: Account) {
    let (mut log, mut line) = (BufReader::new(log), Vec::new());
    while log.by_ref().take(LONGEST_LOG_LINE).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        let text = String::from_utf8_lossy(&line);
        say(format_args!("user {}: {}", user.uid, printable(text.trim_end().trim_start_matches("lastgasp: "))));
        line.clear();
    }
}
