//! The ways to wait for a child, which show how it ended. `signals::relay` says why that matters.

use crate::loader::next::{Function, next};
use crate::signals::child_deaths;
use core::ffi::c_int;

macro_rules! like_wait {
    ($($name:ident (status is argument $status:literal)),* $(,)?) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(a: usize, b: usize, c: usize, d: usize) -> libc::pid_t {
            // SAFETY: the caller's arguments. The kernel has written the status if there was a child.
            unsafe {
                let child = Function::$name.call([a, b, c, d]) as libc::pid_t;
                if let (1.., Some(&status)) = (child, ([a, b][$status] as *const c_int).as_ref()) {
                    child_deaths::note_status(status);
                }
                child
            }
        }
    )*};
}
like_wait!(
    wait (status is argument 0),
    wait3 (status is argument 0),
    waitpid (status is argument 1),
    wait4 (status is argument 1),
);

#[unsafe(no_mangle)]
unsafe extern "C" fn waitid(kind: c_int, id: libc::id_t, info: *mut libc::siginfo_t, options: c_int) -> c_int {
    // SAFETY: the caller's arguments. The kernel has written the details on success.
    unsafe {
        let result = next!(waitid, kind, id, info, options) as c_int;
        match info.as_ref().filter(|_| result == 0).map(|info| (info.si_code, info.si_status())) {
            Some((libc::CLD_KILLED | libc::CLD_DUMPED, signal)) => {
                child_deaths::note_status(libc::W_EXITCODE(0, signal))
            }
            Some((libc::CLD_EXITED, code)) => child_deaths::note_status(libc::W_EXITCODE(code, 0)),
            _ => {}
        }
        result
    }
}
