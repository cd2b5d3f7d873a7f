//! One bug is one group, and two bugs are two.

use lastgasp_tests::{Build, Sandbox, TestCommand, python};
use std::collections::HashSet;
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
