//! A range of an ORC file that is compressed in chunks, as plain bytes.

use std::ops::Range;
use std::sync::Arc;

use orc_rust::proto::{CompressionKind, PostScript};

use crate::error::Result;
use crate::format::codec::Codec;
use crate::format::input::{Input, Sequential, cut_short};
use crate::storage::Source;

/// A chunk's header has 23 bits for its length.
const LARGEST_CHUNK: u64 = 1 << 23;
const DEFAULT_CHUNK: u64 = 256 << 10;

#[derive(Clone)]
pub struct Streams {
    pub source: Arc<dyn Source>,
    codec: Codec,
    chunk_size: usize,
}

impl Streams {
    pub fn new(source: Arc<dyn Source>, postscript: &PostScript) -> Result<Streams> {
        let codec = match postscript.compression.unwrap_or(0).try_into() {
            Ok(CompressionKind::None) => Codec::None,
            Ok(CompressionKind::Zlib) => Codec::Deflate,
            Ok(CompressionKind::Snappy) => Codec::Snappy,
            Ok(CompressionKind::Lzo) => Codec::Lzo,
            Ok(CompressionKind::Lz4) => Codec::Lz4,
            Ok(CompressionKind::Zstd) => Codec::Zstd,
            Err(_) => return Err(err!(Unsupported, "Forebay cannot read ORC with 'file.compression' = 'brotli'")),
        };
        let chunk_size = postscript.compression_block_size.unwrap_or(DEFAULT_CHUNK).clamp(1, LARGEST_CHUNK) as usize;
        Ok(Streams { source, codec, chunk_size })
    }

    pub fn open(&self, range: Range<u64>) -> Stream {
        let stored = Sequential::new(&self.source, range);
        Stream { stored, codec: self.codec, chunk_size: self.chunk_size, plain: Vec::new(), used: 0 }
    }

    pub fn message<M: prost::Message + Default>(&self, range: Range<u64>) -> Result<M> {
        self.open(range).parse(usize::MAX, |input| Ok(M::decode(input.0)?))
    }
}

/// Where a column's streams stand at the first row of a stride, as the row index lists it.
pub struct Positions<'a>(pub std::slice::Iter<'a, u64>);

impl Positions<'_> {
    pub fn take(&mut self) -> Result<usize> {
        self.0.next().map(|position| *position as usize).ok_or_else(|| err!(Corrupt, "its row index lacks a position"))
    }
}

pub struct Stream {
    stored: Sequential,
    codec: Codec,
    chunk_size: usize,
    plain: Vec<u8>,
    used: usize,
}

impl Stream {
    /// Gives `parse` at least the next `count` bytes, or all that remain, and moves past those that it takes.
    #[inline]
    pub fn parse<T>(&mut self, count: usize, parse: impl FnOnce(&mut Input<'_>) -> Result<T>) -> Result<T> {
        if self.plain.len() - self.used < count && self.stored.remaining() > 0 {
            self.fill(count)?;
        }
        let mut input = Input(&self.plain[self.used..]);
        let parsed = parse(&mut input)?;
        self.used = self.plain.len() - input.0.len();
        Ok(parsed)
    }

    /// The next `count` values of `width` bytes each.
    pub fn take(&mut self, count: usize, width: usize) -> Result<&[u8]> {
        let length = count.checked_mul(width).ok_or_else(cut_short)?;
        self.parse(length, |input| input.take(length).map(drop))?;
        Ok(&self.plain[self.used - length..self.used])
    }

    pub fn seek(&mut self, to: &mut Positions<'_>) -> Result<()> {
        self.stored.seek(to.take()? as u64);
        self.plain.clear();
        self.used = 0;
        if self.codec == Codec::None { Ok(()) } else { self.take(to.take()?, 1).map(drop) }
    }

    fn fill(&mut self, count: usize) -> Result<()> {
        self.plain.drain(..std::mem::take(&mut self.used));
        while self.plain.len() < count && self.stored.remaining() > 0 {
            let (length, codec) = match self.codec {
                Codec::None => (self.stored.remaining().min(self.chunk_size), Codec::None),
                codec => {
                    let header = self.stored.take(3)?.iter().rfold(0, |all, byte| all << 8 | usize::from(*byte));
                    (header >> 1, if header & 1 == 1 { Codec::None } else { codec })
                }
            };
            codec.decompress(&self.stored.take(length)?, Some(self.chunk_size), &mut self.plain)?;
        }
        Ok(())
    }
}
