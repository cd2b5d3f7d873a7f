use crate::{Crasher, assert_refused};
use lastgasp_tests::*;
use std::path::{Path, PathBuf};

fn kernel_core(crasher: &Crasher) -> PathBuf {
    crasher.sandbox.core_of(
        crasher.sandbox.command(&crasher.program).args(["two words", ""]).env("EARLY_SECRET", "given-at-the-start"),
    )
}

fn imported(file: &Path) -> Value {
    let sandbox = Sandbox::new();
    sandbox.lastgasp(["import"]).arg(file).succeed();
    sandbox.report()
}

#[test]
fn a_kernel_core_gets_the_same_analysis_as_a_live_crash() {
    let crasher = Crasher::new();
    let (live, report) = (crasher.crash(), imported(&kernel_core(&crasher)));
    assert_eq!(functions(&report)[..3], ["write_slot", "store_sample", "main"]);
    assert_eq!((&report["group"], finding_kinds(&report)), (&live["group"], finding_kinds(&live)));
    assert_eq!(report["signal"], live["signal"]);
    assert_eq!(report["process"]["executable"], crasher.program.to_str().unwrap());
    assert_eq!(items(&report["process"]["command_line"])[1..], ["two words", ""]);
    assert_eq!(items(&report["threads"]).len(), 2);
    let text = report.to_string();
    assert!(!text.contains("given-at-the-start") && !text.contains("set-after-the-start"), "{text}");
}

#[test]
fn a_copy_stands_in_for_a_program_without_a_build_id() {
    let source = "int weigh(int *slot) { return *slot; }\nint main(void) { return weigh(0); }";
    let build = |source: &str| Build::c(source).flags("-Wl,--build-id=none").compile();
    let (sender, right) = (Sandbox::new(), build(source));
    let program = sender.copy(&right);
    sender.run(&program).finish().assert_signal(Signal::SIGSEGV);
    sender.lastgasp(["export", "--format", "bundle", "-o", "bundle"]).succeed();
    let core = sender.core_of(&mut sender.command(&program));
    std::fs::remove_file(&program).unwrap();
    let other = build(&format!("int another(void) {{ return 1; }}\n{source}"));

    let reader = |file: &Path, folder: &'static str| {
        let sandbox = Sandbox::new();
        for (folder, copy) in [("right", &right), ("other", &other)] {
            sandbox.write(Path::new(folder).join(program.file_name().unwrap()), std::fs::read(copy).unwrap());
        }
        sandbox.lastgasp(["import", "--debug-dir", folder]).arg(file).succeed();
        sandbox
    };
    let innermost = |sandbox: &Sandbox| frames(&sandbox.report())[0]["function"].clone();
    let late = reader(&core, "other");
    assert_eq!(innermost(&late), Value::Null);
    late.lastgasp(["import", "--debug-dir", "right"]).arg(&core).succeed();
    for sandbox in [late, reader(&core, "right"), reader(&sender.path().join("bundle"), "right")] {
        assert_eq!(innermost(&sandbox), "weigh");
        for (folder, is_named) in [("right", true), ("other", false)] {
            let transcript =
                sandbox.lastgasp(["debug", "--debug-dir", folder, "--", "-nx", "-batch", "-ex", "bt"]).succeed();
            assert_eq!(transcript.contains("weigh (slot=0x0)"), is_named, "{transcript}");
        }
    }
}

