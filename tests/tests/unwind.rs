//! Native stacks: through every kind of frame, with the right name or none.

use lastgasp_tests::{
    Build, Sandbox, Signal, TestCommand, Value, address, binary, frames, functions, items, stack_text, wait_until,
};
use std::path::{Path, PathBuf};

/// Ends a function after its call, so that the call is no tail call.
const PRELUDE: &str = "#define KEPT __attribute__((noinline))\n#define STAY __asm__ volatile(\"\")\n";

const THREE_CALLS: &str = "
KEPT void inner(volatile int *pointer) { *pointer = 1; }
KEPT void middle(volatile int *pointer) { inner(pointer); STAY; }
int *volatile nowhere;
int main(void) { middle(nowhere); STAY; }
";

fn c(source: &str) -> Build {
    Build::c(format!("{PRELUDE}#line 1\n{source}"))
}

fn report_in(sandbox: &Sandbox, program: &Path) -> Value {
    let outcome = sandbox.run(program).finish();
    assert!(outcome.signal().is_some(), "{outcome}");
    sandbox.report()
}

fn report_of(build: Build) -> Value {
    report_in(&Sandbox::new(), &build.compile())
}

#[track_caller]
fn assert_starts_with(report: &Value, expected: &[&str]) {
    assert!(functions(report).starts_with(expected), "expected {expected:?}:\n{}", stack_text(frames(report)));
}

/// The functions are next to each other, somewhere in the stack, and the stack goes on to its end.
#[track_caller]
fn assert_passes_through(report: &Value, expected: &[&str]) {
    let found = functions(report);
    let is_whole = found.last() == Some(&"_start") && report["threads"][0]["incomplete"].is_null();
    let stack = stack_text(frames(report));
    assert!(is_whole && found.windows(expected.len()).any(|run| run == expected), "expected {expected:?}:\n{stack}");
}

fn lines(report: &Value, count: usize) -> Vec<Option<u64>> {
    frames(report).iter().take(count).map(|frame| frame["line"].as_u64()).collect()
}

#[test]
fn every_way_of_building_gives_the_same_frames() {
    let builds = [
        ("gcc", "-O0"),
        ("gcc", "-O2 -gdwarf-4"),
        ("gcc", "-O2 -no-pie"),
        ("gcc", "-O2 -gz=zlib"),
        ("gcc", "-O2 -flto"),
        ("gcc", "-O2 -Wl,--build-id=none"),
        ("gcc", "-O2 -ffunction-sections -Wl,--gc-sections,-z,noseparate-code"),
        // This build describes its frames in .debug_frame alone.
        ("gcc", "-O2 -fno-asynchronous-unwind-tables"),
        // clang writes no .debug_aranges.
        ("clang", "-O2"),
        ("clang", "-O2 -gdwarf-4"),
    ];
    for (compiler, flags) in builds {
        eprintln!("{compiler} {flags}");
        let report = report_of(c(THREE_CALLS).compiler(compiler).flags(flags));
        assert_passes_through(&report, &["inner", "middle", "main"]);
        assert_eq!(lines(&report, 3), [Some(2), Some(3), Some(5)]);
    }
}

#[test]
fn a_new_symbol_cache_is_filled_and_gives_the_same_frames() {
    let (sandbox, program) = (Sandbox::new(), c(THREE_CALLS).compile());
    let crash = || sandbox.run(&program).env_remove("XDG_CACHE_HOME").finish();
    crash();
    let cache = sandbox.path().join("home/.cache/lastgasp/symbols");
    let is_entry = |file: std::fs::DirEntry| !file.file_name().as_encoded_bytes().starts_with(b".");
    wait_until("an entry in the cache", || cache.read_dir().ok()?.flatten().any(is_entry).then_some(()));
    crash();
    let reports = sandbox.wait_for_reports(2);
    assert_eq!(functions(&reports[0]), functions(&reports[1]));
    assert_eq!(lines(&reports[0], usize::MAX), lines(&reports[1], usize::MAX));
}

#[test]
fn inlined_frames_share_an_address_and_have_their_own_lines() {
    let source = "
        static inline void inner(volatile int *pointer) { *pointer = 1; }
        static inline void middle(volatile int *pointer) { inner(pointer); STAY; }
        KEPT void outer(volatile int *pointer) { middle(pointer); STAY; }
        static inline void wrapper(volatile int *pointer) { outer(pointer); STAY; }
        int *volatile nowhere;
        int main(void) { wrapper(nowhere); }";
    for compiler in ["gcc", "clang"] {
        let report = report_of(c(source).compiler(compiler).flags("-O2"));
        assert_starts_with(&report, &["inner", "middle", "outer", "wrapper", "main"]);
        assert_eq!(lines(&report, 5), [2, 3, 4, 5, 7].map(Some));
        let stack = frames(&report);
        assert_eq!([0, 1, 2, 3, 4].map(|index| stack[index]["inlined"] == true), [true, true, false, true, false]);
        assert_eq!(stack[0]["address"], report["threads"][0]["registers"]["rip"]);
        assert_eq!(stack[0]["address"], stack[2]["address"]);
        assert_eq!(stack[3]["address"], stack[4]["address"]);
    }
}

