//! Where direct calls and jumps lead.

use super::decode::decode;
use crate::arch::Target;
use crate::process::Process;
use iced_x86::{Instruction, Mnemonic, OpKind};
use lastgasp_snapshot::Memory;

/// The target of the instruction that ends at `end`, if it has this mnemonic.
pub fn before(process: &Process, end: u64, mnemonic: Mnemonic) -> Option<Target> {
    [5, 6, 2].into_iter().find_map(|length| {
        let start = end.checked_sub(length)?;
        let branch = decode(&process.bytes(start, length as usize)?, start).next()?;
        of(process, Some(&branch).filter(|branch| branch.mnemonic() == mnemonic && branch.next_ip() == end)?)
    })
}

pub fn of(process: &Process, branch: &Instruction) -> Option<Target> {
    let slot = |branch: &Instruction| branch.is_ip_rel_memory_operand().then(|| branch.ip_rel_memory_address());
    if branch.op0_kind() != OpKind::NearBranch64 {
        return slot(branch).map(Target::Slot);
    }
    let address = branch.near_branch_target();
    let first = decode(process.constant_bytes(address)?, address).take(2).find(|it| it.mnemonic() != Mnemonic::Endbr64);
    // A function of one jump has a symbol, and a PLT entry has none.
    let stub = first.filter(|first| first.is_jmp_near_indirect() && process.symbol_at(address).is_none());
    Some(stub.and_then(|stub| slot(&stub)).map_or(Target::Address(address), Target::Slot))
}
