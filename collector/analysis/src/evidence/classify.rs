//! Decides each frame's layer and whether it is plumbing, once the traces are complete.

use super::{Runtimes, layers, plumbing};
use crate::attempt::attempt;
use crate::trace::{ClassifiedFrame, ClassifiedTrace, Frame, Layer, Trace};
use foldhash::HashMap;
use std::rc::Rc;

pub fn classify<'a>(traces: Vec<Trace<'a>>, runtimes: &Runtimes, notes: &mut Vec<String>) -> Vec<ClassifiedTrace<'a>> {
    // The threads of a pool and a recursion come to the same few calls again and again.
    let mut known = HashMap::default();
    let mut layer_of = |frame: &Frame| match frame.native.as_ref().filter(|_| frame.is_native()) {
        Some(native) => *known.entry(Rc::as_ptr(&native.call)).or_insert_with(|| layers::of_frame(frame, runtimes)),
        None => layers::of_frame(frame, runtimes),
    };
    let classified = traces.into_iter().map(|trace| {
        let classes = attempt(notes, "causes", |_| {
            let layers: Vec<Layer> = trace.frames.iter().map(&mut layer_of).collect();
            let is_plumbing = plumbing::flags(&trace, &layers, runtimes);
            layers.into_iter().zip(is_plumbing)
        });
        let classes = classes.into_iter().flatten().chain(std::iter::repeat(Default::default()));
        let Trace { role, thread_id, frames, incomplete } = trace;
        let frames = frames.into_iter().zip(classes);
        let frames = frames.map(|(frame, (layer, is_plumbing))| ClassifiedFrame { frame, layer, is_plumbing });
        Trace { role, thread_id, frames: frames.collect(), incomplete }
    });
    classified.collect()
}
