//! The definitions that the agent's own hide: libc's, or those of a library that is preloaded after it.

use core::ffi::{c_char, c_int, c_void};
use core::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};
use libc::{pid_t, pthread_attr_t, pthread_t, sighandler_t, sigset_t, stack_t};

pub type ThreadRoutine = unsafe extern "C" fn(*mut c_void) -> *mut c_void;

static RESOLVED: AtomicBool = AtomicBool::new(false);

pub fn is_resolved() -> bool {
    RESOLVED.load(Relaxed)
}

macro_rules! hidden {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        $(#[allow(non_snake_case)]
        pub fn $name() -> unsafe extern "C" fn($($argument),*) $(-> $result)? {
            static ADDRESS: AtomicPtr<c_void> = AtomicPtr::new(core::ptr::null_mut());
            let address = resolve(&ADDRESS, concat!(stringify!($name), "\0"));
            // SAFETY: every glibc defines the function, with this signature.
            unsafe { core::mem::transmute::<*mut c_void, unsafe extern "C" fn($($argument),*) $(-> $result)?>(address) }
        })*

        /// `dlsym` is not safe in a signal handler, where many of these are called.
        pub fn resolve_all() {
            $($name();)*
            abort_message();
            thrd_create();
            RESOLVED.store(true, Relaxed);
        }
    };
}

// Those that never return are declared as if they did, so that they are reached by a jump, which leaves no frame.
hidden! {
    __sigaction(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int;
    sigaction(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int;
    signal(c_int, sighandler_t) -> sighandler_t;
    sysv_signal(c_int, sighandler_t) -> sighandler_t;
    sigset(c_int, sighandler_t) -> sighandler_t;
    sigprocmask(c_int, *const sigset_t, *mut sigset_t) -> c_int;
    pthread_sigmask(c_int, *const sigset_t, *mut sigset_t) -> c_int;
    sigaltstack(*const stack_t, *mut stack_t) -> c_int;
    siglongjmp(*mut c_void, c_int);
    __longjmp_chk(*mut c_void, c_int);
    exit(c_int);
    _exit(c_int);
    quick_exit(c_int);
    abort();
    raise(c_int) -> c_int;
    kill(pid_t, c_int) -> c_int;
    pthread_create(*mut pthread_t, *const pthread_attr_t, ThreadRoutine, *mut c_void) -> c_int;
    getenv(*const c_char) -> *const c_char;
    dlclose(*mut c_void) -> c_int;
}

/// Where glibc keeps its pointer to the text of a failed assertion.
pub fn abort_message() -> usize {
    static ADDRESS: AtomicPtr<c_void> = AtomicPtr::new(core::ptr::null_mut());
    resolve(&ADDRESS, "__abort_msg\0") as usize
}

/// glibc has it from 2.28.
pub fn thrd_create() -> Option<unsafe extern "C" fn(*mut pthread_t, ThreadRoutine, *mut c_void) -> c_int> {
    static ADDRESS: AtomicPtr<c_void> = AtomicPtr::new(core::ptr::null_mut());
    // SAFETY: it is null, or has this signature.
    unsafe { core::mem::transmute(resolve(&ADDRESS, "thrd_create\0")) }
}

fn resolve(address: &AtomicPtr<c_void>, name: &str) -> *mut c_void {
    // Still null if another library took the first turn among the constructors.
    if address.load(Relaxed).is_null() {
        // SAFETY: the name ends in NUL.
        address.store(unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr().cast::<c_char>()) }, Relaxed);
    }
    address.load(Relaxed)
}
