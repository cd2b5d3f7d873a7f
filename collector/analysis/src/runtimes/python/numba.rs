//! Gives the functions that Numba compiled their Python names, and folds what calls them.

use crate::stack::Stack;

pub fn describe(stacks: &mut [Stack]) {
    for frame in stacks.iter_mut().flat_map(|stack| &mut stack.frames).map(|frame| &mut frame.shown) {
        let Some(module) = &frame.module else { continue };
        frame.plumbing |= module.contains("/numba/_dispatcher.");
        // Such as `solver::step[abi:v1][abi:…](double)`, where the tags encode a counter and the compiler's options.
        if module == "[jit]"
            && let Some((name, _)) = frame.function.as_ref().and_then(|name| name.split_once("[abi:v"))
        {
            frame.plumbing |= name.starts_with("cpython::");
            frame.function = Some(name.replace("::", "."));
        }
    }
}
