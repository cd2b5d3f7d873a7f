//! Python's and Julia's ways to start workers.

use super::*;

#[test]
fn pytest_with_and_without_xdist() {
    let with_xdist = blocks("pytest")[0];
    for script in [with_xdist, &with_xdist.replace(" -n 2", "")] {
        let sandbox = workshop();
        let outcome = shell(&sandbox, &runtime("science"), script).finish();
        assert_printed_once(&outcome.stderr, "test_crash.py:9", 1);
        assert_eq!(outcome.stdout.contains("1 failed, 1 passed"), script == with_xdist, "{outcome}");
        assert!(sandbox.lastgasp(["show", "--full"]).succeed().contains("test_crash.py::test_crashes"));
    }
}

#[test]
fn multiprocessing_by_each_start_method() {
    for method in ["fork", "spawn", "forkserver"] {
        let sandbox = workshop();
        let mut command = shell(&sandbox, &runtime("python3.12"), blocks("multiprocessing")[0]);
        let outcome = command.env("START_METHOD", method).finish().assert_success();
        assert_eq!(outcome.stdout, "[-11, -11, -11]\n");
        assert_printed_once(&outcome.stderr, "simulate.py:7", 3);
        sandbox.wait_for_reports(3);
    }
}

#[test]
fn torchrun_names_the_rank() {
    let sandbox = workshop();
    let outcome = shell(&sandbox, &runtime("science"), blocks("torchrun")[0]).finish();
    assert_printed_once(&outcome.stderr, "train.py:7", 1);
    assert!(outcome.stderr.contains("rank 1) crashed"), "{outcome}");
    assert_eq!(sandbox.report()["process"]["rank"], 1);
}

#[test]
fn a_jupyter_kernel_that_dies() {
    let sandbox = workshop();
    let [set_up, cell] = blocks("Jupyter")[..] else { panic!("the recipe has two blocks") };
    let mut notebook: Value =
        serde_json::from_slice(&fs::read(sandbox.path().join("notebook.ipynb")).unwrap()).unwrap();
    notebook["cells"][0]["source"] = cell.into();
    sandbox.write("afterwards.ipynb", notebook.to_string());

    let execute = "jupyter execute --startup_timeout=170 --inplace";
    let script = format!("{set_up}{execute} notebook.ipynb || {execute} afterwards.ipynb");
    let outcome = shell(&sandbox, &runtime("launchers"), &script).env_remove("XDG_DATA_HOME").finish().assert_success();
    assert!(outcome.stderr.contains("Kernel died"), "{outcome}");
    assert_printed_once(&outcome.stderr, "peek", 1);
    assert_printed_once(&fs::read_to_string(sandbox.path().join("afterwards.ipynb")).unwrap(), "peek", 1);
}

#[test]
fn a_worker_of_julias_distributed() {
    let sandbox = workshop();
    let outcome = shell(&sandbox, &runtime("julia1.12"), blocks("Julia's Distributed")[0]).finish().assert_success();
    assert!(outcome.stdout.contains("ProcessExitedException"), "{outcome}");
    assert_printed_once(&(outcome.stdout + &outcome.stderr), "workers.jl:3", 1);
    assert!(functions(&sandbox.report()).contains(&"peek"));
}
