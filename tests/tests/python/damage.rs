//! What cannot be trusted is left out, with a note.

use crate::scenario::*;
use lastgasp_tests::*;

#[test]
fn a_corrupt_chain_of_frames_ends_at_the_last_good_one() {
    for version in pythons() {
        for how in ["loop", "wild", "type"] {
            let crash = Scenario::of(&python(version), &format!("damaged {how}"));
            let functions = own_functions(&crash.threads()[0]).into_iter().filter_map(|name| name.rsplit('.').next());
            assert_eq!(functions.collect::<Vec<_>>(), ["crash", "overwrite_and_crash", "inner", "middle"]);
            assert!(crash.notes().contains("end early"), "{}", crash.notes());
        }
    }
}

#[test]
fn a_corrupt_runtime_gives_the_native_stack_and_a_note() {
    // It damages the offsets that an interpreter publishes, which older ones do not.
    for version in ["3.13", "3.13t", "3.14", "3.14t", "3.15"] {
        let crash = Scenario::of(&python(version), "damaged_runtime");
        assert_eq!(own_functions(&crash.threads()[0]), ["crash", "overwrite_and_crash"]);
        assert!(crash.notes().contains("are missing: the interpreter's state was not captured, or is corrupt"));
    }
}

#[test]
fn an_unknown_version_gives_the_native_stack_and_a_note() {
    let source = "const unsigned long Py_Version = 0x036300f0; char _PyRuntime[4096];
        int _PyEval_EvalFrameDefault(void) { return *(volatile int *)0; }
        int main(void) { return _PyEval_EvalFrameDefault(); }";
    let sandbox = Sandbox::new();
    sandbox.run(Build::c(source).flags("-rdynamic").compile()).finish().assert_signal(Signal::SIGSEGV);
    let report = sandbox.report();
    assert_eq!(functions(&report)[..2], ["_PyEval_EvalFrameDefault", "main"]);
    assert_eq!(report["notes"][0], "The frames of Python 3.99.0 are missing: lastgasp does not know this version.");
}

#[test]
fn an_edited_file_gives_no_source_line() {
    for version in pythons() {
        let crash = Scenario::of(&python(version), "edited");
        assert_eq!((&crash.frame("work")["line"], &crash.frame("work")["source"]), (&3.into(), &Value::Null));
        assert_eq!(crash.frame("edited")["source"], "    job.work(native.crash)");
        assert!(crash.notes().contains("job.py is not as Python compiled it"), "{}", crash.notes());
    }
}
