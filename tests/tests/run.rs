//! `run`, `agent-path` and `doctor`.

use lastgasp_tests::*;
use std::fs;
use std::io::{Read, Write};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

/// The id in the last line, which must be the only one to name it.
#[track_caller]
fn printed_id(stderr: &str) -> &str {
    assert_eq!(stderr.matches("lastgasp show ").count(), 1, "{stderr}");
    stderr.lines().last().unwrap().split_once("lastgasp show ").unwrap().1.split_whitespace().next().unwrap()
}

#[test]
fn the_command_inherits_what_run_did() {
    let look =
        "grep -E 'SigIgn|SigBlk' /proc/self/status; ls /proc/self/fd; env | grep -vE '^(LD_PRELOAD|LASTGASP_)'; exit 7";
    for before in ["", "trap '' PIPE; exec <&-;"] {
        let sandbox = Sandbox::new();
        let seen = |prefix: &str| {
            sandbox.command("sh").args(["-c", &format!("{before} exec {prefix} sh -c \"$0\""), look]).finish()
        };
        let (with, without) = (seen(&format!("{} run", binary().display())), seen(""));
        assert_eq!((with.status.code(), with.stdout, with.stderr), (Some(7), without.stdout, without.stderr));
    }
}

#[test]
fn other_preloads_are_kept_and_the_agent_is_named_once() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.run(binary());
    let list = command.args(["run", "printenv", "LD_PRELOAD"]).env("LD_PRELOAD", "libm.so.6 libdl.so.2").succeed();
    assert_eq!(list, format!("libm.so.6:libdl.so.2:{}\n", agent().display()));
    assert_eq!(
        sandbox.run("echo").args(["--help", "--snap-on"]).env("POSIXLY_CORRECT", "1").succeed(),
        "--help --snap-on\n"
    );
}

#[test]
fn a_command_that_cannot_run_gets_one_line_and_a_shells_status() {
    let sandbox = Sandbox::new();
    for (command, status, cause) in
        [("no-such-command".into(), 127, "not found"), (sandbox.write("text", ""), 126, "Permission denied")]
    {
        let outcome = sandbox.run(command).finish();
        assert!(
            outcome.status.code() == Some(status)
                && outcome.stderr.contains(cause)
                && outcome.stderr.lines().count() == 1,
            "{outcome}"
        );
    }
}

#[test]
fn programs_that_cannot_load_the_agent_are_named_and_unharmed() {
    let sandbox = Sandbox::new();
    let fixed = Build::c("int main(void) { return 5; }").flags("-static").compile();
    let narrow = Build::new("narrow.s", ".globl _start\n_start: mov $1, %eax; mov $5, %ebx; int $0x80\n")
        .flags("-m32 -nostdlib -static")
        .compile();
    // glibc's loader under musl's name.
    let loader = sandbox.path().join("ld-musl-x86_64.so.1");
    std::os::unix::fs::symlink("/lib64/ld-linux-x86-64.so.2", loader).unwrap();
    let musl = Build::c("#include <stdlib.h>\nint main(void) { return getenv(\"LD_PRELOAD\") ? 1 : 5; }")
        .flags("-Wl,-I./ld-musl-x86_64.so.1")
        .compile();
    let script = sandbox.write("script", format!("#! {} -x\n", sandbox.copy(&fixed).display()));
    fs::set_permissions(&script, fs::metadata(&fixed).unwrap().permissions()).unwrap();
    for (program, words) in
        [(fixed, "statically linked"), (script, "statically linked"), (narrow, "32-bit"), (musl, "musl")]
    {
        let without = sandbox.command("env").arg(&program).finish();
        let outcome = sandbox.run(program).finish();
        assert!(
            outcome.status == without.status && outcome.stderr.lines().next().unwrap().contains(words),
            "{outcome}"
        );
    }
}

#[test]
#[ignore = "emulated"]
fn a_program_for_smaller_pages_is_named_on_aarch64() {
    let sandbox = Sandbox::on(Guest::aarch64_16k());
    let outcome = |size: u32| {
        let build = sandbox.fit(Build::c("int main(void) { return 5; }"));
        sandbox.run(build.flags(&format!("-Wl,-z,max-page-size={size}")).compile()).finish()
    };
    let (small, fitting) = (outcome(4096).assert_signal(Signal::SIGSEGV), outcome(16384));
    assert!(small.stderr.contains("was linked for smaller pages than this kernel has, so it cannot start"), "{small}");
    assert_eq!((fitting.status.code(), &*fitting.stderr), (Some(5), ""));
}

