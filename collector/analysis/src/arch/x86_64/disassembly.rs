//! The faulting function as text, with the names and strings that it refers to.

use super::decode::decode;
use crate::arch::{Fault, MAX_INSTRUCTION_SIZE};
use crate::process::Process;
use iced_x86::{FastFormatter, Instruction, Mnemonic, OpKind};
use lastgasp_binary::demangle::symbol_name;
use lastgasp_report::{self as report, Address};
use lastgasp_snapshot::Memory;
use std::collections::VecDeque;

/// How many instructions are kept on each side of the fault.
const CONTEXT: usize = 150;
/// Instructions have no marked boundaries, so decoding starts at the function's start, up to this far back.
const MAX_LEAD_IN: u64 = 256 << 10;
/// How far to read on where the function's end is unknown.
const UNBOUNDED_TAIL: u64 = 48;

pub fn disassemble(process: &Process, fault: &Fault) -> (Option<report::Instruction>, Vec<report::Instruction>) {
    let function = process.function_range(fault.address);
    let end = function.as_ref().map_or(fault.address.saturating_add(UNBOUNDED_TAIL), |function| function.end);
    let end = end.min(fault.address.saturating_add((CONTEXT * MAX_INSTRUCTION_SIZE) as u64));
    let start = function.map(|function| function.start);

    let lead_in_start = start.filter(|start| fault.address - start <= MAX_LEAD_IN).unwrap_or(fault.address);
    let lead_in = process.some_bytes(lead_in_start, (fault.address - lead_in_start) as usize);
    let mut before = VecDeque::with_capacity(CONTEXT);
    for instruction in decode(&lead_in, lead_in_start) {
        if before.len() == CONTEXT {
            before.pop_front();
        }
        before.push_back(instruction);
    }
    if before.back().is_some_and(|last| last.is_invalid() || last.next_ip() != fault.address) {
        before.clear();
    }
    let tail = process.some_bytes(fault.address, (end - fault.address) as usize);
    let after =
        decode(&tail, fault.address).take(CONTEXT).take_while(|next| !next.is_invalid() || next.ip() == fault.address);

    let mut printer = InstructionPrinter::new(process, start);
    let mut listing: Vec<_> =
        before.iter().map(|instruction| printer.print(instruction, &lead_in, lead_in_start)).collect();
    listing.extend(after.map(|instruction| printer.print(&instruction, &tail, fault.address)));
    let faulting = listing.get_mut(before.len()).map(|faulting| {
        faulting.operands = fault.describe_address_registers().into_iter().map(Into::into).collect();
        faulting.clone()
    });
    (faulting, listing)
}

struct InstructionPrinter<'a> {
    process: &'a Process<'a>,
    function_start: Option<u64>,
    /// The other formatters of iced take ten times as long to build their tables.
    formatter: FastFormatter,
}

impl<'a> InstructionPrinter<'a> {
    fn new(process: &'a Process<'a>, function_start: Option<u64>) -> Self {
        let mut formatter = FastFormatter::new();
        let options = formatter.options_mut();
        options.set_use_hex_prefix(true);
        options.set_uppercase_hex(false);
        options.set_space_after_operand_separator(true);
        options.set_rip_relative_addresses(true);
        Self { process, function_start, formatter }
    }

    fn print(&mut self, instruction: &Instruction, code: &[u8], code_address: u64) -> report::Instruction {
        let mut text = String::new();
        self.formatter.format(instruction, &mut text);
        if instruction.op0_kind() == OpKind::NearBranch64 {
            let target = instruction.near_branch_target();
            let mnemonic = text.rsplit_once(' ').map_or("", |(before, _)| before.trim_end_matches(" short"));
            text = format!("{mnemonic} {}", self.branch_name(target).unwrap_or_else(|| format!("{target:#x}")));
        }
        let bytes = &code[instruction.ip().wrapping_sub(code_address) as usize..][..instruction.len()];
        let bytes: Vec<_> = bytes.chunks(1).map(hex::encode).collect();
        report::Instruction {
            address: Address(instruction.ip()),
            code: report::InstructionText { bytes: bytes.join(" "), text },
            offset: self.function_start.map(|start| instruction.ip().wrapping_sub(start)),
            comment: instruction
                .is_ip_rel_memory_operand()
                .then(|| self.data_name(instruction))
                .flatten()
                .map(Into::into),
            operands: Vec::new(),
        }
    }

    fn branch_name(&self, target: u64) -> Option<String> {
        match self.process.symbol_at(target) {
            Some(symbol) if Some(symbol.range.start) == self.function_start && target != symbol.range.start => {
                Some(format!("+{}", target - symbol.range.start))
            }
            Some(_) => self.process.name_of(target),
            None => name_of_stub(self.process, target),
        }
    }

    fn data_name(&self, instruction: &Instruction) -> Option<String> {
        let address = instruction.ip_rel_memory_address();
        let string = || {
            let bytes = self.process.constant_bytes(address).filter(|_| instruction.mnemonic() == Mnemonic::Lea)?;
            let text = std::str::from_utf8(bytes[..bytes.len().min(120)].split(|&byte| byte == 0).next()?).ok()?;
            let is_text =
                text.len() > 1 && text.chars().all(|letter| !letter.is_control() || letter.is_ascii_whitespace());
            is_text.then(|| format!("{text:?}"))
        };
        self.process
            .name_of(address)
            .or_else(string)
            .or_else(|| Some(format!("{}@got", import(self.process, instruction)?)))
    }
}

/// The name of the PLT entry that holds `address`.
pub fn plt_entry_at(process: &Process, address: u64) -> Option<String> {
    let module = process.module_at(address)?;
    // Each section has entries of one size. An entry of 16 bytes in `.plt.got` is found only from its start.
    [(".plt", 16), (".plt.sec", 16), (".plt.got", 8)].into_iter().find_map(|(section, entry_size)| {
        let (start, code) = module.image()?.section(section)?;
        let offset = module.to_file(address).checked_sub(start).filter(|&offset| offset < code.len() as u64)?;
        name_of_stub(process, address.wrapping_sub(offset % entry_size))
    })
}

fn name_of_stub(process: &Process, start: u64) -> Option<String> {
    let jump = decode(process.constant_bytes(start)?, start).take(2).find(|it| it.mnemonic() != Mnemonic::Endbr64)?;
    Some(format!("{}@plt", import(process, &jump).filter(|_| jump.is_jmp_near_indirect())?))
}

fn import(process: &Process, instruction: &Instruction) -> Option<String> {
    let slot = instruction.is_ip_rel_memory_operand().then(|| instruction.ip_rel_memory_address())?;
    let module = process.module_at(instruction.ip())?;
    module.image()?.import_at(module.to_file(slot)).map(symbol_name)
}
