//! The dispositions that the program believes in, for the signals whose real handler is the agent's.

use super::own::{self, KernelAction};
use super::{mask, set::Set, snap};
use crate::loader::next::next;
use crate::{arch, process, settings, stacks};
use core::ffi::c_int;
use core::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize, Ordering::*};
use libc::{SA_NODEFER, SA_ONSTACK, SA_RESETHAND, SA_RESTART, SA_SIGINFO, SIG_DFL, SIG_IGN};

pub const SA_RESTORER: c_int = 0x0400_0000;
/// glibc keeps two signals for itself.
const SETTABLE: Set = Set(!Set::of(&[libc::SIGKILL, libc::SIGSTOP, own::SIGNAL - 1, own::SIGNAL]).0);

#[derive(Clone, Copy)]
pub struct Action {
    pub handler: usize,
    pub flags: c_int,
    pub mask: Set,
}

/// Has no lock, so that a handler can read it. Every handler is called in the same way, whatever its flags.
struct Entry {
    handler: AtomicUsize,
    previous_handler: AtomicUsize,
    flags: AtomicI32,
    mask: AtomicU64,
}

static TABLE: [Entry; 65] = [const {
    Entry {
        handler: AtomicUsize::new(SIG_DFL),
        previous_handler: AtomicUsize::new(SIG_DFL),
        flags: AtomicI32::new(0),
        mask: AtomicU64::new(0),
    }
}; 65];

impl Action {
    pub const DEFAULT: Self = Self { handler: SIG_DFL, flags: 0, mask: Set::EMPTY };

    pub fn from_libc(action: &libc::sigaction) -> Self {
        Self { handler: action.sa_sigaction, flags: action.sa_flags, mask: Set::read(&action.sa_mask) }
    }

    pub fn to_libc(self) -> libc::sigaction {
        libc::sigaction {
            sa_sigaction: self.handler,
            sa_flags: self.flags,
            sa_mask: self.mask.to_libc(),
            sa_restorer: None,
        }
    }

    pub fn has_handler(self) -> bool {
        self.handler > SIG_IGN
    }

    /// What is blocked while the handler runs.
    pub fn blocks(self, signal: c_int) -> Set {
        if self.flags & SA_NODEFER == 0 { self.mask | Set::of(&[signal]) } else { self.mask }
    }

    /// Whether the kernel must call the agent instead.
    fn needs_stand_in(self, signal: c_int) -> bool {
        match self.handler {
            // An ignored fault kills all the same.
            SIG_IGN => Set::CRASHES.has(signal),
            SIG_DFL => watched().has(signal),
            _ => {
                watched().has(signal)
                    || self.mask.meets(mask::DISGUISED)
                    || self.flags & SA_ONSTACK != 0 && stacks::are_small()
            }
        }
    }

    fn stand_in(self, signal: c_int) -> Self {
        if !self.has_handler() {
            return Self { handler: entry(), flags: SA_SIGINFO | SA_ONSTACK | SA_RESTART, mask: Set::ALL };
        }
        // A stack overflow can only be delivered on the alternate stack; `handler` moves other faults back.
        let stack = if signal == libc::SIGSEGV { SA_ONSTACK } else { 0 };
        let flags = (self.flags & !SA_RESETHAND) | SA_SIGINFO | SA_NODEFER | stack;
        Self { handler: entry(), flags, mask: mask::disguised(self.blocks(signal)) - Set::of(&[own::SIGNAL]) }
    }
}

fn entry() -> usize {
    arch::signal_entry as *const () as usize
}

fn watched() -> Set {
    Set::CRASHES | Set::of(&[settings::get().snap_on])
}

pub fn is_watched(signal: c_int) -> bool {
    process::is_watched() && watched().has(signal)
}

pub fn start() {
    for signal in watched().signals() {
        if let Some(found) = in_kernel(signal, Some(Action::DEFAULT.stand_in(signal)))
            && found.sa_sigaction != SIG_DFL
        {
            KernelAction::of(&found).install(signal);
            adopt(signal);
        }
    }
}

pub fn get(signal: c_int) -> Action {
    let Some(entry) = TABLE.get(signal as usize) else { return Action::DEFAULT };
    Action {
        handler: entry.handler.load(Acquire),
        flags: entry.flags.load(Relaxed),
        mask: Set(entry.mask.load(Relaxed)),
    }
}