#[test]
fn a_crash_in_a_child_is_printed_and_stored() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.run("sh");
    command.args(["-c", "cd /; exec $0 after_fork"]).arg(cases("crashes")).env("LASTGASP_STORE", "store");
    let outcome = command.finish().assert_success();
    assert!(outcome.stderr.contains("first_fault"), "{outcome}");
    assert!(sandbox.report()["id"].as_str().unwrap().starts_with(printed_id(&outcome.stderr)));
}

#[test]
fn with_no_collector_the_agent_prints_the_signal_registers_and_frames() {
    let sandbox = Sandbox::new();
    let outcome = sandbox
        .run("env")
        .arg("LASTGASP_COLLECTOR=/nonexistent")
        .arg(cases("crashes"))
        .arg("plain")
        .finish()
        .assert_signal(Signal::SIGSEGV);
    for wanted in ["SIGSEGV", "address 0x10", "r12 0x1122334455667788", "crashes+0x", "libc.so.6+0x"] {
        assert!(outcome.stderr.contains(wanted), "no {wanted} in {outcome}");
    }
    assert_eq!(sandbox.report()["id"], printed_id(&outcome.stderr));
}

#[test]
fn when_the_collector_stores_but_does_not_print_the_agent_names_the_report() {
    let sandbox = Sandbox::new();
    let listener = UnixListener::bind(sandbox.socket()).unwrap();
    let process = sandbox.run(cases("crashes")).arg("plain").start();
    let mut connection = listener.accept().unwrap().0;
    // First a kind of reply from a later version, with a payload.
    for word in
        [99, 4, lastgasp_wire::reply::DECLINED, lastgasp_wire::reply::STORED, 0, lastgasp_wire::reply::RELEASE, 0]
    {
        connection.write_all(&word.to_le_bytes()).unwrap();
    }
    let _ = connection.read_to_end(&mut Vec::new());
    let outcome = process.finish().assert_signal(Signal::SIGSEGV);
    assert!(printed_id(&outcome.stderr).len() == 16 && outcome.stderr.lines().count() == 1, "{outcome}");
}

#[test]
fn nothing_is_printed_into_the_users_data() {
    for (case, is_printed) in [("stderr_is_data", false), ("stderr_captured", true)] {
        let sandbox = Sandbox::new();
        let outcome = sandbox.run(cases("crashes")).arg(case).finish().assert_signal(Signal::SIGSEGV);
        assert_eq!(fs::read(sandbox.path().join("data")).unwrap(), b"");
        assert_eq!(outcome.stderr.contains("lastgasp show"), is_printed, "{outcome}");
        assert_first_fault(&sandbox.report());
    }
}

#[test]
fn a_closed_pipe_as_stderr_changes_nothing() {
    let sandbox = Sandbox::new();
    let (_, writer) = std::io::pipe().unwrap();
    sandbox
        .run(cases("crashes"))
        .arg("aborts")
        .stderr(writer)
        .start_uncaptured()
        .finish()
        .assert_signal(Signal::SIGABRT);
    assert_eq!(sandbox.report()["signal"]["name"], "SIGABRT");
}

#[test]
fn snap_on_reports_and_goes_on() {
    let sandbox = Sandbox::new();
    let mut process =
        sandbox.lastgasp(["run", "--snap-on", "SIGUSR2"]).arg(cases("crashes")).arg("waits_for_snaps").start();
    process
        .wait_for("its threads", |process| fs::read_dir(format!("/proc/{}/task", process.pid())).unwrap().count() == 3);
    for count in 1..=2 {
        process.signal(Signal::SIGUSR2);
        assert_eq!(items(&sandbox.wait_for_reports(count)[0]["threads"]).len(), 3);
    }
    sandbox.write("go", "");
    let without = sandbox.command(cases("crashes")).arg("waits_for_snaps").succeed();
    assert_eq!(process.finish().assert_success().stdout, without);

    let refused = sandbox.lastgasp(["run", "--snap-on", "KILL", "true"]).finish();
    assert!(!refused.status.success() && refused.stderr.contains("no process can catch it"), "{refused}");
}

