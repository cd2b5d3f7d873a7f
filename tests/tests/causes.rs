//! What the examples' headers cannot state: causes from kernel cores and without symbols, and a displaced library.

use lastgasp_tests::{
    Build, Example, SYSTEM_PYTHON, Sandbox, TestCommand, Value, finding_kinds, frames, items, repository,
};
use std::fs;

#[test]
fn a_kernel_core_gives_the_same_causes() {
    for (example, kind, words) in [
        ("causes/assertion", "assertion", "free_slots > 0"),
        ("causes/uncaught_exception", "uncaught-exception", "std::out_of_range: vector::_M_range_check"),
        ("causes/rust_panic", "rust-panic", "the index is 8"),
        ("causes/double_free", "heap-corruption", "double free"),
        ("causes/missing_on_this_cpu", "missing-cpu-feature", "which this CPU probably lacks"),
        ("causes/endless_recursion", "stack-overflow", "recursion through parse_"),
        ("causes/misaligned_access", "misaligned-access", "movaps"),
        ("causes/read_only_write", "read-only-write", "a constant"),
        ("causes/truncated_file", "truncated-file", "probably truncated"),
        ("causes/null_call", "null-pointer", "NULL"),
        ("causes/sent_signal", "sent-signal", "Not a fault"),
    ] {
        let sandbox = Sandbox::new();
        let core = sandbox.core_of(&mut Example::find(example).unwrap().bare(&sandbox));
        sandbox.lastgasp(["import"]).arg(core).succeed();
        let cause = &sandbox.report()["findings"][0];
        assert!(cause["kind"] == kind && cause["summary"].as_str().unwrap().contains(words), "{example}: {cause}");
    }
}

/// The copy of libc has no build id or link by which its debug info could be found.
#[test]
fn causes_need_no_symbols_in_the_program_or_in_libc() {
    let libraries = Sandbox::new();
    let sections = ["--remove-section=.note.gnu.build-id", "--remove-section=.gnu_debuglink"];
    libraries.command("objcopy").args(sections).args(["/lib/x86_64-linux-gnu/libc.so.6", "libc.so.6"]).succeed();
    for (example, kinds) in [
        ("abort.c", &["abort"][..]),
        ("double_free.c", &["heap-corruption"]),
        ("fault_in_malloc.c", &["heap-corruption"]),
        ("endless_recursion.c", &["stack-overflow"]),
        ("buffer_overrun.c", &["out-of-bounds"]),
        ("divide_by_zero.c", &["divide-by-zero"]),
        ("uncaught_exception.cpp", &["uncaught-exception"]),
        ("at_exit.cpp", &["null-pointer", "at-exit"]),
        ("getenv_race.c", &["wild-pointer", "thread-race"]),
    ] {
        let sandbox = Sandbox::new();
        let program = Build::file(format!("examples/causes/{example}")).flags("-g0 -s").compile();
        sandbox.run("env").arg(format!("LD_LIBRARY_PATH={}", libraries.path().display())).arg(program).finish();
        let report = sandbox.report();
        assert_eq!(finding_kinds(&report), kinds, "{example}");
        let is_libc = |module: &&Value| module["path"].as_str().unwrap().ends_with("/libc.so.6");
        assert_eq!(items(&report["modules"]).iter().find(is_libc).unwrap()["symbols"]["detail"], "exports");
    }
}

#[test]
fn ld_library_path_is_a_clash_only_if_it_leads_to_another_copy() {
    let sandbox = Sandbox::new();
    let library = Build::c("int decode(int *input) { return *input; }").library("libcodec.so").compile();
    let program = Build::c("int decode(int *); int main(void) { return decode(0); }");
    let program = program.flags("-Wl,--enable-new-dtags").link(&library).compile();
    sandbox.copy(&library);
    for (folder, cause) in [(sandbox.path(), "library-clash"), (library.parent().unwrap(), "null-pointer")] {
        sandbox.run(&program).env("LD_LIBRARY_PATH", folder).finish();
        assert_eq!(finding_kinds(&sandbox.lastgasp(["show", "--json"]).json())[0], cause);
    }
}

#[test]
fn each_kind_has_a_section_in_the_docs_and_an_example() {
    let schema = Sandbox::new().lastgasp(["schema"]).json();
    let docs = fs::read_to_string(repository().join("docs/causes.md")).unwrap();
    let examples = walkdir::WalkDir::new(repository().join("examples")).into_iter();
    let sources: String = examples.filter_map(|entry| fs::read_to_string(entry.unwrap().path()).ok()).collect();
    for kind in items(&schema["$defs"]["Kind"]["enum"]).iter().map(|kind| kind.as_str().unwrap()) {
        assert!(docs.contains(&format!("### `{kind}`\n")), "{kind} has no section");
        let expects = |line: &str| (line.contains(" cause: ") || line.contains(" finding: ")) && line.contains(kind);
        assert!(sources.lines().any(expects), "{kind} has no example");
    }
}

#[test]
fn a_core_of_a_fault_that_faulthandler_raised_again_blames_the_code_below_the_handler() {
    let sandbox = Sandbox::new();
    let library = Build::c("int decode(int *input) { return *input; }").library("libcodec.so").compile();
    let script = format!("import ctypes; ctypes.CDLL({library:?}).decode(None)");
    let core = sandbox.core_of(sandbox.command(SYSTEM_PYTHON).args(["-X", "faulthandler", "-c", &script]));
    sandbox.lastgasp(["import"]).arg(core).succeed();
    let report = sandbox.report();
    assert_eq!(frames(&report)[report["blame"]["frame"].as_u64().unwrap() as usize]["function"], "decode");
    assert!(report["findings"][0]["summary"].as_str().unwrap().contains("in decode"), "{}", report["findings"]);
}

#[test]
fn a_null_check_of_the_jvm_is_fatal_once_a_library_has_reset_its_handler() {
    let sandbox = Sandbox::new();
    let source = "#include <signal.h>\nint JNI_OnLoad(void) { signal(SIGSEGV, SIG_DFL); return 0x10008; }";
    let library = Build::c(source).library("libreset.so").compile();
    let program = "class Job { static int[] none; public static void main(String[] words) {
        System.load(words[0]); System.out.println(none.length); } }";
    sandbox.run("java").arg(sandbox.write("Job.java", program)).arg(library).finish();
    assert_eq!(finding_kinds(&sandbox.report()), ["handler-displaced"]);
}
