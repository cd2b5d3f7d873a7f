//! Finds the caller of a JIT's function that has neither call frame information nor a frame pointer.
//! Numba's functions are like that.

use super::decode::{call_before, decode};
use super::registers::{ABI, dwarf_number};
use crate::process::{FrameRegisters, MachineFrame, Process};
use iced_x86::{Code, FlowControl, Register};
use lastgasp_snapshot::Memory;

/// Six pushes and a subtraction fit well within this.
const MAX_PROLOGUE: u64 = 64;

/// Undoes what the function's first instructions did to the stack.
pub fn caller(process: &Process, frame: &MachineFrame) -> Option<FrameRegisters> {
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
    let slot = frame.registers.sp()?.checked_add(size)?;
    let mut caller = frame.registers.preserved_by_calls();
    for (register, depth) in saved.into_iter().filter(|saved| ABI.preserved.contains(&saved.0)) {
        caller.set(register, process.word(slot - depth));
    }
    caller.set(ABI.pc, Some(process.word(slot).filter(|&address| call_before(process, address).is_some())?));
    caller.set(ABI.sp, slot.checked_add(8));
    Some(caller)
}
