//! With the agent preloaded, a healthy program has the same output, status and environment, and leaves no report.

use lastgasp_tests::*;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::PathBuf;

/// Gives the program's output.
#[track_caller]
fn assert_unharmed(program: impl AsRef<OsStr>, arguments: &[&str]) -> String {
    let sandbox = Sandbox::new();
    let outcome = assert_same_with_agent(sandbox.command(program).args(arguments)).assert_success();
    assert_eq!(sandbox.list(), Vec::<Value>::new());
    outcome.stdout
}

fn source(name: &str) -> String {
    repository().join("tests/programs/agent").join(name).display().to_string()
}

macro_rules! healthy {
    ($($case:ident),* $(,)?) => {$(
        #[test]
        fn $case() {
            assert_unharmed(cases("healthy"), &[stringify!($case)]);
        }
    )*};
}

healthy!(
    write_barrier,
    one_shot_barrier,
    cpu_probe,
    probe_by_setcontext,
    probe_by_builtin_jump,
    exit_below_a_probe,
    handler_edits_context,
    large_handler_frames,
    recovered_overflow,
    alternate_stacks,
    locked_memory,
    dispositions,
    masks,
    waits_for_a_blocked_signal,
    thread_endings,
    many_threads,
    children,
    inherited,
    handler_forks,
    handler_installed_past_the_agent,
);

#[test]
fn handler_that_throws() {
    let program = Build::file(source("throws.cpp")).flags("-fnon-call-exceptions").compile();
    assert_eq!(assert_unharmed(program, &[]), "caught 11\ncaught 11\n");
}

#[test]
fn fortified_jump_out_of_a_handler() {
    let program =
        Build::file(source("healthy.c")).flags("-w -O2 -D_FORTIFY_SOURCE=2 -fno-optimize-sibling-calls").compile();
    assert_unharmed(&program, &["exit_below_a_probe"]);
    assert_unharmed(&program, &["recovered_overflow"]);
}

#[test]
fn address_sanitizer() {
    let program = Build::file(source("healthy.c")).flags("-w -fsanitize=address").compile();
    for case in ["cpu_probe", "write_barrier", "alternate_stacks", "handler_forks"] {
        assert_unharmed(&program, &[case]);
    }
}

#[test]
fn rust_keeps_its_message_for_a_stack_overflow() {
    let source = "fn deeper(n: u64) -> u64 { std::hint::black_box(deeper)(n + 1) + 1 }
        fn main() { std::thread::spawn(|| deeper(0)).join().unwrap(); }";
    let sandbox = Sandbox::new();
    let outcome = sandbox.preloaded(Build::rust(source).compile()).finish().assert_signal(Signal::SIGABRT);
    assert!(outcome.stderr.contains("has overflowed its stack"), "{outcome}");
    assert_eq!(sandbox.report()["signal"]["name"], "SIGSEGV");
}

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
fn jvm_null_checks() {
    assert_eq!(assert_unharmed("java", &["-XX:-UsePerfData", &source("Nulls.java")]), "caught 21\n");
}

#[test]
fn webassembly_traps() {
    assert_eq!(assert_unharmed("node", &[&source("trap.js")]), "caught 100\n");
}

#[test]
fn go_nil_dereference() {
    let program = test_cache("go").join("nil");
    let sandbox = Sandbox::new();
    let mut build = sandbox.command(runtime("go").join("bin/go"));
    build.envs([("CGO_ENABLED", "1"), ("CC", "gcc"), ("GOTOOLCHAIN", "local")]).env("GOCACHE", test_cache("go/cache"));
    build.arg("build").arg("-o").arg(&program).arg(source("nil.go")).succeed();
    assert_eq!(assert_unharmed(program, &[]), "caught 100\n");
}

#[test]
fn subprocess_leaves_faulthandler_on() {
    let script = "import ctypes, subprocess; subprocess.run('true'); ctypes.string_at(16)";
    let sandbox = Sandbox::new();
    let outcome = sandbox.preloaded(SYSTEM_PYTHON).args(["-X", "faulthandler", "-c", script]).finish();
    assert!(outcome.assert_signal(Signal::SIGSEGV).stderr.starts_with("Fatal Python error: Segmentation fault"));
    assert_eq!(sandbox.report()["signal"]["address"], "0x10");
}

/// Each test's result, from CPython's own suite.
fn cpython_results(preload: Option<PathBuf>, arguments: &[&str]) -> BTreeMap<String, String> {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(SYSTEM_PYTHON);
    command
        .args(["-m", "test", "--junit-xml", "results.xml"])
        .args(arguments)
        .envs(preload.map(|path| ("LD_PRELOAD", path)));
    let outcome = command.start().finish_within(TIMEOUT * 10);
    let list = "import json, xml.etree.ElementTree as xml
cases = xml.parse('results.xml').iter('testcase')
verdict = lambda case: ' '.join(part.tag for part in case if not part.tag.startswith('system-')) or 'passed'
print(json.dumps({case.get('name'): verdict(case) for case in cases}))";
    let results: BTreeMap<String, String> =
        serde_json::from_value(sandbox.command(SYSTEM_PYTHON).args(["-c", list]).json()).unwrap();
    assert!(results.values().filter(|&result| result == "passed").count() >= 20, "{outcome}");
    results
}

fn assert_cpython_agrees(arguments: &[&str]) {
    let (without, with) = std::thread::scope(|scope| {
        let without = scope.spawn(|| cpython_results(None, arguments));
        let with = cpython_results(Some(agent().into()), arguments);
        (without.join().unwrap(), with)
    });
    let differences: Vec<_> = without.iter().filter(|&(name, result)| with.get(name) != Some(result)).collect();
    assert!(differences.is_empty() && with.len() == without.len(), "these results changed: {differences:#?}");
    println!("{} tests, {} passed", with.len(), with.values().filter(|&result| result == "passed").count());
}

#[test]
fn cpython_quick() {
    let patterns = [
        "test_sig[sabfi]*",
        "test_enable*",
        "test_disable",
        "test_stack_overflow",
        "test_register*",
        "PosixTests",
        "RaiseSignalTest",
        "test_pthread_sigmask*",
        "test_restore_signals",
        "test_preexec*",
        "test_run_abort",
        "test_*after_fork*",
    ];
    let filters = patterns.iter().flat_map(|pattern| ["-m", pattern]).chain(["-i", "*interrupt*"]);
    assert_cpython_agrees(
        &filters.chain(["test_signal", "test_faulthandler", "test_threading", "test_subprocess"]).collect::<Vec<_>>(),
    );
}

#[test]
#[ignore = "takes minutes"]
fn cpython_whole() {
    assert_cpython_agrees(&[
        "test_signal",
        "test_faulthandler",
        "test_threading",
        "test_subprocess",
        "test_os",
        "test_ctypes",
    ]);
}
