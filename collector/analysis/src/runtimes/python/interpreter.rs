//! Finds CPython among a process's modules, and tells its version.

use crate::process::{Module, Process};
use lastgasp_snapshot::Memory;
use std::ops::Range;

pub const EVAL: &str = "_PyEval_EvalFrameDefault";

/// `Py_Version` came with 3.11. Each version before it is known by a function that it added.
const FIRST_EXPORTS: [(u64, &str); 4] =
    [(10, "PyAIter_Check"), (9, "PyCMethod_New"), (8, "PyCode_NewWithPosOnlyArgs"), (7, "PyContext_New")];

pub struct Interpreter<'a> {
    /// The executable or library that holds its code.
    pub module: &'a Module<'a>,
    /// The code of the function that runs bytecode.
    pub eval: Range<u64>,
    /// `PY_VERSION_HEX`, of which only the major and minor are known before 3.11.
    pub version: Option<u64>,
}

impl<'a> Interpreter<'a> {
    /// In the order in which the dynamic linker prefers them. Only likely modules are opened.
    pub fn all(process: &'a Process<'a>) -> impl Iterator<Item = Self> {
        let snapshot = process.snapshot;
        let executable = process.modules.iter().filter(|module| *module.path == *snapshot.facts.executable);
        let named = process.modules.iter().filter(|module| module.name().starts_with("libpython"));
        let running = snapshot.facts.backtrace.iter().filter_map(|&address| process.module_at(address));
        let mut seen = Vec::new();
        executable.chain(named).chain(running).filter_map(move |module| {
            let start = module.facts.range.start;
            (!seen.contains(&start)).then(|| seen.push(start))?;
            let mut found = Self { module, eval: symbol(module, EVAL)?, version: None };
            found.version = match found.address_of("Py_Version") {
                Some(address) => process.word(address),
                None => FIRST_EXPORTS.iter().find(|it| found.address_of(it.1).is_some()).map(|it| (0x300 + it.0) << 16),
            };
            Some(found)
        })
    }

    pub fn address_of(&self, name: &str) -> Option<u64> {
        symbol(self.module, name).map(|range| range.start)
    }

    pub fn minor(&self) -> Option<u64> {
        self.version.filter(|version| version >> 24 == 3).map(|version| version >> 16 & 0xff)
    }

    /// Such as `3.12.4` or `3.15.0rc1`.
    pub fn version_text(&self) -> Option<String> {
        let [level, micro, minor, major, ..] = self.version?.to_le_bytes();
        let stage = match level >> 4 {
            0 => return Some(self.version_in_file(format!("{major}.{minor}"))),
            0xa => "a",
            0xb => "b",
            0xc => "rc",
            _ => return Some(format!("{major}.{minor}.{micro}")),
        };
        Some(format!("{major}.{minor}.{micro}{stage}{}", level & 0xf))
    }

    /// Completes `3.9` from the constant `PY_VERSION`.
    fn version_in_file(&self, series: String) -> String {
        let constants = self.module.image().and_then(|image| image.section(".rodata")).map_or(&[][..], |it| it.1);
        let prefix = format!("{series}.");
        let micro = memchr::memmem::find_iter(constants, &prefix).find_map(|at| {
            let rest = &constants[at + prefix.len()..];
            let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
            (digits > 0 && rest.get(digits) == Some(&0)).then(|| String::from_utf8_lossy(&rest[..digits]))
        });
        micro.map_or(series, |micro| format!("{prefix}{micro}"))
    }
}

/// A program that links CPython statically need not export the symbol. From 3.10 a section of its own shows where it
/// is.
fn symbol(module: &Module, name: &str) -> Option<Range<u64>> {
    module.export(name).map(|symbol| symbol.range).or_else(|| {
        let image = module.image().filter(|it| it.export(EVAL).is_none() && it.section(".PyRuntime").is_some())?;
        let range = image.symbol_named(name)?.range;
        Some(module.to_process(range.start)..module.to_process(range.end))
    })
}
