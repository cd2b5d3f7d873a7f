//! The part of the analysis that depends on the architecture.

mod convention;
mod disassembly;
mod fault;
mod registers;

pub use convention::caller_by_convention;
pub use disassembly::disassemble;
pub use fault::Fault;
pub use registers::{PC, Registers, SP};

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
