//! The C++ exception that a thread was handling, by the Itanium ABI's layout.

use super::{LastWords, text_at};
use crate::process::Process;
use crate::trace::{ClassifiedFrame, Layer, leading};
use lastgasp_snapshot::Memory;

// Offsets from the `_Unwind_Exception`, which lies between the ABI's header and the thrown object.
const HEADER: u64 = 80;
const HANDLER_COUNT: u64 = 40;
const OBJECT: u64 = 32;
/// Two destructors come before `what` in the virtual table.
const WHAT: u64 = 16;
const MAX_ANCESTRY: u32 = 8;

pub fn last_words(process: &Process, frames: &[ClassifiedFrame], values: &[u64]) -> Option<LastWords> {
    let machinery = leading(frames, &[Layer::System, Layer::Standard]);
    let by_runtime = machinery.iter().any(|frame| frame.is_in("libstdc++") || frame.is_in("libc++"));
    // A terminate handler of the program's own may lie in between.
    let terminated =
        frames.iter().take(16).any(|frame| matches!(frame.name(), "std::terminate" | "cxxabiv1::__terminate"));
    let (type_name, what) = exception(process, values)?;
    Some(LastWords::Exception { type_name, what, terminated: terminated || by_runtime })
}

/// Its type, and its `what()` if it has one.
pub fn exception(process: &Process, values: &[u64]) -> Option<(String, Option<String>)> {
    let is_heap = |value: &&u64| {
        value.is_multiple_of(16) && process.snapshot.maps.at(**value).is_some_and(|to| to.writable && !to.is_file())
    };
    let candidates =
        values.iter().filter(is_heap).flat_map(|&value| [value, value + HEADER, value.wrapping_sub(OBJECT)]);
    let object = candidates.into_iter().find_map(|unwind| thrown_object(process, unwind))?;
    let type_info = process.word(object.wrapping_sub(OBJECT + HEADER))?;
    let name = mangled_name(process, type_info)?;
    let what = offset_of_std_exception(process, type_info, 0).and_then(|offset| {
        let this = object.wrapping_add(offset);
        let function = process.word(process.word(this)?.checked_add(WHAT)?)?;
        text_at(process, process.arch().result_of_accessor(process, function, this)?)
    });
    Some((
        lastgasp_binary::demangle::demangled(&format!("_Z{name}")).or_else(|| builtin_type(&name)).unwrap_or(name),
        what,
    ))
}

fn builtin_type(name: &str) -> Option<String> {
    Some(lastgasp_binary::demangle::demangled(&format!("_ZTS{name}"))?.strip_prefix("typeinfo name for ")?.to_owned())
}

fn thrown_object(process: &Process, unwind: u64) -> Option<u64> {
    let mut class = [0; 8];
    process.peek(unwind, &mut class);
    let is_dependent = match &u64::from_le_bytes(class).to_be_bytes() {
        b"GNUCC++\0" | b"CLNGC++\0" => false,
        b"GNUCC++\x01" | b"CLNGC++\x01" => true,
        _ => return None,
    };
    process.word(unwind)?;
    // `std::rethrow_exception` throws a header that points to the first one's object.
    let header = unwind.checked_sub(HEADER)?;
    let object = if is_dependent { process.word(header)? } else { unwind + OBJECT };
    // A stack may still point to an exception that was caught and freed, which overwrote its reference count.
    let count_offset = if class[7] == b'G' { 16 } else { 8 };
    let references = process.unsigned(object.checked_sub(OBJECT + HEADER + count_offset)?, 4)?;
    let handlers = process.unsigned(header + HANDLER_COUNT, 4)?;
    ((1..1000).contains(&references) && handlers != 0).then_some(object)
}

fn mangled_name(process: &Process, type_info: u64) -> Option<String> {
    Some(text_at(process, process.word(type_info.checked_add(8)?)?)?.trim_start_matches('*').to_owned())
}

/// Where the `std::exception` is inside an object of this type.
fn offset_of_std_exception(process: &Process, type_info: u64, depth: u32) -> Option<u64> {
    if mangled_name(process, type_info).filter(|_| depth < MAX_ANCESTRY)? == "St9exception" {
        return Some(0);
    }
    let field = |offset: u64| process.word(type_info.checked_add(offset)?);
    match mangled_name(process, process.word(field(0)?.checked_sub(8)?)?)?.as_str() {
        "N10__cxxabiv120__si_class_type_infoE" => offset_of_std_exception(process, field(16)?, depth + 1),
        "N10__cxxabiv121__vmi_class_type_infoE" => (0..(field(16)? >> 32).min(3)).find_map(|base| {
            // The lowest bit marks a virtual base, whose offset is not fixed.
            let place = field(32 + 16 * base).filter(|place| place & 1 == 0)?;
            offset_of_std_exception(process, field(24 + 16 * base)?, depth + 1)?.checked_add(place >> 8)
        }),
        _ => None,
    }
}
