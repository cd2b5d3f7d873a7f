//! The library that is preloaded into a process to catch its crash.
//!
//! `interpose` defines the functions of libc's through which a program could hide a crash, or see the agent.
//! `signals` decides whether a signal is a crash, while the program sees the dispositions and masks that it set.
//! `deliver` tells a collector about one, without allocating or taking any lock of the program's.

// The standard library's panic machinery would make up most of the agent, and of the loader's work on it.
#![cfg_attr(panic = "abort", no_std)]

mod arch;
mod deliver;
mod go;
mod interpose;
mod julia;
mod loader;
mod local;
mod process;
mod settings;
mod signals;
mod stacks;
mod sys;
mod text;

use core::ffi::{c_char, c_int};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use loader::objects;
use settings::Environment;

/// The kernel maps nothing this close below the main thread's stack.
const MAIN_STACK_ROOM: usize = 128 << 20;

unsafe extern "C" {
    static __libc_stack_end: usize;
}

#[used]
#[unsafe(link_section = ".init_array")]
static START: unsafe extern "C" fn(c_int, *const *const c_char, Environment) = start;

/// Runs before libc's own constructor, when `getenv` does not work yet.
unsafe extern "C" fn start(_count: c_int, arguments: *const *const c_char, environment: Environment) {
    static STARTED: AtomicBool = AtomicBool::new(false);
    if STARTED.swap(true, Relaxed) {
        return;
    }
    objects::start();
    // Two installations may both be preloaded, and a crash must still make one report.
    if objects::initial().find(|object| object.is_an_agent()).is_none_or(|first| !first.is_this_agent()) {
        return;
    }
    // SAFETY: the loader passes the environment, and runs constructors one at a time.
    unsafe { settings::load(environment) };
    if settings::get().disabled {
        return;
    }
    // SAFETY: the loader passes the arguments, which end in null as the environment does.
    process::start(unsafe { settings::entries(arguments) }.next().unwrap_or_default());
    // SAFETY: the loader sets it before any other code runs.
    local::get().note_own_stack(unsafe { __libc_stack_end }, MAIN_STACK_ROOM);
    if let Some(stack) = stacks::Stack::take(MAIN_STACK_ROOM) {
        stack.install();
    }
    signals::table::start();
    signals::mask::start();
}

/// Only one library gets the first turn among the constructors, and before glibc 2.34 libpthread takes it. Called before
/// each other library's, this still starts the agent ahead of those.
///
/// # Safety
/// The loader is running constructors.
unsafe fn start_late() {
    // SAFETY: libc's constructor sets it, to a valid environment.
    unsafe {
        let environment = settings::environ;
        if !environment.is_null() {
            start(0, core::ptr::null(), environment);
        }
    }
}

/// On the crash path the guard takes this as any other fault, and goes on.
#[cfg(panic = "abort")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    arch::trap()
}

/// Marks an object as an agent.
#[unsafe(export_name = "lastgasp_agent")]
static MARK: &u8 = &0;

/// gcc's AddressSanitizer refuses to start behind any preload unless it is told not to mind.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    c"verify_asan_link_order=0".as_ptr()
}
