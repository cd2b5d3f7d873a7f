//! What is kept of a crashed process, and its form as an ELF core.
//!
//! A [`Snapshot`] and its [`Memory`] are the one seam between capture and analysis.
#![forbid(unsafe_code)]

pub mod core_file;
mod event;
mod facts;
mod maps;
mod memory;
mod siginfo;
pub mod x86_64;

pub use event::Event;
pub use facts::*;
pub use maps::{Mapping, Maps};
pub use memory::{Memory, Segments};
pub use siginfo::SigInfo;
pub use x86_64 as arch;

pub const PAGE_SIZE: u64 = 4096;

/// All that is known of a process at one moment, except its memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    pub facts: Facts,
    pub event: Event,
    /// The crashed thread first.
    pub threads: Vec<Thread>,
    pub maps: Maps,
    pub auxv: Vec<u8>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Thread {
    /// The kernel's id, in the process's own PID namespace.
    pub id: u32,
    pub registers: arch::Registers,
    /// The floating-point and vector registers in `XSAVE` layout, or the 512 bytes of `FXSAVE`, or nothing.
    pub extended_state: Vec<u8>,
}

impl Snapshot {
    /// The value of an `AT_*` entry of the auxiliary vector.
    pub fn auxiliary(&self, key: u64) -> Option<u64> {
        auxiliary(&self.auxv, key)
    }

    pub fn module_path(&self, module: &ModuleFacts) -> &std::path::Path {
        self.maps.at(module.range.start).map_or("".as_ref(), |mapping| &mapping.path)
    }

    pub fn crashed_thread(&self) -> Option<&Thread> {
        self.threads.first().filter(|_| matches!(self.event, Event::Crashed(_)))
    }
}

/// The value of an `AT_*` entry of an auxiliary vector.
pub fn auxiliary(auxv: &[u8], key: u64) -> Option<u64> {
    let mut words = words(auxv);
    std::iter::from_fn(|| words.next().zip(words.next())).find(|entry| entry.0 == key).map(|entry| entry.1)
}

/// The whole machine words in `bytes`.
pub fn words(bytes: &[u8]) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator + '_ {
    bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word))
}

/// The texts in `bytes`, each of which ends in NUL.
pub fn nul_terminated(bytes: &[u8]) -> Vec<String> {
    bytes.split_inclusive(|&byte| byte == 0).map(text).collect()
}

/// The text up to the first NUL.
pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}