/// The handler that the present one replaced.
pub fn previous_handler(signal: c_int) -> usize {
    TABLE.get(signal as usize).map_or(SIG_DFL, |entry| entry.previous_handler.load(Relaxed))
}

/// Keeps the action if it needs a stand-in, and returns that. A child of `vfork` must leave its parent's table alone.
fn record(signal: c_int, action: Action) -> Option<Action> {
    let entry = TABLE.get(signal as usize).filter(|_| action.needs_stand_in(signal) && process::owns_memory())?;
    entry.flags.store(action.flags, Relaxed);
    entry.mask.store((action.mask - Set::of(&[libc::SIGKILL, libc::SIGSTOP])).0, Relaxed);
    let previous = entry.handler.swap(action.handler, Release);
    if previous != action.handler {
        entry.previous_handler.store(previous, Relaxed);
    }
    Some(action.stand_in(signal))
}

/// `sigaction`, as the program should see it. `None`, with `errno` set, if libc refuses.
pub fn exchange(signal: c_int, new: Option<Action>) -> Option<libc::sigaction> {
    let believed = get(signal);
    let installed = new.map(|new| match new.handler == entry() {
        // The program learned of the agent's handler through a raw system call, and is putting it back.
        true => believed.stand_in(signal),
        // libc adds the flag.
        false => record(signal, Action { flags: new.flags | SA_RESTORER, ..new }).unwrap_or(new),
    });
    let old = in_kernel(signal, installed)?;
    let sa_restorer = old.sa_restorer.filter(|_| believed.flags & SA_RESTORER != 0);
    Some(if old.sa_sigaction == entry() { libc::sigaction { sa_restorer, ..believed.to_libc() } } else { old })
}

/// The disposition that the program would find, whether or not it is in the table.
pub fn believed(signal: c_int) -> Action {
    exchange(signal, None).as_ref().map_or(Action::DEFAULT, Action::from_libc)
}

/// What the program should be told of a handler that the kernel had.
pub fn as_believed(signal: c_int, handler: usize) -> usize {
    if handler == entry() { get(signal).handler } else { handler }
}

/// Takes over a disposition that was set past the table, if it needs a stand-in.
pub fn adopt(signal: c_int) {
    if SETTABLE.has(signal)
        && let Some(found) = in_kernel(signal, None).filter(|found| found.sa_sigaction != entry())
        && let Some(stand_in) = record(signal, Action::from_libc(&found))
    {
        in_kernel(signal, Some(stand_in));
    }
}

/// Gives the kernel the disposition that the program believes in for the time of `work`, which may change it.
pub fn step_aside<T>(signal: c_int, work: impl FnOnce() -> T) -> T {
    step_aside_from(Set::of(&[signal]), work)
}

pub fn step_aside_from<T>(signals: Set, work: impl FnOnce() -> T) -> T {
    for signal in (signals & SETTABLE).signals().filter(|&signal| is_intact(signal)) {
        exchange(signal, None).inspect(|believed| _ = KernelAction::of(believed).install(signal));
    }
    let result = work();
    signals.signals().for_each(adopt);
    result
}

/// The crash signals that the program ignores. `exec` keeps those ignored, but would reset a stand-in.
pub fn ignored() -> Set {
    let ignored = Set::CRASHES.signals().filter(|&signal| get(signal).handler == SIG_IGN);
    ignored.fold(Set::EMPTY, |all, signal| all | Set::of(&[signal]))
}

/// The real `sigaction`, past any sanitizer.
pub fn in_kernel(signal: c_int, new: Option<Action>) -> Option<libc::sigaction> {
    let new = new.map(Action::to_libc);
    let mut old = Action::DEFAULT.to_libc();
    // SAFETY: both are null or valid.
    let result = unsafe {
        next!(__sigaction, signal, new.as_ref().map_or(core::ptr::null(), core::ptr::from_ref), &raw mut old)
    };
    (result as c_int == 0).then_some(old)
}

/// Whether the signal really comes to the agent.
pub fn is_intact(signal: c_int) -> bool {
    in_kernel(signal, None).is_some_and(|action| action.sa_sigaction == entry())
}

/// Whether the program's disposition lets the signal kill it.
pub fn ends_process(signal: c_int) -> bool {
    use libc::{SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH};
    let harmless = Set::of(&[SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH]);
    (Set::ALL - harmless).has(signal) && !snap::consumes(signal) && believed(signal).handler == SIG_DFL
}
