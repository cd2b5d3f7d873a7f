//! Leads from the C that Cython wrote back to the user's line, by the comments in that C.

use crate::process::{Detail, Process};
use crate::trace::source::{line_text, read};
use crate::trace::{Frame, Trace};
use bstr::ByteSlice;
use foldhash::HashMap;
use std::path::Path;

/// How the names start of the C functions that hold the body of a `def`, a `cdef`, a generator, a lambda and a module.
const BODIES: &[&str] = &["__pyx_pf_", "__pyx_f_", "__pyx_fuse_", "__pyx_gb_", "__pyx_lambda_", "__pyx_pymod_exec_"];
/// Ends the line of a comment that the C after it was made from.
const MARK: &str = "# <<<<<<<<<<<<<<";

struct Origin {
    file: String,
    line: u32,
    source: Option<String>,
}

fn is_body(frame: &Frame) -> bool {
    frame.function.as_ref().is_some_and(|function| BODIES.iter().any(|start| function.starts_with(start)))
}

/// Whether Cython wrote the function only to pass a call on.
pub fn is_plumbing(frame: &Frame, callee: Option<&Frame>) -> bool {
    let function = frame.function.as_deref().unwrap_or_default();
    // Without debug info a wrapper is all that shows of a body that was inlined into it.
    function.starts_with("__pyx_pw_") && callee.is_some_and(is_body)
        || function.starts_with("__Pyx_") && (function.contains("Call") || function.contains("CyFunction"))
}

pub fn trace_to_source(process: &Process, traces: &mut [Trace]) {
    let (mut files, mut origins) = (HashMap::default(), HashMap::default());
    for trace in traces {
        for frame in &mut trace.frames {
            let is_body = is_body(frame);
            let (true, Some(file), Some(line)) = (is_body && process.detail == Detail::Full, &frame.file, frame.line)
            else {
                continue;
            };
            let found = origins.entry((file.clone(), line)).or_insert_with(|| {
                let text = files.entry(file.clone()).or_insert_with(|| read(process, file)).as_ref()?;
                let origin = origin(text, line)?;
                // The comment has a path from the top of the package. The C is usually written beside its source.
                let beside = Path::new(file).with_file_name(Path::new(&origin.file).file_name()?);
                let beside = beside.to_str().filter(|beside| read(process, beside).is_some());
                Some(Origin { file: beside.map_or(origin.file, str::to_owned), ..origin })
            });
            if let Some(Origin { file, line, source }) = found {
                (frame.file, frame.line, frame.source) = (Some(file.clone()), Some(*line), source.clone());
            }
        }
    }
}

/// From the last comment before `line` that starts as `/* "package/module.pyx":12`.
fn origin(text: &[u8], line: u32) -> Option<Origin> {
    let before = &text[..text.find_iter("\n").nth((line as usize).checked_sub(1)?)?];
    let mut comment = before.rsplit_once_str("/* \"")?.1.lines().take_while(|line| line.trim_ascii() != b"*/");
    let (file, number) = comment.next()?.to_str().ok()?.rsplit_once("\":")?;
    let source = comment.find_map(|line| line.strip_prefix(b" * ")?.strip_suffix(MARK.as_bytes()))?;
    Some(Origin { file: file.to_owned(), line: number.parse().ok()?, source: line_text(source) })
}
