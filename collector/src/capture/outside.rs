//! Snapshots taken without an agent: of a running process, and from a kernel core.

use super::{Live, Stopped, describe_host, gather};
use crate::files::{Library, ProcessFiles, Root};
use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use jiff::Timestamp;
use lastgasp_analysis::{Detail, Process, attempt, first_fault};
use lastgasp_snapshot::core_file::Core;
use lastgasp_snapshot::{Event, Maps, Memory, Segments, Snapshot, nul_terminated, words};
use nix::unistd::Pid;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

/// The kernel allows a quarter of the stack's limit for arguments and environment, and never more than this.
const MAX_STARTUP_STRINGS: u64 = 6 << 20;
const MAX_VARIABLES: u64 = 1 << 14;
const MAX_VARIABLE_SIZE: usize = 128 << 10;

/// The process is stopped only until this returns.
pub fn of_running(pid: u32, library: &Library) -> Result<(Snapshot, Segments<'static>, ProcessFiles<'_>)> {
    const REMEDY: &str =
        "run this as its user or as root, or start it with `lastgasp run --snap-on SIGUSR2` and send it that signal";
    let path = PathBuf::from(format!("/proc/{pid}"));
    let folder = File::open(&path).ok().with_context(|| format!("there is no process {pid}; `ps -e` lists them"))?;
    let open = |name| {
        File::open(path.join(name)).map_err(|error| anyhow::anyhow!("cannot read process {pid}: {error}; {REMEDY}"))
    };
    let has_ended = std::fs::read(path.join("status"))
        .is_ok_and(|status| status.contains_str("\nState:\tZ") && status.contains_str("\nThreads:\t1\n"));
    ensure!(!has_ended, "process {pid} has ended, and only waits for its parent to collect its status");
    let (uid, memory) = (folder.metadata()?.uid(), open("mem")?);
    // The kernel gives such a process's files to root.
    ensure!(memory.metadata()?.uid() == uid, "process {pid} is not dumpable, so it keeps its memory to itself");
    let live = Live::new(Pid::from_raw(pid as i32), folder.into(), memory.into()).context("/proc is not mounted")?;
    let files = ProcessFiles::new(library, Root::of_process(open("root")?.into(), |name| live.open(name)));
    let contents = |name| live.contents(name).unwrap_or_default();
    let link = |name| {
        std::fs::read_link(path.join(name))
            .ok()
            .map(|path| path.to_string_lossy().trim_end_matches(" (deleted)").to_owned())
    };

    let mut snapshot = Snapshot { auxv: contents("auxv"), ..Snapshot::default() };
    let facts = &mut snapshot.facts;
    (facts.id, facts.time) = (format!("{:016x}", getrandom::u64()?), Timestamp::now());
    (facts.pid, facts.uid) = (pid, Some(uid));
    (facts.executable, facts.directory) = (link("exe").unwrap_or_default(), link("cwd"));
    (facts.command_line, facts.environment) =
        (nul_terminated(&contents("cmdline")), nul_terminated(&contents("environ")));
    facts.host = describe_host(&files.root, Some(&live));
    let stopped = Stopped::all(&live, &mut snapshot);
    if snapshot.threads.is_empty() && stopped.outcome.unresponsive > 0 {
        let place = contents("wchan");
        let place = if place.len() > 1 { format!(", in {}", place.to_str_lossy()) } else { String::new() };
        bail!(
            "cannot stop process {pid}: it waits inside the kernel{place} (state D), most often for a disk, a device or a \
             file server; try again when that has answered"
        );
    }
    if snapshot.threads.is_empty() {
        bail!("cannot stop process {pid}: ptrace is refused, or a debugger has it; {REMEDY}");
    }
    stopped.outcome.note_missed(&mut snapshot, 0);
    snapshot.maps = Maps::parse(contents("maps"));
    let memory = gather(&mut snapshot, &live, Some(&live), &files, None);
    add_later_variables(&mut snapshot, &live, &files);
    Ok((snapshot, memory, files))
}

