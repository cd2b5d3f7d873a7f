//! The part of the analysis that depends on the architecture.

mod accessor;
mod code;
mod convention;
mod disassembly;
mod extended;
mod fault;
mod features;
mod operands;
mod provenance;
mod registers;
mod targets;

pub use accessor::result_of_accessor;
pub use code::{argument, likeness};
pub use convention::caller_by_convention;
pub use disassembly::{disassemble, function_at};
pub use extended::ExtendedState;
pub use fault::{Fault, is_canonical};
pub use features::{Support, cpu_level, level_name};
pub use operands::{Division, Indexing};
pub use provenance::{ARGUMENTS, Held, MemoryOperand, Source, Trace};
pub use registers::{PC, Registers, SP, is_preserved};
pub use targets::{Target, call_target, jump_at, jump_before};

use iced_x86::{Decoder, DecoderOptions, Instruction};
use lastgasp_snapshot::Memory;

const MAX_INSTRUCTION_SIZE: usize = 15;

fn decode(bytes: &[u8], address: u64) -> impl Iterator<Item = Instruction> {
    Decoder::with_ip(64, bytes, address, DecoderOptions::NONE).into_iter()
}

/// `None` if its first byte cannot be read.
fn instruction_at(memory: &dyn Memory, address: u64) -> Option<Instruction> {
    decode(&memory.some_bytes(address, MAX_INSTRUCTION_SIZE), address).next()
}