#[test]
fn a_compressed_core_and_a_piped_one_give_the_same_report_once() {
    let crasher = Crasher::new();
    let (sandbox, core) = (&crasher.sandbox, kernel_core(&crasher));
    sandbox.command("zstd").arg(&core).args(["-q", "-o", "core.zst"]).succeed();
    crasher.lastgasp(&["import", "core.zst"]);
    sandbox.command("pzstd").arg(&core).args(["-q", "-o", "parallel.zst"]).succeed();
    crasher.lastgasp(&["import", "parallel.zst"]);
    sandbox.command("sh").args(["-c", r#"cat "$0" | "$1" import /dev/stdin"#]).arg(&core).arg(binary()).succeed();
    assert_eq!(sandbox.report()["threads"], imported(&core)["threads"]);
}

#[test]
fn a_truncated_core_gives_what_it_can() {
    let crasher = Crasher::new();
    let whole = std::fs::read(kernel_core(&crasher)).unwrap();
    let report = imported(&crasher.sandbox.write("cut", &whole[..whole.len() - 200_000]));
    assert_eq!((functions(&report)[0], &report["signal"]["name"]), ("write_slot", &Value::from("SIGSEGV")));
    assert!(report["notes"].to_string().contains("truncated"));
    let stump = crasher.sandbox.write("stump", &whole[..200]);
    assert_refused(&crasher.sandbox.lastgasp(["import"]).arg(stump).finish(), "cut off");
}

#[test]
fn any_other_file_is_refused_by_name() {
    let crasher = Crasher::new();
    let sandbox = &crasher.sandbox;
    for (file, cause) in [
        (sandbox.write("notes.txt", "Segmentation fault"), "neither a 64-bit core nor a bundle"),
        (sandbox.write("empty", ""), "it is empty"),
        (sandbox.write("core.gz", b"\x1f\x8b\x08\0"), "gzip"),
        (
            sandbox.write("core.zst", b"\x28\xb5\x2f\xfd\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"),
            "damaged",
        ),
        (crasher.program.clone(), "not a core"),
        (sandbox.path().join("absent"), "No such file"),
        (sandbox.path().join("home"), "directory"),
        (PathBuf::from("/dev/zero"), "neither"),
    ] {
        let outcome = sandbox.lastgasp(["import"]).arg(&file).finish();
        assert_refused(&outcome, cause);
        assert_refused(&outcome, file.to_str().unwrap());
    }
    assert_eq!(sandbox.list().len(), 0);
}

#[test]
fn a_core_of_another_cpu_is_refused_by_its_name() {
    let sandbox = Sandbox::new();
    // The class and the byte order, and then the type and the machine in that order.
    for (form, kind_and_machine, name) in [
        ([2, 1], [4, 0, 243, 0], "from RISC-V,"),
        ([2, 2], [0, 4, 0, 22], "from s390,"),
        ([1, 1], [4, 0, 40, 0], "from 32-bit Arm,"),
        ([1, 1], [4, 0, 3, 0], "from i386,"),
        ([2, 1], [4, 0, 0xe7, 3], "from ELF machine 999,"),
    ] {
        let core = [&b"\x7fELF"[..], &form, &[1], &[0; 9], &kind_and_machine, &[0; 44]].concat();
        assert_refused(&sandbox.lastgasp(["import"]).arg(sandbox.write("core", core)).finish(), name);
    }
}

/// A core that has nothing but this description of the process.
fn snapshot_with_facts(facts: &str) -> Vec<u8> {
    let words = |words: &[u64]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let sizes = words(&[9 | (facts.len() as u64 + 4) << 32]);
    let note = [&sizes[..], b"\x01\0GLLASTGASP\0\0\0\0\x01\0\0\0", facts.as_bytes()].concat();
    let header = words(&[0x0001_0102_464c_457f, 0, 0x1_003e_0004, 0, 64, 0, 0x0038_0040 << 32, 1]);
    [header, words(&[4, 120, 0, 0, note.len() as u64, 0, 4]), note].concat()
}

#[test]
fn a_small_bundle_that_would_fill_the_memory_is_refused() {
    let sandbox = Sandbox::new();
    let report = |fields: String| format!(r#"{{"version":1,"id":"0123456789abcdef"{fields}}}"#);
    let list = |name: &str, entry: &str| format!(r#","{name}":[{}{entry}]"#, format!("{entry},").repeat(2_000_000));
    for (report, facts, cause) in [
        (report(list("notes", "\"\"")), report(String::new()), "more than 1000000 entries"),
        (report(list("threads", "{}")), report(String::new()), "more than 1000000 entries"),
        (report(format!(r#","group":"{}""#, "a".repeat(9 << 20))), report(String::new()), "bytes in one string"),
        (report(String::new()), report(list("modules", "{}")), "more than 1000000 entries"),
        (r#"{"version":2,"notes":7}"#.to_owned(), report(String::new()), "needs a newer lastgasp"),
    ] {
        sandbox.write("lastgasp-report.json", report);
        sandbox.write("snapshot.core", snapshot_with_facts(&facts));
        sandbox.command("tar").args(["--zstd", "-cf", "bundle", "lastgasp-report.json", "snapshot.core"]).succeed();
        assert_refused(&sandbox.lastgasp(["import", "bundle"]).finish(), cause);
    }
    assert_eq!(sandbox.list().len(), 0);
}

#[test]
fn a_python_core_has_its_python_frames() {
    let sandbox = Sandbox::new();
    let script = sandbox.write("job.py", "import ctypes\ndef load():\n    ctypes.string_at(0)\nload()\n");
    let report = imported(&sandbox.core_of(sandbox.command(python("3.12")).arg(script)));
    let load = frames(&report).iter().find(|frame| frame["function"] == "load");
    assert_eq!(load.map(|frame| (&frame["language"], &frame["line"])), Some((&"python".into(), &3.into())));
}

#[test]
fn a_fault_that_a_handler_raised_again_is_reported_as_it_first_was() {
    for (crash, cause) in [
        ("ctypes.string_at(0)", "null-pointer"),
        ("ctypes.memset(0x4142434445464748, 0, 1)", "wild-pointer"),
        ("ctypes.CDLL(None).div(1, 0)", "divide-by-zero"),
    ] {
        let sandbox = Sandbox::new();
        let script = sandbox.write("job.py", format!("import ctypes\n{crash}\n"));
        sandbox.run(python("3.12")).arg(&script).finish();
        let core = sandbox.core_of(sandbox.command(python("3.12")).arg("-Xfaulthandler").arg(&script));
        let (live, report) = (sandbox.report(), imported(&core));
        assert_eq!(finding_kinds(&report), [cause], "{crash}");
        assert_eq!(report["signal"]["code"], live["signal"]["code"], "{crash}");
        assert_eq!(report["signal"]["access"], live["signal"]["access"], "{crash}");
        assert_eq!((functions(&report), &report["group"]), (functions(&live), &live["group"]));
    }
}

#[test]
fn a_sent_signal_that_a_handler_raised_again_is_no_fault() {
    for name in ["SIGSEGV", "SIGFPE"] {
        let sandbox = Sandbox::new();
        let script = format!("import os, signal; os.kill(os.getpid(), signal.{name})");
        let core = sandbox.core_of(sandbox.command(python("3.12")).args(["-Xfaulthandler", "-c", &script]));
        assert_eq!(finding_kinds(&imported(&core)), ["sent-signal"]);
    }
}

#[test]
fn julia_is_not_blamed_for_nameless_code_that_it_compiled() {
    let sandbox = Sandbox::new();
    let script = "fetch(@async unsafe_store!(Ptr{Int}(16), 1))";
    let report = imported(&sandbox.core_of(sandbox.command(julia("1.10")).args(["-e", script])));
    assert_eq!(finding_kinds(&report), ["null-pointer"]);
    assert_ne!(report["blame"]["package"]["name"], "julia", "{}", stack_text(frames(&report)));
}
