//! Runtimes whose handlers end the process by ways of their own.

use lastgasp_tests::*;
use std::path::Path;

#[test]
fn sanitizers() {
    for sanitizer in ["address", "thread", "leak"] {
        let sandbox = Sandbox::new();
        let program = cases_build("crashes").flags(&format!("-fsanitize={sanitizer}")).compile();
        let (bare, with) =
            (sandbox.command(&program).arg("plain").finish(), sandbox.preloaded(&program).arg("plain").finish());
        assert!(with.status == bare.status && with.stderr.contains("Sanitizer: SEGV on unknown address"), "{with}");
        assert_first_fault(&sandbox.report());
    }
}

/// libFuzzer sets one too.
#[test]
fn a_sanitizer_with_the_programs_own_death_callback() {
    let source = "#include <sanitizer/common_interface_defs.h>\n#include <unistd.h>
        void last(void) { write(1, \"called\", 6); }
        int main(void) { __sanitizer_set_death_callback(last); return *(volatile int *)24; }";
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.preloaded(Build::c(source).flags("-fsanitize=address").compile()).finish().stdout, "called");
    assert_eq!(sandbox.report()["signal"]["address"], "0x18");
}

/// Go prints its own message, and the process ends as it would have.
#[track_caller]
fn assert_reported_under_go(program: &Path, arguments: &[&str], address: &str) {
    let sandbox = Sandbox::new();
    let [bare, with] = [sandbox.command(program), sandbox.preloaded(program)].map(|mut it| it.args(arguments).finish());
    assert!(with.status == bare.status && with.stdout == "recovered: true\n", "{with}\nwithout the agent, {bare}");
    assert_eq!(with.stderr.lines().next(), bare.stderr.lines().next());
    assert_eq!(sandbox.report()["signal"]["address"], address);
}

#[test]
fn c_code_in_a_go_program() {
    assert_reported_under_go(&go_build("c_fault", "exe"), &[], "0x10");
}

#[test]
fn a_go_library_in_python() {
    let library = go_build("c_fault", "c-shared");
    for (crash, address) in [("go.Crash()", "0x10"), ("ctypes.string_at(24)", "0x18")] {
        let script = format!("import ctypes; go = ctypes.CDLL({library:?}); go.Recover(); {crash}");
        assert_reported_under_go(SYSTEM_PYTHON.as_ref(), &["-c", &script], address);
    }
}

/// The JVM's handler runs on the small stack that `faulthandler` made for its own.
#[test]
fn a_jvm_in_python_with_faulthandler() {
    let script = "import ctypes, faulthandler, jpype; jpype.startJVM(); faulthandler.enable(); ctypes.string_at(24)";
    let sandbox = Sandbox::new();
    let mut process = sandbox.run(runtime("jpype").join("bin/python")).args(["-c", script]).start();
    process.wait_for_output("lastgasp show");
    assert_eq!(sandbox.report()["signal"]["address"], "0x18");
}

/// A second copy of libc reads the agent's handler from the kernel, and puts it back without `SA_SIGINFO`.
#[test]
fn the_agents_handler_put_back_by_signal() {
    let source = "#define _GNU_SOURCE\n#include <dlfcn.h>\n#include <signal.h>
        int main(void) {
            typeof(signal) *set = dlsym(dlmopen(LM_ID_NEWLM, \"libc.so.6\", RTLD_NOW), \"signal\");
            set(SIGSEGV, set(SIGSEGV, SIG_IGN));
            return *(volatile int *)24;
        }";
    let sandbox = Sandbox::new();
    sandbox.preloaded(Build::c(source).compile()).finish().assert_signal(Signal::SIGSEGV);
    let signal = &sandbox.report()["signal"];
    assert_eq!([&signal["name"], &signal["code"], &signal["address"]], ["SIGSEGV", "SEGV_MAPERR", "0x18"]);
}
