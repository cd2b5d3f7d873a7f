//! One bug is one group, and two bugs are two.

use lastgasp_tests::{Build, Sandbox, TestCommand, frames, items, python, repository, wait_until};
use lastgasp_wire::role;
use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::Command;

/// The first argument chooses the bug. The second changes its depth and addresses.
const BUGS: &str = r#"
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#define APART __attribute__((noipa))
#ifdef EDITED
APART int unrelated(int number) { return rand() * number; }
int padding[1000] = {1};
#endif
volatile int sink;
APART static void die(void) { abort(); }
APART static void bad_header(void) { die(); sink++; }
APART static void bad_footer(void) { die(); sink--; }
APART static void copy_name(char *to, size_t size) { memcpy(to, "abcdefgh", size); sink++; }
APART static void copy_body(char *to, size_t size) { memcpy(to + 8, "stuvwxyz", size); sink--; }
APART static int walk(int *leaf, int depth) { sink = depth ? walk(leaf, depth - 1) : *leaf; return sink; }
APART static int pong(int depth);
APART static int ping(int depth) { sink = pong(depth + 1); return sink; }
APART static int pong(int depth) { sink = ping(depth + 2); return sink + 1; }
APART static int spiral(int depth) { sink = spiral(depth + 1); return sink; }
APART static void check(int size) { assert(size > 0); assert(size > 1); }
APART static void store(volatile int *first, volatile int *second) {
    *first = 1;
    *second = 2;
}
APART int run(char bug, int variant) {
    volatile char shift[variant * 16 + 1];
    shift[0] = 0;
    switch (bug) {
    case 'a': bad_header(); break;
    case 'b': bad_footer(); break;
    case 'c': copy_name((char *)(variant * 0x10000100L), 8); break;
    case 'd': copy_body(0, 8); break;
    case 'e': walk((int *)(variant * 0x1234560L), variant * 7); break;
    case 'f': ping(0); break;
    case 'g': spiral(0); break;
    case 'h': check(0); break;
    case 'i': check(1); break;
    case 'j': store(0, &sink); break;
    case 'k': store(&sink, 0); break;
    }
    return shift[0];
}
int main(int count, char **arguments) { return run(*arguments[1], atoi(arguments[2])); }
"#;

fn group(sandbox: &Sandbox, command: &mut Command) -> String {
    let before = sandbox.list().len();
    let outcome = command.finish();
    let rows = sandbox.list();
    assert_eq!(rows.len(), before + 1, "{outcome}");
    rows[0]["group"].as_str().unwrap().to_owned()
}

fn assert_a_group_for_each_bug(builds: [&str; 2]) {
    let sandbox = Sandbox::new();
    let programs = builds.map(|flags| {
        let lines_above = if flags.contains("EDITED") { "\n\n\n" } else { "" };
        Build::c(format!("{lines_above}{BUGS}")).flags(flags).compile()
    });
    let mut seen = HashSet::new();
    for bug in ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k"] {
        let [one, other] = [(0, "0"), (1, "3")].map(|(build, variant)| {
            group(&sandbox, sandbox.run("prlimit").arg("--stack=262144").arg(&programs[build]).args([bug, variant]))
        });
        assert_eq!(one, other, "bug {bug} is split");
        assert!(seen.insert(one), "bug {bug} shares a group with an earlier one");
    }
}

#[test]
fn groups_survive_edits_optimization_depth_and_addresses() {
    assert_a_group_for_each_bug(["-O0", "-O2 -DEDITED"]);
}

#[test]
fn groups_of_stripped_code_survive_relinking() {
    assert_a_group_for_each_bug(["-O1 -g0 -s", "-O1 -g0 -s -DEDITED"]);
}

#[test]
fn a_crash_in_libc_or_the_interpreter_is_grouped_by_its_python_line() {
    let sandbox = Sandbox::new();
    let crash = |lines_above: &str, call: &str| {
        let functions = "def name(): ctypes.string_at(0)\ndef body(): ctypes.string_at(0)\n\
                         def both(first):\n  if first: os.abort()\n  os.abort()\n";
        let script = sandbox.write("job.py", format!("import ctypes, os\n{lines_above}{functions}{call}"));
        group(&sandbox, sandbox.run(python("3.12")).arg(script))
    };
    let groups = ["name()", "body()", "both(True)", "both(False)"].map(|call| crash("", call));
    assert_eq!(HashSet::from(groups.clone()).len(), 4, "{groups:?}");
    assert_eq!(crash("\n\n", "(lambda: name())()"), groups[0]);
}

const TWO_FAULTS: &str = "static void store(volatile int *first, volatile int *second) {
    *first = 1;
    *second = 2;
}
int main(int count, char **words) { store(*words[1] == 'j' ? 0 : &count, 0); }
";

#[test]
fn a_bug_has_one_group_with_and_without_its_source_file() {
    for has_source_at_first in [true, false] {
        let sandbox = Sandbox::new();
        let build = |lines_above: &str| {
            sandbox.write("job.c", format!("{lines_above}{TWO_FAULTS}"));
            sandbox.command("gcc").args(["-g", "job.c"]).succeed();
        };
        let crash = |bug: &str, has_source: bool| {
            let (source, hidden) = (sandbox.path().join("job.c"), sandbox.path().join("hidden"));
            let _ = if has_source { fs::rename(hidden, source) } else { fs::rename(source, hidden) };
            let group = group(&sandbox, sandbox.run("./a.out").arg(bug));
            assert_eq!(frames(&sandbox.lastgasp(["show", "--json"]).json())[0]["source"].is_string(), has_source);
            group
        };
        build("");
        let first = crash("j", has_source_at_first);
        assert_ne!(crash("k", true), first);
        for has_source in [false, true, false, true] {
            assert_eq!(crash("j", has_source), first, "with its source: {has_source}");
        }
        build("\n\n\n\n");
        assert_eq!([crash("j", true), crash("j", false)], [first.as_str(); 2], "after an edit");
    }
}

