//! A thread's frames while they are analysed: what the report will show, and the machine state behind it.

use crate::arch::Registers;
use crate::calls::TailCalls;
use crate::process::{Module, Process};
use crate::symbolize;
use crate::unwind::{MachineFrame, Unwinder};
use foldhash::HashMap;
use lastgasp_report::{self as report, FoundBy};
use lastgasp_snapshot::Thread;
use std::rc::Rc;

pub struct Stack<'a> {
    pub thread: &'a Thread,
    /// All but the frames.
    pub shown: report::Thread,
    /// Innermost first.
    pub frames: Vec<Frame<'a>>,
}

pub struct Frame<'a> {
    pub shown: report::Frame,
    /// Absent for an interpreter's frame.
    pub native: Option<Native<'a>>,
    /// Its line read as UTF-8, if the file declares another encoding. A group's name is made from this.
    pub undecoded_source: Option<String>,
}

#[derive(Clone)]
pub struct Native<'a> {
    pub machine: MachineFrame,
    pub module: Option<&'a Module<'a>>,
    pub call: Rc<symbolize::Call>,
}

impl Stack<'_> {
    pub fn into_report(self) -> report::Thread {
        report::Thread { frames: self.frames.into_iter().map(|frame| frame.shown).collect(), ..self.shown }
    }
}

pub fn native_stacks<'a>(process: &'a Process<'a>) -> Vec<Stack<'a>> {
    let mut unwinder = Unwinder::new(process);
    let mut calls_at = HashMap::default();
    let mut tail_calls = TailCalls::default();
    let snapshot = process.snapshot;
    let stacks = snapshot.threads.iter().enumerate().map(|(index, thread)| {
        let crashed = index == 0 && snapshot.signal.is_some();
        let (mut machine_frames, mut incomplete) = unwinder.unwind(&thread.registers);
        if crashed && incomplete.is_some() && extend_from_agent(&mut machine_frames, &snapshot.facts.backtrace) {
            incomplete = Some("the last frames are from the backtrace that was taken at the crash");
        }
        // The kernel's workers for io_uring, which libuv starts in Julia and Node.js, run no code of the program's.
        if !crashed && (thread.registers.pc(), thread.registers.sp()) == (0, 0) {
            (machine_frames, incomplete) = (Vec::new(), None);
        }
        let mut frames = Vec::with_capacity(machine_frames.len());
        for machine in tail_calls.restore(process, without_agent_handler(process, &machine_frames)) {
            let module = process.module_at(machine.code_address());
            let calls = calls_at.entry(machine.code_address()).or_insert_with(|| symbolize::calls(module, &machine));
            frames.extend(calls.iter().map(|call| Frame::new(Native { machine, module, call: Rc::clone(call) })));
        }
        let registers =
            thread.registers.named().into_iter().filter(|&(_, value)| value != 0 || !snapshot.facts.not_dumpable);
        let shown = report::Thread {
            id: thread.id,
            name: snapshot.facts.thread_names.get(&thread.id).cloned(),
            crashed,
            registers: registers.map(|(name, value)| (name.to_owned(), format!("{value:#x}"))).collect(),
            incomplete: incomplete.map(str::to_owned),
            ..report::Thread::default()
        };
        Stack { thread, shown, frames }
    });
    stacks.collect()
}

impl<'a> Frame<'a> {
    pub fn new(native: Native<'a>) -> Self {
        let Native { machine, module, call } = &native;
        let shown = report::Frame {
            function: call.function.clone(),
            file: call.place.file.clone(),
            line: call.place.line,
            module: module.map(|module| module.path.to_string_lossy().into_owned()),
            address: Some(report::Address(machine.address)),
            module_offset: module.map(|module| report::Address(module.to_file(machine.address))),
            inlined: call.inlined,
            plumbing: module.is_some_and(Module::is_agent),
            found_by: Some(machine.found_by),
            ..report::Frame::default()
        };
        Self { shown, native: Some(native), undecoded_source: None }
    }

    pub fn interpreted(shown: report::Frame) -> Self {
        Self { shown, native: None, undecoded_source: None }
    }
}

/// Where the snapshot lacks the stack, the agent's own backtrace goes on from the frames that both agree on.
fn extend_from_agent(frames: &mut Vec<MachineFrame>, backtrace: &[u64]) -> bool {
    let agrees = frames.len() < backtrace.len()
        && frames.iter().zip(backtrace).all(|(frame, &address)| frame.address == address);
    if agrees {
        let rest = backtrace[frames.len()..].iter().take_while(|&&address| address != 0);
        frames.extend(rest.map(|&address| MachineFrame::new(address, FoundBy::Agent, Registers::default())));
    }
    agrees
}

/// A thread that crashed second waits in the agent's handler. What matters is where it was.
fn without_agent_handler<'f>(process: &Process, frames: &'f [MachineFrame]) -> &'f [MachineFrame] {
    let module = |frame: &MachineFrame| process.module_at(frame.code_address());
    let in_agent = |frame| module(frame).is_some_and(Module::is_agent);
    let is_waiting = |frame| {
        in_agent(frame) || module(frame).is_some_and(|module| matches!(module.name(), "[vdso]") || module.is_libc())
    };
    match frames.iter().position(|frame| frame.is_signal_frame) {
        Some(end)
            if frames[..end].iter().any(in_agent) && frames[..end].iter().all(is_waiting) && end + 1 < frames.len() =>
        {
            &frames[end + 1..]
        }
        _ => frames,
    }
}
