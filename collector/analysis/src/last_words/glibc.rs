//! glibc keeps the message of its own aborts for debuggers.

use crate::process::Process;
use lastgasp_snapshot::Memory;

pub fn message(process: &Process) -> Option<String> {
    let variable = match process.modules.iter().find(|module| module.is_libc()) {
        Some(libc) => libc.export("__abort_msg")?.range.start,
        None => {
            let program = process.module_at(process.snapshot.crashed_thread()?.registers.pc())?;
            program.to_process(program.image()?.symbol_named("__abort_msg")?.range.start)
        }
    };
    // The text follows a 32-bit size.
    let text = super::text_at(process, process.word(variable).filter(|&record| record != 0)?.checked_add(4)?)?;
    Some(old_allocator_message(&text).map(str::to_owned).unwrap_or(text))
}

/// Before 2.26 the allocator wrapped its message: ``*** Error in `PROGRAM': MESSAGE: 0xADDRESS ***``.
fn old_allocator_message(text: &str) -> Option<&str> {
    Some(text.strip_prefix("*** Error in `")?.rsplit_once("': ")?.1.rsplit_once(": 0x")?.0)
}

/// The text of the condition in the message of a failed `assert`.
pub fn asserted_condition(message: &str) -> Option<&str> {
    Some(message.split_once("Assertion `")?.1.rsplit_once("' failed")?.0)
}
