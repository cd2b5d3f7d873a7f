//! Encodes the structures of the format.

use scroll::ctx::{SizeWith, TryIntoCtx};
use scroll::{Endian, LE, Pwrite};

pub trait Part: SizeWith<Endian> + TryIntoCtx<Endian, Error = scroll::Error> {
    fn encode(self) -> Result<Vec<u8>, scroll::Error> {
        let mut bytes = vec![0; Self::size_with(&LE)];
        bytes.pwrite_with(self, 0, LE)?;
        Ok(bytes)
    }
}

impl<T: SizeWith<Endian> + TryIntoCtx<Endian, Error = scroll::Error>> Part for T {}
