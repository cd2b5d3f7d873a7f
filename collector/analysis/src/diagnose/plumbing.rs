//! Marks the frames that only start a thread or end a process, which the brief report folds.

use super::{Layer, bare_name};
use crate::stack::Stack;

const START_UP: [&str; 7] =
    ["start", "start_main", "start_main_impl", "start_call_main", "start_thread", "clone", "clone3"];
const RAISING: [&str; 3] = ["abort", "raise", "gsignal"];
/// No machinery is deeper, at either end of a stack.
const REACH: usize = 40;

pub fn mark_plumbing(stack: &mut Stack) {
    let name = |index: usize| stack.frames[index].shown.function.as_deref().unwrap_or_default();
    let is_machinery = |index: &usize| {
        matches!(Layer::of(&stack.frames[*index].shown), Layer::System | Layer::Standard)
            && stack.frames[*index].shown.language == lastgasp_report::Language::Native
    };
    let count = stack.frames.len();

    // The last frame before the program's own stays, such as `free` or `__assert_fail`: it says what the program did.
    let inner = (0..count).take(REACH).take_while(is_machinery).count();
    let is_ending = (0..inner).any(|index| RAISING.contains(&bare_name(name(index))));
    let ending = if is_ending { 0..inner - 1 } else { 0..0 };

    let outer = (0..count).rev().take(REACH).take_while(is_machinery).count();
    let is_start = outer < count && (count - outer..count).any(|index| START_UP.contains(&bare_name(name(index))));
    // What runs at exit is called from the same frames, and `exit` is worth a line.
    let after_exit = (count - outer..count).rfind(|&index| bare_name(name(index)) == "exit").map(|index| index + 1);
    let start = if is_start { after_exit.unwrap_or(count - outer)..count } else { 0..0 };

    ending.chain(start).for_each(|index| stack.frames[index].shown.plumbing = true);
}
