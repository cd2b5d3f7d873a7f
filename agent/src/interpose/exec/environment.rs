//! Changes the environment of a program that is started under `lastgasp run`.
//!
//! One that would lack the agent gets two more entries: an `LD_PRELOAD`, of which the loader takes the last, and the
//! run's settings. Its agent removes both before the program can see them; see `settings::remove_added`.

use super::target::{Fit, Target};
use crate::deliver::guard;
use crate::settings::{self, Environment, value_of};
use crate::text::file_name;
use crate::{arch, process, sys};
use core::ffi::c_char;
use lastgasp_wire::places;

const PRELOAD: &str = "LD_PRELOAD";

pub struct Edit<'a> {
    given: Environment,
    /// The given `LD_PRELOAD`.
    preloads: &'a [u8],
    /// Otherwise the agent is taken out.
    pub adds_agent: bool,
}

fn libraries(preloads: &[u8]) -> impl Iterator<Item = &[u8]> {
    preloads.split(|byte| b" :".contains(byte)).filter(|path| !path.is_empty())
}

fn is_agent(path: &[u8]) -> bool {
    file_name(path) == places::AGENT_FILE.as_bytes()
}

impl Edit<'_> {
    /// `None` if the environment should stay as it is.
    ///
    /// # Safety
    /// `given` is null or a valid environment, which outlives the result. The target's path is null or a string.
    pub unsafe fn plan(target: Target, given: Environment) -> Option<Self> {
        settings::get().run_id()?;
        // An alternate stack may have no room for this, and the program's seccomp filter may forbid its calls.
        if process::has_own_filter()
            || sys::alternate_stack(None).is_ok_and(|stack| stack.ss_flags & libc::SS_ONSTACK != 0)
        {
            return None;
        }
        // SAFETY: the caller's promise.
        let variable = |name| unsafe { settings::entries(given) }.filter_map(|entry| value_of(entry, name)).last();
        let preloads = variable(PRELOAD).unwrap_or_default();
        let has_agent = libraries(preloads).any(is_agent);
        let is_in_run = has_agent && variable(places::RUN_VARIABLE).or(variable(settings::INHERITED)).is_some();
        let is_disabled = variable(places::DISABLE_VARIABLE).is_some_and(settings::is_switched_on);
        // SAFETY: the caller's promise.
        match (has_agent || !is_disabled).then(|| unsafe { target.fit() })? {
            Fit::Loads if !is_in_run && !is_disabled => Some(Self { given, preloads, adds_agent: true }),
            Fit::Refuses if has_agent => Some(Self { given, preloads, adds_agent: false }),
            _ => None,
        }
    }

    /// Passes the pieces of the added entries, each of which ends in NUL.
    fn added_text(&self, mut put: impl FnMut(&[u8])) {
        let others = libraries(self.preloads).filter(|path| !is_agent(path));
        let mut all = others.chain(self.adds_agent.then(|| settings::get().agent_path()));
        if let Some(first) = all.next() {
            [PRELOAD.as_bytes(), b"=", first].into_iter().chain(all.flat_map(|path| [b":", path])).for_each(&mut put);
            put(b"\0");
        }
        if self.adds_agent {
            [settings::INHERITED.as_bytes(), b"="].into_iter().for_each(&mut put);
            settings::get().inheritance().flat_map(|entry| [entry, &[settings::SEPARATOR]]).for_each(&mut put);
            put(b"\0");
        }
    }

    fn kept(&self) -> impl Iterator<Item = &[u8]> {
        // SAFETY: `plan`'s promise.
        unsafe { settings::entries(self.given) }.filter(|entry| self.adds_agent || value_of(entry, PRELOAD).is_none())
    }

    /// The kept entries, two added ones and the null.
    fn most_pointers(&self) -> usize {
        self.kept().count() + 3
    }

    /// In words.
    pub fn size(&self) -> usize {
        let mut length = 0;
        self.added_text(|piece| length += piece.len());
        self.most_pointers() + length.div_ceil(size_of::<usize>())
    }

    /// `None` if there is less room than `size` says.
    pub fn write(&self, room: &mut [usize]) -> Option<Environment> {
        let (pointers, text) = room.split_at_mut_checked(self.most_pointers())?;
        let (text, mut length) = (zerocopy::IntoBytes::as_mut_bytes(text), 0);
        self.added_text(|piece| {
            text.get_mut(length..length + piece.len()).into_iter().for_each(|place| place.copy_from_slice(piece));
            length += piece.len();
        });
        let entries = self.kept().chain(text.get(..length)?.split_inclusive(|&byte| byte == 0));
        pointers.fill(0);
        pointers.iter_mut().rev().skip(1).rev().zip(entries).for_each(|(slot, entry)| *slot = entry.as_ptr() as usize);
        Some(pointers.as_ptr().cast::<*const c_char>())
    }

    /// Memory that a child of `vfork` mapped would stay in its parent for ever, so this takes stack, as `alloca` does.
    pub fn apply_on_stack<T: Default>(&self, mut start: impl FnMut(Environment) -> T) -> T {
        /// For what `call_on_stack` pushes before it moves the stack pointer.
        const MARGIN: usize = 256;
        let size = self.size();
        let bottom = (arch::current_sp() - MARGIN - size * size_of::<usize>()) & !63;
        let mut result = T::default();
        let mut work = || {
            // SAFETY: these words lie between this function's frame and the stack pointer, where nothing else writes.
            let room = unsafe {
                (bottom as *mut usize).write_bytes(0, size);
                core::slice::from_raw_parts_mut(bottom as *mut usize, size)
            };
            result = start(self.write(room).unwrap_or(self.given));
        };
        let (data, call) = guard::erase(&mut work);
        // SAFETY: all below the stack pointer is free.
        unsafe { arch::call_on_stack(data, call, bottom) };
        result
    }
}
