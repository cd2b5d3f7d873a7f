//! A fault that Julia or the JVM makes on purpose, and whose handler is no longer theirs.

use crate::diagnose::Crash;
use crate::diagnose::words::{finding, short_name};
use crate::process::Module;
use crate::stack::Frame;
use lastgasp_report::{AccessKind, Finding, Kind, Language};
use lastgasp_snapshot::{Mapping, PAGE_SIZE};

pub fn find(crash: &Crash) -> Option<Finding> {
    let (address, owner) = match crash.is_fault(libc::SIGSEGV) {
        true => (
            crash.address().filter(|_| crash.access() == Some(AccessKind::Read)),
            crash.facts.handlers.get(&libc::SIGSEGV).and_then(|&handler| crash.process.module_at(handler)),
        ),
        false => under_handler(crash).map(|(address, owner)| (Some(address), owner))?,
    };
    let (runtime, purpose, library) =
        if crash.loaded("libjulia-internal").is_some() && address.is_some_and(|address| is_safepoint(crash, address)) {
            ("Julia", "to stop threads for garbage collection", "libjulia")
        } else if crash.loaded("libjvm").is_some()
            && is_compiled_java(crash)
            && owner.is_none_or(|owner| !owner.name().starts_with("libj"))
        {
            ("The JVM", "for null checks and safepoints", "libjvm")
        } else {
            return None;
        };
    let state = match owner.filter(|owner| !owner.name().starts_with(library)) {
        Some(owner) => format!("the handler now belongs to {}", short_name(owner)),
        None => "its handler was probably replaced or never installed".to_owned(),
    };
    let advice = match (crash.runtime(Language::Python), library) {
        (Some(_), "libjulia") => {
            "set PYTHON_JULIACALL_HANDLE_SIGNALS=yes, and keep faulthandler off (pytest: `-p no:faulthandler`)."
        }
        (Some(_), _) => "keep faulthandler off once the JVM has started (pytest: `-p no:faulthandler`).",
        (None, "libjulia") => {
            "stop that library from installing a SIGSEGV handler, and do not pass --handle-signals=no."
        }
        (None, _) => "preload the JVM's libjsig.so, which chains handlers.",
    };
    finding(
        Kind::HandlerDisplaced,
        format!("{runtime} uses SIGSEGV {purpose}, but {state}."),
        crash.access_evidence(),
        advice,
    )
}

/// The address that a signal interrupted the reading of, and the module whose handler then ended the process. A kernel
/// core shows only this.
fn under_handler<'a>(crash: &Crash<'a>) -> Option<(u64, Option<&'a Module<'a>>)> {
    let trampoline = crash.frames.iter().position(Frame::is_signal_return).filter(|_| crash.is_raised())?;
    let address =
        crate::arch::address_read(crash.process, &crash.frames.get(trampoline + 1)?.native.as_ref()?.machine)?;
    Some((address, crash.frames[..trampoline].iter().filter_map(Frame::loaded_from).rfind(|module| !module.is_agent())))
}

/// Julia maps a few read-only pages, and takes away the right to read some of them when threads must stop.
fn is_safepoint(crash: &Crash, address: u64) -> bool {
    let is_part = |mapping: &Mapping| {
        mapping.inode == 0 && !mapping.writable && !mapping.executable && mapping.size() <= 4 * PAGE_SIZE
    };
    let Some(page) = crash.maps.at(address).filter(|page| is_part(page)) else { return false };
    let sides = [page.range.start.wrapping_sub(1), page.range.start, page.range.end];
    let has_readable_part =
        sides.iter().filter_map(|&side| crash.maps.at(side)).any(|part| is_part(part) && part.readable);
    address % PAGE_SIZE <= 8 && has_readable_part
}

/// A kernel core does not say who had the handler, and the JVM's own would have ended with an abort.
fn is_compiled_java(crash: &Crash) -> bool {
    crash.maps.at(crash.fault.address).is_some_and(|code| code.executable && code.writable && !code.is_file())
}
