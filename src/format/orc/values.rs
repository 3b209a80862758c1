//! Builds arrays of the wanted rows from a column's stored values, which leave out NULLs.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryArray, PrimitiveArray, StringArray, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::compute::take;
use arrow::datatypes::ArrowPrimitiveType;

use crate::error::Result;

/// A value up to this long is copied as this many bytes, which needs no call.
const SHORT: usize = 32;

/// Which stored value each wanted row has.
pub struct Picks<'a> {
    pub stored: usize,
    /// `None` for each in turn. A NULL has the index `stored`.
    indexes: Option<Cow<'a, [u32]>>,
    nulls: Option<NullBuffer>,
}

impl<'a> Picks<'a> {
    pub fn new(rows: usize, present: Option<BooleanBuffer>, wanted: Option<&'a [u32]>) -> Picks<'a> {
        let stored = present.as_ref().map_or(rows, BooleanBuffer::count_set_bits);
        let Some(present) = present.filter(|_| stored < rows) else {
            return Picks { stored, indexes: wanted.map(Cow::Borrowed), nulls: None };
        };
        let mut indexes = vec![stored as u32; rows];
        present.set_indices().zip(0..).for_each(|(row, index)| indexes[row] = index);
        if let Some(wanted) = wanted {
            indexes = wanted.iter().map(|row| indexes[*row as usize]).collect();
        }
        let nulls = BooleanBuffer::collect_bool(indexes.len(), |row| indexes[row] != stored as u32);
        Picks { stored, indexes: Some(indexes.into()), nulls: Some(nulls.into()) }
    }

    /// The wanted rows' values, with `null` for NULL.
    #[inline]
    pub fn gather<T: Copy, U: Copy>(&self, values: &[T], null: U, map: impl Fn(T) -> U) -> Vec<U> {
        match &self.indexes {
            None => values.iter().map(|value| map(*value)).collect(),
            Some(indexes) => {
                indexes.iter().map(|at| values.get(*at as usize).map_or(null, |value| map(*value))).collect()
            }
        }
    }

    pub fn array<T: ArrowPrimitiveType>(&self, values: Vec<T::Native>) -> PrimitiveArray<T> {
        PrimitiveArray::new(values.into(), self.nulls.clone())
    }

    pub fn primitive<T: ArrowPrimitiveType, S: Copy>(&self, values: &[S], map: impl Fn(S) -> T::Native) -> ArrayRef {
        Arc::new(self.array::<T>(self.gather(values, Default::default(), map)))
    }

    /// The wanted rows, from an array of all stored values.
    pub fn take(&self, stored: impl Array + 'static) -> Result<ArrayRef> {
        let Some(indexes) = &self.indexes else { return Ok(Arc::new(stored)) };
        Ok(take(&stored, &UInt32Array::new(indexes.to_vec().into(), self.nulls.clone()), None)?)
    }

    /// The wanted rows' strings or bytes, which `spans` locate in `source`.
    pub fn bytes(&self, source: &[u8], spans: &mut [Span], content: Content) -> Result<ArrayRef> {
        if content == Content::PaddedText {
            for span in spans.iter_mut() {
                let value = &source[span.start as usize..][..span.length as usize];
                span.length = value.iter().rposition(|byte| *byte != b' ').map_or(0, |last| last as u32 + 1);
            }
        }
        let total: usize = spans.iter().map(|span| span.length as usize).sum();
        ensure!(total <= i32::MAX as usize, Unsupported, "a batch of its strings has more than 2 GB");
        let (mut bytes, mut end) = (vec![0; total + SHORT], 0);
        let copy = |span: &Span| {
            let (value, length) = (&source[span.start as usize..], span.length as usize);
            match value.first_chunk::<SHORT>() {
                Some(short) if length <= SHORT => bytes[end..end + SHORT].copy_from_slice(short),
                _ => bytes[end..end + length].copy_from_slice(&value[..length]),
            }
            end += length;
            end as i32
        };
        let offsets = OffsetBuffer::new(std::iter::once(0).chain(spans.iter().map(copy)).collect::<Vec<_>>().into());
        bytes.truncate(total);
        Ok(match content {
            Content::Bytes => Arc::new(BinaryArray::try_new(offsets, bytes.into(), self.nulls.clone())?),
            _ => Arc::new(StringArray::try_new(offsets, bytes.into(), self.nulls.clone())?),
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Bytes,
    Text,
    /// CHAR, whose trailing spaces Java's reader drops.
    PaddedText,
}

#[derive(Clone, Copy, Default)]
pub struct Span {
    pub start: u32,
    pub length: u32,
}

/// Where values of these lengths lie one after the other, and where the last ends.
pub fn spans(lengths: &[i64]) -> Result<(Vec<Span>, usize)> {
    let mut end = 0u64;
    let spans = Vec::from_iter(lengths.iter().map(|length| {
        let span = Span { start: end as u32, length: *length as u32 };
        end = end.saturating_add(*length as u64);
        span
    }));
    ensure!(end <= i32::MAX as u64, Corrupt, "a batch of its values claims a length of {end}");
    Ok((spans, end as usize))
}

pub struct Dictionary {
    pub bytes: Vec<u8>,
    pub spans: Vec<Span>,
}

impl Dictionary {
    pub fn new(bytes: &[u8], spans: Vec<Span>) -> Dictionary {
        Dictionary { bytes: [bytes, &[0; SHORT]].concat(), spans }
    }
}
