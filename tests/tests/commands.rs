//! `list`, `groups`, `show` and `rm`, on a store with known contents.

use lastgasp_report::{Finding, Frame, Kind, Report, Thread, VERSION};
use lastgasp_store::Store;
use lastgasp_tests::{Outcome, Sandbox, TestCommand, Value, binary, items};
use std::process::Stdio;

fn report(id: &str, time: &str, group: &str, program: &str) -> Report {
    let mut report = Report {
        version: VERSION,
        id: id.into(),
        time: time.parse().unwrap(),
        group: group.into(),
        ..Report::default()
    };
    (report.process.name, report.process.executable) = (program.into(), format!("/opt/bin/{program}"));
    report.signal = Some(lastgasp_report::Signal { name: "SIGSEGV".into(), number: 11, ..Default::default() });
    let frame = Frame { function: Some(format!("{program}_main")), ..Frame::default() };
    report.threads = vec![Thread { crashed: true, frames: vec![frame], ..Thread::default() }];
    report
}

fn with_three_reports() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut reports = [
        report("aa11", "2026-03-01T10:00:00Z", "beef", "python"),
        report("aa22", "2026-03-02T10:00:00Z", "beef", "python"),
        report("bb33", "2026-03-03T10:00:00Z", "cafe", "julia"),
    ];
    for (report, number) in reports.iter_mut().zip(1..) {
        (report.process.pid, report.process.rank) = (100 + number, Some(number));
        (report.process.job, report.process.user) = (Some(format!("job{number}")), Some(format!("user{number}")));
        report.system.host = Some(format!("node{number}"));
        Store::open(sandbox.store()).unwrap().add_report(report).unwrap();
    }
    sandbox
}

fn lastgasp(sandbox: &Sandbox, arguments: &str) -> std::process::Command {
    let mut command = sandbox.lastgasp(arguments.split(' '));
    command.env("TZ", "UTC0");
    command
}

fn column(rows: &Value, field: &str) -> String {
    Vec::from_iter(items(rows).iter().map(|row| row[field].to_string().replace('"', ""))).join(" ")
}

#[track_caller]
fn assert_one_line_error(outcome: Outcome, text: &str) {
    assert!(outcome.status.code() == Some(1) && outcome.stdout.is_empty(), "{outcome}");
    assert!(outcome.stderr.lines().count() == 1 && outcome.stderr.contains(text), "{outcome}");
}

#[test]
fn without_a_store_there_is_nothing_and_none_is_made() {
    let sandbox = Sandbox::new();
    assert_eq!(lastgasp(&sandbox, "list --json").succeed(), "[]\n");
    assert_eq!(lastgasp(&sandbox, "groups --json").succeed(), "[]\n");
    assert_eq!(lastgasp(&sandbox, "list").succeed(), "");
    assert_one_line_error(lastgasp(&sandbox, "show").finish(), "lastgasp run");
    assert!(!sandbox.store().exists());
}

#[test]
fn list_takes_matches_and_filters() {
    let sandbox = with_three_reports();
    for (arguments, expected) in [
        ("-n 9", "bb33 aa22 aa11"),
        ("-n 2 -r", "aa22 bb33"),
        ("python", "aa22 aa11"),
        ("102", "aa22"),
        ("/opt/bin/julia", "bb33"),
        ("perl", ""),
        ("--since 2026-03-02", "bb33 aa22"),
        ("--until 2026-03-02", "aa11"),
        ("--group be", "aa22 aa11"),
        ("--host node1", "aa11"),
        ("--user user2", "aa22"),
        ("--job job3", "bb33"),
        ("--rank 2", "aa22"),
        ("--search julia_", "bb33"),
    ] {
        assert_eq!(
            column(&lastgasp(&sandbox, &format!("list --json {arguments}")).json(), "id"),
            expected,
            "{arguments}"
        );
    }
    assert_eq!(
        lastgasp(&sandbox, "list -n 1").succeed(),
        "ID    TIME                 PROGRAM  PID  SIGNAL   CAUSE  FUNCTION\n\
         bb33  2026-03-03 10:00:00  julia    103  SIGSEGV  -      julia_main\n"
    );
    assert!(lastgasp(&sandbox, "list").succeed().contains("user1  node1  job1  1"));
}