#[test]
fn a_call_that_ends_its_function_belongs_to_that_function() {
    let source = "
        KEPT __attribute__((noreturn)) void fail(void) { __builtin_trap(); }
        KEPT void last_call(void) { fail(); }
        KEPT int follows(void) { return 1; }
        int main(void) { last_call(); }";
    let report = report_of(c(source).flags("-O1 -fno-toplevel-reorder"));
    assert_passes_through(&report, &["fail", "last_call", "main"]);
    assert_eq!(lines(&report, 2), [Some(2), Some(3)]);
}

#[test]
fn a_signal_frame_leads_to_the_interrupted_instruction() {
    let source = r#"
        #include <signal.h>
        int *volatile nowhere;
        KEPT void handler(int number) { *nowhere = 1; }
        // The signal comes just before the first instruction of `interrupted`: one byte back is another function.
        __asm__(".text\n.type sender, @function\nsender: .cfi_startproc\n mov $39, %eax\n syscall\n mov %eax, %edi\n"
                "mov $10, %esi\n mov $62, %eax\n syscall\n .cfi_endproc\n.size sender, . - sender\n"
                ".type interrupted, @function\ninterrupted: .cfi_startproc\n ret\n .cfi_endproc\n.size interrupted, 1");
        void sender(void);
        int main(void) {
            static char stack[1 << 16];
            sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
            sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = FLAGS}, 0);
            sender();
        }"#;
    for flags in ["-DFLAGS=0", "-DFLAGS=SA_ONSTACK"] {
        let report = report_of(c(source).flags(flags));
        assert_starts_with(&report, &["handler"]);
        assert_passes_through(&report, &["interrupted", "main"]);
    }
}

#[test]
fn a_fault_in_the_vdso_has_its_callers() {
    let source = "
        #include <time.h>
        KEPT void read_clock(struct timespec *into) { clock_gettime(CLOCK_MONOTONIC_COARSE, into); STAY; }
        int main(void) { read_clock((struct timespec *)8); STAY; }";
    let report = report_of(c(source).flags("-O2"));
    assert!(frames(&report)[0]["module"].as_str().unwrap().contains("vdso"), "{}", stack_text(frames(&report)));
    assert_passes_through(&report, &["read_clock", "main"]);
    assert!(functions(&report).iter().any(|function| function.ends_with("clock_gettime")));
}

#[test]
fn a_fault_in_the_plt_names_the_entry() {
    let source = "
        #include <sys/mman.h>
        #include <unistd.h>
        extern char _GLOBAL_OFFSET_TABLE_[];
        int main(void) {
            unsigned long slots = (unsigned long)_GLOBAL_OFFSET_TABLE_ + 24;
            mprotect((void *)(slots & -4096), 4096, PROT_NONE);
            getppid();
            STAY;
        }";
    for flags in ["-Wl,-z,lazy", "-Wl,-z,lazy,-z,ibtplt"] {
        assert_starts_with(&report_of(c(source).flags(flags)), &["getppid@plt", "main"]);
    }
}

#[test]
fn a_symbol_without_a_size_names_only_its_own_function() {
    let source = r#"
        __asm__(".text\n.type sizeless, @function\nsizeless: .cfi_startproc\n call 1f\n ret\n .cfi_endproc\n"
                "1: .cfi_startproc\n nop\n ud2\n .cfi_endproc");
        void sizeless(void);
        int main(void) { sizeless(); }"#;
    assert_starts_with(&report_of(c(source).flags("-g0")), &["?", "sizeless", "main"]);
}

#[test]
fn frame_pointers_serve_where_there_is_no_cfi() {
    let report = report_of(c(THREE_CALLS).flags("-g0 -fno-asynchronous-unwind-tables -fno-omit-frame-pointer"));
    assert_passes_through(&report, &["inner", "middle", "main"]);
    assert_eq!(frames(&report)[1]["found_by"], "frame-pointer");
}

