//! Finds the caller of a JIT's function that has neither call frame information nor a frame pointer, as Numba's.

use super::convention::call_before;
use super::decode;
use super::registers::{PC, Registers, SP, dwarf_number, is_preserved};
use crate::process::Process;
use crate::unwind::MachineFrame;
use iced_x86::{Code, FlowControl, Register};
use lastgasp_snapshot::Memory;

/// Six pushes and a subtraction fit well within this.
const MAX_PROLOGUE: u64 = 64;

/// Undoes what the function's first instructions did to the stack.
pub fn caller(process: &Process, frame: &MachineFrame) -> Option<Registers> {
    let module = process.module_at(frame.code_address()).filter(|module| module.is_jit())?;
    let start = module.symbol_at(frame.code_address())?.range.start;
    let executed = process.bytes(start, (frame.address - start).min(MAX_PROLOGUE) as usize)?;
    let (mut size, mut saved) = (0_u64, Vec::new());
    for instruction in decode(&executed, start).take_while(|next| next.flow_control() == FlowControl::Next) {
        match instruction.code() {
            Code::Push_r64 => {
                size = size.checked_add(8)?;
                saved.push((dwarf_number(instruction.op0_register())?, size));
            }
            Code::Sub_rm64_imm8 | Code::Sub_rm64_imm32 if instruction.op0_register() == Register::RSP => {
                size = size.checked_add(instruction.immediate(1))?;
            }
            // With a frame pointer, the stack may be aligned or grown by any amount.
            _ if (instruction.op0_register(), instruction.op1_register()) == (Register::RBP, Register::RSP) => {
                return None;
            }
            _ => {}
        }
    }
    let slot = frame.registers.get(SP)?.checked_add(size)?;
    let mut caller = frame.registers.preserved_by_calls();
    for (register, depth) in saved.into_iter().filter(|saved| is_preserved(saved.0)) {
        caller.set(register, process.word(slot - depth));
    }
    caller.set(PC, Some(process.word(slot).filter(|&address| call_before(process, address).is_some())?));
    caller.set(SP, slot.checked_add(8));
    Some(caller)
}
