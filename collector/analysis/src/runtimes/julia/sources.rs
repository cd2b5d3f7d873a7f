//! Finds Julia's own sources. Base's paths are relative, and the standard libraries' are those of the build machine.

use super::Julia;
use crate::process::Detail;
use crate::stack::Stack;
use foldhash::HashMap;
use lastgasp_report::Language;
use std::path::Path;

const SHARED: &str = "share/julia/";

pub fn resolve(julia: &Julia, stacks: &mut [Stack]) {
    if julia.process.detail < Detail::Full {
        return;
    }
    let mut resolved: HashMap<String, Option<String>> = HashMap::default();
    let frames = stacks.iter_mut().flat_map(|stack| &mut stack.frames).map(|frame| &mut frame.shown);
    for file in frames.filter(|frame| frame.language == Language::Julia).filter_map(|frame| frame.file.as_mut()) {
        if let Some(path) = resolved.entry(file.clone()).or_insert_with(|| installed(julia, file)) {
            file.clone_from(path);
        }
    }
}

fn installed(julia: &Julia, file: &str) -> Option<String> {
    let inside = match file.rsplit_once(SHARED) {
        Some((_, inside)) if inside.starts_with("stdlib/") || inside.starts_with("Compiler/") => inside.into(),
        _ if Path::new(file).is_relative() => Path::new("base").join(file),
        _ => return None,
    };
    // The library is in `lib`, `lib/julia` or `lib/x86_64-linux-gnu/julia`.
    let mut paths = julia.library.path.ancestors().skip(2).take(3).map(|prefix| prefix.join(SHARED).join(&inside));
    paths.find(|path| julia.process.files.source(path).is_some()).map(|path| path.to_string_lossy().into_owned())
}
