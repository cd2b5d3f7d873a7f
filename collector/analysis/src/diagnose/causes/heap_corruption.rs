//! An allocator or garbage collector met damaged memory.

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
const LIBC_ALLOCATOR: [&str; 12] = [
    "free",
    "cfree",
    "malloc",
    "calloc",
    "realloc",
    "memalign",
    "posix_memalign",
    "aligned_alloc",
    "int_free",
    "int_malloc",
    "malloc_consolidate",
    "malloc_trim",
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
            let name = allocator(crash).filter(|_| crash.address().is_some() || crash.is_abort())?.name();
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
        Language::Native => "rerun under valgrind, or build with -fsanitize=address",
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

/// The outermost frame of the allocator or collector that the thread crashed in.
pub fn allocator<'a>(crash: &Crash<'a>) -> Option<&'a Frame<'a>> {
    let system = crash.leading(&[Layer::System]);
    let in_libc = system.iter().rfind(|frame| LIBC_ALLOCATOR.contains(&frame.name()));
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
    in_libc.or_else(|| innermost.find(is_other))
}
