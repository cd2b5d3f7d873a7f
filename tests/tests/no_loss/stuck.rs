//! A handler that never gets past its fault. The crash is reported, and the process left alone.

use lastgasp_tests::*;

#[test]
fn a_handler_that_hangs() {
    std::thread::scope(|scope| {
        for case in [
            "deadlocks",
            "deadlocks_unblocked",
            "spins",
            "pauses",
            "returns_to_the_fault",
            "backtrace_in_malloc",
            "hangs_the_second_time",
        ] {
            scope.spawn(move || {
                let sandbox = Sandbox::new();
                let mut process = sandbox.run("nice").arg(cases("stuck")).arg(case).start();
                process.wait_for_output("lastgasp show");
                assert_first_fault(&sandbox.report());
                std::thread::sleep(std::time::Duration::from_secs(1));
                assert!(process.is_running(), "{case} has ended");
            });
        }
    });
}

#[test]
fn a_slow_handler_sleeps_its_time_and_makes_one_report() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.run(cases("stuck")).arg("sleeps_and_exits").finish();
    assert!(outcome.status.code() == Some(3) && outcome.stdout == "0 s left\n", "{outcome}");
    assert_first_fault(&sandbox.report());
}
