//! Takes numbers and slices off the front of some bytes, and of a range of a file.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use crate::error::{Error, Result};
use crate::storage::Source;

const READ_AHEAD: usize = 1 << 20;

#[cold]
pub fn cut_short() -> Error {
    err!(Corrupt, "it ends in the middle of a value")
}

/// Integers of a fixed width are big-endian.
#[derive(Clone, Copy)]
pub struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    #[inline]
    pub fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(cut_short)
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    #[inline]
    pub fn unsigned(&mut self, width: usize) -> Result<u64> {
        Ok(self.take(width)?.iter().fold(0, |all, byte| all << 8 | u64::from(*byte)))
    }

    pub fn signed(&mut self, width: usize) -> Result<i64> {
        let unused = 64 - 8 * width;
        Ok((self.unsigned(width)? << unused) as i64 >> unused)
    }

    /// Seven bits to a byte, the lowest first.
    #[inline]
    pub fn varint(&mut self) -> Result<u128> {
        let mut value = 0;
        for shift in (0..u128::BITS).step_by(7) {
            let byte = self.byte()?;
            value |= u128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(err!(Corrupt, "an integer has too many bytes"))
    }

    /// A varint whose lowest bit is its sign.
    #[inline]
    pub fn zigzag(&mut self) -> Result<i128> {
        self.varint().map(|value| (value >> 1) as i128 ^ -((value & 1) as i128))
    }
}

/// Reads a range of a file, mostly forwards, in few calls.
#[derive(Clone)]
pub struct Sequential {
    source: Arc<dyn Source>,
    range: Range<u64>,
    position: u64,
    /// What the last call gave, and where that lies.
    fetched: (u64, Bytes),
}

impl Sequential {
    pub fn new(source: &Arc<dyn Source>, range: Range<u64>) -> Sequential {
        Sequential { source: source.clone(), position: range.start, fetched: (range.start, Bytes::new()), range }
    }

    pub fn remaining(&self) -> usize {
        self.range.end.saturating_sub(self.position) as usize
    }

    /// `offset` counts from the start of the range.
    pub fn seek(&mut self, offset: u64) {
        self.position = self.range.start.saturating_add(offset).min(self.range.end);
    }

    /// At least the next `count` bytes, or all that remain.
    pub fn peek(&mut self, count: usize) -> Result<Bytes> {
        let ((start, bytes), count) = (&self.fetched, count.min(self.remaining()));
        if self.position < *start || self.position + count as u64 > start + bytes.len() as u64 {
            let length = count.max(READ_AHEAD).min(self.remaining());
            self.fetched = (self.position, self.source.read(self.position..self.position + length as u64)?);
        }
        Ok(self.fetched.1.slice((self.position - self.fetched.0) as usize..))
    }

    pub fn take(&mut self, count: usize) -> Result<Bytes> {
        if count > self.remaining() {
            return Err(cut_short());
        }
        let taken = self.peek(count)?.split_to(count);
        self.position += count as u64;
        Ok(taken)
    }
}

impl std::io::Read for Sequential {
    fn read(&mut self, into: &mut [u8]) -> std::io::Result<usize> {
        let ahead = self.peek(1).map_err(std::io::Error::other)?;
        let count = std::io::Read::read(&mut &ahead[..], into)?;
        self.position += count as u64;
        Ok(count)
    }
}