#[test]
fn generated_code_with_a_frame_pointer_has_no_name_and_keeps_its_callers() {
    let source = r#"
        #include <string.h>
        #include <sys/mman.h>
        KEPT void callback(void) { __builtin_trap(); }
        KEPT void enter(void (*code)(void (*)(void))) { code(callback); STAY; }
        int main(void) {
            // push rbp; mov rbp, rsp; sub rsp, 32; call rdi; leave; ret
            static const char code[] = "\x55\x48\x89\xe5\x48\x83\xec\x20\xff\xd7\xc9\xc3";
            void *page = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            enter(memcpy(page, code, sizeof code));
            STAY;
        }"#;
    assert_passes_through(&report_of(c(source).flags("-O2")), &["callback", "?", "enter", "main"]);
}

#[test]
fn a_call_through_a_bad_pointer_keeps_its_caller() {
    let source = "
        char data[64];
        void (*volatile target)(void) = (void (*)(void))TARGET;
        KEPT void caller(void) { target(); STAY; }
        int main(void) { caller(); STAY; }";
    for (target, name) in [("0", "?"), ("0x123456789a", "?"), ("data", "data")] {
        for optimization in ["-O0", "-O2"] {
            let report = report_of(c(source).flags(&format!("-DTARGET={target} {optimization}")));
            assert_starts_with(&report, &[name, "caller", "main"]);
            assert_eq!(frames(&report)[0]["address"], report["signal"]["address"]);
            assert_eq!(frames(&report)[1]["line"], 4);
        }
    }
    // The call itself faults when its target is not a canonical address.
    assert_starts_with(&report_of(c(source).flags("-DTARGET=0x4141414141414141")), &["caller", "main"]);
}

#[test]
fn a_smashed_stack_ends_early_and_says_so() {
    let source = "
        #include <string.h>
        KEPT void victim(void) { memset(__builtin_frame_address(0), 'A', 64); __builtin_trap(); }
        int main(void) { char room[256]; victim(); }";
    let report = report_of(c(source));
    let named: Vec<_> = functions(&report).into_iter().filter(|function| *function != "?").collect();
    assert_eq!(named, ["victim"]);
    assert!(report["threads"][0]["incomplete"].is_string(), "{}", stack_text(frames(&report)));
}

#[test]
fn other_threads_have_their_stacks() {
    let source = "
        #include <pthread.h>
        #include <unistd.h>
        _Atomic int started;
        KEPT void spin(void) { for (started++;;) STAY; }
        void *worker(void *unused) { spin(); }
        int main(void) {
            pthread_t thread;
            for (int i = 0; i < 3; i++) pthread_create(&thread, 0, worker, 0);
            while (started < 3) usleep(1000);
            __builtin_trap();
        }";
    let report = report_of(c(source));
    let others = &items(&report["threads"])[1..];
    assert_eq!(others.len(), 3);
    for thread in others {
        let names: Vec<_> = items(&thread["frames"]).iter().map(|frame| &frame["function"]).collect();
        assert_eq!(names[..3], ["spin", "worker", "start_thread"]);
        assert!(thread["incomplete"].is_null() && thread["crashed"] == false, "{thread}");
    }
}

/// `hidden` follows an exported function, whose name is the nearest one that stripping leaves.
const LIBRARY: &str = "
int neighbour(void) { return NEIGHBOUR; }
KEPT static void hidden(volatile int *pointer) { *pointer = 1; }
void exported(int *pointer) { hidden(pointer); STAY; }
";

/// A program that crashes in a library, which is split into `libsplit.so` and `libsplit.debug`.
struct Split {
    sandbox: Sandbox,
    program: PathBuf,
    library: PathBuf,
}

impl Split {
    fn new(variant: u32, flags: &str) -> Self {
        let sandbox = Sandbox::new();
        let library = Self::library(variant, flags);
        let program = c("void exported(int *); int main(void) { exported(0); }").link(&library).compile();
        sandbox.copy(&library);
        let split = Self { sandbox, program, library };
        split.objcopy("--only-keep-debug libsplit.so libsplit.debug");
        split.objcopy("--strip-all libsplit.so");
        split
    }

    fn library(variant: u32, flags: &str) -> PathBuf {
        c(LIBRARY).flags(&format!("-DNEIGHBOUR={variant} {flags}")).library("libsplit.so").compile()
    }

    fn objcopy(&self, arguments: &str) {
        self.sandbox.command("objcopy").args(arguments.split(' ')).succeed();
    }

    fn move_debug_file(&self, to: &str) {
        let from = self.sandbox.path().join("libsplit.debug");
        self.sandbox.write(to, std::fs::read(&from).unwrap());
        std::fs::remove_file(from).unwrap();
    }

