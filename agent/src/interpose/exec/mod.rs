//! The ways to start a program. It inherits the mask and the ignored signals that its parent believes in, and under
//! `lastgasp run` it gets the agent even if it is given an environment of its own.
//!
//! These run in children of `vfork` and in signal handlers, so they allocate nothing.

mod environment;
mod shell;
mod target;

use super::exits;
use crate::loader::next::{Function, next};
use crate::settings::{self, Environment};
use crate::signals::{mask, table};
use crate::{arch, process, sys};
use core::ffi::{c_char, c_int};
use environment::Edit;
use target::Target;

type Arguments = *const *const c_char;

/// Calls `start`, which gives an `errno` value if it fails, with the environment that the program should get.
///
/// # Safety
/// `given` is null or a valid environment.
unsafe fn launch(target: Target, given: Environment, mut start: impl FnMut(Environment) -> c_int) -> c_int {
    if !process::is_watched() {
        return start(given);
    }
    // SAFETY: the caller's promise.
    let edit = unsafe { Edit::plan(target, given) };
    with_believed_signals(|| match edit.map(|edit| edit.apply_on_stack(&mut start)) {
        Some(libc::E2BIG) | None => start(given),
        Some(result) => result,
    })
}

fn with_believed_signals<T>(start: impl FnOnce() -> T) -> T {
    let is_revealed = mask::reveal();
    let result = table::step_aside_from(table::ignored(), start);
    if is_revealed {
        mask::adopt();
    }
    result
}

/// The same, for a call that replaces this program and returns only if it fails.
///
/// # Safety
/// As for `launch`.
unsafe fn replace(target: Target, given: Environment, mut start: impl FnMut(Environment) -> usize) -> c_int {
    // A crash handler may start a debugger, or the program anew.
    exits::before_failure();
    // SAFETY: the caller's promise.
    let error = unsafe {
        launch(target, given, |environment| {
            start(environment);
            sys::errno().get()
        })
    };
    sys::errno().set(error);
    -1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execve(path: *const c_char, arguments: Arguments, given: Environment) -> c_int {
    // SAFETY: the caller's arguments.
    unsafe {
        replace(Target::At(libc::AT_FDCWD, path), given, |environment| next!(execve, path, arguments, environment))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execvpe(name: *const c_char, arguments: Arguments, given: Environment) -> c_int {
    // SAFETY: the caller's arguments.
    unsafe { replace(Target::OnPath(name), given, |environment| next!(execvpe, name, arguments, environment)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fexecve(file: c_int, arguments: Arguments, given: Environment) -> c_int {
    // SAFETY: the caller's arguments.
    unsafe {
        replace(Target::At(file, c"".as_ptr()), given, |environment| next!(fexecve, file, arguments, environment))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execveat(
    folder: c_int,
    path: *const c_char,
    arguments: Arguments,
    given: Environment,
    flags: c_int,
) -> c_int {
    // SAFETY: the caller's arguments.
    unsafe {
        replace(Target::At(folder, path), given, |environment| {
            next!(execveat, folder, path, arguments, environment, flags)
        })
    }
}

/// Defines a function that uses the current environment by one that is given it. The hidden definition serves where
/// nothing changes, since it may be that of another library, such as `fakeroot`'s.
macro_rules! with_current_environment {
    ($name:ident, $with_environment:ident, $target:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(path: *const c_char, arguments: Arguments) -> c_int {
            // SAFETY: the caller's arguments.
            unsafe {
                let given = settings::environ;
                replace($target(path), given, |environment| match environment == given {
                    true => next!($name, path, arguments),
                    false => next!($with_environment, path, arguments, environment),
                })
            }
        }
    };
}
with_current_environment!(execv, execve, |path| Target::At(libc::AT_FDCWD, path));
with_current_environment!(execvp, execvpe, Target::OnPath);

/// The environment follows the null that ends the arguments.
unsafe extern "C" fn execv_with_environment(path: *const c_char, arguments: Arguments) -> c_int {
    // SAFETY: that is `execle`'s contract.
    unsafe { execve(path, arguments, *arguments.add(settings::entries(arguments).count() + 1).cast()) }
}

macro_rules! with_listed_arguments {
    ($($name:ident => $with_array:ident),*) => {$(
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            arch::call_with_array!($with_array)
        }
    )*};
}
with_listed_arguments!(execl => execv, execlp => execvp, execle => execv_with_environment);

macro_rules! spawns {
    ($($name:ident => $target:expr),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            pid: usize,
            path: *const c_char,
            actions: usize,
            attributes: usize,
            arguments: usize,
            given: Environment,
        ) -> c_int {
            // SAFETY: the caller's arguments.
            unsafe {
                launch($target(path), given, |environment| {
                    Function::$name.call([pid, path as usize, actions, attributes, arguments, environment as usize]) as c_int
                })
            }
        }
    )*};
}
spawns!(posix_spawn => |path| Target::At(libc::AT_FDCWD, path), posix_spawnp => Target::OnPath);
