//! Which thread has which frames, and what state the interpreter is in.

use crate::scenario::*;
use lastgasp_tests::*;

#[test]
fn a_forked_child_has_only_its_own_threads() {
    on_all("forked", |crash, _| {
        crash.assert_agrees_with_faulthandler();
        assert_eq!(crash.threads().len(), 2);
        assert_eq!(crash.thread("forker")["id"], crash.report["process"]["pid"]);
        assert_eq!(crash.thread("forker")["holds_gil"].as_bool(), crash.has_gil().then_some(false));
        assert_eq!(own_functions(crash.thread("new")), ["park", "wait_for_ever"]);
    });
}

#[test]
fn a_thread_does_not_get_the_frames_of_one_that_a_fork_lost() {
    for version in pythons() {
        let crash = Scenario::of(&python(version), "forked_in_c");
        let [worker, main] = crash.threads() else { panic!("{:#}", crash.report["threads"]) };
        assert_eq!(own_functions(worker), ["crash", "crash_in_thread"]);
        assert_eq!(worker["python_name"], Value::Null);
        assert_eq!(own_functions(main), ["crash_in_worker", "fork_and_crash_in_worker", "forked_in_c", "<module>"]);
    }
}

#[test]
fn a_crash_at_exit_says_that_python_is_finalizing() {
    on_all("finalizing", |crash, _| {
        assert_eq!(crash.report["runtimes"][0]["finalizing"], true);
        assert_eq!(own_functions(&crash.threads()[0]), ["crash", "finalizing.<locals>.Resource.__del__"]);
    });
}

#[test]
fn the_brief_report_of_a_native_worker_shows_the_line_that_waits_for_it() {
    for version in pythons() {
        let crash = Scenario::of(&python(version), "worker");
        assert_eq!(python_frames(&crash.threads()[0]).count(), 0);
        assert!(crash.outcome.stderr.contains("| native.crash_in_worker()"));
    }
}

#[test]
fn threads_that_cannot_be_stopped_still_have_their_python_frames() {
    for version in pythons() {
        let under_strace = |sandbox: &Sandbox| {
            let mut command = sandbox.command(tool("strace"));
            command.args(["-f", "-o", "/dev/null", "-e", "trace=none"]).arg(binary()).arg("run").arg(python(version));
            command
        };
        let crash = Scenario::by(under_strace, "deaf");
        let thread = crash.thread("deaf");
        assert_eq!(thread["registers"]["rip"], Value::Null);
        assert_eq!(own_functions(thread), ["wait_for_ever"]);
        crash.assert_agrees_with_faulthandler();
    }
}

#[test]
fn a_subinterpreters_frames_are_on_the_thread_that_runs_it() {
    for version in ["3.11", "3.12"] {
        let crash = Scenario::of(&python(version), "borrowed_subinterpreter");
        let files = |thread| python_frames(thread).filter(|frame| frame["file"] == "<string>").count();
        assert_eq!((files(&crash.threads()[0]), files(crash.thread("MainThread"))), (1, 0));
    }
}
