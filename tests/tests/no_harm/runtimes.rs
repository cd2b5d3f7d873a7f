//! Runtimes that use the crash signals in normal running.

use crate::{assert_unharmed, source};
use lastgasp_tests::*;

fn assert_julia_unharmed(version: &str) {
    let output = assert_unharmed(julia(version), &["--startup-file=no", "--threads=4", &source("healthy.jl")]);
    assert!(
        output.ends_with("StackOverflowError\nStackOverflowError\nReadOnlyMemoryError\nDivideError\nunset\nfalse\n"),
        "{output}"
    );
}

#[test]
fn julia_1_9() {
    assert_julia_unharmed("1.9");
}

#[test]
fn julia_1_10() {
    assert_julia_unharmed("1.10");
}

#[test]
fn julia_1_12() {
    assert_julia_unharmed("1.12");
}

#[test]
fn julia_threads_wait_long_at_a_safepoint() {
    // The collection cannot start until the `ccall` returns, and the third thread waits for it in Julia's handler.
    let script = "done = Threads.Atomic{Bool}(false)
        Threads.@threads :static for role in 1:3
            role == 1 && (Libc.systemsleep(1); GC.gc(); done[] = true)
            role == 2 && ccall(:sleep, Cuint, (Cuint,), 11)
            role == 3 && while !done[]; GC.safepoint(); end
        end";
    let sandbox = Sandbox::new();
    sandbox.preloaded(julia("1.10")).args(["--startup-file=no", "--threads=3", "-e", script]).succeed();
    assert_eq!(sandbox.list(), Vec::<Value>::new());
}

#[test]
fn jvm_null_checks() {
    assert_eq!(assert_unharmed("java", &["-XX:-UsePerfData", &source("Nulls.java")]), "caught 21\n");
}

#[test]
fn webassembly_traps() {
    assert_eq!(assert_unharmed("node", &[&source("trap.js")]), "caught 100\n");
}

#[test]
fn go_nil_dereference() {
    assert_eq!(assert_unharmed(go_build("nil", "exe"), &[]), "caught 100\n");
}

#[test]
fn a_lisp_error_is_no_crash() {
    for form in ["(funcall (compile nil '(lambda (x) (car x))) 1)", "(/ 1.0 (read-from-string \"0.0\"))"] {
        let sandbox = Sandbox::new();
        let outcome = sandbox.preloaded("sbcl").args(["--non-interactive", "--eval", form]).finish();
        assert!(outcome.status.code() == Some(1) && outcome.stderr.contains("Unhandled"), "{outcome}");
        assert_eq!(sandbox.list(), Vec::<Value>::new());
    }
}

#[test]
fn subprocess_leaves_faulthandler_on() {
    let script = "import ctypes, subprocess; subprocess.run('true'); ctypes.string_at(16)";
    let sandbox = Sandbox::new();
    let outcome = sandbox.preloaded(SYSTEM_PYTHON).args(["-X", "faulthandler", "-c", script]).finish();
    assert!(outcome.assert_signal(Signal::SIGSEGV).stderr.starts_with("Fatal Python error: Segmentation fault"));
    assert_eq!(sandbox.report()["signal"]["address"], "0x10");
}