    fn build_id(&self) -> String {
        let notes = self.sandbox.command("readelf").args(["-n", "libsplit.so"]).succeed();
        notes.split_once("Build ID: ").unwrap().1.lines().next().unwrap().into()
    }

    fn report(&self) -> Value {
        // The sandbox's `debug` folder stands in for the system's.
        let script = r#"mkdir -p debug && mount --bind debug /usr/lib/debug && exec "$0" run -- "$1""#;
        let mut command = self.sandbox.command("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c", script]).arg(binary()).arg(&self.program);
        command.env("LD_LIBRARY_PATH", self.sandbox.path()).env("XDG_CACHE_HOME", self.sandbox.path().join("cache"));
        command.finish().assert_signal(Signal::SIGSEGV);
        self.sandbox.report()
    }
}

#[test]
fn a_stripped_library_gives_module_and_offset_and_no_wrong_name() {
    let split = Split::new(1, "");
    let report = split.report();
    assert_passes_through(&report, &["?", "exported", "main"]);

    let top = &frames(&report)[0];
    let offset = format!("{:#x}", address(&top["module_offset"]));
    let found = split.sandbox.command("addr2line").args(["-f", &offset, "-e"]).arg(&split.library).succeed();
    assert_eq!(found.lines().next(), Some("hidden"));
    let module = items(&report["modules"]).iter().find(|module| module["path"] == top["module"]).unwrap();
    assert_eq!(module["build_id"], split.build_id());
    let brief = split.sandbox.lastgasp(["show"]).succeed();
    assert!(brief.contains(&format!("libsplit.so+{offset}")), "{brief}");
}

#[test]
fn a_debug_file_is_found_by_build_id() {
    let split = Split::new(2, "");
    let id = split.build_id();
    split.move_debug_file(&format!("debug/.build-id/{}/{}.debug", &id[..2], &id[2..]));
    let report = split.report();
    assert_starts_with(&report, &["hidden", "exported", "main"]);
    assert_eq!(lines(&report, 2), [Some(3), Some(4)]);
}

#[test]
fn a_debug_file_is_found_by_debuglink() {
    for (flags, place) in [("", None), ("", Some(".debug/libsplit.debug")), ("-Wl,--build-id=none", None)] {
        let split = Split::new(3, flags);
        split.objcopy("--add-gnu-debuglink=libsplit.debug libsplit.so");
        place.inspect(|place| split.move_debug_file(place));
        let report = split.report();
        assert_starts_with(&report, &["hidden", "exported", "main"]);
        assert_eq!(lines(&report, 2), [Some(3), Some(4)]);
    }
}

#[test]
fn the_debug_file_of_another_build_is_not_used() {
    for flags in ["", "-Wl,--build-id=none"] {
        let split = Split::new(4, flags);
        split.objcopy("--add-gnu-debuglink=libsplit.debug libsplit.so");
        split.sandbox.write("libsplit.debug", std::fs::read(Split::library(5, flags)).unwrap());
        assert_starts_with(&split.report(), &["?", "exported", "main"]);
    }
}

#[test]
fn cpp_names_are_demangled_with_and_without_dwarf() {
    let source = r#"
        namespace geometry {
        template <typename T> struct Grid {
            T *cells;
            T operator[](unsigned index) const { return cells[index]; }
        };
        namespace { int sample(const Grid<int> &grid) { return grid[3]; } }
        }
        // A C function whose name is also the mangling of `float`.
        extern "C" int f() { return geometry::sample({nullptr}); }
        int main() { return f(); }"#;
    let expected = [
        "geometry::Grid<int>::operator[](unsigned int) const",
        "geometry::(anonymous namespace)::sample(geometry::Grid<int> const&)",
        "f",
        "main",
    ];
    for flags in ["-g0", "-g"] {
        assert_starts_with(&report_of(Build::cpp(source).flags(flags)), &expected);
    }
}

#[test]
fn rust_names_are_demangled_without_their_hashes() {
    let source = "
        mod store {
            pub struct Cell(pub *const u8);
            impl Cell {
                pub fn get(&self) -> u8 { unsafe { *self.0 } }
            }
            pub fn read() -> u8 { Cell(16 as _).get() }
        }
        fn main() { store::read(); }";
    let manglings =
        [("", "program::store::Cell::get"), ("-Csymbol-mangling-version=v0", "<program::store::Cell>::get")];
    for (flags, method) in manglings {
        let report = report_of(Build::rust(source).flags(flags));
        assert_starts_with(&report, &[method, "program::store::read", "program::main"]);
        assert_eq!(lines(&report, 3), [5, 7, 9].map(Some));
    }
}
