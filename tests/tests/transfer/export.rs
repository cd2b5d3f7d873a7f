use crate::{Crasher, assert_refused};
use lastgasp_tests::*;
use minidump::{Minidump, MinidumpException, MinidumpModuleList, MinidumpSystemInfo, MinidumpThreadList, Module};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

fn export(crasher: &Crasher, format: &str) -> PathBuf {
    let path = crasher.sandbox.write(format, "what was there before");
    let outcome = crasher.lastgasp(&["export", "--format", format, "-o", format]);
    assert!(outcome.stderr.contains("process memory"), "{outcome}");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    path
}

#[test]
fn gdb_and_eu_stack_read_the_core() {
    let crasher = Crasher::new();
    let report = crasher.crash();
    let core = export(&crasher, "core");
    let threads = gdb_threads(&crasher.sandbox, &crasher.program, &core);
    let addresses: Vec<_> = frames(&report).iter().map(|frame| address(&frame["address"])).collect();
    assert_eq!(threads[0].frames.iter().map(|frame| frame.address).collect::<Vec<_>>(), addresses);
    assert_eq!(threads.len(), 2);
    let stacks = crasher.sandbox.command("eu-stack").arg("--core").arg(&core).succeed();
    for function in ["write_slot", "store_sample", "main", "_start", "wait_for_work"] {
        assert!(stacks.contains(&format!(" {function}\n")), "{function}: {stacks}");
    }
}

#[test]
fn the_minidump_holds_the_fault_the_stacks_and_the_modules() {
    let crasher = Crasher::new();
    let report = crasher.crash();
    let dump = Minidump::read_path(export(&crasher, "minidump")).unwrap();
    let system: MinidumpSystemInfo = dump.get_stream().unwrap();
    let exception: MinidumpException = dump.get_stream().unwrap();
    assert_eq!(exception.get_crash_reason(system.os, system.cpu).to_string(), "SIGSEGV / SEGV_MAPERR");
    let context = exception.context(&system, None).unwrap();
    assert_eq!(context.get_instruction_pointer(), address(&report["instruction"]["address"]));

    let modules: MinidumpModuleList = dump.get_stream().unwrap();
    assert_eq!(modules.main_module().unwrap().code_file(), crasher.program.to_str().unwrap());
    let library = modules.module_at_address(context.get_instruction_pointer()).unwrap();
    let reported = items(&report["modules"]).iter().find(|module| module["path"] == *library.code_file()).unwrap();
    assert_eq!(reported["build_id"], library.code_identifier().unwrap().as_str());

    let (threads, memory): (MinidumpThreadList, _) = (dump.get_stream().unwrap(), dump.get_memory().unwrap());
    assert_eq!(threads.threads.len(), 2);
    let stack = threads.get_thread(exception.thread_id).unwrap().stack_memory(&memory).unwrap();
    let return_address = stack.get_memory_at_address(address(&report["threads"][0]["registers"]["rbp"]) + 8);
    assert_eq!(return_address, Some(address(&frames(&report)[1]["address"])));
}

#[test]
fn a_bundle_gives_the_same_report_where_the_binaries_are_not() {
    let crasher = Crasher::new();
    let report = crasher.crash();
    let (bundle, elsewhere) = (export(&crasher, "bundle"), Sandbox::new());
    std::fs::remove_file(&crasher.library).unwrap();
    for _ in 0..2 {
        elsewhere.lastgasp(["import"]).arg(&bundle).succeed();
    }
    assert_eq!(elsewhere.report(), report);
    elsewhere.lastgasp(["export", "--format", "core", "-o", "core"]).succeed();

    let whole = std::fs::read(&bundle).unwrap();
    let cut = elsewhere.write("cut", &whole[..whole.len() / 2]);
    assert_refused(&Sandbox::new().lastgasp(["import"]).arg(cut).finish(), "cut off");
    let without_checksum = elsewhere.write("cut", &whole[..whole.len() - 2]);
    assert_refused(&Sandbox::new().lastgasp(["import"]).arg(without_checksum).finish(), "cut off");
}

#[test]
fn a_bundle_is_analysed_again_with_the_debug_files_that_import_is_given() {
    let crasher = Crasher::new();
    let debug_file = crasher.strip(&crasher.library);
    assert_eq!(functions(&crasher.crash())[0], "?");
    let elsewhere = Sandbox::new();
    let mut import = elsewhere.lastgasp(["import"]);
    import.arg(export(&crasher, "bundle")).arg("--debug-dir").arg(debug_file.parent().unwrap()).succeed();
    assert_eq!(functions(&elsewhere.report())[0], "write_slot");
}

