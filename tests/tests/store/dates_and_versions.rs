//! Reports from a wrong clock, or from a later release.

use crate::crasher;
use lastgasp_tests::*;
use serde_json::json;
use std::fs;
use std::path::PathBuf;

/// Stores a crash, and rewrites its file with `edit` applied to both the row for `list` and the report.
fn edited_crash(sandbox: &Sandbox, edit: impl Fn(&mut Value)) -> (String, PathBuf) {
    sandbox.run(crasher()).finish();
    let (mut row, mut report) = (sandbox.list().remove(0), sandbox.report());
    let id = row["id"].as_str().unwrap().to_owned();
    [&mut row, &mut report].into_iter().for_each(edit);
    sandbox.write("report", report.to_string());
    sandbox.command("zstd").arg("report").succeed();
    let (row, packed) = (row.to_string(), fs::read(sandbox.path().join("report.zst")).unwrap());
    let head = [0x184d_2a50, row.len() as u32].map(u32::to_le_bytes);
    let file =
        sandbox.write(format!("store/reports/{id}.json.zst"), [head.as_flattened(), row.as_bytes(), &packed].concat());
    fs::remove_dir_all(sandbox.store().join("index")).unwrap();
    (id, file)
}

#[test]
fn a_report_of_a_later_version_is_left_alone() {
    let sandbox = Sandbox::new();
    let (_, file) = edited_crash(&sandbox, |report| (report["version"], report["threads"]) = (json!(2), json!("new")));
    let written = fs::read(&file).unwrap();
    for command in [&["show"][..], &["reanalyze"], &["export", "--format", "bundle", "-o", "bundle"]] {
        let refusal = sandbox.lastgasp(command).finish();
        assert!(refusal.stderr.contains("format 2") && !refusal.stderr.contains("damaged"), "{refusal}");
    }
    assert_eq!((fs::read(file).unwrap(), sandbox.list().len()), (written, 1));
}

#[test]
fn events_kinds_and_languages_that_a_later_release_adds_keep_their_names() {
    let sandbox = Sandbox::new();
    edited_crash(&sandbox, |report| {
        report["event"] = json!("evicted");
        report["findings"] =
            json!([{"kind": "cosmic-ray", "summary": "A ray struck.", "evidence": [], "advice": "Duck."}]);
        report["runtimes"] = json!([{"language": "ruby"}]);
        report["threads"] =
            json!([{"crashed": true, "frames": [{"language": "ruby", "function": "greet", "found_by": "luck"}]}]);
    });
    for view in [&[][..], &["--full"], &["--json"], &["--format", "markdown"], &["--format", "html"]] {
        let shown = sandbox.lastgasp(["show"]).args(view).succeed();
        assert!(shown.contains("A ray struck.") && shown.contains("greet") && shown.contains("evicted"), "{shown}");
    }
    sandbox.lastgasp(["export", "--format", "bundle", "-o", "bundle"]).succeed();
    let other = Sandbox::new();
    other.lastgasp(["--debug-dir", ".", "import"]).arg(sandbox.path().join("bundle")).succeed();
    for sandbox in [sandbox, other] {
        let refusal = sandbox.lastgasp(["reanalyze"]).finish();
        assert!(!refusal.status.success() && refusal.stderr.contains("a later release"), "{refusal}");
        let report = sandbox.report();
        let (finding, runtime, frame) = (&report["findings"][0], &report["runtimes"][0], &frames(&report)[0]);
        let names = [&report["event"], &finding["kind"], &runtime["language"], &frame["language"], &frame["found_by"]];
        assert_eq!(names, ["evicted", "cosmic-ray", "ruby", "ruby", "luck"]);
        assert_eq!(sandbox.list()[0]["event"], "evicted");
    }
}

#[test]
fn a_damaged_report_is_made_again_from_its_snapshot() {
    let sandbox = Sandbox::new();
    let (id, _) = edited_crash(&sandbox, |report| report["threads"] = json!("damaged"));
    assert!(sandbox.lastgasp(["show"]).finish().stderr.contains(&format!("`lastgasp reanalyze {id}` remakes it")));
    sandbox.lastgasp(["reanalyze", &id]).succeed();
    assert_eq!(functions(&sandbox.report())[0], "main");
}

#[test]
fn a_report_dated_in_the_future_does_not_stay_the_newest() {
    let sandbox = Sandbox::new();
    let (id, _) = edited_crash(&sandbox, |report| report["time"] = json!("2099-01-01T00:00:00Z"));
    sandbox.run("sh").args(["-c", "kill -ABRT $$"]).finish();
    assert_eq!(sandbox.list()[1]["id"], id);
    assert_eq!(sandbox.lastgasp(["show", "--json"]).json()["signal"]["name"], "SIGABRT");
    assert_eq!(sandbox.lastgasp(["groups", "--sort", "recent", "--json"]).json()[1]["latest"]["id"], id);
}

#[test]
fn asking_for_no_rows_does_not_say_that_there_are_none() {
    let sandbox = Sandbox::new();
    let said = || {
        ["list", "groups"].map(|command| sandbox.lastgasp([command, "-n", "0"]).finish().stderr.contains("no crash"))
    };
    assert_eq!(said(), [true, true]);
    sandbox.run(crasher()).finish();
    assert_eq!(said(), [false, false]);
}
