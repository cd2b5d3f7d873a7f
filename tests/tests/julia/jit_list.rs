//! Long and damaged lists of objects, from a small JIT that is much quicker than Julia at making them.

use super::jit_modules;
use lastgasp_tests::{Build, Sandbox, TestCommand, Value, frames, functions};

const RELAY: &str = "int relay(void **rest) {
    if (!*rest)
        return *(volatile int *)*rest;
    return 1 + ((int (*)(void **))*rest)(rest + 1);
}";

/// The report, and the size of the snapshot.
fn crash(arguments: &[&str]) -> (Value, u64) {
    let sandbox = Sandbox::new();
    let object = Build::c(RELAY).flags("-c -O0").compile();
    sandbox.run(Build::file("tests/programs/jit/registry.c").compile()).arg(object).args(arguments).finish();
    let report = sandbox.report();
    sandbox.lastgasp(["export", "--format", "core", "-o", "snapshot"]).succeed();
    (report, sandbox.path().join("snapshot").metadata().unwrap().len())
}

#[test]
fn three_objects_are_found_among_twenty_thousand_in_any_order() {
    for order in ["ordered", "shuffled"] {
        let (report, size) = crash(&["20000", order]);
        assert_eq!(functions(&report)[..4], ["relay", "relay", "relay", "main"], "{order}");
        assert!(frames(&report)[..3].iter().map(|frame| &frame["line"]).eq(&[3, 4, 4].map(Value::from)));
        assert_eq!(frames(&report)[3]["found_by"], "cfi");
        assert_eq!(jit_modules(&report), 3);
        assert!(size < 1 << 20, "{size} bytes, where all the objects have over 40 MB");
    }
}

#[test]
fn a_damaged_list_costs_only_the_names_behind_the_damage() {
    for damage in ["cycle", "damaged"] {
        assert_eq!(functions(&crash(&["300", damage]).0)[..4], ["relay", "relay", "?", "main"], "{damage}");
    }
}
