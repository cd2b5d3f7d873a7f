//! Finds which of a function's earlier calls returned the pointer that it crashed on.
//!
//! The instructions are read in the order of their addresses, whatever their jumps, so an answer needs other evidence too.

use super::function::function_around;
use crate::arch::{Fault, Operand, Operation};
use crate::process::{MachineFrame, Process};
use foldhash::HashMap;
use gimli::Register;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Register(Register),
    /// The memory at a base register and a displacement.
    Memory(Option<Register>, u64),
}

/// The return address of the call whose result the frame faulted on, or passed to the function that faulted.
pub fn call_that_gave_pointer(process: &Process, frame: &MachineFrame, fault: &Fault) -> Option<u64> {
    let ((instructions, before), abi) = (function_around(process, frame.code_address())?, process.arch().abi());
    let mut results = HashMap::<Holder, u64>::default();
    for step in &instructions[..before] {
        let result = |holder: Option<Holder>| results.get(&holder?).copied();
        let (destination, made) = match step.operation {
            _ if step.is_call() => (Some(Holder::Register(abi.result)), Some(step.end)),
            Operation::Copy { to, from } => (holder(to), result(holder(from))),
            Operation::Add { to, left, right } => (holder(to), result(holder(left)).or(result(holder(right)))),
            Operation::Address { to, of } => (holder(to), result(of.base.map(Holder::Register))),
            _ => (None, None),
        };
        results.retain(|&holder, _| match holder {
            Holder::Register(register) => !step.writes(register),
            Holder::Memory(..) => Some(holder) != destination,
        });
        results.extend(destination.zip(made));
    }
    let registers = if frame.is_interrupted() { &fault.address_registers } else { &abi.arguments[..2] };
    registers.iter().find_map(|&register| results.get(&Holder::Register(register)).copied())
}

fn holder(operand: Operand) -> Option<Holder> {
    match operand {
        Operand::Register { register, .. } => Some(Holder::Register(register)),
        Operand::Memory(memory) => Some(Holder::Memory(memory.base, memory.displacement)),
        Operand::Constant(_) | Operand::Other => None,
    }
}
