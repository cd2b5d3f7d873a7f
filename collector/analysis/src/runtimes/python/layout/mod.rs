//! Where each build of CPython keeps what is read of it. probe.c says which C member each field stands for.

use lastgasp_snapshot::{Memory, words};

/// The offset of a field that a build lacks. No address is that high, so reading the field fails.
pub const NO: u64 = 1 << 62;

macro_rules! layouts {
    (values { $($field:ident $values:tt)* } places_in_debug_offsets { $($published:ident $places:tt)* }) => {
        #[derive(Clone, Copy)]
        pub struct Layout {
            $(pub $field: u64,)*
        }

        impl Layout {
            pub(super) fn of_build(build: usize) -> Self {
                Self { $($field: $values[build],)* }
            }

            pub(super) fn overlay(mut self, build: usize, read: impl Fn(u64) -> Option<u64>) -> Option<Self> {
                $(if $places[build] != NO {
                    self.$published = read($places[build])?;
                })*
                Some(self)
            }
        }
    };
}

mod table;

pub use table::Layout;

/// This is larger than any version's `_Py_DebugOffsets`.
const DEBUG_OFFSETS_SIZE: usize = 1024;
/// This is larger than any struct that `_Py_DebugOffsets` describes.
const MAX_OFFSET: u64 = 1 << 20;

pub const UNKNOWN: &str = "lastgasp does not know this version";
pub const DAMAGED: &str = "the interpreter's state was not captured, or is corrupt";

impl Layout {
    /// The layout of Python 3.`minor`, whose `_PyRuntime` is at `runtime`.
    pub fn of(minor: u64, memory: &dyn Memory, runtime: u64) -> Result<Self, &'static str> {
        let known = |free_threaded| {
            let mut builds = (0..table::BUILDS).map(|build| (build, Self::of_build(build)));
            builds.find(|(_, it)| (it.minor, it.free_threaded) == (minor, free_threaded)).ok_or(UNKNOWN)
        };
        let (_, usual) = known(0)?;
        if minor < 13 {
            return Ok(usual);
        }
        let published: Vec<_> = words(&memory.some_bytes(runtime, DEBUG_OFFSETS_SIZE)).collect();
        let &[cookie, version, free_threaded @ (0 | 1), ..] = &*published else { return Err(DAMAGED) };
        if cookie.to_le_bytes() != *b"xdebugpy" || version >> 16 != 0x300 + minor {
            return Err(DAMAGED);
        }
        let (build, expected) = known(free_threaded)?;
        let read = |place| published.get(place as usize / 8).copied().filter(|&offset| offset < MAX_OFFSET);
        // If what the ABI fixes seems to have moved, it is `_Py_DebugOffsets` itself that has another shape.
        let fixed = |it: &Self| [it.object_type, it.type_name, it.type_flags, it.tuple_items, it.text_length];
        expected.overlay(build, read).filter(|layout| fixed(layout) == fixed(&expected)).ok_or(UNKNOWN)
    }
}
