//! Finds the ELF objects in the memory map, and pins each one's file if it is still the one that was loaded.

use super::Live;
use super::link_map::{Loaded, dynamic_value};
use super::recorder::Recorder;
use super::stacks::{self, Stack};
use crate::address_space;
use crate::files::{self, FileIdentity, ProcessFiles};
use foldhash::HashMap;
use lastgasp_binary::image::{Headers, Image};
use lastgasp_snapshot::cpu::MIN_PAGE_SIZE;
use lastgasp_snapshot::{Mapping, Memory, ModuleFacts, Origin, Snapshot};
use nix::fcntl::AtFlags;
use nix::sys::stat::fstatat;
use object::read::elf::ProgramHeader;
use object::{LittleEndian as LE, elf};
use std::cell::{LazyCell, RefCell};
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::iter::once_with;

/// Linkers put the program headers and the build id within this much, though `patchelf` may move them.
const USUAL_HEADER_SIZE: usize = 1024;
const MAX_OPEN_FOLDERS: usize = 16;
const MAX_UNWIND_SEGMENT: u64 = 32 << 20;
/// How many calls in missing files are kept, and enough bytes for one.
const MOST_CALLS: usize = 64;
const CALL_SIZE: u64 = 16;
/// A small module's variables are kept whole, if it is the one that crashed.
const SMALL_DATA: u64 = 16 << 10;

struct Finder<'a> {
    snapshot: &'a Snapshot,
    memory: &'a Recorder<'a>,
    /// The loader's entries, keyed by the inode and path of their file.
    loaded: HashMap<(u64, &'a OsStr), Vec<&'a Loaded>>,
    live: Option<&'a Live>,
    files: &'a ProcessFiles<'a>,
    folders: RefCell<HashMap<&'a OsStr, Option<File>>>,
}

/// Where the address space may not hold all files, gives it to those with code on a stack: the crashed thread's
/// before the others', and the smallest first.
pub fn map_those_in_use_first(snapshot: &Snapshot, memory: &dyn Memory, files: &ProcessFiles) {
    if address_space::limit().is_none() {
        return;
    }
    let stacks = stacks::keep(snapshot, &Recorder::new(memory, &snapshot.maps));
    for threads in [1, snapshot.threads.len()] {
        let code = possible_code(snapshot, &stacks, threads).filter_map(|address| snapshot.maps.at(address));
        let paths: BTreeSet<_> = code.filter(|code| code.executable && code.is_file()).map(|code| &code.path).collect();
        let mut opened: Vec<_> = paths.into_iter().filter_map(|path| Some((path, files.root.open(path)?))).collect();
        opened.sort_by_key(|(_, (_, identity))| identity.size());
        for (path, (file, identity)) in opened {
            files.images.load(path, &file, identity);
        }
    }
}

/// The position of each of the first `threads`, and each possible return address.
fn possible_code<'a>(snapshot: &'a Snapshot, stacks: &'a [Stack], threads: usize) -> impl Iterator<Item = u64> + 'a {
    let positions = snapshot.threads.iter().take(threads).map(|thread| thread.registers.pc());
    let stacks = stacks.iter().filter(move |stack| stack.thread < threads);
    positions.chain(stacks.flat_map(|stack| stack.possible_returns(snapshot)))
}

pub fn find(
    snapshot: &Snapshot,
    memory: &Recorder,
    loaded: &[Loaded],
    live: Option<&Live>,
    files: &ProcessFiles,
) -> Vec<ModuleFacts> {
    let mut by_file = HashMap::<_, Vec<_>>::default();
    for (loaded, mapping) in loaded.iter().filter_map(|loaded| Some((loaded, snapshot.maps.at(loaded.dynamic)?))) {
        by_file.entry((mapping.inode, mapping.path.as_os_str())).or_default().push(loaded);
    }
    let finder = Finder { snapshot, memory, loaded: by_file, live, files, folders: RefCell::default() };
    let mut modules: Vec<ModuleFacts> = Vec::new();
    for (index, code) in
        snapshot.maps.iter().enumerate().filter(|(_, mapping)| mapping.executable && !mapping.is_device())
    {
        if modules.last().is_some_and(|last| last.range.end > code.range.start) {
            continue;
        }
        let is_vdso = snapshot.auxiliary(libc::AT_SYSINFO_EHDR) == Some(code.range.start);
        modules.extend(if is_vdso {
            finder.vdso(code)
        } else {
            code.is_file().then(|| finder.mapped_file(index)).flatten()
        });
    }
    modules.sort_by_key(|module| module.range.start);
    modules
}

