//! The daemon, with real crashes, signals, user ids and namespaces.

mod faults;
mod lifecycle;
mod storms;
mod users;
mod warm;
mod wire;

use lastgasp_tests::{Build, Running, Sandbox, Signal, TestCommand, wait_until};
use nix::unistd::Pid;
use std::fs;
use std::path::PathBuf;

fn crasher() -> PathBuf {
    Build::c("int main(void) { return *(volatile int *)0; }").compile()
}

fn crash(sandbox: &Sandbox) {
    sandbox.preloaded(crasher()).finish().assert_signal(Signal::SIGSEGV);
}

fn logged(daemon: &Running) -> usize {
    daemon.stderr().matches("lastgasp show ").count()
}

#[track_caller]
fn wait_for_log(daemon: &mut Running, reports: usize) {
    daemon.wait_for(&format!("{reports} report(s)"), |daemon| logged(daemon) >= reports);
}

fn wait_until_archived(sandbox: &Sandbox, count: usize) {
    let files = |folder| fs::read_dir(sandbox.store().join(folder)).unwrap().count();
    wait_until("the snapshots to be archived", || (files("snapshots") == count && files("pending") == 0).then_some(()));
}

fn workers(daemon: &Running) -> Vec<Pid> {
    let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", daemon.pid())).unwrap();
    children.split_whitespace().map(|pid| Pid::from_raw(pid.parse().unwrap())).collect()
}

fn first_worker(daemon: &Running) -> Pid {
    wait_until("a worker", || workers(daemon).first().copied())
}

fn stop(daemon: Running) -> String {
    daemon.signal(Signal::SIGTERM);
    daemon.finish().assert_success().stderr
}
