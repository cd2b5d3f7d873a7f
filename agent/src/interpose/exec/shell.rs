//! `system` and `popen`, which start a shell from inside libc, with whatever `environ` then holds.

use super::environment::Edit;
use super::target::Target;
use crate::loader::next::next;
use crate::process;
use crate::settings::{self, environ};
use crate::signals::relay;
use core::ffi::{c_char, c_int};
use try_lock::TryLock;

/// Another thread may still be reading the edited environment after the call, so its memory is never given up.
#[unsafe(link_section = ".bss.large_later")]
static ROOM: TryLock<[usize; 4096]> = TryLock::new([0; _]);

#[unsafe(no_mangle)]
unsafe extern "C" fn system(command: *const c_char) -> c_int {
    // SAFETY: the caller's argument.
    let status = with_agent(|| unsafe { next!(system, command) }) as c_int;
    relay::note_status(status);
    status
}

#[unsafe(no_mangle)]
unsafe extern "C" fn popen(command: *const c_char, mode: *const c_char) -> usize {
    // SAFETY: the caller's arguments.
    with_agent(|| unsafe { next!(popen, command, mode) })
}

fn with_agent(start: impl FnOnce() -> usize) -> usize {
    if !process::is_watched() {
        return start();
    }
    // SAFETY: libc is about to read the environment too, so the program keeps it valid.
    unsafe {
        let given = environ;
        let edit = Edit::plan(Target::At(libc::AT_FDCWD, c"/bin/sh".as_ptr()), given).filter(|edit| edit.adds_agent);
        let mut room = edit.as_ref().and_then(|_| ROOM.try_lock());
        let Some(edited) = edit.zip(room.as_mut()).and_then(|(edit, room)| edit.write(&mut room[..])) else {
            return super::with_believed_signals(start);
        };
        environ = edited;
        let result = super::with_believed_signals(start);
        // Meanwhile another thread may have changed an entry in place, or moved them all to add one.
        settings::remove_added(environ);
        if environ == edited {
            for index in (0..=settings::entries(edited).count()).filter(|_| !given.is_null()) {
                if *given.add(index) != *edited.add(index) {
                    *given.cast_mut().add(index) = *edited.add(index);
                }
            }
            environ = given;
        }
        result
    }
}
