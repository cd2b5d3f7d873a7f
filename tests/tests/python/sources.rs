//! Source lines, however the file was saved, and the standard library, wherever it is installed.

use lastgasp_tests::*;

fn blamed(report: &Value) -> &Value {
    &frames(report)[report["blame"]["frame"].as_u64().unwrap() as usize]
}

#[test]
fn a_line_is_shown_as_python_reads_it() {
    let sandbox = Sandbox::new();
    let save = "import sys; open('job.py', 'w', encoding=sys.argv[1], newline=sys.argv[2]).write(sys.argv[3])";
    for (encoding, head, line_end, word) in [
        ("latin-1", "# -*- coding: latin-1 -*-", "\n", "größe"),
        ("cp1251", "#!/usr/bin/python\n# vim: set fileencoding=cp1251 :", "\r\n", "размер"),
        ("iso8859_15", "# coding=ISO8859_15", "\r", "€"),
        ("shift_jis", "\n# coding: shift_jis", "\n", "表示"),
        ("euc_kr", "# coding: euc_kr", "\n", "크기"),
        ("cp850", "# coding: cp850", "\r\n", "größe"),
        ("utf-8", "pass\n# coding: latin-1", "\r", "größe"),
        ("utf-8-sig", "\x0c\n\x0c", "\r\n", "größe"),
    ] {
        let line = format!("    return len('{word}') + ctypes.string_at(0)");
        let text = format!("{head}\nimport ctypes\ndef load():\n{line}\nload()\n");
        sandbox.command(python("3.12")).args(["-c", save, encoding, line_end, &text]).succeed();
        sandbox.run(python("3.12")).arg("job.py").finish().assert_signal(Signal::SIGSEGV);
        let report = sandbox.lastgasp(["show", "--json"]).json();
        assert_eq!(blamed(&report)["source"], line, "{encoding}: {}", report["notes"]);
    }
}

#[test]
fn the_standard_library_in_lib64_is_not_blamed() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(runtime("python3.12").join("lib"), sandbox.path().join("lib64")).unwrap();
    let script = "import ctypes, io, shutil\nclass Reader:\n    read = ctypes.CDLL(None).strlen\n\
                  def save():\n    shutil.copyfileobj(Reader(), io.BytesIO(), 8)\nsave()";
    let mut command = sandbox.run(python("3.12"));
    command.arg(sandbox.write("job.py", script)).env("PYTHONHOME", sandbox.path()).env("PYTHONPLATLIBDIR", "lib64");
    command.finish().assert_signal(Signal::SIGSEGV);
    let report = sandbox.report();
    assert!(frame_of(&report, "copyfileobj")["file"].as_str().unwrap().contains("/lib64/python3.12/"));
    assert_eq!(blamed(&report)["function"], "save");
}
