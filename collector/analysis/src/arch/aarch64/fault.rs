//! Examines the faulting instruction, and finds the memory access that failed.

use super::convention::function_that_returned;
use super::decode::call_before;
use super::features::{self, needed_feature};
use super::gather::{Lane, active_lanes};
use super::registers::{ABI, LINK, untagged};
use super::signatures::without_signature;
use super::transfer::{Direction, Transfer};
use super::word::{SIZE, Word};
use crate::arch::{Division, FailedCheck, Fault, Misalignment, Support, TrapInstruction};
use crate::process::{FrameRegisters, MachineFrame, Process};
use lastgasp_report::{Access, AccessKind, Address, FoundBy};
use lastgasp_snapshot::cpu::Trap;
use lastgasp_snapshot::cpu::aarch64::signal_frame::Exception;
use lastgasp_snapshot::{SigInfo, Thread};
use libc::{SIGBUS, SIGILL, SIGSEGV};
use yaxpeax_arm::armv8::a64::Opcode;

/// The bits of PSTATE that say what kind of indirect branch has just been taken.
const BRANCH_TYPE: u64 = 3 << 10;

pub fn examine(process: &Process, signal: &SigInfo, thread: &Thread) -> Option<Fault> {
    let (own, registers) = (thread.registers.aarch64()?, FrameRegisters::of_thread(&ABI, &thread.registers));
    let is_fault = |number| signal.is_fault() && signal.number() == number;
    let word = Word::at(process, own.pc);
    let faulting = FaultingThread { process, registers, pc: own.pc, word, extended_state: &thread.extended_state };

    let reported = signal.address().filter(|_| is_fault(SIGSEGV) || is_fault(SIGBUS));
    let is_alignment_fault = is_fault(SIGBUS) && signal.code() == libc::BUS_ADRALN;
    let (access, lane) = reported.map(|address| faulting.access(address)).unzip();
    let (transfer, lane_index) = lane.flatten().map(|lane| (lane.transfer, lane.index)).unzip();
    let target = access.filter(|access| access.kind == Some(AccessKind::Execute)).map(|access| access.address.0);
    let link = registers.get(LINK);
    let trap_instruction = faulting.trap_instruction();
    let needed_feature = word.filter(|_| is_fault(SIGILL)).and_then(|word| needed_feature(process, &word));
    let can_run = word.is_some_and(|word| !matches!(word.opcode, Opcode::Invalid | Opcode::UDF))
        && trap_instruction.is_none()
        && needed_feature.as_ref().is_none_or(|need| need.support == Support::Present);
    let failed_check = match target {
        Some(target) => faulting.failed_signature(target),
        None if is_fault(SIGILL) && can_run => faulting.refused_instruction(own.pstate),
        None => None,
    };
    let operand = transfer.as_ref().map(|transfer| transfer.memory);
    let branch = target.and_then(|target| faulting.branch_register(target));
    let frame = MachineFrame::new(own.pc, FoundBy::Registers, registers);
    Some(Fault {
        address: own.pc,
        registers: thread.registers,
        frame,
        mnemonic: word.and_then(|word| features::mnemonic(&word)),
        access,
        why_no_address: None,
        operand,
        lane_index: lane_index.flatten(),
        address_registers: operand.iter().flat_map(|it| [it.base, it.index]).chain([branch]).flatten().collect(),
        repeats_left: None,
        misalignment: access.filter(|_| is_alignment_fault).and_then(|it| faulting.misalignment(it, transfer.as_ref())),
        trap_instruction,
        failed_check,
        // The CPU returns to any address, and fails only when it finds no code there.
        is_return: target.is_some() && function_that_returned(process, &frame).is_some(),
        may_have_returned: target.is_some() && target.map(untagged) == link.map(untagged),
        // A division by zero gives 0.
        division: Division::Unknown,
        needed_feature,
    })
}

/// The thread at its faulting instruction.
struct FaultingThread<'a> {
    process: &'a Process<'a>,
    registers: FrameRegisters,
    pc: u64,
    word: Option<Word>,
    extended_state: &'a [u8],
}

