//! The pages of top-level columns of numbers, strings and bytes, which hold most of a table.
//!
//! The parquet crate frames these pages, and does all other columns. Their values are handled here, because its own
//! encoders copy picked rows twice, its decoders copy the rows that a merge drops, and both make two zstd contexts for
//! each column of each file.

mod bounds;
mod decode;
mod dictionary;
mod encode;
mod gather;
mod hybrid;
mod page;

use parquet::basic::Type as Physical;
use parquet::schema::types::ColumnDescriptor;

pub use decode::{Decoder, PageCache};
pub use encode::{Encoder, Settings};

/// How the values of a plain page are laid out. Each is a length and its bytes, or a little-endian number.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Int32,
    Int64,
    Float,
    Double,
    Bytes,
}

impl Layout {
    fn of(leaf: &ColumnDescriptor) -> Option<Layout> {
        Some(match leaf.physical_type() {
            _ if leaf.path().parts().len() > 1 || leaf.max_rep_level() > 0 => return None,
            Physical::INT32 => Layout::Int32,
            Physical::INT64 => Layout::Int64,
            Physical::FLOAT => Layout::Float,
            Physical::DOUBLE => Layout::Double,
            Physical::BYTE_ARRAY => Layout::Bytes,
            _ => return None,
        })
    }

    /// The size of a number.
    fn width(self) -> usize {
        if matches!(self, Layout::Int64 | Layout::Double) { 8 } else { 4 }
    }
}

/// For each whole string of a plain page, the page from its first byte on, and its length.
fn strings(mut plain: &[u8]) -> impl Iterator<Item = (&[u8], usize)> {
    std::iter::from_fn(move || {
        let (length, rest) = plain.split_first_chunk()?;
        let length = u32::from_le_bytes(*length) as usize;
        plain = rest.get(length..)?;
        Some((rest, length))
    })
}

/// A string is copied as so many bytes, if the column's are this short on average, or are longer. Dropping the excess
/// saves a call, and a branch on the length that would be mispredicted.
const SHORT: usize = 16;
const LONG: usize = 48;
