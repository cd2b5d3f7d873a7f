//! `SIGEV_THREAD`: libc runs the program's function in a thread of its own making, often with every signal blocked.

use super::threads;
use crate::loader::next::Function;
use crate::process;
use core::ffi::{CStr, c_int};
use core::sync::atomic::{AtomicUsize, Ordering::*};

/// `struct sigevent`, with the member of its union that `SIGEV_THREAD` uses.
#[derive(Clone, Copy)]
#[repr(C)]
struct Event {
    value: usize,
    signal: c_int,
    kind: c_int,
    function: usize,
    rest: [usize; 5],
}

/// Each distinct function gets a wrapper of its own, so that the value stays the program's and nothing needs freeing.
static FUNCTIONS: [AtomicUsize; WRAPPERS.len()] = [const { AtomicUsize::new(0) }; _];

macro_rules! wrappers {
    ($($slot:literal)*) => { &[$(wrapper::<$slot>),*] };
}
const WRAPPERS: &[extern "C" fn(usize)] = wrappers!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

extern "C" fn wrapper<const SLOT: usize>(value: usize) {
    threads::prepare_libc_thread();
    // SAFETY: the program gave it as the function for this value.
    unsafe { core::mem::transmute::<usize, extern "C" fn(usize)>(FUNCTIONS[SLOT].load(Acquire))(value) }
}

impl Event {
    fn wrap(&mut self) {
        let is_wrapped = WRAPPERS.iter().any(|&wrapper| wrapper as usize == self.function);
        if self.kind != libc::SIGEV_THREAD || self.function == 0 || is_wrapped || !process::is_watched() {
            return;
        }
        let claim = |slot: &AtomicUsize| {
            slot.compare_exchange(0, self.function, AcqRel, Acquire).err().is_none_or(|held| held == self.function)
        };
        if let Some(slot) = FUNCTIONS.iter().position(claim) {
            self.function = WRAPPERS[slot] as usize;
        }
    }
}

/// libc reads a request's event only when the request is done, so it is changed where it is.
///
/// # Safety
/// `request` is null or valid.
unsafe fn wrap_request(request: *mut libc::aiocb) {
    if !request.is_null() {
        // SAFETY: the caller's promise.
        unsafe { (*(&raw mut (*request).aio_sigevent).cast::<Event>()).wrap() };
    }
}

/// # Safety
/// The arguments are what the function requires.
unsafe fn call(hidden: Function, library: &CStr, arguments: [usize; 4]) -> c_int {
    // SAFETY: the caller's promise. The library is never closed.
    unsafe {
        // Before glibc 2.34 the function is in a library that may have been loaded later.
        if hidden.is_missing()
            && let Some(name) = crate::text::Text::<32>::join(&[hidden.name().as_bytes()])
            && let Some(handle) = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY).as_mut()
            && let address @ 1.. = libc::dlsym(handle, name.c_str().as_ptr()) as usize
        {
            hidden.set_address(address);
        }
        hidden.call(arguments) as c_int
    }
}

/// Makes the call with a wrapped copy of the event that is argument `index`.
///
/// # Safety
/// The arguments are what the function requires.
unsafe fn call_with_event(hidden: Function, library: &CStr, mut arguments: [usize; 4], index: usize) -> c_int {
    // SAFETY: the caller's promise. Each of these functions copies what it needs of the event.
    unsafe {
        let mut event = (arguments[index] as *const Event).as_ref().copied();
        if let Some(event) = &mut event {
            event.wrap();
            arguments[index] = core::ptr::from_mut(event) as usize;
        }
        call(hidden, library, arguments)
    }
}

const LIBRT: &CStr = c"librt.so.1";

macro_rules! define {
    ($($name:ident),+ => |$hidden:ident, $arguments:ident| $body:expr) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(a: usize, b: usize, c: usize, d: usize) -> c_int {
            let ($hidden, $arguments) = (Function::$name, [a, b, c, d]);
            // SAFETY: the caller's arguments.
            unsafe { $body }
        }
    )+};
}
define!(timer_create, mq_notify => |hidden, arguments| call_with_event(hidden, LIBRT, arguments, 1));
define!(getaddrinfo_a => |hidden, arguments| call_with_event(hidden, c"libanl.so.1", arguments, 3));
define!(aio_read, aio_read64, aio_write, aio_write64 => |hidden, arguments| {
    wrap_request(arguments[0] as _);
    call(hidden, LIBRT, arguments)
});
define!(aio_fsync, aio_fsync64 => |hidden, arguments| {
    wrap_request(arguments[1] as _);
    call(hidden, LIBRT, arguments)
});
define!(lio_listio, lio_listio64 => |hidden, arguments| {
    let (requests, count) = (arguments[1] as *const *mut libc::aiocb, arguments[2] as c_int);
    (0..count).for_each(|index| wrap_request(*requests.add(index as usize)));
    call_with_event(hidden, LIBRT, arguments, 3)
});
