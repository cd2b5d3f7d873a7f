//! An instruction that a compiler or programmer put there to stop the program.

use crate::diagnose::Crash;
use crate::diagnose::words::finding;
use lastgasp_report::{Finding, Kind, Language};

pub fn find(crash: &Crash) -> Option<Finding> {
    let site = crash.site();
    if crash.is_fault(libc::SIGFPE) {
        let summary = format!("A floating-point trap ({}) fired in {site}.", crash.signal.code_name()?);
        let evidence = "These traps are off unless the program or a library turns them on.".to_owned();
        return finding(
            Kind::TrapInstruction,
            summary,
            [evidence],
            "find the NaN or overflow, or turn the trap off (`feenableexcept`, -ffpe-trap).",
        );
    }
    let mnemonic = crash.fault.mnemonic().filter(|_| crash.signal.is_fault() && crash.fault.is_trap())?;
    let (meaning, advice) = match crash.frames.first()?.shown.language {
        Language::Julia if mnemonic == "ud2" => (
            "Julia's compiler took this code to be unreachable, which is probably a bug in the compiler",
            "try the newest Julia, and report it there; `--format markdown` gives the text to paste.".to_owned(),
        ),
        _ if mnemonic.starts_with("int") => (
            "a breakpoint, with no debugger attached",
            crash.report_or("remove the breakpoint, or mend the check that led to it."),
        ),
        _ => (
            "a check failed, or the compiler took this code to be unreachable",
            crash.report_or("look for `__builtin_trap`, a missing `return` or other undefined behaviour there."),
        ),
    };
    let evidence = format!("`{mnemonic}` stops a program on every CPU, so no feature is missing.");
    finding(Kind::TrapInstruction, format!("Trap instruction `{mnemonic}` in {site}: {meaning}."), [evidence], advice)
}
