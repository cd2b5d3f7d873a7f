//! A buffer on the stack overflowed.

use crate::evidence::Crash;
use crate::evidence::pointer::as_text;
use crate::evidence::words::finding;
use crate::trace::Layer;
use lastgasp_report::{AccessKind, Finding, FoundBy, Kind};

pub fn find(crash: &Crash) -> Option<Finding> {
    let (site, advice) = (
        crash.site(),
        crash.if_own_code(
            "check the lengths of what is copied into its local arrays; -fsanitize=address finds the write.",
        ),
    );
    let smashed = || format!("Stack smashing: a buffer overflowed in the frame of {site}.");
    if let Some(message) = crash.libc_message() {
        let (kind, summary) = match message {
            _ if message.contains("stack smashing detected") => (Kind::StackSmashing, smashed()),
            _ if message.contains("buffer overflow detected") => (
                Kind::OutOfBounds,
                format!(
                    "Buffer overflow: {} was stopped before it wrote past the end of a buffer.",
                    crash.fault_site()
                ),
            ),
            _ => return None,
        };
        return finding(kind, summary, [format!("The C library recorded: {message}")], advice);
    }
    // Before 2.26 glibc printed a backtrace after its message, and that can fault on the smashed stack.
    if crash.calls_within(12, &["stack_chk_fail"]) {
        return finding(Kind::StackSmashing, smashed(), ["The stack protector's check failed.".to_owned()], advice);
    }
    let target = crash.address().filter(|_| crash.access() == Some(AccessKind::Execute))?;
    let spelling = as_text(target).map(|text| format!(", which spells {text}")).unwrap_or_default();
    // A call, unlike a return, leaves a return address to find the caller by.
    let was_called = crash.frames.get(1).is_some_and(|caller| {
        caller.native.as_ref().is_some_and(|native| native.machine.found_by == FoundBy::ReturnAddress)
    });
    let has_returned = !was_called && crash.fault.may_have_returned;
    let returned = crash.frames.iter().take(2).find(|frame| frame.module().is_some()).filter(|_| crash.fault.is_return);
    // The system's functions overflow no arrays of their own, but a tail call hands them their caller's return address.
    if let Some(callee) =
        returned.filter(|frame| frame.layer == Layer::System && frame.address() != Some(crash.fault.address))
    {
        let summary = format!(
            "Stack smashing: {} returned to {target:#x}{spelling}. That address was probably overwritten earlier, in the frame of a function which ends by calling it.",
            crash.describe(callee)
        );
        let advice = "rebuild with -fstack-protector-strong, which stops at that function, or with -fsanitize=address, which finds the write.";
        return finding(Kind::StackSmashing, summary, crash.access_evidence(), advice);
    }
    let summary = if crash.fault.is_return {
        format!("Stack smashing: the return address of {site} was overwritten with {target:#x}{spelling}.")
    } else {
        has_returned.then(|| format!("Probably stack smashing: a function returned to {target:#x}{spelling}."))?
    };
    // Where a function saves its return address itself, gcc puts that below its arrays, out of their reach.
    let advice = match crash.fault.frame.registers.abi.pushed_by_call {
        0 => {
            "check what is copied into the local arrays of that function, and of the one that it called last; -fsanitize=address finds the write."
        }
        _ => advice,
    };
    finding(Kind::StackSmashing, summary, crash.access_evidence(), advice)
}
