//! A decompressed page, whose values can be reached by their rows.

use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::Page as Stored;

use super::{Layout, hybrid};
use crate::error::Result;
use crate::format::codec::Codec;

/// No writer makes a page near this size.
const MOST_ROWS: usize = 1 << 28;

/// The values of a plain page or a dictionary.
pub struct Values {
    pub bytes: Bytes,
    pub count: usize,
    /// For strings, where the length of each lies, and where the last ends.
    pub starts: Vec<u32>,
}

pub struct Page {
    pub rows: usize,
    pub valid: Option<BooleanBuffer>,
    pub values: Arc<Values>,
    /// For each row, the index of its value, unless that is its own. A NULL's is past the last.
    pub indexes: Option<Vec<u32>>,
}

impl Values {
    fn new(layout: Layout, bytes: Bytes, count: usize) -> Result<Values> {
        let short = || err!(Corrupt, "a page has fewer values than it says");
        ensure!(count <= bytes.len() / layout.width(), Corrupt, "{}", short());
        ensure!(bytes.len() <= i32::MAX as usize, Corrupt, "a page is larger than Parquet allows");
        let mut starts = vec![0; if layout == Layout::Bytes { count + 1 } else { 0 }];
        let (mut start, plain) = (0usize, &bytes[..]);
        for slot in starts.iter_mut().skip(1) {
            let length = plain.get(start..start + 4).and_then(|length| length.try_into().ok()).ok_or_else(short)?;
            start += 4 + u32::from_le_bytes(length) as usize;
            *slot = start as u32;
        }
        ensure!(start <= bytes.len(), Corrupt, "{}", short());
        Ok(Values { bytes, count, starts })
    }

    pub fn of_dictionary(stored: &Stored, layout: Layout, codec: Codec) -> Result<Values> {
        Values::new(layout, decompress(stored.buffer(), codec)?, stored.num_values() as usize)
    }

    pub fn memory(&self) -> usize {
        self.bytes.len() + 4 * self.starts.len()
    }
}

fn decompress(bytes: &Bytes, codec: Codec) -> Result<Bytes> {
    if codec == Codec::None || bytes.is_empty() {
        return Ok(bytes.clone());
    }
    let mut out = Vec::new();
    codec.decompress(bytes, None, &mut out)?;
    out.shrink_to_fit();
    Ok(out.into())
}

impl Page {
    /// `codec` is what the parquet crate has left to undo.
    pub fn new(
        stored: &Stored,
        (layout, optional, codec): (Layout, bool, Codec),
        dictionary: impl FnOnce() -> Result<Arc<Values>>,
    ) -> Result<Page> {
        let (rows, cut) = (stored.num_values() as usize, || err!(Corrupt, "a page's levels are cut short"));
        ensure!(rows <= MOST_ROWS, Corrupt, "a page has {rows} rows");
        let split = |bytes: &Bytes, at: usize| {
            (at <= bytes.len()).then(|| (bytes.slice(..at), bytes.slice(at..))).ok_or_else(cut)
        };
        let (levels, values) = match stored {
            Stored::DataPage { buf, def_level_encoding, .. } if optional => {
                ensure!(*def_level_encoding == Encoding::RLE, Unsupported, "Forebay cannot read BIT_PACKED levels");
                let bytes = decompress(buf, codec)?;
                let length = u32::from_le_bytes(*bytes.first_chunk().ok_or_else(cut)?);
                split(&bytes.slice(4..), length as usize)?
            }
            Stored::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, is_compressed, .. } => {
                let (levels, values) =
                    split(&split(buf, *rep_levels_byte_len as usize)?.1, *def_levels_byte_len as usize)?;
                (levels, decompress(&values, if *is_compressed { codec } else { Codec::None })?)
            }
            _ => (Bytes::new(), decompress(stored.buffer(), codec)?),
        };
        let valid = if optional { hybrid::bits(&levels, rows)? } else { None };
        let count = valid.as_ref().map_or(rows, BooleanBuffer::count_set_bits);
        let (values, indexes) = match stored.encoding() {
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY if count > 0 => {
                let (dictionary, (width, runs)) = (dictionary()?, values.split_first().ok_or_else(cut)?);
                let indexes = hybrid::numbers(runs, usize::from(*width), count)?;
                let greatest = indexes.iter().fold(0, |greatest, index| greatest.max(*index));
                ensure!((greatest as usize) < dictionary.count, Corrupt, "a page refers past its dictionary's end");
                (dictionary, Some(indexes))
            }
            other if other == Encoding::PLAIN || count == 0 => (Arc::new(Values::new(layout, values, count)?), None),
            other => return Err(err!(Corrupt, "a page has the encoding {other}, which its column does not list")),
        };
        let Some(bits) = &valid else { return Ok(Page { rows, valid, values, indexes }) };
        let mut spaced = vec![u32::MAX; rows];
        match indexes {
            Some(indexes) => bits.set_indices().zip(indexes).for_each(|(row, index)| spaced[row] = index),
            None => bits.set_indices().zip(0..).for_each(|(row, index)| spaced[row] = index),
        }
        Ok(Page { rows, valid, values, indexes: Some(spaced) })
    }

    pub fn memory(&self) -> usize {
        self.values.memory() + 5 * self.indexes.as_ref().map_or(0, Vec::len)
    }
}
