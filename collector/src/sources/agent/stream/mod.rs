//! Decodes an agent's stream. A stream that is cut off still describes a crash; one without a header and a signal does not.

mod records;
#[cfg(test)]
mod tests;

use lastgasp_snapshot::{Maps, Segments, Snapshot, nul_terminated};
use lastgasp_wire::{self as wire, kind};
use std::io::Read;
use std::path::PathBuf;
use zerocopy::{FromBytes, IntoBytes};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("it does not start as a lastgasp stream does")]
    NotAStream,
    #[error("it has wire version {0}, and this collector reads version {v}", v = wire::VERSION)]
    Version(u32),
    #[error("it is from another architecture (ELF machine {0})")]
    Architecture(u32),
    #[error("it names no signal")]
    NoSignal,
}

/// What an agent said.
#[derive(Debug, Default)]
pub struct Crash {
    pub snapshot: Snapshot,
    /// Whether the agent got to the end, and so awaits a reply.
    pub is_complete: bool,
    pub wanted_store: Option<PathBuf>,
    /// What each passed descriptor is.
    pub roles: Vec<u8>,
    /// Whether the records have come to their end, or to a break.
    has_stopped: bool,
    flags: u32,
    thread_id: u32,
    memory: Vec<(u64, Vec<u8>)>,
    maps: Vec<u8>,
    command_line: Vec<u8>,
    environment: Vec<u8>,
    length: usize,
}

impl Crash {
    pub fn read(stream: &mut impl Read) -> Result<Self, Refusal> {
        let mut crash = Self::begin(stream)?;
        crash.finish(stream);
        Ok(crash)
    }

    /// Reads as far as the passed descriptors.
    pub fn begin(stream: &mut impl Read) -> Result<Self, Refusal> {
        let header = read::<wire::StreamHeader>(stream).filter(|header| header.magic == wire::MAGIC);
        let header = header.ok_or(Refusal::NotAStream)?;
        if header.version != wire::VERSION {
            return Err(Refusal::Version(header.version));
        }
        if header.machine != wire::arch::MACHINE {
            return Err(Refusal::Architecture(header.machine));
        }
        let mut crash = Self::default();
        crash.snapshot.facts.id = hex::encode(header.crash_id);
        let mut payload = Vec::new();
        let is_signal = crash.next_record(stream, &mut payload) == Some(kind::SIGNAL);
        is_signal.then(|| crash.take_signal(&payload)).flatten().ok_or(Refusal::NoSignal)?;
        crash.read_until(stream, kind::DESCRIPTORS);
        Ok(crash)
    }

    pub fn finish(&mut self, stream: &mut impl Read) {
        if !self.has_stopped {
            self.read_to_end(stream);
        }
        self.snapshot.maps = Maps::parse(std::mem::take(&mut self.maps));
        let facts = &mut self.snapshot.facts;
        facts.command_line = nul_terminated(&self.command_line);
        facts.environment = nul_terminated(&self.environment);
        if !self.is_complete {
            facts.partial = true;
            facts.notes.push("This report is partial: the process's account of the crash was cut off.".to_owned());
        }
    }

    /// Takes records up to the next `END`, or as far as they go.
    pub fn read_to_end(&mut self, stream: &mut impl Read) {
        self.read_until(stream, kind::END);
    }

    fn read_until(&mut self, stream: &mut impl Read, last: u32) {
        let mut payload = Vec::new();
        while let Some(kind) = self.next_record(stream, &mut payload) {
            if kind == kind::END {
                self.is_complete = true;
                break;
            }
            // A record that is too short for its kind costs only itself.
            let _ = self.take_record(kind, &payload);
            if kind == last {
                return;
            }
        }
        self.has_stopped = true;
    }

    /// The payload is as much as arrived of it.
    fn next_record(&mut self, stream: &mut impl Read, payload: &mut Vec<u8>) -> Option<u32> {
        let header: wire::RecordHeader = read(stream)?;
        self.length += size_of_val(&header) + header.length as usize;
        if header.length as usize > wire::MAX_PAYLOAD || self.length > wire::MAX_STREAM {
            return None;
        }
        payload.clear();
        let _ = stream.take(header.length.into()).read_to_end(payload);
        let is_useful = payload.len() == header.length as usize || matches!(header.kind, kind::MEMORY | kind::MAPS);
        is_useful.then_some(header.kind)
    }

    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    /// The memory that came in the stream.
    pub fn take_memory(&mut self) -> Segments<'static> {
        Segments::new(self.memory.drain(..).map(|(address, bytes)| (address, bytes.into())).collect())
    }
}

fn read<T: FromBytes + IntoBytes>(stream: &mut impl Read) -> Option<T> {
    let mut value = T::new_zeroed();
    stream.read_exact(value.as_mut_bytes()).ok().map(|()| value)
}
