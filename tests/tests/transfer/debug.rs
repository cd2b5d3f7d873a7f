use crate::Crasher;
use lastgasp_tests::*;

fn gdb(crasher: &Crasher, options: &[&str], commands: &[&str]) -> String {
    let commands = commands.iter().flat_map(|command| ["-ex", command]);
    let outcome =
        crasher.sandbox.lastgasp(["debug"]).args(options).args(["--", "-nx", "-batch"]).args(commands).finish();
    outcome.stdout + &outcome.stderr
}

#[test]
fn gdb_opens_at_the_fault_with_all_threads() {
    let crasher = Crasher::new();
    crasher.crash();
    let transcript = gdb(&crasher, &[], &["thread apply all bt", "print $_siginfo.si_code", "info all-registers"]);
    for expected in ["SIGSEGV", "write_slot (slot=0x0, sample=41)", "in main (", "in wait_for_work (", "$1 = 1"] {
        assert!(transcript.contains(expected), "{expected}: {transcript}");
    }
    assert!(!transcript.contains("signal handler called") && !transcript.contains("<unavailable>"), "{transcript}");
}

#[test]
fn a_variable_that_was_not_kept_is_an_error_and_not_its_initial_value() {
    let crasher = Crasher::new();
    crasher.crash();
    let transcript = gdb(&crasher, &[], &["print table[50000]"]);
    assert!(transcript.contains("Cannot access memory") && !transcript.contains("$1 = 7"), "{transcript}");
}

#[test]
fn gdb_takes_no_names_from_a_replaced_library() {
    let crasher = Crasher::new();
    crasher.crash();
    crasher.replace_library();
    let transcript = gdb(&crasher, &[], &["thread apply all bt"]);
    assert!(!transcript.contains("other_name") && transcript.contains("start_thread"), "{transcript}");
}

#[test]
fn gdb_gets_the_debug_files_in_a_debug_dir() {
    let crasher = Crasher::new();
    crasher.strip(&crasher.library);
    crasher.crash();
    assert!(!gdb(&crasher, &[], &["bt"]).contains("write_slot"));
    assert!(gdb(&crasher, &["--debug-dir", "symbols"], &["bt"]).contains("write_slot (slot=0x0, sample=41)"));
}
