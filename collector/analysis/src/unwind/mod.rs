//! Walks a thread's stack: by call frame information, and by the architecture's conventions where there is none.

use crate::arch::{self, Registers};
use crate::process::{Module, Process};
use foldhash::HashMap;
use gimli::{CfaRule, EvaluationResult, RegisterRule};
use lastgasp_binary::call_frames::{Context, Rules};
use lastgasp_report::FoundBy;
use lastgasp_snapshot::Memory;

/// More than the stack that a snapshot keeps can hold.
const MAX_FRAMES: usize = 1 << 20;
/// Only a signal frame may lead to a lower stack address, so this bounds a cycle.
const MAX_SIGNAL_FRAMES: usize = 1 << 12;

/// One frame of the machine's stack. Inlined calls share theirs.
#[derive(Clone, Copy, Debug)]
pub struct MachineFrame {
    /// The program counter or return address.
    pub address: u64,
    pub found_by: FoundBy,
    pub registers: Registers,
    /// The canonical frame address: the stack pointer before the call that made this frame.
    pub cfa: Option<u64>,
    /// The trampoline that returns from a signal handler.
    pub is_signal_frame: bool,
}

impl MachineFrame {
    pub fn new(address: u64, found_by: FoundBy, registers: Registers) -> Self {
        Self { address, found_by, registers, cfa: None, is_signal_frame: false }
    }

    /// Whether it was stopped at an instruction, rather than waiting for a call to return.
    pub fn is_interrupted(&self) -> bool {
        matches!(self.found_by, FoundBy::Registers | FoundBy::SignalContext)
    }

    /// An address inside the instruction that the frame is executing. A return address may be in the next function.
    pub fn code_address(&self) -> u64 {
        self.address.wrapping_sub((!self.is_interrupted()).into())
    }
}

/// Why a stack ends where it does.
enum End {
    Outermost,
    Early(&'static str),
}

const NOT_KEPT: End = End::Early("the rest of the stack was not captured, or is corrupt");

/// Gives the caller's registers for a frame in code that a runtime generated.
pub type GeneratedCode<'a> = &'a dyn Fn(&MachineFrame) -> Option<Registers>;

pub struct Unwinder<'a> {
    process: &'a Process<'a>,
    generated_code: GeneratedCode<'a>,
    context: Context,
    /// By address: threads of a pool and recursion meet the same few again and again.
    rules: HashMap<u64, Option<Box<Rules>>>,
}

impl<'a> Unwinder<'a> {
    pub fn new(process: &'a Process<'a>, generated_code: GeneratedCode<'a>) -> Self {
        Self { process, generated_code, context: Context::new(), rules: HashMap::default() }
    }

    /// The frames, innermost first, and why they end early if they do.
    pub fn unwind(
        &mut self,
        registers: &lastgasp_snapshot::cpu::Registers,
    ) -> (Vec<MachineFrame>, Option<&'static str>) {
        self.unwind_at_most(registers, MAX_FRAMES)
    }

    fn unwind_at_most(
        &mut self,
        registers: &lastgasp_snapshot::cpu::Registers,
        most: usize,
    ) -> (Vec<MachineFrame>, Option<&'static str>) {
        let mut frames = Vec::new();
        let mut frame = MachineFrame::new(registers.pc(), FoundBy::Registers, Registers::of_thread(registers));
        let mut signal_frames = 0;
        loop {
            let caller = self.caller(&mut frame);
            frames.push(frame);
            signal_frames += usize::from(frame.is_signal_frame);
            match caller {
                Err(End::Outermost) => return (frames, None),
                Err(End::Early(reason)) => return (frames, Some(reason)),
                Ok(_) if frames.len() == most || signal_frames == MAX_SIGNAL_FRAMES => {
                    return (frames, Some("there are too many frames"));
                }
                Ok(caller) => frame = caller,
            }
        }
    }

    fn caller(&mut self, frame: &mut MachineFrame) -> Result<MachineFrame, End> {
        let (process, address) = (self.process, frame.code_address());
        let maps = &process.snapshot.maps;
        if !frame.is_interrupted() && !maps.is_executable(address) {
            return Err(End::Early("the last return address is not in code, so the stack is corrupt"));
        }
        let rules = self
            .rules
            .entry(address)
            .or_insert_with(|| find_rules(process.module_at(address)?, address, &mut self.context));
        let (registers, found_by) = match rules {
            Some(rules) => {
                frame.is_signal_frame = rules.is_signal_frame;
                let registers = apply(rules, frame, process)?;
                (registers, if rules.is_signal_frame { FoundBy::SignalContext } else { FoundBy::Cfi })
            }
            None if is_program_entry(process, frame) => return Err(End::Outermost),
            None => {
                let found = (self.generated_code)(frame).map(|registers| (registers, FoundBy::ReturnAddress));
                let found = found.or_else(|| arch::caller_by_convention(process, frame));
                let (registers, found_by) = found.ok_or(End::Early("the last frame has no unwind information"))?;
                frame.cfa = registers.get(arch::SP);
                (registers, found_by)
            }
        };
        let caller = MachineFrame::new(registers.get(arch::PC).ok_or(NOT_KEPT)?, found_by, registers);
        let (sp, caller_sp) =
            (frame.registers.get(arch::SP).ok_or(NOT_KEPT)?, registers.get(arch::SP).ok_or(NOT_KEPT)?);
        // `vfork` keeps its return address in a register, and a function may switch to another stack.
        let advances = caller_sp > sp
            || (caller_sp == sp && frame.is_interrupted())
            || maps.position(caller_sp) != maps.position(sp);
        match caller.address {
            _ if frame.is_signal_frame => Ok(caller),
            0 => Err(End::Outermost),
            _ if advances => Ok(caller),
            _ => Err(End::Early("the next frame would lie inside the last, so the stack is corrupt")),
        }
    }
}

