// A panic is caught, and the program aborts later.
//
// signal: SIGABRT
// cause: abort
// brief: Aborted on purpose in caught_panic::main
// json: /signal/message = null
fn main() {
    let _ = std::panic::catch_unwind(|| panic!("harmless"));
    std::process::abort();
}
