//! Where calls went, and the frames that tail calls took off the stack.

use crate::arch::Target;
use crate::process::{MachineFrame, Module, Process};
use foldhash::HashMap;
use lastgasp_binary::dwarf::{Entry, Function};
use lastgasp_report::FoundBy;
use lastgasp_snapshot::Memory;

/// How many tail calls one search may look at.
const MAX_SITES: usize = 128;

/// One jump to another function.
pub struct TailCall {
    pub site: Entry,
    /// The address after the instruction.
    pub end: u64,
    pub target: Option<Target>,
}

/// The address of the function that `target` means. `near` is an address in the module most likely to export it.
pub fn resolve(process: &Process, target: Target, near: u64) -> Option<u64> {
    let slot = match target {
        Target::Address(address) => return Some(address),
        Target::Slot(slot) => slot,
    };
    let home = process.module_at(slot)?;
    let importer = home.image().filter(|image| image.import_at(home.to_file(slot)).is_some())?;
    // A slot that the loader has not filled yet leads back into its own module.
    process.word(slot).filter(|address| !home.facts.range.contains(address)).or_else(|| {
        let mut modules = process.module_at(near).into_iter().chain([home]).chain(&process.modules);
        modules.find_map(|module| {
            Some(module.to_process(module.image()?.export_for(importer, home.to_file(slot))?.range.start))
        })
    })
}

fn function_at<'a>(process: &'a Process<'a>, address: u64) -> Option<(&'a Module<'a>, &'static Function)> {
    let module = process.module_at(address)?;
    Some((module, module.unit_at(module.to_file(address))?.function_at(module.to_file(address))?))
}

fn function_start(process: &Process, address: u64) -> Option<u64> {
    match function_at(process, address) {
        Some((module, function)) => Some(module.to_process(function.start?)),
        None => Some(process.symbol_at(address)?.range.start),
    }
}

fn tail_calls_at(process: &Process, start: u64) -> Option<Vec<TailCall>> {
    function_at(process, start).and_then(|(module, function)| tail_calls(process, module, function))
}

/// The function's tail calls, if all of them are known.
pub fn tail_calls(process: &Process, module: &Module, function: &Function) -> Option<Vec<TailCall>> {
    let read = |site: Entry| {
        let is_direct = site.first_of(&[gimli::DW_AT_call_origin, gimli::DW_AT_abstract_origin]).is_some();
        let (end, target) = match site.address(gimli::DW_AT_call_pc) {
            Some(address) => process.arch().jump_at(process, module.to_process(address))?,
            None => {
                let end = module.to_process(site.return_address()?);
                (end, process.arch().jump_before(process, end))
            }
        };
        Some(TailCall { site, end, target: target.filter(|_| is_direct) })
    };
    function.tail_call_sites()?.take(MAX_SITES).map(read).collect()
}

/// Whether the function at `start` could have come back to itself by tail calls, with other arguments.
pub fn may_tail_call_itself(process: &Process, start: u64) -> bool {
    let (mut found, mut done) = (vec![start], 0);
    while let Some(&function) = found.get(done) {
        done += 1;
        let Some(calls) = tail_calls_at(process, function).filter(|_| done < MAX_SITES) else { return true };
        for call in calls {
            match call.target.and_then(|target| resolve(process, target, function)) {
                Some(target) if target == start => return true,
                Some(target) if found.contains(&target) => {}
                Some(target) => found.push(target),
                None => return true,
            }
        }
    }
    false
}

/// Finds frames that are certain to have been there, from the call sites in debug info.
#[derive(Default)]
pub struct TailCalls {
    /// Maps a callee's address and its caller's to the addresses of the frames between them, innermost first.
    between: HashMap<(u64, u64), Vec<u64>>,
}

impl TailCalls {
    pub fn restore(&mut self, process: &Process, frames: &[MachineFrame]) -> Vec<MachineFrame> {
        let mut all = Vec::with_capacity(frames.len());
        for (index, callee) in frames.iter().enumerate() {
            all.push(*callee);
            let Some(caller) = frames.get(index + 1).filter(|caller| !caller.is_interrupted()) else { continue };
            let key = (callee.code_address(), caller.address);
            let between = self.between.entry(key).or_insert_with(|| chain(process, key.0, key.1).unwrap_or_default());
            // By the time it jumps, a function has restored its caller's registers and given up its stack.
            let registers = caller.registers.preserved_by_calls();
            all.extend(between.iter().map(|&address| MachineFrame::new(address, FoundBy::TailCall, registers)));
        }
        all
    }
}

fn chain(process: &Process, callee: u64, return_address: u64) -> Option<Vec<u64>> {
    let (module, caller) = function_at(process, return_address.wrapping_sub(1))?;
    let first = resolve(process, process.arch().call_target(process, return_address)?, callee)?;
    let goal = function_start(process, callee).filter(|&goal| goal != first)?;
    // Without a call site, the bytes before the return address might only look like a direct call.
    caller.call_site(module.to_file(return_address))?;
    let mut search = Search { process, goal, path: Vec::new(), paths: Vec::new(), sites_left: MAX_SITES };
    search.visit(first)?;

    // Where several paths lead there, only their common start and end are certain.
    let shortest = search.paths.iter().min_by_key(|path| path.len())?;
    let all = |is_shared: &dyn Fn(&Vec<u64>) -> bool| search.paths.iter().all(is_shared);
    let is_certain = |index: usize| {
        all(&|path| path.starts_with(&shortest[..=index])) || all(&|path| path.ends_with(&shortest[index..]))
    };
    Some((0..shortest.len()).rev().filter(|&index| is_certain(index)).map(|index| shortest[index]).collect())
}

struct Search<'a> {
    process: &'a Process<'a>,
    goal: u64,
    path: Vec<u64>,
    paths: Vec<Vec<u64>>,
    sites_left: usize,
}

impl Search<'_> {
    /// Records each path from `function` to the goal. Returns `None` if some jump could lead anywhere.
    fn visit(&mut self, function: u64) -> Option<()> {
        if function == self.goal {
            self.paths.push(self.path.clone());
            return Some(());
        }
        for call in tail_calls_at(self.process, function)? {
            self.sites_left = self.sites_left.checked_sub(1)?;
            if !self.path.contains(&call.end) {
                self.path.push(call.end);
                self.visit(resolve(self.process, call.target?, self.goal)?)?;
                self.path.pop();
            }
        }
        Some(())
    }
}
