//! Copies picked rows of a column straight into a plain page.

use arrow::array::{Array, ArrowPrimitiveType, AsArray, StringArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::*;

use super::{LONG, SHORT};
use crate::error::Result;
use crate::types::Place;

/// Appends the first of some values to a page until it has reached a size, and gives their number.
type Copy<'a> = Box<dyn FnMut(&[Place], &mut Vec<u8>, usize) -> usize + 'a>;

pub struct Gather<'a> {
    pub copy: Copy<'a>,
    /// Empty if no array has a NULL.
    nulls: Vec<Option<&'a NullBuffer>>,
}

impl<'a> Gather<'a> {
    pub fn new(arrays: &[&'a dyn Array]) -> Result<Gather<'a>> {
        let copy = match arrays[0].data_type() {
            DataType::Int8 => numbers::<Int8Type, 4>(arrays, |value| i32::from(value).to_le_bytes()),
            DataType::Int16 => numbers::<Int16Type, 4>(arrays, |value| i32::from(value).to_le_bytes()),
            DataType::Int32 => numbers::<Int32Type, 4>(arrays, i32::to_le_bytes),
            DataType::Date32 => numbers::<Date32Type, 4>(arrays, i32::to_le_bytes),
            DataType::Time32(_) => numbers::<Time32MillisecondType, 4>(arrays, i32::to_le_bytes),
            DataType::Int64 => numbers::<Int64Type, 8>(arrays, i64::to_le_bytes),
            DataType::Timestamp(TimeUnit::Millisecond, _) => {
                numbers::<TimestampMillisecondType, 8>(arrays, i64::to_le_bytes)
            }
            DataType::Timestamp(..) => numbers::<TimestampMicrosecondType, 8>(arrays, i64::to_le_bytes),
            DataType::Float32 => numbers::<Float32Type, 4>(arrays, f32::to_le_bytes),
            DataType::Float64 => numbers::<Float64Type, 8>(arrays, f64::to_le_bytes),
            DataType::Decimal128(..=9, _) => numbers::<Decimal128Type, 4>(arrays, |value| (value as i32).to_le_bytes()),
            DataType::Decimal128(..) => numbers::<Decimal128Type, 8>(arrays, |value| (value as i64).to_le_bytes()),
            DataType::Utf8 if is_short(arrays[0].as_string()) => strings::<Utf8Type, SHORT>(arrays),
            DataType::Utf8 => strings::<Utf8Type, LONG>(arrays),
            DataType::Binary => strings::<BinaryType, LONG>(arrays),
            other => return Err(err!(Internal, "{other} is no flat type")),
        };
        let any_null = arrays.iter().any(|array| array.null_count() > 0);
        Ok(Gather { copy, nulls: arrays.iter().filter(|_| any_null).map(|array| array.nulls()).collect() })
    }

    /// Which of the rows have a value. `None` if all are sure to.
    pub fn validity(&self, places: &[Place]) -> Option<BooleanBuffer> {
        let is_valid =
            |(array, row): Place| self.nulls[array as usize].is_none_or(|nulls| nulls.is_valid(row as usize));
        (!self.nulls.is_empty()).then(|| BooleanBuffer::collect_bool(places.len(), |at| is_valid(places[at])))
    }
}

fn numbers<'a, T: ArrowPrimitiveType, const N: usize>(
    arrays: &[&'a dyn Array],
    bytes: impl Fn(T::Native) -> [u8; N] + 'a,
) -> Copy<'a> {
    let arrays = Vec::from_iter(arrays.iter().map(|array| &array.as_primitive::<T>().values()[..]));
    Box::new(move |places, page, _| {
        let (start, arrays) = (page.len(), &arrays[..]);
        page.resize(start + N * places.len(), 0);
        for (slot, (array, row)) in page[start..].as_chunks_mut().0.iter_mut().zip(places) {
            *slot = bytes(arrays[*array as usize][*row as usize]);
        }
        places.len()
    })
}

fn is_short(array: &StringArray) -> bool {
    (array.value_offsets()[array.len()] - array.value_offsets()[0]) as usize <= SHORT * array.len()
}

fn strings<'a, T: ByteArrayType<Offset = i32>, const N: usize>(arrays: &[&'a dyn Array]) -> Copy<'a> {
    let arrays = arrays.iter().map(|array| array.as_bytes::<T>());
    let arrays = Vec::from_iter(arrays.map(|array| (array.value_offsets(), array.value_data())));
    let mut spans = Vec::new();
    Box::new(move |places, page, most| {
        // In two passes, so that each waits for many cache misses at once.
        spans.clear();
        spans.extend(places.iter().map(|(array, row)| {
            let ((offsets, data), row) = (arrays[*array as usize], *row as usize);
            (&data[offsets[row] as usize..], (offsets[row + 1] - offsets[row]) as usize)
        }));
        let mut out = std::mem::take(page);
        let mut copied = 0;
        for (data, length) in &spans {
            out.extend_from_slice(&(*length as u32).to_le_bytes());
            append::<N>(&mut out, data, *length);
            copied += 1;
            if out.len() >= most {
                break;
            }
        }
        *page = out;
        copied
    })
}

/// Appends the first `length` bytes of `from`.
#[inline(always)]
fn append<const N: usize>(out: &mut Vec<u8>, from: &[u8], length: usize) {
    match from.first_chunk::<N>() {
        Some(chunk) if length <= N => {
            let end = out.len() + length;
            out.extend_from_slice(chunk);
            out.truncate(end);
        }
        _ => out.extend_from_slice(&from[..length]),
    }
}