#[test]
fn a_script_has_one_group_with_and_without_its_file() {
    let sandbox = Sandbox::new();
    let script = "import ctypes, os, sys\nif sys.argv[1:]: os.remove(__file__)\nctypes.string_at(0)";
    let crash =
        |words: &[&str]| group(&sandbox, sandbox.run(python("3.12")).arg(sandbox.write("job.py", script)).args(words));
    assert_eq!(crash(&[]), crash(&["remove"]));
}

/// `make-store` made the fixture with the first release, from this program.
#[test]
fn a_bug_in_a_released_store_keeps_its_group_and_count() {
    let fixtures = repository().join("tests/fixtures");
    let script = fs::read_to_string(fixtures.join("make-store")).unwrap();
    let source = script.split_once("<<'SOURCE'\n").unwrap().1.split_once("SOURCE\n").unwrap().0;
    for has_source in [true, false] {
        let sandbox = Sandbox::new();
        sandbox.command("cp").arg("-r").arg(fixtures.join("store-1")).arg(sandbox.store()).succeed();
        let counts = || -> BTreeMap<String, u64> {
            let groups = sandbox.lastgasp(["groups", "--json"]).json();
            items(&groups).iter().map(|row| (row["group"].to_string(), row["count"].as_u64().unwrap())).collect()
        };
        let mut expected = counts();
        let file = sandbox.write("demo.c", source);
        sandbox.command("gcc").args(["-g", "-o", "demo", "demo.c"]).succeed();
        if !has_source {
            fs::remove_file(file).unwrap();
        }
        sandbox.run("./demo").finish();
        sandbox.run("./demo").arg("extra").finish();
        expected.values_mut().for_each(|count| *count += 1);
        assert_eq!(counts(), expected, "with its source: {has_source}");
    }
}

/// The name is the one that the first release gave it.
#[test]
fn a_line_in_a_declared_encoding_keeps_its_released_group() {
    let sandbox = Sandbox::new();
    let script =
        sandbox.write("job.py", b"# coding: latin-1\nimport ctypes\nctypes.CDLL(None).strlen(8, 'gr\xf6\xdfe')\n");
    assert_eq!(group(&sandbox, sandbox.run(python("3.12")).arg(script)), "b14d9a126cf32124");
}

/// What a crashing program has sent if it is killed after its descriptors, which come before the memory map.
fn start_of_stream(program: &Path, bug: &str) -> Vec<u8> {
    let sandbox = Sandbox::new();
    let listener = UnixListener::bind(sandbox.socket()).unwrap();
    let running = sandbox.preloaded(program).arg(bug).start();
    let mut connection = listener.accept().unwrap().0;
    let (mut stream, mut length) = (vec![0; lastgasp_wire::MAX_STREAM], 0);
    // A read ends where descriptors arrive.
    while !stream[..length].ends_with(&[role::PROC, role::MEMORY, role::ROOT]) {
        length += Some(connection.read(&mut stream[length..]).unwrap()).filter(|&count| count > 0).unwrap();
    }
    drop(running);
    stream[..length].to_vec()
}

#[test]
fn a_process_that_is_killed_as_it_reports_joins_the_group_of_its_bug() {
    let sandbox = Sandbox::new();
    let program = Build::c(TWO_FAULTS).compile();
    let _daemon = sandbox.daemon();
    let whole = ["j", "k"].map(|bug| group(&sandbox, sandbox.run(&program).arg(bug)));
    assert_ne!(whole[0], whole[1]);
    for bug in ["j", "k"] {
        UnixStream::connect(sandbox.socket()).unwrap().write_all(&start_of_stream(&program, bug)).unwrap();
    }
    let reports = sandbox.wait_for_reports(4);
    let partial = reports.iter().rev().filter(|report| report["partial"] == true);
    assert_eq!(partial.map(|report| report["group"].as_str().unwrap()).collect::<Vec<_>>(), whole);
}

#[test]
fn a_partial_report_joins_a_whole_one_that_is_finished_after_it() {
    let (sandbox, elsewhere) = (Sandbox::new(), Sandbox::new());
    let program = Build::c(TWO_FAULTS).compile();
    let _daemon = sandbox.daemon();
    elsewhere.run(&program).arg("j").finish();
    let whole = elsewhere.report();
    let id = whole["id"].as_str().unwrap();
    // The lock tells every collector that the whole crash is being analysed.
    let analysis = fs::File::create(elsewhere.path().join("pending")).unwrap();
    zstd::stream::copy_decode(
        fs::File::open(elsewhere.store().join(format!("snapshots/{id}.core.zst"))).unwrap(),
        &analysis,
    )
    .unwrap();
    analysis.lock().unwrap();
    fs::rename(elsewhere.path().join("pending"), sandbox.store().join(format!("pending/{id}.core"))).unwrap();

    UnixStream::connect(sandbox.socket()).unwrap().write_all(&start_of_stream(&program, "j")).unwrap();
    wait_until("the partial report", || fs::read_dir(sandbox.store().join("reports")).unwrap().next().map(drop));
    drop(analysis);
    wait_until("one group", || {
        (sandbox.list().iter().filter(|row| row["group"] == whole["group"]).count() == 2).then_some(())
    });
}
