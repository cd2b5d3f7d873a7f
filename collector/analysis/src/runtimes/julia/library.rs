//! Finds Julia's runtime library in a process, and tells its version.

use super::lines::Lines;
use crate::code;
use crate::process::{MachineFrame, Module, Process};
use lastgasp_snapshot::Memory;

pub struct RuntimeLibrary<'a> {
    pub process: &'a Process<'a>,
    pub module: &'a Module<'a>,
    pub version: Option<String>,
    /// How this version keeps the lines of interpreted code, if that is known.
    pub lines: Option<Lines>,
}

impl<'a> RuntimeLibrary<'a> {
    pub fn find(process: &'a Process<'a>) -> Option<Self> {
        let module = process.modules.iter().find(|module| module.name().starts_with("libjulia-internal"))?;
        let version = module.export("ijl_ver_string").and_then(|function| {
            String::from_utf8(process.c_string(code::first_address_taken(process, function.range)?, 64)?).ok()
        });
        Some(Self { process, module, lines: version.as_deref().and_then(Lines::of), version })
    }

    /// The symbol of the runtime's function that a frame is in, without the `i` that the exported ones start with.
    pub fn function_at(&self, frame: &MachineFrame) -> Option<&'static str> {
        let address = Some(frame.code_address()).filter(|address| self.module.facts.range.contains(address))?;
        let name = str::from_utf8(self.module.symbol_at(address)?.name).ok()?;
        Some(name.strip_prefix('i').unwrap_or(name))
    }
}
