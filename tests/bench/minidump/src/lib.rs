//! Preloaded: asks the server at `MINIDUMP_SOCKET` for a dump of each crash.

use crash_handler::{CrashEventResult, CrashHandler, make_crash_event};
use minidumper::{Client, SocketName};

#[used]
// SAFETY: the loader calls each entry of this section as a C function.
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = attach;

extern "C" fn attach() {
    let socket = std::env::var("MINIDUMP_SOCKET").unwrap();
    let client = Client::with_name(SocketName::path(&socket)).unwrap();
    // SAFETY: `request_dump` is made to be called in a signal handler.
    let on_crash =
        unsafe { make_crash_event(move |crash| CrashEventResult::Handled(client.request_dump(crash).is_ok())) };
    std::mem::forget(CrashHandler::attach(on_crash).unwrap());
}
