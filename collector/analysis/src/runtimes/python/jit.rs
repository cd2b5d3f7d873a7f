//! CPython's JIT. Before 3.15 its code has no name, no call frame information and no frame pointer.

use super::interpreter::EVAL;
use crate::arch::{self, FP, PC, Registers, SP};
use crate::process::Process;
use crate::trace::Frame;
use crate::unwind::MachineFrame;
use lastgasp_snapshot::{Memory, words};

/// No piece of the JIT's code has a larger frame.
const MAX_FRAME: usize = 1024;
/// The interpreter enters that code through a shim, also generated, whose frame only saves the registers.
const SHIM_WORDS: usize = 10;

/// Whether it is generated code that CPython has registered for debuggers, as 3.15 does.
pub fn is_named_code(frame: &Frame) -> bool {
    frame.module().is_some_and(|module| module.is_jit())
        && frame.function.as_ref().is_some_and(|name| name.starts_with("py::"))
}

/// The registers of the interpreter's call that entered the JIT's code, if `frame` is in such code.
pub fn caller(process: &Process, frame: &MachineFrame) -> Option<Registers> {
    let is_generated = |address| process.snapshot.maps.is_executable(address) && process.module_at(address).is_none();
    let sp = frame.registers.get(SP).filter(|_| is_generated(frame.code_address()))?;
    let stack: Vec<_> = words(&process.some_bytes(sp, MAX_FRAME)).collect();
    let returns_to_interpreter = |address| {
        process.module_at(address).is_some_and(|module| module.export(EVAL).is_some())
            && arch::call_before(process, address).is_some_and(|call| call.is_call_near_indirect())
    };
    // The frame may be the shim's own.
    let shims = (0..stack.len()).filter(|&index| is_generated(stack[index])).map(|index| index + 1).chain([0]);
    let index = shims
        .flat_map(|shim| (shim..stack.len()).take(SHIM_WORDS))
        .find(|&index| returns_to_interpreter(stack[index]))?;
    let caller_sp = sp.checked_add(8 * (index as u64 + 1))?;
    let mut caller = Registers::default();
    caller.set(PC, Some(stack[index]));
    caller.set(SP, Some(caller_sp));
    // If the interpreter has a frame pointer, the first piece of code that changed that register saved it.
    let is_frame_pointer = |saved: &u64| {
        saved.wrapping_sub(caller_sp) < super::merge::MAX_EVAL_FRAME
            && process.word(saved.wrapping_add(8)).is_some_and(|address| crate::arch::follows_call(process, address))
    };
    caller.set(FP, stack[..index].iter().rev().copied().chain(frame.registers.get(FP)).find(is_frame_pointer));
    Some(caller)
}
