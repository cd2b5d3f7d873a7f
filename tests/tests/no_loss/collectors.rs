//! Collectors that are stopped, killed, slow or broken.

use lastgasp_tests::*;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

fn crash(sandbox: &Sandbox, case: &str) -> std::process::Command {
    let mut command = sandbox.preloaded(cases("crashes"));
    command.arg(case);
    command
}

fn accept(listener: &UnixListener) -> UnixStream {
    listener.set_nonblocking(true).unwrap();
    wait_until("the agent to connect", || listener.accept().ok()).0
}

fn reply(connection: &mut UnixStream, kind: u32) {
    connection.write_all(&u64::from(kind).to_le_bytes()).unwrap();
}

#[test]
fn a_stopped_daemon_is_passed_over_and_stores_no_second_report() {
    let sandbox = Sandbox::new();
    let daemon = sandbox.daemon();
    daemon.signal(Signal::SIGSTOP);
    crash(&sandbox, "plain").finish().assert_signal(Signal::SIGSEGV);
    assert_first_fault(&sandbox.report());
    daemon.signal(Signal::SIGCONT);
    crash(&sandbox, "illegal").finish();
    sandbox.wait_for_reports(2);
}

#[test]
fn a_daemon_killed_at_any_moment_loses_nothing() {
    let sandbox = Sandbox::new();
    let delays = (0..16).map(|step| Duration::from_micros(step * step * 150));
    for delay in delays.clone() {
        let daemon = sandbox.daemon();
        let process = crash(&sandbox, "four_threads").start();
        std::thread::sleep(delay);
        drop(daemon);
        process.finish().assert_signal(Signal::SIGSEGV);
    }
    sandbox.wait_for_reports(delays.count()).iter().for_each(assert_first_fault);
}

#[test]
fn a_collector_that_declines_or_hangs_up_is_passed_over_with_the_same_id() {
    for answer in [Some(lastgasp_wire::reply::DECLINED), Some(lastgasp_wire::reply::RELEASE), None] {
        let sandbox = Sandbox::new();
        let listener = UnixListener::bind(sandbox.socket()).unwrap();
        let process = crash(&sandbox, "plain").start();
        let mut connection = accept(&listener);
        let mut header = [0; size_of::<lastgasp_wire::StreamHeader>()];
        connection.read_exact(&mut header).unwrap();
        match answer {
            Some(kind) => reply(&mut connection, kind),
            None => drop(connection),
        }
        process.finish().assert_signal(Signal::SIGSEGV);
        assert_eq!(sandbox.report()["id"], format!("{:016x}", u64::from_be_bytes(*header.last_chunk().unwrap())));
    }
}

#[test]
fn a_stuck_daemon_and_a_stuck_one_shot_leave_the_spool() {
    let sandbox = Sandbox::new();
    let _listener = UnixListener::bind(sandbox.socket()).unwrap();
    let stuck = sandbox.write("stuck", "#!/bin/sh\nexec cat\n");
    std::fs::set_permissions(&stuck, PermissionsExt::from_mode(0o755)).unwrap();
    let process = crash(&sandbox, "plain").env("LASTGASP_COLLECTOR", stuck).start();
    // Short of the 30 s that a collector gets only by showing progress.
    process.finish_within(Duration::from_secs(25)).assert_signal(Signal::SIGSEGV);
    assert_eq!(sandbox.spooled().len(), 1);
    assert_first_fault(&sandbox.report());
}

#[test]
fn a_full_backlog_is_waited_for() {
    use nix::sys::socket::{Backlog, listen};
    let sandbox = Sandbox::new();
    let listener = UnixListener::bind(sandbox.socket()).unwrap();
    listen(&listener, Backlog::new(0).unwrap()).unwrap();
    let _first = UnixStream::connect(sandbox.socket()).unwrap();
    let process = crash(&sandbox, "plain").start();
    let is_connecting =
        || std::fs::read_to_string(format!("/proc/{}/syscall", process.pid())).unwrap().starts_with("42 ");
    wait_until("the agent to wait", || is_connecting().then_some(()));
    accept(&listener);
    accept(&listener).read_exact(&mut [0; 8]).unwrap();
    process.finish().assert_signal(Signal::SIGSEGV);
}

