//! Crashes of one CPU, read on the other.

use crate::{Crasher, assert_refused};
use lastgasp_tests::*;
use minidump::{Minidump, MinidumpException, MinidumpRawContext, MinidumpSystemInfo, MinidumpThreadList};
use std::fs;

fn guest() -> Sandbox {
    Sandbox::on(Guest::aarch64())
}

/// The readers have the program and its library, but not the other machine's libc.
fn assert_is_read_elsewhere(crasher: &Crasher, reader: impl Fn() -> Sandbox, architecture: &str) -> Sandbox {
    let live = crasher.crash();
    crasher.lastgasp(&["export", "--format", "bundle", "-o", "bundle"]);
    let core = crasher.sandbox.core_of(&mut crasher.sandbox.command(&crasher.program));
    let files = [&crasher.program, &crasher.library].map(|file| (file.file_name().unwrap(), fs::read(file).unwrap()));
    fs::remove_file(&crasher.library).unwrap();

    let [_, of_bundle] = [core, crasher.sandbox.path().join("bundle")].map(|file| {
        let sandbox = reader();
        sandbox.write("input", fs::read(&file).unwrap());
        sandbox.lastgasp(["import", "input"]).succeed();
        assert_eq!(sandbox.report() == live, file.ends_with("bundle"));

        files.iter().for_each(|(name, bytes)| _ = sandbox.write(std::path::Path::new("files").join(name), bytes));
        sandbox.lastgasp(["reanalyze", "--debug-dir", "files"]).succeed();
        let report = sandbox.report();
        assert_eq!(functions(&report)[..3], ["write_slot", "store_sample", "main"], "{}", file.display());
        assert_eq!((finding_kinds(&report), &report["signal"]), (vec!["null-pointer"], &live["signal"]));
        assert_eq!(report["system"]["architecture"], architecture);
        assert_eq!(report["instruction"]["text"], live["instruction"]["text"]);
        assert!(sandbox.lastgasp(["show", "--full"]).succeed().contains("sample = 41"));

        sandbox.lastgasp(["export", "--format", "minidump", "-o", "dump"]).succeed();
        assert_minidump_agrees(&sandbox, &report);
        sandbox
    });
    of_bundle
}

fn assert_minidump_agrees(sandbox: &Sandbox, report: &Value) {
    let dump = Minidump::read_path(sandbox.path().join("dump")).unwrap();
    let (system, exception): (MinidumpSystemInfo, MinidumpException) =
        (dump.get_stream().unwrap(), dump.get_stream().unwrap());
    assert_eq!(exception.get_crash_reason(system.os, system.cpu).to_string(), "SIGSEGV / SEGV_MAPERR");
    assert_eq!(dump.get_stream::<MinidumpThreadList>().unwrap().threads.len(), 2);
    let context = exception.context(&system, None).unwrap();
    assert_eq!(matches!(context.raw, MinidumpRawContext::Arm64(_)), report["system"]["architecture"] == "aarch64");
    assert!(context.valid_registers().count() > 16);
    for (name, value) in context.valid_registers() {
        let name = [("fp", "x29"), ("lr", "x30")].into_iter().find(|it| it.0 == name).map_or(name, |it| it.1);
        assert_eq!(value, address(&report["threads"][0]["registers"][name]), "{name}");
    }
}

#[test]
#[ignore = "emulated"]
fn its_cores_and_bundles_are_read_here() {
    let sandbox = assert_is_read_elsewhere(&Crasher::within(guest()), Sandbox::new, "aarch64");
    let debug = || sandbox.lastgasp(["debug", "--debug-dir", "files", "--", "-nx", "-batch"]);
    let transcript = debug().args(["-ex", "bt", "-ex", "print $fpcr", "-ex", "print $vg"]).succeed();
    for expected in ["write_slot (slot=0x0, sample=41)", "in main (", "$2 = 8"] {
        assert!(transcript.contains(expected), "{expected}: {transcript}");
    }
    assert_refused(&debug().env("PATH", sandbox.path()).finish(), "gdb-multiarch, which a snapshot from aarch64 needs");
}

