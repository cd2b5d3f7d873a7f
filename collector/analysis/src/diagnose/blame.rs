//! Whose code crashed.

use super::{Crash, Layer};
use crate::stack::Frame;
use lastgasp_report::render::names::is_installed;
use lastgasp_report::{Blame, Package};
use std::path::Path;

pub fn blame(crash: &Crash) -> Option<Blame> {
    let frames = || crash.stacks[0].frames.iter().enumerate().skip(handler_frames(crash));
    let is_own = |frame: &Frame| !frame.shown.plumbing && frame.layer() == Layer::Own;
    let is_users =
        |frame: &Frame| !frame.is_native() && is_own(frame) && !frame.shown.file.as_deref().is_some_and(is_installed);
    // An instruction that the CPU lacks is the fault of whichever module holds it, whoever called.
    let is_miscompiled = crash.is_fault(libc::SIGILL) && !crash.fault.is_trap();
    let (index, frame) = frames()
        .find(|(_, frame)| is_own(frame) || is_miscompiled && !frame.shown.inlined && frame.loaded_from().is_some())
        .or_else(|| frames().find(|(_, frame)| !frame.shown.plumbing && !frame.is_native()))
        // With no script to be seen, the interpreter is to blame only if nothing shows that it was passing a call on.
        .or_else(|| {
            let is_generated = |frame: &Frame| {
                frame.loaded_from().is_none() && frame.shown.address.is_some_and(|at| crash.maps.is_executable(at.0))
            };
            frames()
                .take_while(|(_, frame)| !is_generated(frame))
                .find(|(_, frame)| frame.loaded_from().is_some() && frame.layer() != Layer::System)
                .filter(|(_, frame)| frame.layer() != Layer::Bridge)
        })?;
    let user_frame = frames().find(|(_, frame)| is_users(frame)).map(|(index, _)| index);
    Some(Blame { frame: index, package: package(crash, frame), user_frame })
}

/// How many frames belong to a handler that raised its signal again, where the first signal is not known.
pub fn handler_frames(crash: &Crash) -> usize {
    let is_raised_again = crash.signal.number() != libc::SIGABRT && crash.is_raised();
    crash.frames.iter().position(Frame::is_signal_return).filter(|_| is_raised_again).map_or(0, |index| index + 1)
}

fn package(crash: &Crash, frame: &Frame) -> Option<Package> {
    match frame.loaded_from().filter(|_| frame.is_native()) {
        Some(module) => module.package(),
        None => {
            let directory = Path::new(crash.facts.directory.as_deref().unwrap_or("/"));
            crash.process.files.package(&directory.join(frame.shown.file.as_ref()?))
        }
    }
}