/// A file that could not be read at the time of the crash may be by now, and the user may have a copy of one that is gone.
/// Without a build id, nothing else would find either.
pub fn pin_modules_missing_at_capture(snapshot: &Snapshot, memory: &dyn Memory, files: &ProcessFiles) {
    let has_copies = !files::own_folders().is_empty();
    let missing = snapshot.facts.modules.iter().filter(|module| match module.origin {
        Origin::File(_) => has_copies && module.build_id.is_none(),
        ref origin => *origin == Origin::Missing,
    });
    let found = LazyCell::new(|| {
        let found = files.share();
        find(snapshot, &Recorder::new(memory, &snapshot.maps), &[], None, &found);
        found
    });
    for module in missing {
        let fits = |image: &&Image| !matches!(module.origin, Origin::File(it) if it.size != image.data.len() as u64);
        found.pinned(module).filter(fits).into_iter().for_each(|image| files.pin(module, image));
    }
}

impl<'a> Finder<'a> {
    fn vdso(&self, mapping: &Mapping) -> Option<ModuleFacts> {
        let bytes = self.memory.keep(mapping.range.start, mapping.size().min(1 << 20));
        let headers = Headers::parse(&bytes)?;
        let bias = mapping.range.start.wrapping_sub(headers.extent()?.start);
        let origin = Origin::Memory(mapping.range.start..mapping.range.start + bytes.len() as u64);
        Some(ModuleFacts { range: mapping.range.clone(), bias, build_id: headers.build_id(), origin })
    }

    /// The module that the executable mapping at `index` belongs to.
    fn mapped_file(&self, index: usize) -> Option<ModuleFacts> {
        let (maps, code) = (&self.snapshot.maps, &self.snapshot.maps[index]);
        let is_part = |mapping: &&Mapping| mapping.is_of_same_file(code);
        let first = maps[..=index].iter().rev().take(16).filter(is_part).find(|mapping| mapping.offset == 0)?;
        let mut candidates = self.candidates(code).peekable();
        // A page of nothing but headers shows the file as it is now, which is quicker to read. Code may have been patched.
        let shows_file = self.live.is_some() && !first.writable && !first.executable;
        let known = candidates.peek().copied().filter(|(_, file)| shows_file && file.is_mapped_by(first));
        let keep = |size: usize| match known {
            Some((image, _)) => self.memory.keep_known(first.range.start, &image.data[..size.min(image.data.len())]),
            None => self.memory.some_bytes(first.range.start, size),
        };
        let (usual, page) = (keep(USUAL_HEADER_SIZE), LazyCell::new(|| keep(MIN_PAGE_SIZE as usize)));
        let (start, in_memory) = match Headers::parse(&usual).filter(|headers| self.is_enough(headers, usual.len())) {
            Some(headers) => (&usual, Some(headers)),
            None => (&*page, Headers::parse(&page)),
        };
        let file = candidates.find(|(image, file)| match in_memory.and_then(|headers| headers.build_id_bytes()) {
            Some(id) => image.headers().build_id_bytes() == Some(id),
            None => self.seems_loaded(code, start, image, file),
        });
        let has_only_headers = self.live.is_none() && in_memory.is_some_and(|it| it.build_id_bytes().is_none());
        let file = file.or_else(|| has_only_headers.then(|| self.files.copy_of(&code.path, start))?);

        // The load bias comes from the code, since Julia may map a library a second time, read-only.
        let placed = file
            .as_ref()
            .map(|(image, _)| *image.headers())
            .or(in_memory)
            .and_then(|headers| place(&headers, &maps[index..], self.snapshot.page_size()));
        let is_unplaced = placed.is_none();
        let mut module = placed.unwrap_or_else(|| {
            let end = maps[index..].iter().take_while(is_part).last().map_or(code.range.end, |last| last.range.end);
            ModuleFacts { range: first.range.start..end, bias: first.range.start, ..ModuleFacts::default() }
        });
        let copies = self.loaded.get(&(code.inode, code.path.as_os_str()));
        let listed = copies.into_iter().flatten().find(|loaded| is_unplaced || loaded.bias == module.bias);
        let is_intact = |listed| match (&file, is_unplaced) {
            (_, true) => code.deleted || start.is_empty() && self.live.is_none(),
            (Some((image, _)), false) => self.is_relocated(image, listed),
            (None, false) => true,
        };
        match (listed, &file) {
            (Some(listed), _) if !is_intact(listed) => module.origin = Origin::Overwritten,
            (_, Some((image, file))) if !is_unplaced => {
                (module.origin, module.build_id) = (Origin::File(file.version), image.build_id());
                self.files.pin(&module, image);
            }
            // The file is not ELF. A JIT may keep its code in one.
            _ if in_memory.is_none() && !start.is_empty() => return None,
            _ => module.build_id = in_memory.and_then(|headers| headers.build_id()),
        }
        // An overwritten file's headers are the new file's, and may describe more than is mapped.
        if !maps.at(module.range.start).is_some_and(|mapping| is_part(&mapping)) {
            module.range.start = first.range.start;
        }
        Some(module)
    }

