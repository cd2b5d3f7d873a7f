//! Finds return addresses in the process itself. They are all that a report has when no collector can read its memory.

use super::{guard, stalled_code};
use crate::proc::Proc;
use crate::signals::{fault::Fault, table};
use core::cell::OnceCell;
use core::ffi::{c_int, c_void};
use core::time::Duration;

const MOST_FRAMES: usize = 256;
/// The unwinder of an older glibc takes the loader's lock, which a stopped thread may hold.
const TIME: Duration = Duration::from_millis(250);

pub struct LazyBacktrace(OnceCell<([u64; MOST_FRAMES], usize)>);

impl LazyBacktrace {
    pub fn new() -> Self {
        Self(OnceCell::new())
    }

    /// The result starts with the faulting instruction's address.
    pub fn get(&self, fault: &Fault) -> &[u64] {
        let (frames, count) = self.0.get_or_init(|| trace(fault));
        &frames[..*count]
    }
}

fn trace(fault: &Fault) -> ([u64; MOST_FRAMES], usize) {
    let mut frames = [0; MOST_FRAMES];
    frames[0] = fault.pc() as u64;
    let mut count = 1;
    let mut has_passed_handler = false;
    let mut visit = |address: usize| {
        if has_passed_handler && address != 0 {
            // SAFETY: both are this function's own. The writes must happen even if the next step faults.
            unsafe {
                (&raw mut frames[count]).write_volatile(address as u64);
                (&raw mut count).write_volatile(count + 1);
            }
        }
        has_passed_handler |= address == fault.pc();
        count < MOST_FRAMES
    };
    // The unwinder faults on a smashed stack, and only the agent's own handler can undo that.
    if table::is_intact(libc::SIGSEGV) && !stalled_code::exists(&Proc::find()) {
        guard::run_for(TIME, || unwind(&mut visit));
    }
    (frames, count)
}

/// Visits each return address of the calling thread, until `visit` gives false.
fn unwind(mut visit: &mut dyn FnMut(usize) -> bool) {
    type Visit<'a> = &'a mut dyn FnMut(usize) -> bool;
    unsafe extern "C" {
        fn _Unwind_Backtrace(step: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int, data: *mut c_void)
        -> c_int;
        fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    }
    unsafe extern "C" fn step(frame: *mut c_void, visit: *mut c_void) -> c_int {
        // SAFETY: libgcc passes its frame and the data. Any result but 0 stops it.
        (!unsafe { (*visit.cast::<Visit>())(_Unwind_GetIP(frame)) }).into()
    }
    // SAFETY: the data outlives the call.
    unsafe { _Unwind_Backtrace(step, (&raw mut visit).cast()) };
}
