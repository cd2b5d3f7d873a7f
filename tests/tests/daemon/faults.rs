use super::*;
use lastgasp_store::Store;
use lastgasp_tests::{agent, functions};
use nix::sys::signal::{kill, killpg};
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::time::Duration;

#[test]
fn idle_slow_and_garbage_clients_keep_nobody_waiting() {
    let sandbox = Sandbox::new();
    let mut daemon = sandbox.daemon();
    let sent: [&[u8]; 3] = [b"", b"LASTGASP", &[0xff; 5000]];
    let clients = Vec::from_iter((0..300).map(|number| {
        let mut client = UnixStream::connect(sandbox.socket()).unwrap();
        let _ = client.write_all(sent[number % 3]);
        client
    }));
    crash(&sandbox);
    wait_for_log(&mut daemon, 1);
    // The daemon has not yet given up on the first idle and slow clients, so the crash did not wait for that.
    for mut client in &clients[..2] {
        client.write_all(b"\x01").unwrap();
    }
    drop(clients);
    assert_eq!(functions(&sandbox.report())[0], "main");
    stop(daemon);
}

/// Leaves the store as a collector does that is killed just after it has released the process.
fn abandon_a_snapshot(sandbox: &Sandbox) {
    let elsewhere = Sandbox::new();
    crash(&elsewhere);
    let id = elsewhere.report()["id"].as_str().unwrap().to_owned();
    let snapshot = Store::existing(elsewhere.store()).unwrap().snapshot(&id).unwrap();
    let store = Store::open(sandbox.store()).unwrap();
    store.add_pending(&id, |file| std::io::copy(&mut &snapshot, file).map(drop)).unwrap().unwrap();
}

#[test]
fn a_killed_worker_s_successor_finishes_its_snapshots() {
    let sandbox = Sandbox::new();
    let mut daemon = sandbox.daemon();
    crash(&sandbox);
    wait_until_archived(&sandbox, 1);
    abandon_a_snapshot(&sandbox);
    kill(first_worker(&daemon), Signal::SIGKILL).unwrap();
    wait_until_archived(&sandbox, 2);
    wait_for_log(&mut daemon, 2);
    crash(&sandbox);
    wait_for_log(&mut daemon, 3);
}

#[test]
fn show_finishes_an_abandoned_snapshot() {
    let sandbox = Sandbox::new();
    abandon_a_snapshot(&sandbox);
    assert_eq!(functions(&sandbox.lastgasp(["show", "--json"]).json())[0], "main");
}

#[test]
fn it_finishes_what_was_spooled_before_it_started() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(crasher());
    // With no collector beside it, the agent can only spool.
    command
        .env("LD_PRELOAD", sandbox.copy(agent()))
        .env("PATH", "/nonexistent")
        .finish()
        .assert_signal(Signal::SIGSEGV);
    assert_eq!(Store::existing(sandbox.store()).unwrap().spooled().unwrap().len(), 1);
    let mut daemon = sandbox.daemon();
    wait_for_log(&mut daemon, 1);
    assert_eq!(functions(&sandbox.report())[0], "main");
}

#[test]
fn kill_9_at_any_moment_loses_no_crash_and_leaves_nothing_half_written() {
    const ROUNDS: u64 = 20;
    const CRASHES: u64 = 4;
    let (sandbox, crasher) = (Sandbox::new(), crasher());
    for round in 0..ROUNDS {
        let daemon = sandbox.daemon();
        let crashes = Vec::from_iter((0..CRASHES).map(|_| sandbox.preloaded(&crasher).start()));
        std::thread::sleep(Duration::from_micros(round * round * 200));
        killpg(Pid::from_raw(daemon.pid() as i32), Signal::SIGKILL).unwrap();
        daemon.finish();
        crashes.into_iter().for_each(|crash| drop(crash.finish().assert_signal(Signal::SIGSEGV)));
    }
    let reports = sandbox.wait_for_reports((ROUNDS * CRASHES) as usize);
    assert!(reports.iter().all(|report| functions(report)[0] == "main"));
    assert_eq!(sandbox.lastgasp(["groups", "--json"]).json()[0]["count"], ROUNDS * CRASHES);
    wait_until_archived(&sandbox, reports.len());
    for folder in ["tmp", "pending", "spool"] {
        let is_empty = || fs::read_dir(sandbox.store().join(folder)).unwrap().next().is_none();
        wait_until(&format!("{folder} to be empty"), || (!sandbox.list().is_empty() && is_empty()).then_some(()));
    }
}