impl FaultingThread<'_> {
    /// The accesses that the instruction makes. Any but a gather or a scatter has one lane at most.
    fn lanes(&self) -> Vec<Lane> {
        let Some(word) = self.word.filter(|_| !self.process.snapshot.facts.not_dumpable) else { return Vec::new() };
        match Transfer::of(&word) {
            Some(transfer) => vec![Lane { transfer, index: None }],
            None => active_lanes(&word, self.extended_state).unwrap_or_default(),
        }
    }

    /// The access that failed, and the operand that made it.
    fn access(&self, reported: u64) -> (Access, Option<Lane>) {
        let (snapshot, bare) = (self.process.snapshot, untagged(reported));
        let found = self.lanes().into_iter().find_map(|lane| {
            let memory = lane.transfer.memory;
            let start = memory.address_in(&self.registers)?;
            // A misaligned stack pointer is reported in place of the address that was made from it.
            let is_reported = untagged(bare.wrapping_sub(start)) < memory.size.max(8).into()
                || memory.base == Some(ABI.sp) && self.registers.sp() == Some(reported);
            is_reported.then_some((lane, start))
        });
        let syndrome = snapshot.facts.trap.and_then(Trap::aarch64).map(Exception::syndrome);
        let (kind, whole) = match (&found, syndrome.filter(|it| it.is_data_abort())) {
            (Some((Lane { transfer, .. }, start)), _) if snapshot.maps.is_executable(self.pc) => {
                let is_read = transfer.direction == Direction::Load;
                (
                    Some(if is_read { AccessKind::Read } else { AccessKind::Write }),
                    Some(start ^ untagged(*start) | bare),
                )
            }
            (_, None) if bare == untagged(self.pc) => {
                (Some(AccessKind::Execute), self.branch_register(bare).and_then(|it| self.registers.get(it)))
            }
            (_, syndrome) => {
                (syndrome.map(|it| if it.is_write() { AccessKind::Write } else { AccessKind::Read }), None)
            }
        };
        // The top byte of garbage is part of it, but that of a tagged pointer to real memory is not.
        let address = whole.filter(|_| snapshot.maps.at(reported).is_none()).unwrap_or(reported);
        let lane = found.map(|found| found.0).filter(|_| kind != Some(AccessKind::Execute));
        (Access { kind, address: Address(address) }, lane)
    }

    /// The register through which the last return or call went to `target`.
    fn branch_register(&self, target: u64) -> Option<gimli::Register> {
        let call = self.registers.get(LINK).and_then(|end| call_before(self.process, end));
        let mut candidates = call.and_then(|call| call.indirect_target()?.register(8)).into_iter().chain([LINK]);
        candidates.find(|&register| self.registers.get(register).map(untagged) == Some(untagged(target)))
    }

    /// The CPU checks alignment first, so it also reports that for a pointer which is bad altogether.
    fn misalignment(&self, access: Access, transfer: Option<&Transfer>) -> Option<Misalignment> {
        self.process.snapshot.maps.at(access.address.0).filter(|_| access.kind != Some(AccessKind::Execute))?;
        Some(match transfer {
            Some(Transfer { memory, .. }) if memory.base == Some(ABI.sp) && self.registers.sp()? % 16 != 0 => {
                Misalignment::Operand(16)
            }
            Some(Transfer { memory, is_atomic: true, .. }) => Misalignment::Atomic(memory.size.into()),
            _ => Misalignment::Checked,
        })
    }

    fn trap_instruction(&self) -> Option<TrapInstruction> {
        let word = self.word?;
        match (word.opcode, word.field(5, 16)) {
            // Debuggers use the first, and `__builtin_debugtrap` the second.
            (Opcode::BRK, 0 | 0xf000) => Some(TrapInstruction::Breakpoint),
            (Opcode::BRK | Opcode::HLT, _) => Some(TrapInstruction::Unreachable),
            // Zeros read as `udf #0`, and so do small numbers, but outside a function they are no code.
            (Opcode::UDF, _) if word.bits == 0 && self.process.function_range(self.pc).is_none() => None,
            (Opcode::UDF, _) => Some(TrapInstruction::Unreachable),
            _ => None,
        }
    }

    /// A CPU without FPAC does not trap when a signature is wrong. It spoils the pointer, and the branch then fails.
    fn failed_signature(&self, target: u64) -> Option<FailedCheck> {
        let is_spoiled = features::has_signatures(self.process)
            && untagged(target) != without_signature(self.process, untagged(target));
        if self.registers.get(LINK).map(untagged) == Some(untagged(target)) {
            return is_spoiled.then_some(FailedCheck::ReturnSignature);
        }
        let call = Word::at(self.process, self.registers.get(LINK)?.checked_sub(SIZE)?)?;
        let checks = matches!(call.opcode, Opcode::BLRAA | Opcode::BLRAAZ | Opcode::BLRAB | Opcode::BLRABZ);
        checks.then_some(FailedCheck::PointerSignature).filter(|_| is_spoiled)
    }

    /// Why the CPU refused an instruction that it has.
    fn refused_instruction(&self, pstate: u64) -> Option<FailedCheck> {
        use Opcode::*;
        match self.word?.opcode {
            _ if pstate & BRANCH_TYPE != 0 && features::has_landing_pads(self.process) => Some(FailedCheck::LandingPad),
            MRS | MSR | SYS(_) | SYSL(_) => Some(FailedCheck::SystemAccess),
            AUTIASP | AUTIBSP | AUTIAZ | AUTIBZ | RETAA | RETAB => Some(FailedCheck::ReturnSignature),
            AUTIA | AUTIB | AUTDA | AUTDB | AUTIZA | AUTIZB | AUTDZA | AUTDZB | AUTIA1716 | AUTIB1716 | BLRAA
            | BLRAAZ | BLRAB | BLRABZ | BRAA | BRAAZ | BRAB | BRABZ | LDRAA | LDRAB => {
                Some(FailedCheck::PointerSignature)
            }
            _ => None,
        }
    }
}
