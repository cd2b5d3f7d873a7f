use crate::assert_refused;
use lastgasp_tests::*;

const HUNG: &str = "
import os, sys, threading, time
def wait_for_file():
    print('waiting', flush=True)
    while not os.path.exists('go'):
        time.sleep(0.01)
thread = threading.Thread(target=wait_for_file)
thread.start()
thread.join()
print('done')
";

#[test]
fn a_hung_process_is_reported_and_goes_on() {
    let sandbox = Sandbox::new();
    let mut process = sandbox.command(python("3.12")).args(["-c", HUNG]).start();
    process.wait_for_output("waiting");
    let brief = sandbox.lastgasp(["snap", &process.pid().to_string()]).succeed();
    assert!(brief.contains("wait_for_file"), "{brief}");
    let report = sandbox.report();
    assert_eq!(report["event"], "sampled");
    assert!(report["signal"].is_null() && items(&report["findings"]).is_empty());
    let crashed: Vec<_> = items(&report["threads"]).iter().map(|thread| &thread["crashed"]).collect();
    assert_eq!(crashed, [false, false]);
    sandbox.write("go", "");
    assert_eq!(process.finish().assert_success().stdout, "waiting\ndone\n");
}

#[test]
fn a_process_that_cannot_be_stopped_gets_the_cause_and_the_remedy() {
    let sandbox = Sandbox::new();
    assert_refused(&sandbox.lastgasp(["snap", "2147483647"]).finish(), "there is no process");
    let traced =
        "import ctypes, os, time; ctypes.CDLL(None).ptrace(0, 0, 0, 0); print('traced', flush=True); time.sleep(100)";
    let mut process = sandbox.command(python("3.12")).args(["-c", traced]).start();
    process.wait_for_output("traced");
    assert_refused(&sandbox.lastgasp(["snap", &process.pid().to_string()]).finish(), "--snap-on");
    assert_eq!(sandbox.list().len(), 0);
}