#[test]
fn snap_on_shares_its_signal_with_the_program() {
    let script = "import os, signal; signal.signal(signal.SIGUSR1, lambda *_: print('handled')); os.kill(os.getpid(), signal.SIGUSR1)";
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.lastgasp(["run", "--snap-on", "usr1", SYSTEM_PYTHON, "-c", script]).succeed(), "handled\n");
    sandbox.report();
}

fn agent_path(sandbox: &Sandbox, lastgasp: &Path) -> PathBuf {
    sandbox.command(lastgasp).arg("agent-path").env_remove("XDG_DATA_HOME").succeed().trim_end().into()
}

#[test]
fn the_agents_path_outlasts_an_upgrade() {
    let sandbox = Sandbox::new();
    let path = agent_path(&sandbox, &binary());
    assert!(path.starts_with(sandbox.path().join("home/.local/share")));
    let mut other_version = fs::read(&path).unwrap();
    other_version[1000] ^= 1;
    fs::write(&path, other_version).unwrap();
    assert_eq!(agent_path(&sandbox, &binary()), path);
    assert!(fs::read(&path).unwrap() == fs::read(agent()).unwrap());
}

#[test]
fn a_packaged_agent_is_used_and_finds_its_collector() {
    let sandbox = Sandbox::new();
    let packaged = sandbox.write("usr/lib/lastgasp/liblastgasp.so", fs::read(agent()).unwrap());
    let lastgasp = sandbox.write("usr/bin/lastgasp", "");
    fs::copy(binary(), &lastgasp).unwrap();
    assert_eq!(agent_path(&sandbox, &lastgasp), packaged);
    sandbox.command(cases("crashes")).arg("plain").env("LD_PRELOAD", packaged).finish();
    assert_eq!((sandbox.spooled().len(), sandbox.reports().len()), (0, 1));
}

#[test]
fn a_home_that_cannot_hold_the_agent_is_passed_over() {
    for (home, options) in [("with space", "rw"), ("with:colon", "rw"), ("plain", "noexec")] {
        let sandbox = Sandbox::new();
        let script = "mkdir \"$HOME\" && mount -t tmpfs -o $2 none \"$HOME\" && mount -t tmpfs none /var/tmp && exec $0 run $1 plain";
        let mut command = sandbox.command("unshare");
        command
            .args(["--user", "--map-root-user", "--mount", "sh", "-c", script])
            .arg(binary())
            .arg(cases("crashes"))
            .arg(options);
        command
            .env("HOME", sandbox.path().join(home))
            .env_remove("XDG_DATA_HOME")
            .finish()
            .assert_signal(Signal::SIGSEGV);
        assert_first_fault(&sandbox.report());
    }
}

#[test]
fn doctor_crashes_a_child_by_each_way_and_leaves_no_report() {
    let sandbox = Sandbox::new();
    let alone = sandbox.lastgasp(["doctor"]).succeed();
    assert!(
        alone.lines().all(|line| line.starts_with("ok ") || line.starts_with("off "))
            && alone.contains("the spool kept the crash"),
        "{alone}"
    );
    let _daemon = sandbox.daemon();
    assert!(sandbox.lastgasp(["doctor"]).succeed().contains("reported through it"));
    assert_eq!(sandbox.list().len(), 0);
}

#[test]
fn doctor_says_what_to_mend() {
    let sandbox = Sandbox::new();
    for (variable, value, words) in
        [("LASTGASP_DISABLE", "1", "unset that variable"), ("LASTGASP_STORE", "/dev/null/store", "/dev/null/store")]
    {
        let outcome = sandbox.lastgasp(["doctor"]).env(variable, value).finish();
        let failed = outcome.stdout.lines().find(|line| line.starts_with("FAILED"));
        assert!(!outcome.status.success() && failed.is_some_and(|line| line.contains(words)), "{outcome}");
    }
    let without_gdb = sandbox.lastgasp(["doctor"]).env("PATH", "/nonexistent").succeed();
    assert!(without_gdb.contains("degraded gdb"), "{without_gdb}");
}

#[test]
fn a_stderr_that_nobody_reads_does_not_keep_the_process_alive() {
    let sandbox = Sandbox::new();
    let running = sandbox.run(cases("crashes")).arg("stderr_is_a_full_pipe").start();
    // Short of the 30 s that a collector gets by showing progress.
    assert_eq!(running.finish_within(std::time::Duration::from_secs(25)).stdout, "child: 0xb\n");
    assert_first_fault(&sandbox.report());
}