#[track_caller]
fn assert_not_exported(sandbox: &Sandbox, pieces: &[&str], kept: &str) {
    for format in ["core", "minidump", "bundle"] {
        sandbox.lastgasp(["export", "--format", format, "-o", format]).succeed();
        // Without its NULs, a wide string reads as a plain one.
        sandbox.command("sh").args(["-c", r"zstd -dcf $0 | tr -d '\000' > plain", format]).succeed();
        let text = String::from_utf8_lossy(&std::fs::read(sandbox.path().join("plain")).unwrap()).into_owned();
        assert_eq!(pieces.iter().find(|piece| text.contains(**piece)), None, "in the {format}");
        assert!(text.contains(kept), "{kept} is not in the {format}");
    }
}

const COPIER: &str = r#"
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
int main(int argc, char **argv) {
    if (argc > 2) prctl(PR_SET_DUMPABLE, 0);
    char *on_heap = strdup(getenv("CUSTOMER")), part[12] = {0}, *gone = getenv("GONE");
    wchar_t wide[40];
    mbstowcs(wide, on_heap, 40);
    memcpy(part, getenv("API_TOKEN") + 3, 11);
    prctl(PR_SET_NAME, on_heap);
    unsetenv("GONE");
    asm volatile("movups (%0), %%xmm9; mov (%0), %%r12; movl $0, 0" :: "r"(getenv("API_TOKEN")) : "xmm9", "r12");
}
"#;

#[test]
fn no_export_holds_a_value_of_the_environment() {
    let program = Build::c(COPIER).compile();
    let variables = [
        ("CUSTOMER", "acme-4471-Zq9x-north"),
        ("API_TOKEN", "Xk29fLq0Zr83mWv7Tb41"),
        ("GONE", "unset-since-77"),
        ("PIN", "739"),
        ("OMP_NUM_THREADS", "3"),
    ];
    let pieces = ["acme-447", "Xk29fLq0", "Lq0Zr83m", "unset-since", "PIN=739"];
    for way in [Way::OneShot, Way::Spool] {
        let sandbox = Sandbox::new();
        let mut command = sandbox.preloaded(&program);
        let _ = way.open(&sandbox, &mut command);
        command.arg(variables[0].1).envs(variables).finish().assert_signal(Signal::SIGSEGV);
        sandbox.report();
        assert_not_exported(&sandbox, &pieces, "OMP_NUM_THREADS=3");
        let shown =
            gdb(&sandbox, &program, "core".as_ref()).args(["-ex", "print gone", "-ex", "info shared"]).succeed();
        assert!(shown.contains("'*' <repeats 14 times>"), "{shown}");
        // The spool has the stack, and not the loader's list.
        assert_eq!(shown.contains("libc.so.6"), matches!(way, Way::OneShot), "{shown}");
    }

    let sandbox = Sandbox::new();
    sandbox.run(&program).args([variables[0].1, "--private"]).envs(variables).finish().assert_signal(Signal::SIGSEGV);
    assert_not_exported(&sandbox, &pieces, "--private");
}

#[test]
fn an_exported_python_crash_has_its_frames_and_not_its_environment() {
    let sandbox = Sandbox::new();
    let script = "import ctypes, os\ndef load(token, header):\n    ctypes.string_at(0)\n\
                  load(os.environ['API_TOKEN'], '\u{2603} ' + os.environ['API_TOKEN'])\n";
    let (python, script) = (python("3.12"), sandbox.write("job.py", script));
    let mut command = sandbox.run(&python);
    command.arg(&script).env("API_TOKEN", "Xk29fLq0Zr83mWv7Tb41").env("STEP", "load").env("SCRIPT", &script);
    command.env("PREFIX", python.ancestors().nth(2).unwrap()).finish().assert_signal(Signal::SIGSEGV);
    assert_not_exported(&sandbox, &["Xk29fLq0", "STEP=load"], "job.py");

    let elsewhere = Sandbox::new();
    elsewhere.lastgasp(["import"]).arg(sandbox.path().join("core")).succeed();
    assert_eq!(stack_text(frames(&elsewhere.report())), stack_text(frames(&sandbox.report())));
}
