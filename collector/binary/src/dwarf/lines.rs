//! Finds the file and line of an address.

use super::{Entry, Unit};
use std::path::{Component, PathBuf};
use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, Unaligned};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place {
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// A row applies from its address up to the next row's.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
pub(super) struct LineRow {
    address: U64,
    file: U32,
    line: U32,
}

/// The file of a row that ends a sequence.
const NO_CODE: u32 = u32::MAX;

impl Unit {
    pub fn place_at(&self, address: u64) -> Place {
        match self.rows_up_to(address).last() {
            Some(row) if row.file != NO_CODE => self.place(row.file.get().into(), row.line.get().into()),
            _ => Place::default(),
        }
    }

    /// Whether no other statement starts after `start`, up to `address`.
    pub fn is_one_statement(&self, start: u64, address: u64) -> bool {
        self.rows_up_to(address).last().is_some_and(|row| row.address == start)
    }

    fn rows_up_to(&self, address: u64) -> &'static [LineRow] {
        let unit = self.skeleton.unwrap_or(self);
        let rows = unit.rows.get_or_init(|| unit.table("statements", || unit.index_lines()));
        &rows[..rows.partition_point(|row| row.address.get() <= address)]
    }

    fn place(&self, file: u64, line: u64) -> Place {
        Place {
            file: self.skeleton.unwrap_or(self).file_path(file),
            line: u32::try_from(line).ok().filter(|&line| line != 0),
        }
    }

    fn file_path(&self, index: u64) -> Option<String> {
        let header = self.parsed.line_program.as_ref()?.header();
        let file = header.file(index)?;
        let text = |value| self.resolver().attr_string(value).ok();
        // Directory 0 is the compilation directory again.
        let directory = file.directory(header).filter(|_| file.directory_index() != 0).and_then(text);
        let parts = [self.parsed.comp_dir, directory, Some(text(file.path_name())?)];
        let path: PathBuf = parts.into_iter().flatten().map(|part| part.to_string_lossy().into_owned()).collect();
        let path: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
        Some(path.to_string_lossy().into_owned())
    }

    fn index_lines(&self) -> Vec<LineRow> {
        let Some(program) = self.parsed.line_program.clone() else { return Vec::new() };
        let mut program = program.rows();
        let (mut rows, mut sequence) = (Vec::<LineRow>::new(), Vec::<LineRow>::new());
        while let Ok(Some((_, row))) = program.next_row() {
            let file = if row.end_sequence() { NO_CODE } else { row.file_index() as u32 };
            let line = row.line().map_or(0, |line| line.get() as u32);
            // Of rows at one address, the last describes the instruction.
            sequence.pop_if(|last| last.address == row.address());
            if row.is_stmt() || sequence.last().is_none_or(|last| (last.file.get(), last.line.get()) != (file, line)) {
                sequence.push(LineRow { address: row.address().into(), file: file.into(), line: line.into() });
            }
            if row.end_sequence() {
                let was_discarded = sequence.first().is_some_and(|first| first.address == 0);
                rows.extend(sequence.drain(..).filter(|_| !was_discarded));
            }
        }
        // One sequence may start where another ends.
        rows.sort_by_key(|row| (row.address.get(), row.file != NO_CODE));
        rows
    }
}

impl Entry {
    /// Where an inlined call was made.
    pub fn call_place(&self) -> Place {
        let line = self.number(gimli::DW_AT_call_line).unwrap_or(0);
        self.number(gimli::DW_AT_call_file).map(|file| self.unit.place(file, line)).unwrap_or_default()
    }
}
