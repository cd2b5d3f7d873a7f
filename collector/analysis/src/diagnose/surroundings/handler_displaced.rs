//! A fault that a runtime causes on purpose, and whose handler is no longer its own.

use crate::evidence::words::{finding, short_name};
use crate::evidence::{Crash, DeliberateFault, Topic};
use crate::process::Module;
use lastgasp_report::{AccessKind, Finding, Kind};

const OF_THE_JVM: DeliberateFault = DeliberateFault {
    language: None,
    user: "The JVM",
    purpose: "for null checks and safepoints",
    library: "libjvm",
    advice: "preload the JVM's libjsig.so, which chains handlers.",
};

pub fn find(crash: &Crash) -> Option<Finding> {
    let (address, owner) = match crash.is_fault(libc::SIGSEGV) {
        true => (
            crash.address().filter(|_| crash.access() == Some(AccessKind::Read)),
            crash.facts.handlers.get(&libc::SIGSEGV).and_then(|&handler| crash.process.module_at(handler)),
        ),
        false => under_handler(crash).map(|(address, owner)| (Some(address), owner))?,
    };
    let of_runtime = crash.runtimes.iter().find_map(|runtime| runtime.deliberate_fault(crash, address?));
    let is_the_jvms = || {
        crash.loaded("libjvm").is_some()
            && is_compiled_java(crash)
            && owner.is_none_or(|owner| !owner.name().starts_with("libj"))
    };
    let fault @ DeliberateFault { user, purpose, library, .. } =
        of_runtime.or_else(|| is_the_jvms().then_some(OF_THE_JVM))?;
    let state = match owner.filter(|owner| !owner.name().starts_with(library)) {
        Some(owner) => format!("the handler now belongs to {}", short_name(owner)),
        None => "its handler was probably replaced or never installed".to_owned(),
    };
    let of_host = crash.present_runtimes().find_map(|host| host.advice(Topic::DisplacedHandler(fault), crash));
    finding(
        Kind::HandlerDisplaced,
        format!("{user} uses SIGSEGV {purpose}, but {state}."),
        crash.access_evidence(),
        of_host.unwrap_or(fault.advice),
    )
}

/// The address that was being read when a signal came, and the module whose handler then ended the process. A kernel
/// core shows only this.
fn under_handler<'a>(crash: &Crash<'a>) -> Option<(u64, Option<&'a Module<'a>>)> {
    let trampoline = crash.frames.iter().position(|frame| frame.is_signal_return()).filter(|_| crash.is_raised())?;
    let address =
        crate::code::address_read(crash.process, &crash.frames.get(trampoline + 1)?.native.as_ref()?.machine)?;
    Some((
        address,
        crash.frames[..trampoline].iter().filter_map(|frame| frame.module()).rfind(|module| !module.is_agent()),
    ))
}

/// A kernel core does not say who had the handler, and the JVM's own would have ended with an abort.
fn is_compiled_java(crash: &Crash) -> bool {
    crash.maps.at(crash.fault.address).is_some_and(|code| code.executable && code.writable && !code.is_file())
}
