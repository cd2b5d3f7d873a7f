//! The method instance that a frame of the JIT's code runs, from the map that Julia keeps for its own backtraces.

use super::library::RuntimeLibrary;
use super::objects::Object;

// The offsets in a node of libstdc++'s `std::map`, in words. The parent of the map's header is the root.
const PARENT: u64 = 1;
const LEFT: u64 = 2;
const RIGHT: u64 = 3;
const START: u64 = 4;
const SIZE: u64 = 5;
const INSTANCE: u64 = 6;
const MAX_HEIGHT: usize = 64;

/// It is sorted by the start of each function, the highest first.
pub struct Instances<'a> {
    root: Object<'a>,
}

impl<'a> Instances<'a> {
    pub fn find(julia: &'a RuntimeLibrary<'a>) -> Option<Self> {
        // The map is the second member of `JITDebugInfoRegistry`, which in 1.9 is a member of the JIT.
        // That offset is from x86-64's build. Where it is wrong, the check of the root refuses it.
        let (owner, offset) =
            if julia.minor? == 9 { ("jl_ExecutionEngine", 0x338) } else { ("_ZL13DebugRegistry", 0x38) };
        let module = julia.process.modules.iter().find(|module| module.name().starts_with("libjulia-codegen"))?;
        let variable = Object { julia, address: module.to_process(module.image()?.variable_named(owner, 8)?) };
        let header = Object { julia, address: variable.word(0)?.checked_add(offset)? };
        Some(Self { root: header.field(PARENT).filter(|root| root.word(PARENT) == Some(header.address))? })
    }

    pub fn at(&self, address: u64) -> Option<Object<'a>> {
        let mut node = self.root;
        for _ in 0..MAX_HEIGHT {
            node = match address.checked_sub(node.word(START)?) {
                None => node.field(RIGHT)?,
                Some(offset) if offset >= node.word(SIZE)? => node.field(LEFT)?,
                Some(_) => {
                    // From 1.12 the map holds code instances, which start with their method instance.
                    let found = node.field(INSTANCE)?;
                    let found = if found.is("CodeInstance") { found.field(0)? } else { found };
                    return found.is("MethodInstance").then_some(found);
                }
            };
        }
        None
    }
}
