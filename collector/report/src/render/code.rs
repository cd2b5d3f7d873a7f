//! Machine code around the fault.

use super::facts;
use super::page::{FAINT, FAULT, PLAIN, Page, Table};
use crate::text::clip;
use crate::{Instruction, Report};

/// The faulting instruction and up to `reach` on each side.
pub fn around_fault(report: &Report, reach: usize) -> Vec<&Instruction> {
    let Some(fault) = &report.instruction else { return report.disassembly.iter().collect() };
    let code = &report.disassembly;
    let Some(at) = code.iter().position(|instruction| instruction.address == fault.address) else { return vec![fault] };
    code[at.saturating_sub(reach)..at].iter().chain([fault]).chain(code[at + 1..].iter().take(reach)).collect()
}

pub fn is_fault(report: &Report, instruction: &Instruction) -> bool {
    report.instruction.as_ref().is_some_and(|fault| fault.address == instruction.address)
}

pub fn offset(instruction: &Instruction) -> Option<String> {
    instruction.offset.map(|offset| format!("+{offset}"))
}

/// The registers that led to the fault, and what the instruction refers to.
pub fn remarks(instruction: &Instruction) -> String {
    facts::listed([Some(faulting_registers(instruction)), instruction.comment.as_deref().cloned()])
}

fn faulting_registers(instruction: &Instruction) -> String {
    facts::listed(instruction.operands.iter().map(|operand| Some(operand.to_string())))
}

/// Writes the instructions around the fault for a shared view, which leaves out the strings that they refer to.
pub fn excerpt(page: &mut Page, report: &Report, reach: usize) {
    let mut table = Table::default();
    let instructions = if report.instruction.is_some() { around_fault(report, reach) } else { Vec::new() };
    let mnemonics = instructions.iter().filter_map(|instruction| instruction.code.text.find(' '));
    let width = mnemonics.fold(5, usize::max).min(12);
    for instruction in instructions {
        let is_fault = is_fault(report, instruction);
        let (marker, style) = if is_fault { ("=>", FAULT) } else { ("  ", PLAIN) };
        let place = offset(instruction).unwrap_or_else(|| instruction.address.to_string());
        let (mnemonic, operands) = instruction.code.text.split_once(' ').unwrap_or((&instruction.code.text, ""));
        let text = format!("{mnemonic:<width$} {}", operands.trim_start());
        table.row([
            (style, format!("{marker} {place}").into()),
            (style, clip(text.trim_end(), 64).into_owned().into()),
            (FAINT, clip(if is_fault { &instruction.code.bytes } else { "" }, 48)),
            (PLAIN, clip(&faulting_registers(instruction), 80).into_owned().into()),
        ]);
    }
    page.gap().table(&table);
}
