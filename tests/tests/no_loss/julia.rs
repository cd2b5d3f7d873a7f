//! Julia, whose own crash handler can hang or let another thread take the blame.

use lastgasp_tests::*;

fn crash(version: &str, script: &str) -> (Outcome, Value) {
    let sandbox = Sandbox::new();
    let outcome = sandbox.preloaded(julia(version)).args(["--startup-file=no", "--threads=4", "-e", script]).finish();
    (outcome, sandbox.report())
}

#[test]
fn with_other_threads_allocating() {
    let script = "for _ in 1:3; Threads.@spawn while true; sum(length, [string(i) for i in 1:1000]); yield(); end; end
        sleep(0.3); unsafe_load(Ptr{Int}(UInt(0x1230)))";
    for version in julias() {
        let (outcome, report) = crash(version, script);
        assert!(outcome.assert_signal(Signal::SIGSEGV).stderr.contains("Segmentation fault"));
        assert_eq!(report["signal"]["address"], "0x1230");
    }
}

#[test]
fn after_heap_corruption() {
    // `free` finds the next chunk's size ruined, and aborts with the arena's lock held.
    let script = "function ruin()
            block = Libc.malloc(5000)
            unsafe_store!(Ptr{UInt}(block + ccall(:malloc_usable_size, Int, (Ptr{Cvoid},), block)), 1)
            Libc.free(block)
        end
        ruin()";
    std::thread::scope(|scope| {
        for version in julias() {
            scope.spawn(move || {
                let (outcome, report) = crash(version, script);
                outcome.assert_signal(Signal::SIGABRT);
                assert!(
                    functions(&report).iter().any(|name| name.ends_with("free")),
                    "{}",
                    stack_text(frames(&report))
                );
            });
        }
    });
}

/// Julia opens every library with `RTLD_DEEPBIND`.
#[test]
fn in_a_librarys_threads_and_under_its_handlers() {
    let crashes = [
        ("crashes", "thread_overflow", "recurse"),
        ("crashes", "signals_blocked", "first_fault"),
        ("handlers", "reraises", "first_fault"),
        ("handlers", "exits_at_once", "first_fault"),
        ("handlers", "recovered_earlier", "first_fault"),
    ];
    for version in julias() {
        for (library, case, function) in crashes {
            let library = cases_library(library);
            let script = format!(r#"ccall((:main, {library:?}), Cint, (Cint, Ptr{{Cstring}}), 2, ["", "{case}"])"#);
            assert_eq!(functions(&crash(version, &script).1)[0], function, "{case} in Julia {version}");
        }
    }
}

#[test]
fn an_openmp_workers_stack_overflow() {
    let source = "#include <omp.h>
        int deeper(int depth) { volatile char frame[512] = {depth}; return deeper(depth + 1) + frame[0]; }
        void work(void) {
            #pragma omp parallel num_threads(2)
            if (omp_get_thread_num() == 1) deeper(0);
        }";
    let library = Build::c(source).flags("-fopenmp").library("libwork.so").compile();
    let (_, report) = crash("1.12", &format!("ccall((:work, {library:?}), Cvoid, ())"));
    assert_eq!((functions(&report)[0], finding_kinds(&report)[0]), ("deeper", "stack-overflow"));
}
