//! An instruction that needs an aligned address got another.

use crate::evidence::Crash;
use crate::evidence::words::finding;
use lastgasp_report::{Finding, Kind};

pub fn find(crash: &Crash) -> Option<Finding> {
    let site = crash.fault_site();
    let summary = if crash.is_fault(libc::SIGBUS) && crash.signal.code() == libc::BUS_ADRALN {
        format!("Misaligned access in {site}, with alignment checks turned on.")
    } else {
        let alignment = crash.fault.missed_alignment?;
        let (mnemonic, address) = (crash.fault.mnemonic.as_ref()?, crash.address()?);
        format!("Misaligned access: `{mnemonic}` needs a multiple of {alignment}, and got {address:#x}, in {site}.")
    };
    let is_stack = crash.address().is_some_and(|address| address.abs_diff(crash.fault.registers.sp()) < 4096);
    let advice = match is_stack && !crash.fault.registers.sp().is_multiple_of(16) {
        true => "the stack itself is misaligned: check the assembly or generated code among the callers.",
        false => "align the buffer (`aligned_alloc`, or a copy of the array), or use unaligned loads and stores.",
    };
    finding(Kind::MisalignedAccess, summary, crash.access_evidence(), advice)
}
