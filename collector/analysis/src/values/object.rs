//! Where a value's bits are, and why some may be missing.

use crate::process::Process;
use lastgasp_binary::dwarf::Entry;
use lastgasp_snapshot::Memory;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Missing {
    /// The process no longer had it, or did not have it yet.
    OptimizedOut,
    /// The process had it, and the snapshot does not.
    NotCaptured,
    /// The process could not have read it either.
    BadAddress,
    /// The debug info is damaged, or of a kind that is not understood.
    Unreadable,
}

pub type Known<T> = Result<T, Missing>;

impl Missing {
    pub fn at(process: &Process, address: u64) -> Self {
        let is_readable = process.snapshot.maps.at(address).is_some_and(|mapping| mapping.readable);
        if is_readable { Self::NotCaptured } else { Self::BadAddress }
    }

    pub fn text(self) -> &'static str {
        match self {
            Self::OptimizedOut => "<optimized out>",
            Self::NotCaptured => "<not captured>",
            Self::BadAddress => "<bad address>",
            Self::Unreadable => "<unreadable debug info>",
        }
    }
}

impl From<gimli::Error> for Missing {
    fn from(_: gimli::Error) -> Self {
        Self::Unreadable
    }
}

#[derive(Clone)]
pub enum Object {
    Memory(u64),
    /// The low bytes of a register, or a computed value, and how many bytes there are.
    Number(u128, u64),
    Bytes(Rc<[u8]>),
    /// The pieces of a value that a compiler took apart, and the bit in them at which this object starts.
    Pieces(Rc<[Piece]>, u64),
    /// A pointer that was optimized out, as the variable that it points into and an offset.
    PointerTo(Rc<Entry>, u64),
    Missing(Missing),
}

pub struct Piece {
    pub object: Object,
    /// How many of the object's bits come before the piece.
    pub skip: u64,
    pub bits: u64,
}

impl Object {
    pub fn word(value: u64) -> Self {
        Self::Number(value.into(), 8)
    }

    /// The part that starts `offset` bytes in.
    pub fn at(&self, offset: u64) -> Self {
        match self {
            _ if offset == 0 => self.clone(),
            Self::Memory(address) => Self::Memory(address.wrapping_add(offset)),
            Self::Number(value, size) if offset < *size => Self::Number(value >> (8 * offset), size - offset),
            Self::Bytes(bytes) => {
                let whole = Piece { object: self.clone(), skip: 0, bits: 8 * bytes.len() as u64 };
                Self::Pieces([whole].into(), offset.saturating_mul(8))
            }
            Self::Pieces(pieces, start) => Self::Pieces(pieces.clone(), start.saturating_add(offset.saturating_mul(8))),
            Self::Missing(_) => self.clone(),
            Self::Number(..) | Self::PointerTo(..) => Self::Missing(Missing::OptimizedOut),
        }
    }

    /// The variable and offset that this points to, if it is a pointer with no address.
    pub fn pointee(&self) -> Option<(&Entry, u64)> {
        match self {
            Self::PointerTo(entry, offset) => Some((entry, *offset)),
            Self::Pieces(pieces, start) => spans(pieces).find(|span| span.0 == *start)?.1.object.pointee(),
            _ => None,
        }
    }

    pub fn unsigned(&self, process: &Process, size: u64) -> Known<u128> {
        self.bits(process, 0, size.saturating_mul(8))
    }

    pub fn pointer(&self, process: &Process) -> Known<u64> {
        self.unsigned(process, 8).map(|value| value as u64)
    }

    /// `count` bits after the first `skip`, only if all of them are known.
    pub fn bits(&self, process: &Process, skip: u64, count: u64) -> Known<u128> {
        if count == 0 || count > 128 - skip % 8 || skip > u64::MAX / 2 {
            return Err(Missing::Unreadable);
        }
        let (first, size) = ((skip / 8) as usize, (skip % 8 + count).div_ceil(8) as usize);
        let mut buffer = [0; 16];
        let mut copy = |bytes: &[u8]| {
            let bytes = bytes.get(first..first + size).ok_or(Missing::OptimizedOut)?;
            buffer[..size].copy_from_slice(bytes);
            Known::Ok(())
        };
        match self {
            Self::Memory(address) => {
                let address = address.wrapping_add(first as u64);
                process.read(address, &mut buffer[..size]).ok_or_else(|| Missing::at(process, address))?;
            }
            Self::Number(value, length) => copy(&value.to_le_bytes()[..*length as usize])?,
            Self::Bytes(bytes) => copy(bytes)?,
            Self::Pieces(pieces, start) => return assemble(process, pieces, start.saturating_add(skip), count),
            Self::PointerTo(..) => return Err(Missing::OptimizedOut),
            Self::Missing(why) => return Err(*why),
        }
        Ok(u128::from_le_bytes(buffer) >> (skip % 8) & u128::MAX >> (128 - count))
    }

    /// As many of the first `limit` bytes as are known.
    pub fn some_bytes(&self, process: &Process, limit: usize) -> Vec<u8> {
        match self {
            Self::Memory(address) => process.some_bytes(*address, limit),
            _ => (0..limit as u64).map_while(|index| Some(self.bits(process, 8 * index, 8).ok()? as u8)).collect(),
        }
    }
}

/// Each piece with the bit that it starts at.
fn spans(pieces: &[Piece]) -> impl Iterator<Item = (u64, &Piece)> {
    pieces.iter().scan(0_u64, |end, piece| Some((std::mem::replace(end, end.saturating_add(piece.bits)), piece)))
}

fn assemble(process: &Process, pieces: &[Piece], first: u64, count: u64) -> Known<u128> {
    let (mut value, mut done) = (0, 0);
    for (start, piece) in spans(pieces) {
        let inside = first.saturating_add(done).saturating_sub(start);
        let taken = piece.bits.saturating_sub(inside).min(count - done);
        if taken > 0 {
            value |= piece.object.bits(process, piece.skip.saturating_add(inside), taken)? << done;
            done += taken;
        }
    }
    if done == count { Ok(value) } else { Err(Missing::OptimizedOut) }
}
