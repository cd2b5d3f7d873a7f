//! Execution where there is no code.

use crate::evidence::Crash;
use crate::evidence::pointer::as_text;
use crate::evidence::words::finding;
use lastgasp_report::{AccessKind, Finding, Kind};

pub fn find(crash: &Crash) -> Option<Finding> {
    let advice = crash.if_own_native_code(
        "check the function pointer, or the object whose virtual method it is: it was freed, overwritten or never set.",
    );
    if crash.is_fault(libc::SIGILL) {
        let address = crash.fault.address;
        let summary = format!("The bytes at {address:#x} are no instruction that this CPU runs, in {}.", crash.site());
        let advice = "look for a jump into data or damaged code; if the code is sound, it was built for a newer CPU.";
        return finding(Kind::BadJump, summary, [format!("That address is {}.", crash.whereabouts(address))], advice);
    }
    let target = crash.address().filter(|_| crash.access() == Some(AccessKind::Execute))?;
    if crash.is_fault(libc::SIGBUS) && crash.signal.code() == libc::BUS_ADRALN && crash.maps.is_executable(target) {
        let summary = format!(
            "Bad jump: a branch went to {target:#x}, which is in the middle of an instruction of {}.",
            crash.site()
        );
        return finding(Kind::BadJump, summary, crash.access_evidence(), advice);
    }
    let what = match (as_text(target), crash.is_readable(target)) {
        (Some(text), _) => format!("which spells {text}"),
        (None, true) => "which holds data, not code".to_owned(),
        (None, false) => "where nothing is mapped".to_owned(),
    };
    finding(
        Kind::BadJump,
        format!("Bad jump: {} went to {target:#x}, {what}.", crash.site()),
        crash.access_evidence(),
        advice,
    )
}