/// The addresses of the crashed thread's innermost frames, unless one is a guess or they end early.
pub fn certain_backtrace(process: &Process) -> Option<Vec<u64>> {
    const LENGTH: usize = 256;
    let (frames, early) =
        Unwinder::new(process, &|_| None).unwind_at_most(&process.snapshot.threads.first()?.registers, LENGTH);
    let is_certain =
        |frame: &MachineFrame| matches!(frame.found_by, FoundBy::Registers | FoundBy::Cfi | FoundBy::SignalContext);
    let addresses = frames.iter().map(|frame| is_certain(frame).then_some(frame.address));
    (early.is_none() || frames.len() == LENGTH).then(|| addresses.collect())?
}

/// `_start` may lack the call frame information that marks it as outermost, as Julia 1.9's does.
fn is_program_entry(process: &Process, frame: &MachineFrame) -> bool {
    const START_SIZE: u64 = 48;
    let entry = process.snapshot.auxiliary(libc::AT_ENTRY);
    !frame.is_interrupted() && entry.is_some_and(|entry| frame.code_address().wrapping_sub(entry) < START_SIZE)
}

fn find_rules(module: &Module, address: u64, context: &mut Context) -> Option<Box<Rules>> {
    let mut find =
        |image: &'static lastgasp_binary::image::Image| image.call_frames().rules(module.to_file(address), context);
    module.unwind_image().and_then(&mut find).or_else(|| module.images().find_map(find)).map(Box::new)
}

/// The caller's registers. Sets the frame's canonical address on the way.
fn apply(rules: &Rules, frame: &mut MachineFrame, memory: &dyn Memory) -> Result<Registers, End> {
    let registers = &frame.registers;
    let cfa = match *rules.row.cfa() {
        CfaRule::RegisterAndOffset { register, offset } => {
            registers.get(register).map(|base| base.wrapping_add_signed(offset))
        }
        CfaRule::Expression(expression) => evaluate(rules, expression, None, registers, memory),
    };
    frame.cfa = cfa;
    if matches!(rules.row.register(arch::PC), None | Some(RegisterRule::Undefined)) {
        return Err(End::Outermost);
    }
    let cfa = cfa.ok_or(NOT_KEPT)?;
    let mut caller = registers.preserved_by_calls();
    caller.set(arch::SP, Some(cfa));
    for (register, rule) in rules.row.registers() {
        let computed = |expression| evaluate(rules, expression, Some(cfa), registers, memory);
        let value = match *rule {
            RegisterRule::SameValue => registers.get(*register),
            RegisterRule::Offset(offset) => memory.word(cfa.wrapping_add_signed(offset)),
            RegisterRule::ValOffset(offset) => Some(cfa.wrapping_add_signed(offset)),
            RegisterRule::Register(other) => registers.get(other),
            RegisterRule::Expression(expression) => computed(expression).and_then(|address| memory.word(address)),
            RegisterRule::ValExpression(expression) => computed(expression),
            RegisterRule::Constant(value) => Some(value),
            RegisterRule::Undefined | RegisterRule::Architectural => None,
        };
        caller.set(*register, value);
    }
    Ok(caller)
}

fn evaluate(
    rules: &Rules,
    expression: gimli::UnwindExpression<usize>,
    cfa: Option<u64>,
    registers: &Registers,
    memory: &dyn Memory,
) -> Option<u64> {
    let mut evaluation = rules.expression(expression)?.evaluation(rules.encoding);
    evaluation.set_max_iterations(256);
    if let Some(cfa) = cfa {
        evaluation.set_initial_value(cfa);
    }
    let mut state = evaluation.evaluate();
    loop {
        state = match state.ok()? {
            EvaluationResult::Complete => return evaluation.value_result()?.to_u64(u64::MAX).ok(),
            EvaluationResult::RequiresMemory { address, size, .. } => {
                evaluation.resume_with_memory(gimli::Value::Generic(memory.unsigned(address, size.into())?))
            }
            EvaluationResult::RequiresRegister { register, .. } => {
                evaluation.resume_with_register(gimli::Value::Generic(registers.get(register)?))
            }
            _ => return None,
        };
    }
}