/// Keeps of a kernel core what would have been kept of the process. `time` is when the core was written.
pub fn of_kernel_core(core: Core, time: Timestamp, files: &ProcessFiles) -> (Snapshot, Segments<'static>) {
    let Core { mut snapshot, memory, is_truncated, .. } = core;
    // A debugger's core of a running process names no signal, or the one that stopped it.
    if matches!(snapshot.event, Event::Crashed(signal) if matches!(signal.number(), 0 | libc::SIGSTOP | libc::SIGINT)) {
        snapshot.event = Event::Sampled;
    }
    // From its contents, so that a core imported twice is stored once.
    let mut hasher = DefaultHasher::new();
    (&snapshot.auxv, snapshot.facts.pid).hash(&mut hasher);
    snapshot.threads.iter().for_each(|thread| thread.registers.general().hash(&mut hasher));
    memory.ranges().for_each(|range| range.hash(&mut hasher));
    let executable = snapshot.auxiliary(libc::AT_ENTRY).and_then(|entry| snapshot.maps.at(entry));
    let executable = executable.map(|mapping| mapping.path.to_string_lossy().into_owned());
    let startup = startup_strings(&snapshot, &memory);

    let facts = &mut snapshot.facts;
    (facts.id, facts.time, facts.executable) =
        (format!("{:016x}", hasher.finish()), time, executable.unwrap_or_default());
    if let Some(strings) = startup {
        (facts.command_line, facts.environment) = strings;
    }
    if is_truncated {
        facts.notes.push("The core is truncated, so frames and values may be missing.".to_owned());
    }
    let notes = facts.notes.len();
    let mut kept = gather(&mut snapshot, &memory, None, files, None);
    // Unwinding needs the modules, and what is worth keeping depends on the fault.
    let mut failures = Vec::new();
    let first = attempt(&mut failures, "details of the fault", |_| {
        first_fault(&Process::new(&snapshot, &memory, files, Detail::Symbols))
    });
    snapshot.facts.notes.append(&mut failures);
    if let Some(first) = first.flatten() {
        (snapshot.event, snapshot.facts.trap, snapshot.threads[0]) =
            (Event::Crashed(first.signal), Some(first.trap), first.thread);
        snapshot.facts.handlers.insert(first.signal.number(), first.handler);
        snapshot.facts.notes.truncate(notes);
        kept = gather(&mut snapshot, &memory, None, files, None);
    }
    add_later_variables(&mut snapshot, &memory, files);
    (snapshot, kept)
}

/// The arguments and the environment, which the kernel put at the top of the stack, just before the executable's name.
fn startup_strings(snapshot: &Snapshot, memory: &dyn Memory) -> Option<(Vec<String>, Vec<String>)> {
    let (platform, end) = (snapshot.auxiliary(libc::AT_PLATFORM)?, snapshot.auxiliary(libc::AT_EXECFN)?);
    let bytes =
        memory.bytes(platform, end.checked_sub(platform).filter(|&size| size <= MAX_STARTUP_STRINGS)? as usize)?;
    let strings = bytes[bytes.find_byte(0)?..].trim_start_with(|letter| letter == '\0');
    let first = end - strings.len() as u64;
    // Further down is `argc`, and then `argv[0]`.
    let bottom = snapshot.maps.at(platform)?.range.start.max((platform & !7).saturating_sub(MAX_STARTUP_STRINGS));
    let below: Vec<u64> = words(&memory.bytes(bottom, (platform - bottom) as usize)?).collect();
    let mut arguments = nul_terminated(strings);
    let count = below.windows(2).rfind(|pair| pair[1] == first && (1..=arguments.len() as u64).contains(&pair[0]))?[0];
    let environment = arguments.split_off(count as usize);
    Some((arguments, environment))
}

/// Adds what the program has set since it started, whose values must be kept out of the report just the same.
fn add_later_variables(snapshot: &mut Snapshot, memory: &dyn Memory, files: &ProcessFiles) {
    let process = Process::new(snapshot, memory, files, Detail::Symbols);
    // An executable that uses `environ` has the copy that counts, and libc's stays null.
    let array = process
        .modules
        .iter()
        .find_map(|module| memory.word(module.export("__environ")?.range.start).filter(|&array| array != 0));
    let entries =
        (0..MAX_VARIABLES).map_while(|index| memory.word(array?.checked_add(8 * index)?).filter(|&entry| entry != 0));
    let current: Vec<_> = entries.filter_map(|entry| memory.c_string(entry, MAX_VARIABLE_SIZE)).collect();
    let known: std::collections::HashSet<_> = snapshot.facts.environment.iter().cloned().collect();
    snapshot
        .facts
        .environment
        .extend(current.iter().map(|entry| entry.to_str_lossy().into_owned()).filter(|entry| !known.contains(entry)));
}