    /// Whether headers that were read from `size` bytes tell which file it is. Without a build id or a live process to
    /// ask, more bytes are the only evidence.
    fn is_enough(&self, headers: &Headers, size: usize) -> bool {
        let end = |notes: &elf::ProgramHeader64<LE>| notes.p_offset(LE).saturating_add(notes.p_filesz(LE));
        let lacks_notes =
            || headers.of_type(elf::PT_NOTE).any(|notes| (size as u64 + 1..=MIN_PAGE_SIZE).contains(&end(notes)));
        headers.build_id_bytes().is_some() || self.live.is_some() && !lacks_notes()
    }

    /// The file at the mapping's path, and then the mapped file itself, which needs privileges.
    fn candidates(&self, code: &'a Mapping) -> impl Iterator<Item = (&'static Image, FileIdentity)> {
        let by_path = once_with(|| self.files.root.open(&code.path)).flatten();
        let by_mapping =
            once_with(|| self.live.map(|live| live.mapped_files(code, &self.files.root))).flatten().flatten();
        let opened = by_path
            .chain(by_mapping.filter_map(files::with_contents))
            .filter_map(|(file, identity)| Some((self.files.images.load(&code.path, &file, identity)?, identity)));
        self.known_file(code).into_iter().chain(opened)
    }

    /// Most libraries share a few folders, and walking each one's whole path would take most of a capture's time.
    fn known_file(&self, code: &'a Mapping) -> Option<(&'static Image, FileIdentity)> {
        let (folder, name) = (code.path.parent().filter(|_| self.files.images.is_warm())?, code.path.file_name()?);
        let mut folders = self.folders.borrow_mut();
        if folders.len() == MAX_OPEN_FOLDERS {
            folders.clear();
        }
        let folder = folders.entry(folder.as_os_str()).or_insert_with(|| self.files.root.open_folder(folder));
        let identity = fstatat(folder.as_ref()?, name, AtFlags::AT_SYMLINK_NOFOLLOW).ok()?.into();
        Some((self.files.images.known(&identity)?, identity))
    }

    /// Whether the file is the one that was loaded, for a module that has no build id to compare.
    fn seems_loaded(&self, code: &Mapping, start: &[u8], image: &Image, file: &FileIdentity) -> bool {
        // A mapped inode's number is not given to another file while the process lives.
        let is_mapped_inode = file.inode == code.inode;
        let is_older = i128::from(file.changed) <= self.snapshot.facts.time.as_nanosecond();
        // Overlay file systems, and kernel cores, give no inode to compare.
        let is_unmoved = !code.deleted && is_older && (is_mapped_inode || !start.is_empty());
        image.data.starts_with(&start[..start.len().min(image.data.len())])
            && (is_unmoved || is_mapped_inode && self.live.is_some())
    }

    /// The loader adds the bias to the addresses in the dynamic section. Rewriting the file in place undoes that.
    fn is_relocated(&self, image: &Image, listed: &Loaded) -> bool {
        let Some(dynamic) = image.headers().of_type(elf::PT_DYNAMIC).next() else { return true };
        let entries = dynamic.dynamic(LE, image.data).ok().flatten().unwrap_or_default();
        let in_file =
            entries.iter().find(|entry| entry.d_tag.get(LE) == elf::DT_STRTAB).map(|entry| entry.d_val.get(LE));
        let in_memory = dynamic_value(self.memory, listed.dynamic, elf::DT_STRTAB)
            .filter(|_| dynamic.p_flags(LE).contains(elf::PF_W));
        listed.dynamic == listed.bias.wrapping_add(dynamic.p_vaddr(LE))
            && in_memory.zip(in_file).is_none_or(|(loaded, on_disk)| loaded == on_disk.wrapping_add(listed.bias))
    }
}

