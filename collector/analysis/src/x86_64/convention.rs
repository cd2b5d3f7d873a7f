//! Finds a frame's caller without call frame information.

use super::registers::{FP, PC, Registers, SP};
use super::{decode, instruction_at};
use crate::process::Process;
use crate::unwind::MachineFrame;
use iced_x86::{Instruction, Mnemonic};
use lastgasp_report::FoundBy;
use lastgasp_snapshot::{Memory, Origin};

const ENDBR64: &[u8] = b"\xf3\x0f\x1e\xfa";
/// `push rbp; mov rbp, rsp`.
const PROLOGUE: &[u8] = b"\x55\x48\x89\xe5";

pub fn caller_by_convention(process: &Process, frame: &MachineFrame) -> Option<(Registers, FoundBy)> {
    let on_top = || return_address_on_top(process, frame).filter(|_| frame.is_interrupted());
    let caller =
        super::prologue::caller(process, frame).or_else(on_top).map(|registers| (registers, FoundBy::ReturnAddress));
    caller.or_else(|| Some((by_frame_pointer(process, frame)?, FoundBy::FramePointer)))
}

/// Right after a call through a bad pointer, and in a function that has not built a frame.
fn return_address_on_top(process: &Process, frame: &MachineFrame) -> Option<Registers> {
    let sp = frame.registers.get(SP)?;
    let in_code = process.snapshot.maps.is_executable(frame.address);
    let has_left_frame = || instruction_at(process, frame.address).is_some_and(|next| next.mnemonic() == Mnemonic::Ret);
    let start = process.symbol_at(frame.address).map(|symbol| symbol.range.start);
    let executed =
        start.map(|start| process.some_bytes(start, (frame.address - start).min(8) as usize)).unwrap_or_default();
    let executed = executed.strip_prefix(ENDBR64).unwrap_or(&executed);
    if executed.starts_with(PROLOGUE) && !has_left_frame() {
        return None;
    }
    let slot = sp.checked_add(if executed == &PROLOGUE[..1] { 8 } else { 0 })?;
    let address = process.word(slot)?;
    let call = call_before(process, address)?;
    // In a function with locals, the word may be left over from a call that has returned.
    let is_stale =
        call.is_call_near() && in_code && start.is_none() && !is_possible_callee(process, &call, frame.address);
    let mut caller = if in_code && !executed.is_empty() {
        only_frame_pointer(&frame.registers)
    } else {
        frame.registers.preserved_by_calls()
    };
    caller.set(PC, Some(address));
    caller.set(SP, slot.checked_add(8));
    (!is_stale).then_some(caller)
}

fn is_possible_callee(process: &Process, call: &Instruction, address: u64) -> bool {
    let target = call.near_branch_target();
    let is_stub = || decode(&process.some_bytes(target, 16), target).take(2).any(|next| next.is_jmp_near_indirect());
    address.checked_sub(target).is_some_and(|offset| offset < 4096) || is_stub()
}

fn by_frame_pointer(process: &Process, frame: &MachineFrame) -> Option<Registers> {
    let (sp, fp) = (frame.registers.get(SP)?, frame.registers.get(FP)?);
    let address = process.word(fp.checked_add(8).filter(|_| fp >= sp && fp % 8 == 0)?)?;
    // `rbp` may be an ordinary register here, so what it leads to must look like a return address.
    let is_overwritten = || process.module_at(address).is_some_and(|module| module.facts.origin == Origin::Overwritten);
    let is_lost_code = || {
        process.snapshot.maps.is_executable(address) && (is_overwritten() || process.unsigned(address - 1, 1).is_none())
    };
    let returns_from_signal =
        || process.bytes(address, 9).is_some_and(|code| code == b"\x48\xc7\xc0\x0f\0\0\0\x0f\x05");
    if call_before(process, address).is_none() && !is_lost_code() && !returns_from_signal() {
        return None;
    }
    let mut caller = Registers::default();
    caller.set(PC, Some(address));
    caller.set(FP, process.word(fp));
    caller.set(SP, fp.checked_add(16));
    Some(caller)
}

fn only_frame_pointer(registers: &Registers) -> Registers {
    let mut kept = Registers::default();
    kept.set(FP, registers.get(FP));
    kept
}

/// The call instruction that ends at `address`, if there is one.
pub fn call_before(process: &Process, address: u64) -> Option<Instruction> {
    if !process.snapshot.maps.is_executable(address.checked_sub(1)?) {
        return None;
    }
    [5, 2, 3, 6, 4, 7, 8].into_iter().find_map(|length| {
        let start = address.checked_sub(length)?;
        let instruction = decode(&process.bytes(start, length as usize)?, start).next()?;
        (instruction.mnemonic() == Mnemonic::Call && instruction.next_ip() == address).then_some(instruction)
    })
}
