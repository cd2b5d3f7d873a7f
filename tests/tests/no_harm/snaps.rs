//! `run --snap-on` reports, and then changes nothing.

use lastgasp_tests::*;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

fn start_waiting(sandbox: &Sandbox, signal: Signal) -> Running {
    let script = "import time; print('ready', flush=True); time.sleep(1000)";
    let mut process = sandbox.lastgasp(["run", "--snap-on", signal.as_str(), SYSTEM_PYTHON, "-c", script]).start();
    process.wait_for_output("ready");
    process
}

#[test]
fn a_signal_that_ends_a_process_still_does() {
    for signal in [Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT, Signal::SIGXCPU] {
        let sandbox = Sandbox::new();
        let process = start_waiting(&sandbox, signal);
        process.signal(signal);
        process.finish().assert_signal(signal);
        assert!(sandbox.report()["signal"].is_null());
    }
}

#[test]
fn a_signal_that_stops_a_process_does_so_each_time() {
    let sandbox = Sandbox::new();
    let process = start_waiting(&sandbox, Signal::SIGTSTP);
    let pid = Pid::from_raw(process.pid() as i32);
    for count in 1..=2 {
        process.signal(Signal::SIGTSTP);
        assert_eq!(waitpid(pid, Some(WaitPidFlag::WUNTRACED)), Ok(WaitStatus::Stopped(pid, Signal::SIGTSTP)));
        process.signal(Signal::SIGCONT);
        sandbox.wait_for_reports(count);
    }
}

#[test]
fn a_terminated_worker_can_be_joined() {
    let script = "import multiprocessing, time
worker = multiprocessing.get_context('fork').Process(target=time.sleep, args=(1000,))
worker.start(); worker.terminate(); worker.join(); print(worker.exitcode)";
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.lastgasp(["run", "--snap-on", "SIGTERM", SYSTEM_PYTHON, "-c", script]).succeed(), "-15\n");
    sandbox.report();
}

#[test]
fn under_yama_the_programs_choice_of_tracer_stands() {
    let sandbox = Sandbox::new();
    let mut guest = Guest::debian12().boot(&sandbox);
    guest.as_root("echo 1 >/proc/sys/kernel/yama/ptrace_scope");
    for (choice, status) in [("any", "0"), ("reader", "0"), ("", "0x100")] {
        let script =
            format!("lastgasp run --snap-on USR2 {} is_read_after_a_snap {choice}", cases("crashes").display());
        assert_eq!(guest.run(&script).assert_success().stdout, format!("child: {status}\n"));
    }
    assert_eq!(guest.reports("ada").len(), 3);
}
