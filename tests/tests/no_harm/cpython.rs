//! CPython's own suites give the same results.

use lastgasp_tests::*;
use std::collections::BTreeMap;
use std::path::PathBuf;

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