#[test]
#[ignore = "emulated"]
fn it_reads_the_cores_and_bundles_from_here() {
    let sandbox = assert_is_read_elsewhere(&Crasher::new(), guest, "x86_64");
    assert_refused(&sandbox.lastgasp(["debug"]).finish(), "gdb-multiarch, which a snapshot from x86_64 needs");
}

#[test]
#[ignore = "emulated"]
fn its_python_core_has_its_python_frames_here() {
    let (guest, here) = (guest(), Sandbox::new());
    let script = "import ctypes, threading\ndef load(path):\n    ctypes.string_at(0)\n\
                  threading.Thread(target=load, args=['a.h5'], name='loader').start()";
    let script = guest.write("job.py", script);
    let core = guest.core_of(guest.command(guest.runtime("python3.12").join("bin/python")).arg(script));
    here.lastgasp(["import"]).arg(core).succeed();
    let report = here.report();
    let load = frames(&report).iter().find(|frame| frame["function"] == "load").expect("a Python frame");
    assert_eq!((&load["line"], &load["variables"][0]["value"]), (&3.into(), &"'a.h5'".into()));
    assert_eq!(report["threads"][0]["python_name"], "loader");
}

/// Registers of this length do not fit in a signal frame's usual room. The other thread's come by ptrace.
#[test]
#[ignore = "emulated"]
fn gdb_reads_the_longest_sve_registers_of_each_thread() {
    let source = r#"
        #include <pthread.h>
        #include <sys/prctl.h>
        static volatile int is_set;
        static void *spin(void *unused) {
            asm volatile("index z5.d, #2, #2; ptrue p3.b; str %w1, [%0]; b ." : : "r"(&is_set), "r"(1));
        }
        int main(void) {
            prctl(PR_SVE_SET_VL, 256);
            pthread_create(&(pthread_t){0}, 0, spin, 0);
            while (!is_set) {}
            asm volatile("index z5.d, #1, #1; pfalse p3.b; str xzr, [%0]" : : "r"(0L));
        }"#;
    let guest = guest();
    let program = guest.fit(Build::c(source)).flags("-march=armv8-a+sve").compile();
    guest.run(&program).finish();
    guest.lastgasp(["export", "--format", "bundle", "-o", "bundle"]).succeed();
    for file in [guest.path().join("bundle"), guest.core_of(&mut guest.command(&program))] {
        let here = Sandbox::new();
        here.lastgasp(["import"]).arg(file).succeed();
        let print = r#"thread apply all -q -ascending printf "[%d %d %d]", $vg, $z5.d.u[31], $p3[31]"#;
        let transcript = here.lastgasp(["debug", "--", "-nx", "-batch", "-ex", print]).succeed();
        assert!(transcript.contains("[32 32 0][32 64 255]"), "{transcript}");
    }
}

#[test]
fn a_stream_that_it_left_in_a_shared_home_stays_for_its_own_collector() {
    let sandbox = Sandbox::new();
    for (name, machine) in [("arm", 183_u32), ("unknown", 243)] {
        let header =
            [&lastgasp_wire::MAGIC[..], &lastgasp_wire::VERSION.to_le_bytes(), &machine.to_le_bytes(), &[7; 8]];
        sandbox.write(format!("store/spool/{name}{}", lastgasp_wire::places::SPOOL_SUFFIX), header.concat());
    }
    assert!(sandbox.list().is_empty());
    let is_refused = |name: &str| sandbox.store().join(format!("spool/{name}.refused")).exists();
    assert!(is_refused("unknown") && !is_refused("arm"));
    assert_eq!(fs::read_dir(sandbox.store().join("spool")).unwrap().count(), 2);
}

#[test]
#[ignore = "emulated"]
fn a_refused_instruction_that_a_handler_raised_again_keeps_its_cause() {
    let guest = guest();
    let source = "#include <signal.h>\nstatic void again(int number) { raise(number); }\n\
                  int main(void) { sysv_signal(SIGILL, again); __asm__ volatile(\"mrs x0, sctlr_el1\" ::: \"x0\"); }";
    let program = guest.fit(Build::c(source)).flags("-D_GNU_SOURCE").compile();
    let core = guest.core_of(&mut guest.command(program));
    guest.lastgasp(["import"]).arg(core).succeed();
    assert_eq!(finding_kinds(&guest.report()), ["missing-cpu-feature"]);
}
