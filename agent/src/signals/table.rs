//! The dispositions that the program believes in, for the signals whose real handler is the agent's.

use super::{mask, own::KernelAction, set::Set};
use crate::{arch, next, process, settings};
use core::ffi::c_int;
use core::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize, Ordering::*};
use libc::{SA_NODEFER, SA_ONSTACK, SA_RESETHAND, SA_RESTART, SA_SIGINFO, SIG_DFL, SIG_IGN};

pub const SA_RESTORER: c_int = 0x0400_0000;

#[derive(Clone, Copy)]
pub struct Action {
    pub handler: usize,
    pub flags: c_int,
    pub mask: Set,
}

/// Has no lock, so that a handler can read it. Every handler is called in the same way, whatever its flags.
struct Entry {
    handler: AtomicUsize,
    flags: AtomicI32,
    mask: AtomicU64,
}

static TABLE: [Entry; 65] =
    [const { Entry { handler: AtomicUsize::new(SIG_DFL), flags: AtomicI32::new(0), mask: AtomicU64::new(0) } }; 65];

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

    /// What the kernel is given in place of this.
    fn stand_in(self, signal: c_int) -> Self {
        match self.handler {
            // `exec` keeps an ignored signal ignored, but resets a handled one.
            SIG_IGN => self,
            SIG_DFL => Self { handler: entry(), flags: SA_SIGINFO | SA_ONSTACK | SA_RESTART, mask: Set::ALL },
            _ => {
                // A stack overflow can only be delivered on the alternate stack; `handler` moves other faults back.
                let stack = if signal == libc::SIGSEGV { SA_ONSTACK } else { 0 };
                let flags = (self.flags & !SA_RESETHAND) | SA_SIGINFO | SA_NODEFER | stack;
                Self { handler: entry(), flags, mask: mask::disguised(self.blocks(signal)) }
            }
        }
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
        let found = Action::from_libc(&in_kernel(signal, Some(Action::DEFAULT.stand_in(signal))));
        match found.handler {
            SIG_DFL => {}
            // libc would add a flag.
            SIG_IGN => _ = KernelAction::plain(SIG_IGN).install(signal),
            _ => _ = exchange(signal, Some(found)),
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

/// `sigaction`, as the program should see it, for a watched signal.
pub fn exchange(signal: c_int, new: Option<Action>) -> libc::sigaction {
    let believed = get(signal);
    let installed = new.map(|new| match new {
        // The program learned of the agent's handler through a raw system call, and is putting it back.
        _ if new.handler == entry() => believed.stand_in(signal),
        _ if !process::owns_memory() => new,
        _ => {
            let entry = &TABLE[signal as usize];
            entry.flags.store(new.flags | SA_RESTORER, Relaxed);
            entry.mask.store((new.mask - Set::of(&[libc::SIGKILL, libc::SIGSTOP])).0, Relaxed);
            entry.handler.store(new.handler, Release);
            new.stand_in(signal)
        }
    });
    match in_kernel(signal, installed) {
        old if old.sa_sigaction == entry() => libc::sigaction {
            sa_restorer: old.sa_restorer.filter(|_| believed.flags & SA_RESTORER != 0),
            ..believed.to_libc()
        },
        // Something went round the table, such as a library that was loaded with `RTLD_DEEPBIND`.
        old => old,
    }
}

/// The real `sigaction`, past any sanitizer.
pub fn in_kernel(signal: c_int, new: Option<Action>) -> libc::sigaction {
    let new = new.map(Action::to_libc);
    let mut old = Action::DEFAULT.to_libc();
    // SAFETY: both are null or valid.
    unsafe { next::__sigaction()(signal, new.as_ref().map_or(core::ptr::null(), core::ptr::from_ref), &mut old) };
    old
}

/// Whether the signal really comes to the agent.
pub fn is_intact(signal: c_int) -> bool {
    in_kernel(signal, None).sa_sigaction == entry()
}

/// Whether the program's disposition lets the signal kill it.
pub fn ends_process(signal: c_int) -> bool {
    use libc::{SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH};
    let harmless =
        Set::of(&[SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH, settings::get().snap_on]);
    (Set::ALL - harmless).has(signal) && exchange(signal, None).sa_sigaction == SIG_DFL
}
