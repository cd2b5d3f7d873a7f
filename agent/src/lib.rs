//! The library that is preloaded into a process to catch its crash.
//!
//! `signals` decides whether a signal is a crash, while the program sees the dispositions and masks that it set.
//! `crash` tells a collector about one, without allocating or taking any lock of the program's.

mod crash;
mod exits;
mod julia;
mod local;
mod next;
mod process;
mod settings;
mod signals;
mod stacks;
mod sys;
mod text;
mod threads;
mod unloaded;
mod x86_64;

use core::ffi::{c_char, c_int};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use x86_64 as arch;

#[used]
#[unsafe(link_section = ".init_array")]
static START: unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char) = start;

/// Runs before libc's own constructor, when `getenv` does not work yet.
unsafe extern "C" fn start(_count: c_int, arguments: *const *const c_char, environment: *const *const c_char) {
    static STARTED: AtomicBool = AtomicBool::new(false);
    if STARTED.swap(true, Relaxed) {
        return;
    }
    next::resolve_all();
    // SAFETY: the loader passes the environment, and runs constructors one at a time.
    unsafe { settings::load(environment) };
    if settings::get().disabled || !is_first_copy() {
        return;
    }
    // SAFETY: the loader passes the arguments, which end in null as the environment does.
    process::start(unsafe { settings::entries(arguments) }.next().unwrap_or_default());
    if let Some(stack) = stacks::Stack::take() {
        stack.install();
    }
    signals::table::start();
    signals::mask::start();
}

/// Only one library gets the first turn among the constructors, and before glibc 2.34 libpthread takes it. But every
/// library calls this profiler's hook before its own constructors, so the agent still starts ahead of those.
#[unsafe(no_mangle)]
extern "C" fn __gmon_start__() {
    // SAFETY: libc's constructor sets it, to a valid environment. The loader makes these calls one at a time.
    unsafe {
        let environment = settings::environ;
        if !environment.is_null() {
            start(0, core::ptr::null(), environment);
        }
    }
}

/// Two installations may both be preloaded, and a crash must still make one report.
fn is_first_copy() -> bool {
    #[unsafe(export_name = "lastgasp_agent")]
    static MARK: &u8 = &IDENTITY;
    static IDENTITY: u8 = 0;
    // SAFETY: the symbol is some copy's `MARK`. It is missing if this copy was opened privately.
    unsafe {
        libc::dlsym(libc::RTLD_DEFAULT, c"lastgasp_agent".as_ptr())
            .cast::<*const u8>()
            .as_ref()
            .is_none_or(|&first| first == &raw const IDENTITY)
    }
}

/// gcc's AddressSanitizer refuses to start behind any preload unless it is told not to mind.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    c"verify_asan_link_order=0".as_ptr()
}
