//! `system` and `popen`, which start a shell from inside libc, with whatever `environ` holds.
//!
//! Other threads read `environ`, so the agent never changes it. Where the shell would lack something, the agent changes the
//! command instead, so that the shell makes up for it.

use super::environment::Edit;
use super::scratch::Scratch;
use super::target::Target;
use crate::loader::next::next;
use crate::settings::{self, value_of};
use crate::signals::{child_deaths, table};
use crate::{process, text};
use core::ffi::{CStr, c_char, c_int};
use lastgasp_wire::places;

/// The kernel refuses a longer argument.
const LONGEST_COMMAND: usize = 128 << 10;
/// Every user can read a command, so it carries only the settings that can hold no key.
const PUBLIC_SETTINGS: [&str; 10] = [
    places::RUN_VARIABLE,
    places::COLLECTOR_VARIABLE,
    places::SNAP_VARIABLE,
    places::STORE_VARIABLE,
    places::SOCKET_VARIABLE,
    places::MAX_SIZE_VARIABLE,
    "HOME",
    "XDG_STATE_HOME",
    "XDG_RUNTIME_DIR",
    "XDG_CACHE_HOME",
];

#[unsafe(no_mangle)]
unsafe extern "C" fn system(command: *const c_char) -> c_int {
    // SAFETY: the caller's argument, or a command that stands for it.
    let status = unsafe { with_command(command, |command| next!(system, command)) } as c_int;
    child_deaths::note_status(status);
    status
}

#[unsafe(no_mangle)]
unsafe extern "C" fn popen(command: *const c_char, mode: *const c_char) -> usize {
    // SAFETY: the caller's arguments, or a command that stands for theirs.
    unsafe { with_command(command, |command| next!(popen, command, mode)) }
}

/// # Safety
/// `given` is null or a string.
unsafe fn with_command(given: *const c_char, start: impl FnOnce(*const c_char) -> usize) -> usize {
    if !process::is_watched() || given.is_null() {
        return start(given);
    }
    // SAFETY: the caller's promise.
    let mut changed = change(unsafe { CStr::from_ptr(given) }.to_bytes());
    let command = changed.as_mut().map(Scratch::bytes).filter(|command| command.len() < LONGEST_COMMAND);
    super::with_believed_mask(|| start(command.map_or(given, |command| command.as_ptr().cast())))
}

#[inline(never)]
fn change(command: &[u8]) -> Option<Scratch> {
    let shell = Target::named(c"/bin/sh".as_ptr(), core::ptr::null());
    // SAFETY: libc is about to read the environment too, so the program keeps it valid.
    let edit = unsafe { Edit::plan(&shell, settings::environ) }.filter(|edit| edit.adds_agent);
    let ignored = table::ignored();
    if edit.is_none() && ignored.signals().next().is_none() {
        return None;
    }
    Scratch::with_text(0, |put| {
        for signal in ignored.signals() {
            [b"trap '' ", text::decimal(signal as u32).bytes(), b"; "].into_iter().for_each(&mut *put);
        }
        match &edit {
            Some(edit) => write_with_agent(edit, command, put),
            None => put(command),
        }
        put(b"\0");
    })
}

/// Writes a command by which the shell replaces itself with one that has the agent, and that runs `command`.
fn write_with_agent(edit: &Edit, command: &[u8], put: &mut dyn FnMut(&[u8])) {
    put(b"LD_PRELOAD=");
    quoted(put, |put| edit.write_preloads(put));
    [b" ", settings::INHERITED.as_bytes(), b"="].into_iter().for_each(&mut *put);
    let is_public = |entry: &[u8]| PUBLIC_SETTINGS.iter().any(|name| value_of(entry, name).is_some());
    quoted(put, |put| settings::get().write_inherited(is_public, put));
    put(b" exec /bin/sh -c ");
    quoted(put, |put| {
        // A shell keeps one entry of each name, and the agent takes that away.
        if let Some(preloads) = edit.preloads {
            put(b"export LD_PRELOAD=");
            quoted(put, |put| put(preloads));
            put(b"; ");
        }
        put(command);
    });
    put(b" sh");
}

/// Makes one word for the shell of all that `write` passes.
fn quoted(put: &mut dyn FnMut(&[u8]), write: impl FnOnce(&mut dyn FnMut(&[u8]))) {
    put(b"'");
    write(&mut |text| {
        text.iter().for_each(|byte| put(if *byte == b'\'' { br"'\''" } else { core::slice::from_ref(byte) }))
    });
    put(b"'");
}
