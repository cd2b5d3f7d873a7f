//! Which of a function's earlier calls led to its crash.
//!
//! The instructions are read in the order of their addresses, whatever their jumps, so an answer needs other evidence too.

use super::Fault;
use super::code::{ARGUMENTS, PRESERVED, function_around, writes};
use crate::process::Process;
use crate::unwind::MachineFrame;
use foldhash::HashMap;
use iced_x86::{Instruction, Mnemonic, OpKind, Register};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Register(Register),
    /// A base register and a displacement.
    Memory(Register, u64),
}

/// The return address of the last call before the frame's own instruction.
pub fn last_call(process: &Process, frame: &MachineFrame) -> Option<u64> {
    let (instructions, before) = function_around(process, frame.code_address())?;
    instructions[..before].iter().rfind(|step| step.mnemonic() == Mnemonic::Call).map(Instruction::next_ip)
}

/// The return address of the call whose result the frame faulted on, or passed to the function that faulted.
pub fn call_that_gave_pointer(process: &Process, frame: &MachineFrame, fault: &Fault) -> Option<u64> {
    let (instructions, before) = function_around(process, frame.code_address())?;
    let mut results = HashMap::<Place, u64>::default();
    for step in &instructions[..before] {
        let result = |place: Option<Place>| results.get(&place?).copied();
        let (destination, source) = (place(step, 0), place(step, 1));
        let made = match step.mnemonic() {
            Mnemonic::Call => {
                results.retain(|place, _| !matches!(place, Place::Register(register) if !PRESERVED.contains(register)));
                results.insert(Place::Register(Register::RAX), step.next_ip());
                continue;
            }
            Mnemonic::Mov => result(source),
            Mnemonic::Add => result(destination).or(result(source)),
            Mnemonic::Lea => result(Some(Place::Register(step.memory_base()))),
            _ => None,
        };
        let overwritten = destination.filter(|_| step.mnemonic() == Mnemonic::Mov);
        for place in writes(step).into_iter().map(Place::Register).chain(overwritten) {
            results.remove(&place);
        }
        results.extend(destination.zip(made));
    }
    let registers = match frame.is_interrupted() {
        true => fault.address_registers().map(|(register, _)| register).collect(),
        false => ARGUMENTS[..2].to_vec(),
    };
    registers.into_iter().find_map(|register| results.get(&Place::Register(register)).copied())
}

fn place(instruction: &Instruction, operand: u32) -> Option<Place> {
    match instruction.try_op_kind(operand).ok().filter(|_| operand < instruction.op_count())? {
        OpKind::Register => Some(Place::Register(instruction.op_register(operand).full_register())),
        OpKind::Memory => Some(Place::Memory(instruction.memory_base(), instruction.memory_displacement64())),
        _ => None,
    }
}
