//! Numba's functions. Their symbols are mangled as C++, with a serial number and the compiler's options as ABI tags.

use crate::process::Module;
use crate::stack::Stack;

/// How the names of the adapters start that Python and C call.
const WRAPPERS: [&str; 2] = ["cpython::", "cfunc."];

pub fn rename(stacks: &mut [Stack]) {
    for frame in stacks.iter_mut().flat_map(|stack| &mut stack.frames) {
        if frame.native.as_ref().and_then(|native| native.module).is_some_and(Module::is_jit)
            && let Some(function) = &mut frame.shown.function
        {
            frame.shown.plumbing |= WRAPPERS.iter().any(|prefix| function.starts_with(prefix));
            if let Some((name, _)) = function.split_once("[abi:v") {
                *function = name.replace("::", ".");
            }
        }
    }
}
