//! What a daemon keeps from one crash for the next, and what it spares the agent, changes no report.

use super::*;
use lastgasp_tests::{frames, functions};
use serde_json::Value;
use std::path::Path;

fn crash_and_report(sandbox: &Sandbox, program: &Path) -> Value {
    sandbox.preloaded(program).finish().assert_signal(Signal::SIGSEGV);
    sandbox.lastgasp(["show", "--json"]).json()
}

#[test]
fn a_small_snapshot_after_a_large_one_is_stored_whole_and_no_longer() {
    let (sandbox, program) = (Sandbox::new(), crasher());
    let deep =
        Build::c("int main(void) { volatile char room[1 << 20]; return room[0] = *(volatile char *)0; }").compile();
    let daemon = sandbox.daemon();
    crash_and_report(&sandbox, &deep);
    wait_until_archived(&sandbox, 1);
    let report = crash_and_report(&sandbox, &program);
    wait_until_archived(&sandbox, 2);

    sandbox.lastgasp(["export", "--format", "core", "-o", "core"]).succeed();
    assert!(fs::metadata(sandbox.path().join("core")).unwrap().len() < 1 << 19);
    sandbox.lastgasp(["reanalyze"]).succeed();
    assert_eq!(sandbox.lastgasp(["show", "--json"]).json(), report);
    stop(daemon);
    assert_eq!(sandbox.store().join("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn the_store_may_be_deleted_between_crashes() {
    let (sandbox, program) = (Sandbox::new(), crasher());
    let mut daemon = sandbox.daemon();
    crash(&sandbox);
    wait_until_archived(&sandbox, 1);
    wait_until("the store to go", || fs::remove_dir_all(sandbox.store()).ok());
    assert_eq!(functions(&crash_and_report(&sandbox, &program))[0], "main");
    wait_for_log(&mut daemon, 2);
}

#[test]
fn a_program_that_is_rewritten_in_place_gets_its_new_names() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.daemon();
    let program = sandbox.copy(&crasher());
    for name in ["before", "after_"] {
        let source = format!("int {name}(void) {{ return *(volatile int *)0; }} int main(void) {{ return {name}(); }}");
        let built = Build::c(source).flags("-O0 -Wl,--build-id=none").compile();
        wait_until("the last process to let go", || fs::write(&program, fs::read(&built).unwrap()).ok());
        assert_eq!(functions(&crash_and_report(&sandbox, &program))[..2], [name, "main"]);
    }
}

#[test]
fn it_describes_the_cpu_as_the_agent_does() {
    let (sandbox, program) = (Sandbox::new(), crasher());
    let by_agent = crash_and_report(&sandbox, &program);
    let mut daemon = sandbox.daemon();
    let by_daemon = crash_and_report(&sandbox, &program);
    wait_for_log(&mut daemon, 1);
    assert!(by_agent["system"]["cpu_level"].is_string());
    assert_eq!(by_daemon["system"], by_agent["system"]);
}

#[test]
fn it_asks_the_agent_for_the_frames_that_it_cannot_find() {
    let library = r#"
        #include <elf.h>
        #include <fcntl.h>
        #include <sys/mman.h>
        #include <unistd.h>
        extern Elf64_Ehdr __ehdr_start;
        void fault(void);
        // Only its call frame information tells where its return address is.
        __asm__("fault: .cfi_startproc; pop %rdx; .cfi_def_cfa_offset 0; .cfi_register rip, rdx;"
                "mov %rbp, %rcx; .cfi_register rbp, rcx; xor %ebp, %ebp;"
                "sub $0x20000, %rsp; .cfi_def_cfa_offset 0x20000; mov 0, %eax; .cfi_endproc");
        // The process gets a copy of the page with those tables, and the file loses them.
        int lose_tables_and_fault(const char *file) {
            static char zeros[256];
            Elf64_Phdr *segment = (void *)(&__ehdr_start + 1);
            while (segment->p_type != PT_GNU_EH_FRAME)
                segment++;
            volatile char *tables = (char *)&__ehdr_start + segment->p_vaddr;
            mprotect((void *)((long)tables & -4096), 4096, PROT_READ | PROT_WRITE);
            *tables = *tables;
            pwrite(open(file, O_WRONLY), zeros, sizeof zeros, segment->p_offset);
            fault();
            return 0;
        }"#;
    let sandbox = Sandbox::new();
    sandbox.copy(&Build::c(library).library("libtables.so").compile());
    let program = Build::c(
        r#"#include <dlfcn.h>
        int main(void) {
            int (*call)(const char *) = dlsym(dlopen("./libtables.so", RTLD_NOW), "lose_tables_and_fault");
            return call("libtables.so") + 1;
        }"#,
    );
    let mut daemon = sandbox.daemon();
    let report = crash_and_report(&sandbox, &program.compile());
    wait_for_log(&mut daemon, 1);
    assert_eq!(functions(&report)[1..3], ["lose_tables_and_fault", "main"]);
    assert_eq!(frames(&report)[1]["found_by"], "agent");
}

#[test]
fn a_stack_goes_on_through_a_library_that_was_overwritten() {
    let sandbox = Sandbox::new();
    let loaded = "void inner(void (*back)(void)) { back(); } void outer(void (*back)(void)) { inner(back); }";
    sandbox.copy(&Build::c(loaded).flags("-O0").library("libloaded.so").compile());
    sandbox.copy(&Build::c(r#"asm(".text; .fill 4096, 1, 0x90");"#).library("libother.so").compile());
    let program = Build::c(
        r#"#include <dlfcn.h>
        #include <stdlib.h>
        void back(void) { *(volatile int *)0 = system("cp libother.so libloaded.so"); }
        int main(void) { ((void (*)(void (*)(void)))dlsym(dlopen("./libloaded.so", RTLD_NOW), "outer"))(back); }"#,
    );
    let _daemon = sandbox.daemon();
    let report = crash_and_report(&sandbox, &program.flags("-O0").compile());
    assert_eq!([0, 3].map(|index| frames(&report)[index]["function"].as_str()), [Some("back"), Some("main")]);
}

#[test]
fn a_page_that_a_stopped_thread_would_supply_is_not_waited_for() {
    let program = Build::c(
        r#"#include <linux/userfaultfd.h>
        #include <pthread.h>
        #include <sys/ioctl.h>
        #include <sys/mman.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        static void *supply(void *unused) { for (;;) pause(); }
        int main(void) {
            int pager = syscall(SYS_userfaultfd, 0);
            if (pager < 0) pager = syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
            char *volatile lazy = mmap(0, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            struct uffdio_register range = {{(long)lazy, 1 << 20}, UFFDIO_REGISTER_MODE_MISSING};
            if (ioctl(pager, UFFDIO_API, &(struct uffdio_api){UFFD_API}) || ioctl(pager, UFFDIO_REGISTER, &range)) return 1;
            pthread_t thread;
            pthread_create(&thread, 0, supply, 0);
            lazy += 8192;
            return *(volatile int *)0;
        }"#,
    );
    let sandbox = Sandbox::new();
    let _daemon = sandbox.daemon();
    // A crash that the agent has to spool lacks the other thread.
    assert_eq!(crash_and_report(&sandbox, &program.compile())["threads"].as_array().unwrap().len(), 2);
}
