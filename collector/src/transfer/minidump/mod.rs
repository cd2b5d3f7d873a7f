//! Writes a snapshot as a minidump, in Breakpad's dialect for Linux.

mod cpu;
mod part;

use anyhow::{Context, Result};
use lastgasp_snapshot::{Segments, Snapshot};
use minidump_common::format::{self as md, MINIDUMP_LOCATION_DESCRIPTOR as Location, MINIDUMP_STREAM_TYPE as Stream};
use part::Part;
use scroll::ctx::TryFromCtx;
use scroll::{Endian, LE, Pread, Pwrite};

#[derive(Default)]
struct Writer {
    bytes: Vec<u8>,
    streams: Vec<md::MINIDUMP_DIRECTORY>,
}

pub fn encode(snapshot: &Snapshot, memory: &Segments) -> Result<Vec<u8>> {
    let facts = &snapshot.facts;
    let mut out = Writer::default();
    out.part(zeroed::<md::MINIDUMP_HEADER>()?)?;

    // A stack walker reads a stack from one piece only.
    let pieces = super::contiguous(memory).into_iter().map(|(start_of_memory_range, bytes)| {
        Ok(md::MINIDUMP_MEMORY_DESCRIPTOR { start_of_memory_range, memory: out.raw(&bytes)? })
    });
    let pieces = pieces.collect::<Result<Vec<_>>>()?;
    let (mut threads, mut names) = (Vec::new(), Vec::new());
    for thread in &snapshot.threads {
        let stack = pieces
            .iter()
            .find(|piece| piece.start_of_memory_range + u64::from(piece.memory.data_size) > thread.registers.sp());
        let thread_context = out.raw(&cpu::context(thread)?)?;
        threads.push(md::MINIDUMP_THREAD {
            thread_id: thread.id,
            stack: stack.copied().unwrap_or_default(),
            thread_context,
            ..zeroed()?
        });
        if let Some(name) = facts.thread_names.get(&thread.id) {
            names.push(md::MINIDUMP_THREAD_NAME { thread_id: thread.id, thread_name_rva: out.text(name)?.into() });
        }
    }
    if let (Some(signal), Some(thread)) = (snapshot.event.signal(), threads.first()) {
        let exception_record = md::MINIDUMP_EXCEPTION {
            exception_code: signal.number() as u32,
            exception_flags: signal.code() as u32,
            exception_address: signal.address().unwrap_or(0),
            ..zeroed()?
        };
        let exception = md::MINIDUMP_EXCEPTION_STREAM {
            thread_id: thread.thread_id,
            exception_record,
            thread_context: thread.thread_context,
            ..zeroed()?
        };
        let location = out.part(exception)?;
        out.stream(Stream::ExceptionStream, location);
    }
    let modules = out.modules(snapshot)?;
    out.list(Stream::ThreadListStream, threads)?;
    out.list(Stream::ThreadNamesStream, names)?;
    out.list(Stream::MemoryListStream, pieces)?;
    out.list(Stream::ModuleListStream, modules)?;

    let system = md::MINIDUMP_SYSTEM_INFO {
        processor_architecture: cpu::processor(snapshot.architecture) as u16,
        platform_id: md::PlatformId::Linux as u32,
        csd_version_rva: out.text(facts.host.kernel.as_deref().unwrap_or_default())?,
        ..zeroed()?
    };
    let location = out.part(system)?;
    out.stream(Stream::SystemInfoStream, location);
    let (command_line, status) = (facts.command_line.join("\0") + "\0", format!("Pid:\t{}\n", facts.pid));
    let texts = [
        (Stream::LinuxMaps, snapshot.maps.text()),
        (Stream::LinuxAuxv, &snapshot.auxv),
        (Stream::LinuxCmdLine, command_line.as_bytes()),
        (Stream::LinuxProcStatus, status.as_bytes()),
    ];
    for (kind, text) in texts {
        let location = out.raw(text)?;
        out.stream(kind, location);
    }
    out.finish(facts.time.as_second() as u32)
}

impl Writer {
    fn raw(&mut self, bytes: &[u8]) -> Result<Location> {
        let rva = self.bytes.len() as u32;
        self.bytes.extend(bytes);
        u32::try_from(self.bytes.len()).ok().context("a minidump cannot hold more than 4 GiB")?;
        Ok(Location { data_size: bytes.len() as u32, rva })
    }

    fn part<T: Part>(&mut self, part: T) -> Result<Location> {
        self.raw(&part.encode()?)
    }

    fn text(&mut self, text: &str) -> Result<u32> {
        let units: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        Ok(self.raw(&[&(units.len() as u32).to_le_bytes()[..], &units, &[0, 0]].concat())?.rva)
    }

    fn stream(&mut self, kind: Stream, location: Location) {
        self.streams.push(md::MINIDUMP_DIRECTORY { stream_type: kind as u32, location });
    }

    fn list<T: Part>(&mut self, kind: Stream, parts: Vec<T>) -> Result<()> {
        let rva = self.part(parts.len() as u32)?.rva;
        parts.into_iter().try_for_each(|part| self.part(part).map(drop))?;
        self.stream(kind, Location { data_size: self.bytes.len() as u32 - rva, rva });
        Ok(())
    }

    /// Readers take the first module for the executable.
    fn modules(&mut self, snapshot: &Snapshot) -> Result<Vec<md::MINIDUMP_MODULE>> {
        let mut modules: Vec<_> =
            snapshot.facts.modules.iter().map(|module| (module, snapshot.module_path(module))).collect();
        modules.sort_by_key(|(_, path)| *path != &snapshot.facts.executable);
        let entries = modules.into_iter().map(|(module, path)| {
            let build_id = module.build_id.as_ref().and_then(|id| hex::decode(id).ok()).unwrap_or_default();
            Ok(md::MINIDUMP_MODULE {
                base_of_image: module.range.start,
                size_of_image: module.range.end.wrapping_sub(module.range.start) as u32,
                module_name_rva: self.text(&path.to_string_lossy())?,
                cv_record: self.raw(&[&(md::CvSignature::Elf as u32).to_le_bytes()[..], &build_id].concat())?,
                ..zeroed()?
            })
        });
        entries.collect()
    }

    fn finish(mut self, time_date_stamp: u32) -> Result<Vec<u8>> {
        let header = md::MINIDUMP_HEADER {
            signature: md::MINIDUMP_SIGNATURE,
            version: md::MINIDUMP_VERSION,
            stream_count: self.streams.len() as u32,
            stream_directory_rva: self.bytes.len() as u32,
            time_date_stamp,
            ..zeroed()?
        };
        std::mem::take(&mut self.streams).into_iter().try_for_each(|entry| self.part(entry).map(drop))?;
        self.bytes.pwrite_with(header, 0, LE)?;
        Ok(self.bytes)
    }
}

/// Few of the format's structures implement `Default`.
fn zeroed<T: TryFromCtx<'static, Endian, Error = scroll::Error>>() -> Result<T> {
    Ok([0; 256].pread_with(0, LE)?)
}
