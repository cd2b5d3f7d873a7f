//! What a function's arguments were when it was called, from its caller's description of the call.

use super::frame_scope::{Bytecode, FrameScope};
use super::object::Object;
use crate::code::calls;
use foldhash::HashMap;
use gimli::{Operation, Register, UnitOffset};
use lastgasp_binary::dwarf::{Entry, Unit};
use lastgasp_report::FoundBy;
use std::cell::RefCell;
use std::rc::Rc;

/// Maps a frame's index to the index of its caller, and to the entries for the arguments that the caller passed.
pub type PassedArguments = RefCell<HashMap<usize, Option<(usize, Rc<[Entry]>)>>>;

/// What has been found out about calls. The threads of a pool all make the same ones.
#[derive(Default)]
pub struct KnownCalls {
    /// The key is the callee's start, the return address, and whether it is a tail call.
    calls: RefCell<HashMap<(u64, u64, bool), Option<CallSite>>>,
    /// Whether the function that starts at an address may reach itself by tail calls.
    tail_recursive: RefCell<HashMap<u64, bool>>,
}

/// What the code and the debug info say of a call.
#[derive(Clone)]
pub struct CallSite {
    /// The expression that gives the target of a call through a pointer.
    computed_target: Option<(&'static Unit, Bytecode<'static>)>,
    parameters: Rc<[Entry]>,
}

impl FrameScope<'_> {
    /// The value that `expression` had on entry, and the base type to read it as.
    pub(super) fn entry_value(&self, unit: &Unit, expression: Bytecode) -> Option<(Object, UnitOffset)> {
        use gimli::{
            DW_AT_GNU_call_site_data_value, DW_AT_GNU_call_site_value, DW_AT_call_data_value, DW_AT_call_value,
        };
        let mut operations = expression.operations(unit.parsed.encoding());
        let (register, base_type) = match operations.next().ok()?? {
            Operation::Register { register } => (register, UnitOffset(0)),
            Operation::RegisterOffset { register, offset: 0, base_type } => (register, base_type),
            _ => return None,
        };
        let (names, base_type) = match operations.next().ok()? {
            None => ([DW_AT_call_value, DW_AT_GNU_call_site_value], base_type),
            Some(Operation::Deref { base_type, .. }) => {
                ([DW_AT_call_data_value, DW_AT_GNU_call_site_data_value], base_type)
            }
            Some(_) => return None,
        };
        Some((self.passed(&names, |parameter| register_of(parameter) == Some(register))?, base_type))
    }

    /// An argument that the compiler took out of its own copy of a function.
    pub(super) fn removed_argument(&self, wanted: &Entry) -> Option<Object> {
        self.passed(&[gimli::DW_AT_call_value, gimli::DW_AT_GNU_call_site_value], |parameter| {
            let named = parameter.follow(gimli::DW_AT_call_parameter).or_else(|| parameter.origin());
            named.is_some_and(|named| named == *wanted)
        })
    }

    fn passed(&self, names: &[gimli::DwAt], is_wanted: impl Fn(&Entry) -> bool) -> Option<Object> {
        let known = self.trace_scope.passed_arguments.borrow().get(&self.index).cloned();
        let call = known.unwrap_or_else(|| {
            let call = self.find_call();
            self.trace_scope.passed_arguments.borrow_mut().insert(self.index, call.clone());
            call
        });
        let (caller, parameters) = call?;
        let parameter = parameters.iter().find(|parameter| is_wanted(parameter))?;
        let value = self.in_frame(caller)?.number(parameter.unit, parameter.first_of(names)?.exprloc_value()?);
        Some(value.map_or_else(Object::Missing, Object::word))
    }

    fn in_frame(&self, index: usize) -> Option<Self> {
        Some(Self { nesting: self.nesting, ..self.trace_scope.scope(index)? })
    }

    /// Finds the call that made this frame, unless a tail call may have come between and passed other values.
    fn find_call(&self) -> Option<(usize, Rc<[Entry]>)> {
        let frames = self.trace_scope.frames.iter().enumerate().skip(self.index);
        let mut natives = frames.filter_map(|(index, frame)| Some((index, frame.native.as_ref()?)));
        natives.find(|(_, native)| !native.call.inlined)?;
        let caller = self.in_frame(natives.next().filter(|(_, native)| !native.machine.is_interrupted())?.0)?;
        let (start, end) = (self.module.to_process(self.function.start?), caller.native.machine.address);

        let is_tail = caller.native.machine.found_by == FoundBy::TailCall;
        let mut known = self.trace_scope.known_calls.calls.borrow_mut();
        let call =
            known.entry((start, end, is_tail)).or_insert_with(|| CallSite::read(&caller, start, is_tail)).clone()?;
        drop(known);
        let is_straight = match call.computed_target {
            Some((unit, expression)) => caller.number(unit, expression) == Ok(start),
            None => true,
        };
        is_straight.then_some((caller.index, call.parameters))
    }
}

impl CallSite {
    /// The call that `caller` is making, if it may have led straight to the function at `start`.
    fn read(caller: &FrameScope, start: u64, is_tail: bool) -> Option<Self> {
        let (process, end) = (caller.trace_scope.process, caller.native.machine.address);
        let (site, direct) = if is_tail {
            let call =
                calls::tail_calls(process, caller.module, caller.function)?.into_iter().find(|call| call.end == end)?;
            (call.site, call.target)
        } else {
            (caller.function.call_site(caller.module.to_file(end))?, process.arch().call_target(process, end))
        };
        let computed_target = match site.first_of(&[gimli::DW_AT_call_target, gimli::DW_AT_GNU_call_site_target]) {
            Some(target) => Some((site.unit, target.exprloc_value()?)),
            None => (calls::resolve(process, direct?, start)? == start).then_some(None)?,
        };
        let mut tail_recursive = caller.trace_scope.known_calls.tail_recursive.borrow_mut();
        (!*tail_recursive.entry(start).or_insert_with(|| calls::may_tail_call_itself(process, start)))
            .then(|| Self { computed_target, parameters: site.children().take(64).collect() })
    }
}

fn register_of(parameter: &Entry) -> Option<Register> {
    let location = parameter.own(gimli::DW_AT_location)?.exprloc_value()?;
    match location.operations(parameter.unit.parsed.encoding()).next() {
        Ok(Some(Operation::Register { register })) => Some(register),
        _ => None,
    }
}
