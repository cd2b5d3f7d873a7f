//! Reading and checking the variables of a report.

use crate::example::matches;
use crate::{Value, frames, items, repository, stack_text};

/// The crashed thread's innermost frame whose function's name holds `name`.
#[track_caller]
pub fn frame_of<'a>(report: &'a Value, name: &str) -> &'a Value {
    let found = frames(report).iter().find(|frame| frame["function"].as_str().is_some_and(|own| own.contains(name)));
    let Some(frame) = found else { panic!("no frame of {name}:\n{}", stack_text(frames(report))) };
    frame
}

/// `null` if the frame has none of that name.
pub fn variable_of<'a>(frame: &'a Value, name: &str) -> &'a Value {
    items(&frame["variables"]).iter().find(|variable| variable["name"] == name).unwrap_or(&Value::Null)
}

pub fn value_of<'a>(frame: &'a Value, name: &str) -> &'a str {
    variable_of(frame, name)["value"].as_str().unwrap_or("(absent)")
}

/// Checks each `//= [FUNCTION: ]NAME = VALUE` in a file of `tests/programs/values`.
#[track_caller]
pub fn assert_stated_values(report: &Value, program: &str, build: &str) {
    let source = std::fs::read_to_string(repository().join("tests/programs/values").join(program)).unwrap();
    let stated: Vec<_> =
        source.lines().skip(1).filter_map(|line| line.split_once("//= ")?.1.split_once(" = ")).collect();
    assert!(!stated.is_empty());
    let wrong = stated.into_iter().filter_map(|(name, pattern)| {
        let (function, name) = name.split_once(": ").unwrap_or(("", name));
        let value = value_of(frame_of(report, function), name);
        (!matches(pattern, value)).then(|| format!("{name} = {value}\n    expected {pattern}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{program}, {build}:\n{wrong}");
}
