//! Where direct calls and jumps lead.

use super::{decode, instruction_at};
use crate::process::Process;
use iced_x86::{Instruction, Mnemonic, OpKind};
use lastgasp_snapshot::Memory;

#[derive(Clone, Copy)]
pub enum Target {
    Address(u64),
    /// To where this word of the global offset table says, perhaps by way of a PLT entry.
    Slot(u64),
}

/// Of the call that returns to `address`.
pub fn call_target(process: &Process, address: u64) -> Option<Target> {
    target_before(process, address, Mnemonic::Call)
}

/// Of the jump that ends at `address`.
pub fn jump_before(process: &Process, address: u64) -> Option<Target> {
    target_before(process, address, Mnemonic::Jmp)
}

/// The end and the target of the jump that starts at `address`.
pub fn jump_at(process: &Process, address: u64) -> Option<(u64, Option<Target>)> {
    instruction_at(process, address).map(|jump| (jump.next_ip(), target(process, &jump)))
}

fn target_before(process: &Process, end: u64, mnemonic: Mnemonic) -> Option<Target> {
    [5, 6, 2].into_iter().find_map(|length| {
        let start = end.checked_sub(length)?;
        let branch = decode(&process.bytes(start, length as usize)?, start).next()?;
        target(process, Some(&branch).filter(|branch| branch.mnemonic() == mnemonic && branch.next_ip() == end)?)
    })
}

fn target(process: &Process, branch: &Instruction) -> Option<Target> {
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
