//! The findings that only Julia has.

use crate::arch::TrapInstruction;
use crate::evidence::Crash;
use crate::evidence::words::finding;
use crate::trace::ClassifiedFrame;
use lastgasp_report::{Finding, Kind, Language};
use lastgasp_snapshot::Mapping;

/// Julia's compiler puts a trap where it has proved that no call returns.
pub fn unreachable_code(crash: &Crash) -> Option<Finding> {
    crash.trap_mnemonic().filter(|_| {
        crash.fault.trap_instruction == Some(TrapInstruction::Unreachable)
            && crash.frames[0].language == Language::Julia
    })?;
    crash.trap_finding(
        "Julia's compiler took this code to be unreachable, which is probably a bug in the compiler",
        "try the newest Julia, and report it there; `--format markdown` gives the text to paste.",
    )
}

/// Julia was loading a package.
pub fn during_import(crash: &Crash) -> Option<Finding> {
    let is_loader = |frame: &&ClassifiedFrame| {
        frame.language == Language::Julia
            && frame.file.as_deref().is_some_and(|file| file.ends_with("loading.jl"))
            && matches!(frame.name(), "require" | "run_module_init" | "include_package_for_output")
    };
    let evidence = format!("Julia's `{}` is on the stack.", crash.frames.iter().find(is_loader)?.name());
    let advice = "try `using` that package alone in a new session; if that works, an earlier one is involved.";
    finding(Kind::DuringImport, "It happened while Julia was loading a package.", [evidence], advice)
}

/// Julia maps a few read-only pages, and takes away the right to read some of them when threads must stop.
pub fn is_safepoint(crash: &Crash, address: u64) -> bool {
    let page_size = crash.process.snapshot.page_size();
    let is_part = |mapping: &Mapping| {
        mapping.inode == 0 && !mapping.writable && !mapping.executable && mapping.size() <= 4 * page_size
    };
    let Some(page) = crash.maps.at(address).filter(|page| is_part(page)) else { return false };
    let sides = [page.range.start.wrapping_sub(1), page.range.start, page.range.end];
    let has_readable_part =
        sides.iter().filter_map(|&side| crash.maps.at(side)).any(|part| is_part(part) && part.readable);
    address % page_size <= 8 && has_readable_part
}
