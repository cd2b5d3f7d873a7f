//! The part of the analysis that depends on the architecture.

mod accessor;
mod code;
mod convention;
mod disassembly;
mod extended;
mod fault;
mod features;
mod first_fault;
mod operands;
mod prologue;
mod provenance;
mod register_notes;
mod registers;
mod results;
mod targets;

pub use accessor::result_of_accessor;
pub use code::{address_read, argument, constant_argument, jumps_out_of, likeness, retried_argument};
pub use convention::{call_before, caller_by_convention};
pub use disassembly::{disassemble, function_at};
pub use extended::ExtendedState;
pub use fault::{Fault, is_canonical};
pub use features::{Support, cpu_level, level_name};
pub use first_fault::{FirstFault, first_fault};
pub use operands::{Division, Indexing};
pub use provenance::{ARGUMENTS, Held, MemoryOperand, Source, Trace};
pub use register_notes::describe_registers;
pub use registers::{FP, PC, Registers, SP, is_preserved};
pub use results::{call_that_gave_pointer, last_call};
pub use targets::{Target, call_target, jump_at, jump_before};

use crate::process::Process;
use iced_x86::{Decoder, DecoderOptions, Instruction};
use lastgasp_snapshot::Memory;

const MAX_INSTRUCTION_SIZE: usize = 15;

/// iced builds its tables on first use.
pub fn warm_up() {
    use std::hint::black_box;
    black_box((decode(&[], 0).next(), iced_x86::FastFormatter::new(), iced_x86::InstructionInfoFactory::new()));
}

fn decode(bytes: &[u8], address: u64) -> impl Iterator<Item = Instruction> {
    Decoder::with_ip(64, bytes, address, DecoderOptions::NONE).into_iter()
}

/// Whether `address` could be a return address.
pub fn follows_call(process: &Process, address: u64) -> bool {
    call_before(process, address).is_some()
}

/// `None` if its first byte cannot be read.
fn instruction_at(memory: &dyn Memory, address: u64) -> Option<Instruction> {
    decode(&memory.some_bytes(address, MAX_INSTRUCTION_SIZE), address).next()
}

/// The first address that a short function takes, which is the constant that it returns if it does nothing else.
pub fn first_address_taken(memory: &dyn Memory, function: std::ops::Range<u64>) -> Option<u64> {
    let code = memory.some_bytes(function.start, function.end.saturating_sub(function.start).min(64) as usize);
    let taken = decode(&code, function.start).find(|next| next.mnemonic() == iced_x86::Mnemonic::Lea)?;
    taken.is_ip_rel_memory_operand().then(|| taken.ip_rel_memory_address())
}
