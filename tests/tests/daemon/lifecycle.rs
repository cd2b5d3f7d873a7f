use super::*;
use lastgasp_tests::{TIMEOUT, binary, functions, repository};
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::path::Path;

#[test]
fn it_logs_each_report_and_stops_cleanly() {
    let sandbox = Sandbox::new();
    let mut daemon = sandbox.daemon();
    crash(&sandbox);
    wait_for_log(&mut daemon, 1);
    let report = sandbox.report();
    assert_eq!(functions(&report)[0], "main");

    let (worker, _idle) = (first_worker(&daemon), UnixStream::connect(sandbox.socket()).unwrap());
    let log = stop(daemon);
    assert!(
        log.lines().count() == 2 && log.contains(&format!("lastgasp show {}", report["id"].as_str().unwrap())),
        "{log}"
    );
    assert!(!sandbox.socket().exists() && !Path::new(&format!("/proc/{worker}")).exists());
}

#[test]
fn it_refuses_to_run_twice_and_replaces_a_stale_socket() {
    let sandbox = Sandbox::new();
    let mut first = sandbox.daemon();
    let second = sandbox.lastgasp(["daemon"]).finish();
    assert!(second.status.code() == Some(1) && second.stderr.contains("already running"), "{second}");
    crash(&sandbox);
    wait_for_log(&mut first, 1);

    first.signal(Signal::SIGKILL);
    first.finish();
    assert!(sandbox.socket().exists());
    let mut third = sandbox.daemon();
    crash(&sandbox);
    wait_for_log(&mut third, 1);
}

#[test]
fn the_socket_s_path_may_be_longer_than_an_address() {
    let sandbox = Sandbox::new();
    let socket = sandbox.path().join("deep/".repeat(30)).join("socket");
    let mut daemon = sandbox.lastgasp(["daemon", "--socket"]).arg(&socket).start();
    daemon.wait_for("a socket", |_| socket.exists());
    sandbox.preloaded(crasher()).env("LASTGASP_SOCKET", &socket).finish();
    wait_for_log(&mut daemon, 1);
}

#[test]
fn bad_settings_get_a_line_that_says_what_to_do() {
    let sandbox = Sandbox::new();
    let file = sandbox.write("file", "precious");
    for (variable, value, expected) in [
        ("LASTGASP_SOCKET", "file", "not a socket"),
        ("LASTGASP_SOCKET", &"x".repeat(200), "short path"),
        ("LASTGASP_STORE", "file/store", "set LASTGASP_STORE"),
        ("LASTGASP_MAX_SIZE", "lots", "500M"),
        ("LASTGASP_IDLE_TIMEOUT", "soon", "90s"),
    ] {
        let outcome = sandbox.lastgasp(["daemon"]).env(variable, value).finish();
        assert!(!outcome.status.success() && outcome.stderr.lines().next().unwrap().contains(expected), "{outcome}");
        assert!(!sandbox.socket().exists());
    }
    assert_eq!(fs::read_to_string(file).unwrap(), "precious");
}

#[test]
fn an_idle_worker_gives_way_to_a_fresh_one() {
    let sandbox = Sandbox::new();
    let mut daemon = sandbox.start_daemon(&mut sandbox.lastgasp(["daemon", "--idle-timeout", "5ms"]));
    let first = first_worker(&daemon);
    // Crashes keep arriving just as workers retire, and each is still the daemon's.
    for _ in 0..20 {
        crash(&sandbox);
    }
    wait_for_log(&mut daemon, 20);
    wait_until("a fresh worker alone", || matches!(workers(&daemon)[..], [only] if only != first).then_some(()));
}

#[test]
fn systemd_can_hold_the_socket_and_hears_when_it_is_ready() {
    let sandbox = Sandbox::new();
    let notices = UnixDatagram::bind(sandbox.path().join("notify")).unwrap();
    notices.set_read_timeout(Some(TIMEOUT)).unwrap();
    let mut activator = sandbox.command("systemd-socket-activate");
    activator.args(["-E", "LASTGASP_STORE", "-E", "XDG_CACHE_HOME", "-E", "NOTIFY_SOCKET", "-l"]).arg(sandbox.socket());
    let mut daemon = activator.arg(binary()).arg("daemon").env("NOTIFY_SOCKET", sandbox.path().join("notify")).start();
    daemon.wait_for_output("Listening on");
    crash(&sandbox);
    wait_for_log(&mut daemon, 1);
    let second = sandbox.lastgasp(["daemon"]).finish();
    assert!(second.stderr.contains("already running"), "{second}");
    stop(daemon);

    for expected in ["READY=1\n", "STOPPING=1\n"] {
        let mut notice = [0; 64];
        let length = notices.recv(&mut notice).unwrap();
        assert_eq!(&notice[..length], expected.as_bytes());
    }
    assert!(sandbox.socket().exists());
}

#[test]
fn systemd_accepts_the_units() {
    let sandbox = Sandbox::new();
    for manager in ["system", "user"] {
        let units = ["lastgasp.socket", "lastgasp.service"].map(|name| {
            let unit = fs::read_to_string(repository().join("packaging/systemd").join(manager).join(name)).unwrap();
            sandbox.write(Path::new(manager).join(name), unit.replace("/usr/bin/lastgasp", binary().to_str().unwrap()))
        });
        let mut verify = sandbox.command("systemd-analyze");
        let outcome = verify.args([&format!("--{manager}"), "verify"]).args(units).finish().assert_success();
        // A misspelt setting is only a warning.
        assert!(!outcome.stderr.contains("lastgasp."), "{outcome}");
    }
}
