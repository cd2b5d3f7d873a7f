//! Many mixed crashes at once, and as many reports.

use lastgasp_tests::*;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

const AT_ONCE: usize = 8;
const CRASHES: [&str; 14] = [
    "plain",
    "illegal",
    "divide",
    "breakpoint",
    "aborts",
    "bus",
    "null_call",
    "in_malloc",
    "after_fork",
    "thread_overflow",
    "smashed_stack",
    "all_at_once",
    "no_descriptors",
    "ptrace_refused",
];
const HANDLERS: [&str; 5] = ["reraises", "aborts", "exits_at_once", "faults", "returns_from_abort"];

#[test]
#[ignore = "10,000 crashes, or SOAK_CRASHES"]
fn soak() {
    let total = std::env::var("SOAK_CRASHES").map_or(10_000, |count| count.parse().unwrap());
    let sandbox = Sandbox::new();
    let kinds: Vec<_> = CRASHES
        .map(|case| (cases("crashes"), case))
        .into_iter()
        .chain(HANDLERS.map(|case| (cases("handlers"), case)))
        .collect();
    let statuses: Vec<_> =
        kinds.iter().map(|(program, case)| sandbox.command(program).arg(case).finish().status).collect();
    let _daemon = sandbox.daemon();
    let next = AtomicUsize::new(0);
    let crash_in_turn = || {
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && index < total
        {
            let (program, case) = &kinds[index % kinds.len()];
            let mut command = sandbox.preloaded(program);
            // Eight in ten reach the daemon, one a one-shot collector, and one the spool.
            if index % 10 >= 8 {
                command.env("LASTGASP_SOCKET", "/nonexistent");
            }
            if index % 10 == 9 {
                command.env("LASTGASP_COLLECTOR", "/nonexistent");
            }
            let outcome = command.arg(case).finish();
            assert_eq!(outcome.status, statuses[index % kinds.len()], "{outcome}");
        }
    };
    std::thread::scope(|scope| (0..AT_ONCE).for_each(|_| drop(scope.spawn(crash_in_turn))));
    let rows = wait_until("every report", || Some(sandbox.list()).filter(|rows| rows.len() >= total));
    let ids: BTreeSet<_> = rows.iter().map(|row| row["id"].as_str().unwrap()).collect();
    assert_eq!((rows.len(), ids.len()), (total, total));
    println!("{total} crashes, {} reports", rows.len());
}