#[test]
fn other_threads_cannot_end_the_process_while_a_collector_works() {
    use lastgasp_wire::reply::{HEARTBEAT, RELEASE, STORED};
    // The first case outlasts what silence is allowed.
    for (case, pauses) in
        [("main_returns_meanwhile", 100), ("thread_exits_meanwhile", 4), ("thread_aborts_meanwhile", 4)]
    {
        let sandbox = Sandbox::new();
        let listener = UnixListener::bind(sandbox.socket()).unwrap();
        let mut process = crash(&sandbox, case).start();
        let mut connection = accept(&listener);
        sandbox.write("go", "");
        process.wait_for_output("going");
        for _ in 0..pauses {
            reply(&mut connection, HEARTBEAT);
            std::thread::sleep(Duration::from_millis(50));
        }
        assert!(process.is_running(), "{case}");
        [STORED, RELEASE].into_iter().for_each(|kind| reply(&mut connection, kind));
        process.finish().assert_signal(Signal::SIGSEGV);
        assert!(listener.accept().is_err() && sandbox.list().is_empty(), "{case} made a second report");
    }
}

#[test]
fn the_one_shot_collector_starts_clean() {
    let sandbox = Sandbox::new();
    let source = r#"#include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>
        int main(int count, char **arguments) {
          if (getsid(0) != getpid()) return 1;
          chdir(getenv("HOME"));
          return execl("/bin/sh", "sh", "-c", "exec >seen; echo $0; env; grep Sig /proc/self/status; ulimit -n; ls -m /proc/self/fd", arguments[1], NULL);
        }"#;
    let script = format!(
        "ulimit -Sn 50; trap '' INT; exec 7</dev/null; exec {} environment_cleared",
        cases("crashes").display()
    );
    let mut command = sandbox.preloaded("sh");
    command
        .args(["-c", &script])
        .env("LASTGASP_COLLECTOR", Build::c(source).compile())
        .envs([("TZ", "UTC"), ("TOKEN", "secret")]);
    command.finish().assert_signal(Signal::SIGSEGV);
    let seen = std::fs::read_to_string(sandbox.path().join("home/seen")).unwrap();
    let lines: Vec<_> = seen.lines().collect();
    for wanted in ["collect", "TZ=UTC", "SigBlk:\t0000000000000000", "SigIgn:\t0000000000000000", "0, 1, 2, 3"] {
        assert!(lines.contains(&wanted), "no {wanted} in {seen}");
    }
    assert!(
        seen.contains("LASTGASP_STORE=")
            && !seen.contains("LD_PRELOAD")
            && !seen.contains("TOKEN")
            && !lines.contains(&"50"),
        "{seen}"
    );
}

#[test]
fn a_socket_with_a_long_path_is_reached() {
    let sandbox = Sandbox::new();
    let listener = UnixListener::bind(sandbox.socket()).unwrap();
    let long = sandbox.path().join("s".repeat(200));
    std::fs::rename(sandbox.socket(), &long).unwrap();
    let process = crash(&sandbox, "plain").env("LASTGASP_SOCKET", long).start();
    accept(&listener);
    process.finish().assert_signal(Signal::SIGSEGV);
}

#[test]
fn two_copies_of_the_agent_make_one_report() {
    for case in ["one_shot", "exits", "reraises"] {
        let sandbox = Sandbox::new();
        let both = format!("{}:{}", agent().display(), sandbox.copy(agent()).display());
        sandbox.command(cases("handlers")).arg(case).env("LD_PRELOAD", both).finish();
        assert_first_fault(&sandbox.report());
    }
}
