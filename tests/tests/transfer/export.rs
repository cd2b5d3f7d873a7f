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
    assert_refused(&Sandbox::new().lastgasp(["import"]).arg(cut).finish(), "cannot import");
}
