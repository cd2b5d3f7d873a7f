//! The CPU's own checks of what a program may do: signed pointers, landing pads for indirect branches, and system registers.

use crate::arch::FailedCheck;
use crate::evidence::Crash;
use crate::evidence::words::finding;
use lastgasp_report::{Finding, Kind};

pub fn find(crash: &Crash) -> Option<Finding> {
    let (check, site) = (crash.fault.failed_check?, crash.site());
    let evidence = match (crash.address(), &crash.fault.mnemonic) {
        (Some(target), _) => format!("The CPU marked the pointer as bad, and so went to {target:#x}."),
        (None, mnemonic) => format!("The CPU has `{}`, and refused it all the same.", mnemonic.as_ref()?),
    };
    let (kind, summary, advice) = match check {
        FailedCheck::ReturnSignature => {
            let whose = if crash.address().is_some() && !crash.fault.is_return {
                "a return address".to_owned()
            } else {
                format!("the return address of {site}")
            };
            (
                Kind::StackSmashing,
                format!("Stack smashing: {whose} failed pointer authentication, so it was changed after it was saved."),
                "look for a write past a local array, there or in the function that it called last, with -fsanitize=address, or for code that switches stacks or rewrites return addresses.",
            )
        }
        FailedCheck::PointerSignature => (
            Kind::BadJump,
            format!("A pointer failed authentication in {site}: it was overwritten, or signed for another use."),
            "find what last wrote the pointer, and check that it is signed with the same key and modifier.",
        ),
        FailedCheck::SystemAccess => (
            Kind::MissingCpuFeature,
            format!(
                "Illegal instruction: {site} uses a system register or operation that programs may not use on this machine."
            ),
            "do without it: take the time from `clock_gettime`, counters from `perf_event_open`, and features from `getauxval`.",
        ),
        FailedCheck::LandingPad => {
            // Code that is in no module is not blamed, so the site is then its caller.
            let jump = match crash.process.module_at(crash.fault.address) {
                Some(_) => format!("an indirect branch went to {site}"),
                None => format!("{site} went to {:#x}", crash.fault.address),
            };
            (
                Kind::BadJump,
                format!("Bad jump: {jump}, which has no landing pad for BTI (branch target identification)."),
                "if that is the start of assembly or generated code, begin it with `bti c`; if not, the pointer to it was damaged.",
            )
        }
    };
    finding(kind, summary, [evidence], advice)
}
