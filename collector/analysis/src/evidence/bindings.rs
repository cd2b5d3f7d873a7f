//! Which modules the loader bound a module's imports to.

use super::layers::is_own;
use super::{Evidence, Runtimes};
use crate::process::{Module, Process};
use lastgasp_snapshot::{Memory, words};
use object::read::elf::{Dyn, Sym};
use object::{LittleEndian as LE, SymbolIndex, elf};

/// A larger table takes too long to keep and to check.
const MAX_TABLE: usize = 32 << 10;
const STACK_REACH: usize = 2048;
const MOST_MODULES: usize = 4;

/// A function that a module imports, and got from another.
pub struct Binding<'a> {
    pub symbol: &'static str,
    pub target: &'a Module<'a>,
    /// Whether the importing module defines the function too.
    pub has_own: bool,
}

/// Keeps the import tables of the modules that are likely to be at the top of the crashed stack.
pub fn read_needed_memory(process: &Process, runtimes: &Runtimes) {
    let Some(thread) = process.snapshot.crashed_thread() else { return };
    let stack = process.some_bytes(thread.registers.sp(), STACK_REACH);
    let code = std::iter::once(thread.registers.pc())
        .chain(words(&stack))
        .filter(|&address| process.snapshot.maps.is_executable(address));
    let mut seen = Vec::new();
    for module in code.filter_map(|address| process.module_at(address)) {
        if seen.len() < MOST_MODULES && !seen.contains(&module.path) && is_own(module, runtimes) {
            seen.push(module.path);
            tables(module).for_each(|(start, size)| drop(process.some_bytes(start, size)));
        }
    }
}

fn tables<'a>(module: &'a Module) -> impl Iterator<Item = (u64, usize)> + 'a {
    let sections = [".got", ".got.plt"].into_iter().filter_map(|name| module.image()?.section(name));
    sections.filter(|(_, bytes)| bytes.len() <= MAX_TABLE).map(|(start, bytes)| (module.to_process(start), bytes.len()))
}

/// Weak symbols are left out: C++ templates and inline functions are meant to come from anywhere.
pub fn of<'a>(evidence: &Evidence<'a>, module: &'a Module<'a>) -> Vec<Binding<'a>> {
    let (process, mut bindings) = (evidence.process, Vec::new());
    for (start, size) in tables(module) {
        let table = process.some_bytes(start, size);
        bindings.extend(words(&table).zip((start..).step_by(8)).filter_map(|(address, slot)| {
            let target =
                process.module_at(address).filter(|target| target.path != module.path && evidence.is_own(target))?;
            let (image, imports) = (module.image()?, module.image()?.imports());
            let import =
                imports[imports.binary_search_by_key(&module.to_file(slot), |import| import.slot.get()).ok()?];
            let symbol = image.dynamic_symbols().symbol(SymbolIndex(import.symbol.get() as usize)).ok()?;
            let name = str::from_utf8(image.dynamic_symbols().symbol_name(LE, symbol).ok()?).ok()?;
            let is_function = symbol.st_bind() == elf::STB_GLOBAL && process.snapshot.maps.is_executable(address);
            is_function.then(|| Binding { symbol: name, target, has_own: !symbol.is_undefined(LE) })
        }));
    }
    bindings
}

/// The texts of a module's dynamic entries with this tag, such as the libraries that it needs.
pub fn declared(module: &Module, tag: elf::DynamicTag) -> Vec<&'static str> {
    let read = || {
        let image = module.image()?;
        let (entries, strings) = image.sections().dynamic(LE, image.data).ok()??;
        let strings = image.sections().strings(LE, image.data, strings).ok()?;
        let tagged = entries.iter().filter(|entry| entry.d_tag(LE) == tag);
        Some(tagged.filter_map(|entry| str::from_utf8(entry.string(LE, strings).ok()?).ok()).collect())
    };
    read().unwrap_or_default()
}
