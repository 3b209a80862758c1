//! A decompressed page, whose values can be reached by their rows.

use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::Page as Stored;

use super::{LONG, Layout, hybrid};
use crate::error::Result;
use crate::format::codec::Codec;

/// No writer makes a page near this size.
const MOST_ROWS: usize = 1 << 28;

/// What a column chunk's pages have in common.
#[derive(Clone, Copy)]
pub struct Form {
    pub layout: Layout,
    pub optional: bool,
    /// What the parquet crate has left to undo.
    pub codec: Codec,
    /// How much the chunk grows by that.
    pub expansion: f64,
}

/// The values of a plain page or a dictionary.
pub struct Values {
    pub bytes: Bytes,
    pub count: usize,
    /// The length of strings that all have the same.
    pub length: Option<usize>,
    /// For other strings, where the length of each lies, and where the last ends.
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
        if layout != Layout::Bytes || count == 0 {
            return Ok(Values { bytes, count, length: None, starts: Vec::new() });
        }
        // Where all have one length, each can be found without waiting for the one before.
        let step = bytes.len() / count;
        if bytes.chunks_exact(step).all(|value| value[..4] == (step as u32 - 4).to_le_bytes()) {
            return Ok(Values { bytes, count, length: Some(step - 4), starts: Vec::new() });
        }
        let mut starts = vec![0; count + 1];
        let (mut start, plain) = (0usize, &bytes[..]);
        for slot in starts.iter_mut().skip(1) {
            let length = plain.get(start..start + 4).and_then(|length| length.try_into().ok()).ok_or_else(short)?;
            start += 4 + u32::from_le_bytes(length) as usize;
            *slot = start as u32;
        }
        ensure!(start <= bytes.len(), Corrupt, "{}", short());
        Ok(Values { bytes, count, length: None, starts })
    }

    pub fn of_dictionary(stored: &Stored, form: Form) -> Result<Values> {
        let values = Values::new(form.layout, form.decompress(stored.buffer())?, stored.num_values() as usize)?;
        // With room after them, the last entries are copied as fast as the others.
        Ok(Values { bytes: [&values.bytes[..], &[0; LONG]].concat().into(), ..values })
    }

    /// Of strings, rounded up.
    pub fn mean_length(&self) -> usize {
        let total = self.starts.last().map_or(0, |end| *end as usize - 4 * self.count);
        self.length.unwrap_or(total.div_ceil(self.count.max(1)))
    }

    pub fn memory(&self) -> usize {
        self.bytes.len() + 4 * self.starts.len()
    }
}

impl Form {
    fn decompress(&self, bytes: &Bytes) -> Result<Bytes> {
        if self.codec == Codec::None || bytes.is_empty() {
            return Ok(bytes.clone());
        }
        // A frame need not state its size, and one that does may lie.
        let stated = zstd::zstd_safe::get_frame_content_size(bytes).ok().flatten();
        let guess = stated.map_or(1.2 * self.expansion * bytes.len() as f64 + 4096.0, |size| size as f64);
        let mut out = Vec::new();
        if self.codec.decompress(bytes, Some((guess as usize).min(32 << 20)), &mut out).is_err() {
            self.codec.decompress(bytes, None, &mut out)?;
        }
        Ok(out.into())
    }
}

impl Page {
    pub fn new(
        stored: &Stored,
        form @ Form { layout, optional, .. }: Form,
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
                let bytes = form.decompress(buf)?;
                let length = u32::from_le_bytes(*bytes.first_chunk().ok_or_else(cut)?);
                split(&bytes.slice(4..), length as usize)?
            }
            Stored::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, is_compressed, .. } => {
                let (levels, values) =
                    split(&split(buf, *rep_levels_byte_len as usize)?.1, *def_levels_byte_len as usize)?;
                (levels, if *is_compressed { form.decompress(&values)? } else { values })
            }
            _ => (Bytes::new(), form.decompress(stored.buffer())?),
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
