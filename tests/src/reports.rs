//! Reading the JSON of a report.

use serde_json::Value;

/// The elements of an array, or none if it is absent.
pub fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

/// The number in a `"0x…"` string.
#[track_caller]
pub fn address(value: &Value) -> u64 {
    let digits = value.as_str().and_then(|text| text.strip_prefix("0x"));
    let Some(digits) = digits else { panic!("{value} is not an address") };
    u64::from_str_radix(digits, 16).unwrap()
}

/// The crashed thread's frames, innermost first.
pub fn frames(report: &Value) -> &[Value] {
    items(&report["threads"][0]["frames"])
}

/// The crashed thread's functions, with `?` for a frame that has no name.
pub fn functions(report: &Value) -> Vec<&str> {
    frames(report).iter().map(|frame| frame["function"].as_str().unwrap_or("?")).collect()
}

pub fn finding_kinds(report: &Value) -> Vec<&str> {
    items(&report["findings"]).iter().filter_map(|finding| finding["kind"].as_str()).collect()
}

/// A line for each frame, for the message of a failed assertion.
pub fn stack_text(frames: &[Value]) -> String {
    let line = |frame: &Value| {
        let [language, address, function, file, module] =
            ["language", "address", "function", "file", "module"].map(|field| frame[field].as_str().unwrap_or("?"));
        let inlined = if frame["inlined"] == true { " inlined" } else { "" };
        format!("  {language} {address} {function}{inlined} in {module} at {file}:{}\n", frame["line"])
    };
    frames.iter().take(200).map(line).collect()
}
