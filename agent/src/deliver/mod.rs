//! The crash path. Nothing here allocates or takes a lock of the program's, and `docs/agent.md` lists its system calls.

mod backtrace;
mod conversation;
mod descriptors;
pub mod guard;
mod helper;
mod memory;
mod notice;
mod one_shot;
mod proc;
mod records;
pub mod roll_call;
mod socket;
mod spool;
mod spool_room;
mod stalled_code;
mod stream;
pub mod tracer;
pub mod turn;
pub mod watchdog;

use crate::signals::{fault::Fault, own, relay, set::Set};
use crate::sys::{self, syscall};
use crate::{arch, local, process, settings};
use conversation::{Answer, Patience};
use core::cell::Cell;
use core::ffi::c_int;
use lastgasp_wire::flag;

/// What becomes of the process after the report.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Dies,
    /// It runs its own last steps first.
    Doomed,
    Lives,
}

/// What every way out is told.
struct Crash<'a> {
    fault: &'a Fault,
    id: [u8; 8],
    time: i64,
    flags: Cell<u32>,
    /// Where it is safe to print, under `lastgasp run`.
    stderr: Option<c_int>,
    backtrace: backtrace::Lazy,
}

impl Crash<'_> {
    fn has(&self, flag: u32) -> bool {
        self.flags.get() & flag != 0
    }

    fn add_flag(&self, flag: u32) {
        self.flags.set(self.flags.get() | flag);
    }

    /// The report's id, in hex.
    fn name(&self) -> [u8; 16] {
        core::array::from_fn(|index| b"0123456789abcdef"[usize::from(self.id[index / 2] >> (4 - index % 2 * 4) & 15)])
    }
}

/// Reports `first`, and arranges for `last` to kill the process once its handler returns.
pub fn report_and_die(first: &Fault, last: &Fault) {
    sys::change_mask(libc::SIG_SETMASK, Set::ALL);
    report(first, Fate::Dies);
    end_with(last.info(), last);
}

/// Reports the crash of a process that is about to end itself. False if its crash has been reported already.
pub fn report_doomed(fault: &Fault) -> bool {
    report(fault, Fate::Doomed)
}

pub fn report_live(request: &Fault) {
    report(request, Fate::Lives);
}

/// Makes the signal kill the thread as it returns to `here`, with the original details for the core file.
pub fn end_with(info: &libc::siginfo_t, here: &Fault) {
    own::KernelAction::plain(libc::SIG_DFL).install(info.si_signo);
    // No other signal that came meanwhile may get there first.
    here.edit_context(|context| context.mask = Set::ALL - Set::of(&[info.si_signo]));
    // Queueing is surer than faulting again, since another thread may have mapped the page by now. But PID 1 ignores a
    // queued signal, and qemu-user takes a queued fault for one of its own.
    let cannot_queue = info.si_code > 0 && (process::is_init() || arch::may_be_emulated(here.context()));
    if cannot_queue && core::ptr::eq(info, here.info()) && here.edit_context(|context| arch::repeat(context, info)) {
        return;
    }
    if cannot_queue || sys::queue_signal(sys::tid(), info).is_err() {
        // SAFETY: it takes no pointers.
        let _ = unsafe { syscall!(SYS_tgkill, sys::pid(), sys::tid(), info.si_signo) };
    }
}

/// Whether unwinding the calling thread's stack leads through the handler of `fault`.
pub fn is_on_call_stack(fault: &Fault) -> bool {
    let mut is_found = false;
    take_turn(fault, Fate::Lives, || is_found = backtrace::Lazy::new().get(fault).len() > 1);
    is_found
}

#[cold]
fn report(fault: &Fault, fate: Fate) -> bool {
    if fate != Fate::Lives {
        // A handler can take any time to end the process, and it is still the same crash.
        let place = (sys::pid(), fault.pc(), fault.sp());
        if relay::is_passed_on(fault) || local::get().reported.replace(place) == place {
            return false;
        }
    }
    take_turn(fault, fate, || deliver(fault, fate))
}

/// Does `work` under guard, unless the process's crash has been reported already.
#[inline(never)]
fn take_turn(fault: &Fault, fate: Fate, mut work: impl FnMut()) -> bool {
    let errno = sys::errno().get();
    let mask = sys::change_mask(libc::SIG_SETMASK, Set::ALL);
    let is_done = turn::take(fault, fate, || {
        // A signal for the guard would land on the alternate stack, on top of the frame that is being reported.
        let stack = sys::alternate_stack(Some(&sys::NO_STACK));
        sys::change_mask(libc::SIG_UNBLOCK, Set::FAULTS | Set::of(&[own::SIGNAL]));
        guard::run(&mut work);
        sys::change_mask(libc::SIG_SETMASK, Set::ALL);
        if let Ok(stack) = stack {
            let _ = sys::alternate_stack(Some(&stack));
        }
        if fate != Fate::Dies {
            tracer::restore();
            roll_call::dismiss();
        }
    });
    sys::change_mask(libc::SIG_SETMASK, mask);
    sys::errno().set(errno);
    is_done
}

fn deliver(fault: &Fault, fate: Fate) {
    let time = sys::clock(libc::CLOCK_REALTIME).as_nanos() as i64;
    let crash = Crash {
        fault,
        id: new_id(time),
        time,
        flags: flags(fate).into(),
        stderr: descriptors::safe_stderr(),
        backtrace: backtrace::Lazy::new(),
    };
    let _room = descriptors::make_room(&crash);
    let mut patience = Patience::new();
    let answer =
        socket::each(|path| conversation::hold(&crash, &socket::connect(path, &patience).ok()?, &mut patience, false))
            .or_else(|| {
                let collector = one_shot::spawn(patience.for_one_shot());
                if matches!(collector, Err(libc::EAGAIN)) {
                    crash.add_flag(flag::AT_TASK_LIMIT);
                }
                conversation::hold(&crash, &collector.ok()?, &mut patience, true)
            });
    match answer {
        Some(Answer::Printed) => {}
        Some(Answer::Stored) => notice::brief(&crash),
        None => notice::raw(&crash, spool::write(&crash, &patience)),
    }
    if fate != Fate::Lives {
        helper::disown_stuck();
    }
}

fn flags(fate: Fate) -> u32 {
    // SAFETY: it takes no pointers.
    let is_private = unsafe { syscall!(SYS_prctl, libc::PR_GET_DUMPABLE) }.is_ok_and(|dumpable| dumpable != 1);
    let awaits_report = settings::get().run_id().is_some() || process::is_init();
    [
        (awaits_report, flag::AWAITS_REPORT),
        (fate == Fate::Lives, flag::LIVE),
        (is_private, flag::NOT_DUMPABLE),
        (process::is_forked(), flag::FORKED),
    ]
    .into_iter()
    .filter_map(|(holds, flag)| holds.then_some(flag))
    .sum()
}

fn new_id(time: i64) -> [u8; 8] {
    // Stands on kernels that have no `getrandom`.
    let mut id = (time as u64 ^ (sys::tid() as u64) << 40).wrapping_mul(0x9e37_79b9_7f4a_7c15).to_be_bytes();
    // SAFETY: the kernel writes within the array.
    let _ = unsafe { syscall!(SYS_getrandom, id.as_mut_ptr(), id.len(), libc::GRND_NONBLOCK) };
    id
}
