//! An allocator or garbage collector met damaged memory.

use crate::arch;
use crate::diagnose::Crash;
use crate::diagnose::Layer;
use crate::diagnose::pointer::NULL_REGION;
use crate::diagnose::words::finding;
use crate::stack::Frame;
use lastgasp_report::{Finding, Kind, Language};

const ALLOCATOR_MESSAGES: [&str; 13] = [
    "free()",
    "malloc",
    "realloc()",
    "munmap_chunk()",
    "mremap_chunk()",
    "double free",
    "corrupted",
    "invalid fastbin",
    "invalid chunk size",
    "int_mallinfo()",
    "_int_memalign()",
    "tcache_thread_shutdown()",
    "break adjusted",
];
const LIBC_ALLOCATOR: [&str; 9] =
    ["free", "cfree", "malloc", "calloc", "realloc", "memalign", "posix_memalign", "aligned_alloc", "malloc_trim"];
/// The starts of the names of its inner functions, each with the function that may have left by a tail call to it.
const IN_LIBC: [(&str, &str); 8] = [
    ("int_free", "free"),
    ("int_malloc", "malloc"),
    ("int_realloc", "realloc"),
    ("int_memalign", "memalign"),
    ("mid_memalign", "memalign"),
    ("malloc2", "malloc"),
    ("calloc2", "calloc"),
    ("malloc_consolidate", "malloc"),
];
/// The starts of names in other allocators.
const OTHER_ALLOCATORS: [&str; 6] = ["je_", "rjem_", "tcmalloc::", "mi_free", "mi_malloc", "mi_page_"];
/// The same in Python's and Julia's allocators and collectors.
const IN_RUNTIMES: [&str; 20] = [
    "pymalloc_",
    "PyObject_Malloc",
    "PyObject_Free",
    "PyMem_Debug",
    "allocate_from_new_pool",
    "visit_decref",
    "visit_reachable",
    "update_refs",
    "subtract_refs",
    "move_unreachable",
    "deduce_unreachable",
    "gc_mark_",
    "gc_try_",
    "gc_sweep_",
    "gc_setmark",
    "gc_dump_queue",
    "sweep_",
    "jl_gc_small_alloc",
    "ijl_gc_small_alloc",
    "ijl_gc_pool_alloc",
];

pub fn find(crash: &Crash) -> Option<Finding> {
    let site = crash.site();
    let (summary, evidence) = match crash.libc_message() {
        Some(message) if is_allocators(message) => (
            format!("Heap corruption, found in {site}: {message}"),
            vec!["The allocator's own check failed.".to_owned()],
        ),
        Some(_) => return None,
        None => {
            let name = (crash.address().is_some() || crash.is_abort()).then(|| allocator(crash))??;
            let what = if name.ends_with("free") || name == "realloc" {
                "a bad pointer was freed, or the heap is corrupt"
            } else {
                "the heap is corrupt"
            };
            let evidence = crash
                .access_evidence()
                .into_iter()
                .chain([format!("`{name}` fails only on memory that other code has damaged.")]);
            (format!("Probably {what}: the crash is inside `{name}`, called from {site}."), evidence.collect())
        }
    };
    let tool = match crash.language() {
        Language::Python => "rerun with PYTHONMALLOC=debug, or under valgrind",
        Language::Julia => "rerun with --check-bounds=yes, and check each `ccall` and `unsafe_` call",
        Language::Native | Language::Unknown => "rerun under valgrind, or build with -fsanitize=address",
    };
    finding(Kind::HeapCorruption, summary, evidence, format!("the damage came earlier, perhaps in other code: {tool}."))
}

/// The interpreter, running a script and nothing else, found a number or garbage where an object's pointer belongs.
pub fn in_python_object(crash: &Crash) -> Option<Finding> {
    let pointer = crash.stray_address().and(crash.pointer()).filter(|&pointer| pointer != 0)?;
    let inside = crash.leading(&[Layer::Python]).len();
    let is_garbage = pointer < NULL_REGION || !crate::arch::is_canonical(pointer);
    crash.frames.get(inside).filter(|caller| inside > 0 && !caller.is_native() && is_garbage)?;
    let summary = format!(
        "Probably a Python object that was freed too early or overwritten: the interpreter found {pointer:#x} in place of a pointer, in {}.",
        crash.site()
    );
    let advice = "the damage came earlier, as by an extension's wrong reference count: rerun with PYTHONMALLOC=debug.";
    finding(Kind::HeapCorruption, summary, crash.access_evidence(), advice)
}

fn is_allocators(message: &str) -> bool {
    ALLOCATOR_MESSAGES.iter().any(|start| message.starts_with(start))
        || message.contains("malloc.c:")
        || message.contains("malloc assertion failure")
}

/// The outermost function of the allocator or collector that the thread crashed in.
pub fn allocator<'a>(crash: &Crash<'a>) -> Option<&'a str> {
    let system = crash.leading(&[Layer::System]);
    let in_libc = system.iter().rev().map(Frame::name).find(|name| LIBC_ALLOCATOR.contains(name));
    let by_jump = || system.iter().rev().find_map(|frame| entered_by_jump(crash, frame));
    let entry_of = |frame: &Frame| IN_LIBC.iter().find(|(start, _)| frame.name().starts_with(start)).map(|pair| pair.1);
    let by_inner_name = || system.iter().rev().find_map(entry_of);
    // A collector also runs finalizers, whose faults are their own: only the innermost frames count.
    let next = crash.frames[system.len()..].iter().take_while(|frame| frame.is_native());
    let mut machine_frames = 0;
    let reach = if crash.is_abort() { 4 } else { 2 };
    let mut innermost = next.take_while(|frame| {
        machine_frames += usize::from(!frame.shown.inlined);
        machine_frames <= reach
    });
    let is_other = |frame: &&Frame| {
        let is_runtime = matches!(frame.layer(), Layer::Python | Layer::Julia);
        OTHER_ALLOCATORS
            .iter()
            .chain(IN_RUNTIMES.iter().filter(|_| is_runtime))
            .any(|start| frame.name().starts_with(start))
    };
    in_libc.or_else(by_jump).or_else(by_inner_name).or_else(|| innermost.find(is_other).map(Frame::name))
}

/// Newer versions of `malloc` and `free` end in tail calls, so their own frames are gone. Without libc's debug info,
/// only the jumps in their code tell that a nameless function is part of them.
fn entered_by_jump(crash: &Crash, frame: &Frame) -> Option<&'static str> {
    const MAX_FUNCTIONS: usize = 16;
    let libc = frame.loaded_from().filter(|module| module.is_libc() && frame.shown.function.is_none())?;
    let function = arch::function_at(crash.process, frame.native.as_ref()?.machine.code_address())?;
    LIBC_ALLOCATOR.into_iter().find(|name| {
        let mut reached = Vec::from_iter(libc.export(name).map(|symbol| symbol.range.start));
        for next in 0..MAX_FUNCTIONS {
            let Some(&address) = reached.get(next) else { break };
            let targets = arch::jumps_out_of(crash.process, address);
            reached.extend(Vec::from_iter(targets.into_iter().filter(|target| !reached.contains(target))));
        }
        reached.iter().any(|target| function.contains(target))
    })
}
