//! Instructions as text, and the names of PLT entries.

use super::decode::decode;
use super::word::{SIZE, Word};
use super::{features, targets};
use crate::arch::listing::{Listed, Reference};
use crate::arch::{Instruction, Operand, Operation, Target};
use crate::process::Process;
use std::ops::Range;
use yaxpeax_arm::armv8::a64::Opcode;

pub struct Line(Word, Instruction);

impl Listed for Line {
    fn decode(code: &[u8], address: u64) -> impl Iterator<Item = Self> {
        // No instruction starts at any other address.
        let code = if address.is_multiple_of(SIZE) { code } else { &[] };
        decode(code, address).map(|(word, instruction)| Self(word, instruction))
    }

    fn range(&self) -> Range<u64> {
        self.0.address..self.0.end()
    }

    fn is_invalid(&self) -> bool {
        self.0.opcode == Opcode::Invalid && !features::is_extension(&self.0)
    }

    fn text(&self) -> String {
        let Some(text) = self.0.text() else { return features::describe_undecoded(&self.0) };
        match (text.split_once('$'), self.0.relative_address()) {
            (Some((before, _)), Some(address)) => format!("{before}{address:#x}"),
            _ => text,
        }
    }

    fn reference(&self) -> Option<Reference> {
        match self.1.operation {
            Operation::Address { of, .. } => of.constant_address().map(Reference::Address),
            Operation::Copy { to: Operand::Memory(memory), .. }
            | Operation::Copy { from: Operand::Memory(memory), .. }
            | Operation::Extend { from: Operand::Memory(memory), .. }
            | Operation::LoadPair { from: memory, .. } => memory.constant_address().map(Reference::Data),
            _ => self.0.relative_address().filter(|_| self.1.flow != crate::arch::Flow::Next).map(Reference::Branch),
        }
    }

    fn slot_of_stub(process: &Process, start: u64) -> Option<u64> {
        if let Target::Slot(slot) = targets::of_stub(process, start)? { Some(slot) } else { None }
    }
}

/// The start of the PLT entry that holds `address`. Entries are longer with BTI or signed pointers, and the file's
/// headers do not say so.
pub fn plt_entry_start(process: &Process, address: u64) -> Option<u64> {
    let module = process.module_at(address)?;
    let (start, code) = module.image()?.section(".plt")?;
    module.to_file(address).checked_sub(start).filter(|&offset| offset < code.len() as u64)?;
    let mut back = (0..6).map_while(|count| Word::at(process, (address & !(SIZE - 1)).checked_sub(count * SIZE)?));
    back.find(|word| word.opcode == Opcode::ADRP || word.is_landing_pad()).map(|word| word.address)
}
