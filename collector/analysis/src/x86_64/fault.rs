//! The faulting instruction, and the memory access that failed.

use super::instruction_at;
use super::registers::dwarf_number;
use crate::process::Process;
use iced_x86::{Instruction, InstructionInfoFactory, OpAccess, Register, UsedMemory};
use lastgasp_report::{Access, AccessKind, Address};
use lastgasp_snapshot::cpu::Registers;
use lastgasp_snapshot::cpu::x86_64::signal_frame::Exception;
use lastgasp_snapshot::{Memory, SigInfo};

pub struct Fault {
    /// Where the instruction is. After `int3` the program counter is already past it.
    pub address: u64,
    /// `None` if it cannot be read.
    pub instruction: Option<Instruction>,
    pub access: Option<Access>,
    /// The operand that made the access.
    pub operand: Option<UsedMemory>,
    pub registers: Registers,
}

impl Fault {
    pub fn of(process: &Process) -> Option<Self> {
        let (signal, registers) = (process.snapshot.event.signal()?, process.snapshot.crashed_thread()?.registers);
        let after_breakpoint = signal.number() == libc::SIGTRAP
            && signal.is_fault()
            && process.unsigned(registers.pc().wrapping_sub(1), 1) == Some(0xcc);
        let address = registers.pc() - u64::from(after_breakpoint);
        let mut fault =
            Self { address, instruction: instruction_at(process, address), access: None, operand: None, registers };
        if signal.is_fault() && matches!(signal.number(), libc::SIGSEGV | libc::SIGBUS) {
            fault.find_access(process, &signal);
        }
        Some(fault)
    }

    /// The value of a general register of any width, or the base of a segment.
    pub fn register(&self, register: Register) -> Option<u64> {
        match register {
            Register::FS => Some(self.registers.x86_64()?.fs_base),
            Register::GS => Some(self.registers.x86_64()?.gs_base),
            _ if register.is_segment_register() => Some(0),
            _ if register.is_gpr() => {
                let shift = if (Register::AH..=Register::BH).contains(&register) { 8 } else { 0 };
                let value = self.registers.general()[usize::from(dwarf_number(register.full_register())?.0)] >> shift;
                Some(value & u64::MAX >> (64 - 8 * register.size()))
            }
            _ => None,
        }
    }

    fn find_access(&mut self, process: &Process, signal: &SigInfo) {
        // A general protection fault, from a misaligned or non-canonical address, reports address 0.
        let reported = signal.address().filter(|_| signal.code() != libc::SI_KERNEL);
        let page_fault = process
            .snapshot
            .facts
            .trap
            .and_then(|trap| trap.x86_64())
            .filter(|trap| trap.number == Exception::PAGE_FAULT && reported.is_some());
        let mut factory = InstructionInfoFactory::new();
        let operands = self
            .instruction
            .filter(|_| !process.snapshot.facts.not_dumpable)
            .map(|instruction| factory.info(&instruction).used_memory());
        let mut operands = operands.unwrap_or_default().iter().filter_map(|operand| {
            Some((*operand, operand.virtual_address(0, |register, _, _| self.register(register))?))
        });
        let found = operands.find(|&(operand, start)| match reported {
            Some(reported) => reported.wrapping_sub(start) < operand.memory_size().size().max(8) as u64,
            None => !is_canonical(start) || is_misaligned_vector(&operand, start),
        });
        let kind = match (page_fault, found) {
            (Some(Exception { error, .. }), _) if error & 16 != 0 => Some(AccessKind::Execute),
            (_, None) if reported == Some(self.address) => Some(AccessKind::Execute),
            (Some(Exception { error, .. }), _) => {
                Some(if error & 2 != 0 { AccessKind::Write } else { AccessKind::Read })
            }
            (None, Some((operand, _))) if matches!(operand.access(), OpAccess::Read | OpAccess::CondRead) => {
                Some(AccessKind::Read)
            }
            (None, found) => found.map(|_| AccessKind::Write),
        };
        let found = found.filter(|_| kind != Some(AccessKind::Execute));
        self.operand = found.map(|(operand, _)| operand);
        self.access = match reported.or(found.map(|(_, start)| start)) {
            Some(address) => Some(Access { kind, address: Address(address) }),
            None => self
                .branch_target(process)
                .filter(|&target| !is_canonical(target))
                .map(|target| Access { kind: Some(AccessKind::Execute), address: Address(target) }),
        };
    }

    /// Where an indirect call, jump or return was about to go. The CPU refuses a non-canonical target before it jumps.
    fn branch_target(&self, memory: &dyn Memory) -> Option<u64> {
        let instruction = self.instruction?;
        let is_indirect = instruction.is_call_near_indirect() || instruction.is_jmp_near_indirect();
        match instruction.op0_kind() {
            _ if instruction.mnemonic() == iced_x86::Mnemonic::Ret => memory.word(self.registers.sp()),
            iced_x86::OpKind::Register if is_indirect => self.register(instruction.op0_register()),
            iced_x86::OpKind::Memory if is_indirect => {
                memory.word(instruction.virtual_address(0, 0, |register, _, _| self.register(register))?)
            }
            _ => None,
        }
    }

    /// The registers that the bad address came from.
    pub fn address_registers(&self) -> impl Iterator<Item = (Register, u64)> {
        let jumps_through =
            self.instruction.filter(|_| self.access.is_some_and(|access| access.kind == Some(AccessKind::Execute)));
        let jumps_through = jumps_through.filter(|jump| jump.is_call_near_indirect() || jump.is_jmp_near_indirect());
        let registers = self.operand.into_iter().flat_map(|operand| [operand.base(), operand.index()]);
        registers
            .chain(jumps_through.map(|jump| jump.op0_register()))
            .filter_map(|register| Some((register, self.register(register)?)))
    }
}

pub fn is_canonical(address: u64) -> bool {
    matches!(address as i64 >> 47, 0 | -1)
}

pub fn is_misaligned_vector(operand: &UsedMemory, address: u64) -> bool {
    let size = operand.memory_size().size() as u64;
    size >= 16 && !address.is_multiple_of(size.next_power_of_two().min(64))
}