#[test]
fn groups_sorts_by_count_or_recency() {
    let sandbox = with_three_reports();
    let groups = lastgasp(&sandbox, "groups --json").json();
    assert_eq!([column(&groups, "group"), column(&groups, "count")], ["beef cafe", "2 1"]);
    assert_eq!([&groups[0]["first"], &groups[0]["last"]], ["2026-03-01T10:00:00Z", "2026-03-02T10:00:00Z"]);
    assert_eq!(column(&lastgasp(&sandbox, "groups --json --sort recent").json(), "group"), "cafe beef");
    let table = lastgasp(&sandbox, "groups python").succeed();
    assert!(table.lines().count() == 2 && table.contains("aa22"), "{table}");
}

#[test]
fn show_finds_a_report_and_renders_each_view() {
    let sandbox = with_three_reports();
    assert_eq!(lastgasp(&sandbox, "show --json").json()["id"], "bb33");
    assert_eq!(lastgasp(&sandbox, "show aa1 --json").json()["seen"]["count"], 2);
    assert_one_line_error(lastgasp(&sandbox, "show aa").finish(), "aa22, aa11");
    assert_one_line_error(lastgasp(&sandbox, "show cc").finish(), "lastgasp list");
    let views = ["show", "show --full", "show --format markdown", "show --format html"];
    let views = std::collections::BTreeSet::from(views.map(|view| lastgasp(&sandbox, view).succeed()));
    assert!(views.len() == 4 && views.iter().all(|view| view.contains("julia_main")), "{views:#?}");
}

#[test]
fn rm_deletes_all_that_it_is_given_or_nothing() {
    let sandbox = with_three_reports();
    assert_one_line_error(lastgasp(&sandbox, "rm aa11 cc").finish(), "\"cc\"");
    assert_eq!(sandbox.list().len(), 3);
    assert_eq!(lastgasp(&sandbox, "rm aa11 b").succeed(), "");
    assert_eq!(column(&sandbox.list().into(), "id"), "aa22");
    assert_eq!(column(&lastgasp(&sandbox, "groups --json").json(), "count"), "1");
}

#[test]
fn colour_is_for_a_terminal_that_wants_it() {
    let sandbox = with_three_reports();
    for command in ["show", "list", "groups"] {
        let on_terminal = |no_color| {
            let mut script = sandbox.command("script");
            script.args(["-qec", &format!("'{}' {command}", binary().display()), "/dev/null"]);
            script.env("TERM", "xterm").env("NO_COLOR", no_color).succeed()
        };
        assert!(on_terminal("").contains('\x1b'), "{command}");
        assert!(!on_terminal("1").contains('\x1b'), "{command}");
        assert!(!lastgasp(&sandbox, command).env("TERM", "xterm").succeed().contains('\x1b'), "{command}");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = with_three_reports();
    for command in ["list", "list --json", "groups", "show", "show --json"] {
        let (_, writer) = std::io::pipe().unwrap();
        let output = lastgasp(&sandbox, command).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{command}: {output:?}");
    }
}

#[test]
fn a_process_s_text_stays_text_in_lists() {
    let sandbox = Sandbox::new();
    let mut report = report("aa11", "2026-03-01T10:00:00Z", "beef", "a\x1b[2J\n\u{9b}\u{202e}b");
    let summary = "cannot reach postgres://ada:hunter2@db/x".into();
    report.findings = vec![Finding {
        kind: Kind::Abort,
        summary,
        evidence: vec![],
        advice: "".into(),
        quotes_message: false,
        at_fault: None,
        ties: Default::default(),
        blamed_frame: None,
    }];
    Store::open(sandbox.store()).unwrap().add_report(&report).unwrap();
    for (command, lines) in [("list", 2), ("groups", 2), ("list --json", 3), ("groups --json", 3)] {
        let output = lastgasp(&sandbox, command).succeed();
        assert_eq!(output.lines().count(), lines, "{output}");
        assert!(!output.contains(['\x1b', '\u{9b}', '\u{202e}']) && !output.contains("hunter2"), "{output:?}");
    }
    let json = lastgasp(&sandbox, "show --json").succeed();
    assert!(!json.contains(['\x1b', '\u{9b}', '\u{202e}']), "{json:?}");
    assert_eq!(serde_json::from_str::<Report>(&json).unwrap().process, report.process);
}
