//! Forwarding by a daemon.

use crate::receiver::{Receiver, STALL};
use crate::{DOWN, DSN, OK, crash, crasher, queued, wait_for_empty_queue};
use lastgasp_tests::{SCRATCH_USER, Sandbox, Signal, TestCommand, agent};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

#[test]
fn only_the_daemons_settings_count_and_a_stalled_server_delays_nothing() {
    let sandbox = Sandbox::new();
    let [sentry, otlp, theirs] = [STALL, OK, OK].map(|reply| Receiver::answering(&[reply]));
    let arguments = ["daemon", "--sentry-dsn", &sentry.dsn(), "--otlp-endpoint", &otlp.endpoint()];
    let _daemon = sandbox.start_daemon(&mut sandbox.lastgasp(arguments));
    crash(&sandbox, &[(DSN, &theirs.dsn())]);
    sentry.wait_for_request();
    crash(&sandbox, &[(DSN, &theirs.dsn())]);
    otlp.wait_for_accepted(2);
    assert_eq!((sandbox.list().len(), theirs.requests().len()), (2, 0));
}

#[test]
fn an_outage_and_a_killed_daemon_lose_nothing_and_repeat_nothing() {
    let (sandbox, sentry) = (Sandbox::new(), Receiver::answering(&[DOWN]));
    let start = || sandbox.start_daemon(sandbox.lastgasp(["daemon"]).env(DSN, sentry.dsn()));
    let mut daemon = start();
    (0..3).for_each(|_| crash(&sandbox, &[]));
    daemon.wait_for_output("cannot forward to Sentry yet");
    drop(daemon);
    assert_eq!(queued(&sandbox), 3);

    sentry.answer(&[DOWN, DOWN, OK]);
    let _daemon = start();
    wait_for_empty_queue(&sandbox);
    let mut ids: Vec<_> = sentry.accepted().iter().map(|request| request.event()["event_id"].to_string()).collect();
    assert_eq!(ids.len(), 3);
    ids.sort();
    ids.dedup();
    assert_eq!(ids.len(), 3);
}

#[test]
fn a_wrong_setting_stops_it_from_starting() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.lastgasp(["daemon"]).env(DSN, "nonsense").finish();
    assert!(!outcome.status.success() && outcome.stderr.contains(DSN) && !sandbox.socket().exists(), "{outcome}");
}

/// Without root, there is only the one user.
#[test]
fn another_users_crashes_are_sent_after_a_restart_too() {
    let (sandbox, sentry) = (Sandbox::new(), Receiver::answering(&[DOWN]));
    std::fs::set_permissions(sandbox.path(), Permissions::from_mode(0o755)).unwrap();
    let start = || sandbox.start_daemon(&mut sandbox.lastgasp(["daemon", "--sentry-dsn", &sentry.dsn()]));
    let mut daemon = start();
    let mut command = sandbox.command(sandbox.copy(&crasher()));
    if nix::unistd::geteuid().is_root() {
        command.uid(SCRATCH_USER).gid(SCRATCH_USER);
    }
    command.env("LD_PRELOAD", sandbox.copy(agent())).finish().assert_signal(Signal::SIGSEGV);
    daemon.wait_for_output("cannot forward to Sentry yet");
    daemon.signal(Signal::SIGTERM);
    daemon.finish().assert_success();

    sentry.answer(&[OK]);
    let _daemon = start();
    assert_eq!(sentry.wait_for_accepted(1)[0].event()["tags"]["id"], sandbox.list()[0]["id"]);
}

#[test]
fn doctors_test_crashes_are_not_sent_by_any_way() {
    let (sandbox, sentry) = (Sandbox::new(), Receiver::answering(&[OK]));
    let doctor = || sandbox.lastgasp(["doctor"]).env(DSN, sentry.dsn()).succeed();
    doctor();
    let _daemon = sandbox.start_daemon(sandbox.lastgasp(["daemon"]).env(DSN, sentry.dsn()));
    doctor();
    crash(&sandbox, &[]);
    wait_for_empty_queue(&sandbox);
    let sent = Vec::from_iter(sentry.requests().iter().map(|request| request.event()["tags"]["id"].clone()));
    assert_eq!(sent, [sandbox.list()[0]["id"].clone()]);
}
