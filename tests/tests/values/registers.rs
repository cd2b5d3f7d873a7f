//! Registers, and what the report says of them.

use lastgasp_tests::*;

const SOURCE: &str = r#"
    #include <string.h>
    int table[4];
    double lanes[8] = {1.5, -2, 3, 4, 5, 6, 7, 8};
    long double third = 0.25;
    unsigned toward_zero = 0x7f80;
    int main(void) {
        char *text = strdup("some text");
        __asm__ volatile("fldt %0; ldmxcsr %1; movupd %2, %%xmm3" : : "m"(third), "m"(toward_zero), "m"(lanes));
        if (WIDTH >= 32) __asm__ volatile("vmovupd %0, %%ymm3" : : "m"(lanes));
        if (WIDTH == 64) __asm__ volatile("vmovupd %0, %%zmm3; vmovupd %0, %%zmm20; kmovw %1, %%k2" : : "m"(lanes), "r"(0xbeef));
        __asm__ volatile("xor %%eax, %%eax; stc; mov %%eax, (%%rax)" : : "D"(text), "S"(&table[1]), "d"(&text) : "rax", "memory");
    }"#;

#[test]
fn registers_are_decoded_in_a_crash_and_in_a_kernel_core() {
    let (name, width, lanes) = match (is_x86_feature_detected!("avx512f"), is_x86_feature_detected!("avx")) {
        (true, _) => ("zmm3", 64, "double {1.5, -2, 3, 4, 5, 6, 7, 8}"),
        (_, true) => ("ymm3", 32, "double {1.5, -2, 3, 4}"),
        _ => ("xmm3", 16, "double {1.5, -2}"),
    };
    let program = Build::c(SOURCE).flags(&format!("-O1 -DWIDTH={width}")).compile();
    let sandbox = Sandbox::new();
    sandbox.run(&program).finish();
    sandbox.lastgasp(["import"]).arg(sandbox.core_of(&mut sandbox.command(&program))).succeed();
    for report in sandbox.wait_for_reports(2) {
        let thread = &report["threads"][0];
        let note = |name: &str| thread["register_notes"][name].as_str().unwrap_or_default();
        assert_eq!(note("eflags"), "[ CF PF ZF IF RF ]");
        assert!(note("rdi").ends_with(r#"> "some text""#), "{}", note("rdi"));
        assert_eq!(note("rsi"), "<table+4>");
        assert_eq!(note("rdx"), format!("<stack of thread {}>", thread["id"]));
        assert_eq!([note("rax"), note("st0"), note("st1")], ["", "0.25", "empty"]);
        assert_eq!(note("fctrl"), "[ IM DM ZM OM UM PM ] 64-bit precision, round to nearest");
        assert_eq!(note("mxcsr"), "[ IM DM ZM OM UM PM ] round toward zero");
        assert!(note(name).starts_with(lanes), "{}", note(name));
        let vector = thread["registers"][name].as_str().unwrap();
        assert!(vector.len() == 2 + 2 * width && vector.ends_with("c0000000000000003ff8000000000000"), "{vector}");
        if width == 64 {
            assert_eq!([&thread["registers"]["zmm20"], &thread["registers"]["k2"]], [vector, "0xbeef"]);
        }
    }
}