/// The module whose code is the first of these mappings.
fn place(headers: &Headers, mappings: &[Mapping], page_size: u64) -> Option<ModuleFacts> {
    let code = mappings.first()?;
    let holds_code = |load: &&elf::ProgramHeader64<LE>| {
        let (offset, size) = load.file_range(LE);
        load.p_flags(LE).contains(elf::PF_X)
            && (offset - offset % page_size..offset.saturating_add(size)).contains(&code.offset)
    };
    let load = headers.loads().find(holds_code)?;
    let bias =
        code.range.start.wrapping_sub(code.offset).wrapping_add(load.p_offset(LE)).wrapping_sub(load.p_vaddr(LE));
    let extent = headers.extent()?;
    let mut range = bias.wrapping_add(extent.start - extent.start % page_size)..bias.wrapping_add(extent.end);
    // The kernel leaves the gaps between the loader's segments free. An old glibc's is 2 MiB, and libraries land in it.
    let is_in_gap = |mapping: &&Mapping| {
        let (start, end) = (mapping.range.start.wrapping_sub(bias), mapping.range.end.wrapping_sub(bias));
        let overlaps = |load: &elf::ProgramHeader64<LE>| {
            start < load.p_vaddr(LE).saturating_add(load.p_memsz(LE)) && load.p_vaddr(LE) < end
        };
        mapping.readable && !mapping.is_of_same_file(code) && !headers.loads().any(overlaps)
    };
    let stranger = mappings.iter().take_while(|mapping| mapping.range.start < range.end).find(is_in_gap);
    range.end = stranger.map_or(range.end, |stranger| stranger.range.start);
    range.contains(&code.range.start).then(|| ModuleFacts { range, bias, ..ModuleFacts::default() })
}

/// Keeps the code at the fault, a small crashing module's variables, and the unwind tables of deleted files on a stack.
pub fn keep_what_files_lack(snapshot: &Snapshot, memory: &Recorder, stacks: &[Stack]) {
    let modules = &snapshot.facts.modules;
    if let Some(pc) = snapshot.crashed_thread().map(|thread| thread.registers.pc()) {
        memory.keep(pc.wrapping_sub(64), 64);
        memory.keep(pc, 64);
        for module in modules.iter().filter(|module| module.range.contains(&pc)) {
            let parts = snapshot.maps[snapshot.maps.position(module.range.start)..]
                .iter()
                .take_while(|part| part.range.start < module.range.end);
            parts
                .filter(|part| part.writable && part.size() <= SMALL_DATA)
                .for_each(|part| drop(memory.keep(part.range.start, part.size())));
        }
    }
    let missing: Vec<_> = modules.iter().filter(|module| module.origin == Origin::Missing).collect();
    if missing.is_empty() {
        return;
    }
    // A return address is believed only after a call.
    let is_missing_code = |address: &u64| {
        missing.iter().any(|module| module.range.contains(address))
            && snapshot.maps.at(*address).is_some_and(|mapping| mapping.executable)
    };
    for address in possible_code(snapshot, stacks, 1).filter(is_missing_code).take(MOST_CALLS) {
        memory.keep(address.wrapping_sub(CALL_SIZE), CALL_SIZE);
    }
    let addresses = possible_code(snapshot, stacks, snapshot.threads.len());
    let touched: BTreeSet<_> =
        addresses.filter_map(|address| missing.iter().position(|module| module.range.contains(&address))).collect();
    for module in touched.into_iter().map(|index| missing[index]) {
        let start = memory.keep(module.range.start, MIN_PAGE_SIZE);
        let segment = Headers::parse(&start).and_then(|headers| headers.unwind_segment());
        // It is copied twice on its way to the unwinder.
        let fits = |size: u64| size <= MAX_UNWIND_SEGMENT && address_space::has_room_for(3 * size);
        if let Some(segment) = segment.filter(|segment| fits(segment.p_filesz(LE))) {
            memory.keep(module.bias.wrapping_add(segment.p_vaddr(LE)), segment.p_filesz(LE));
        }
    }
}
