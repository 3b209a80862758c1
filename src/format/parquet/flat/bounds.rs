//! The least and greatest value of a page, and the forms in which Parquet stores them.

use parquet::basic::BoundaryOrder;
use parquet::data_type::ByteArray;
use parquet::file::metadata::ColumnIndexBuilder;
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::schema::types::ColumnDescriptor;

use super::{Layout, strings};
use crate::error::Result;
use crate::format::shorten;
use crate::types::Datum;

const CHUNK_BOUND_LENGTH: usize = 512;
const PAGE_BOUND_LENGTH: usize = 64;

pub type Range = (Datum<'static>, Datum<'static>);

pub struct PageSummary {
    pub rows: usize,
    pub nulls: usize,
    /// `None` if it has no values, a NaN, or bytes too long to store.
    pub range: Option<Range>,
}

/// The range of a plain page's values.
pub fn of_plain(layout: Layout, plain: &[u8]) -> Option<Range> {
    fn ints<T: Copy + Ord + Into<i128>>(mut values: impl Iterator<Item = T>) -> Option<Range> {
        let first = values.next()?;
        let (min, max) = values.fold((first, first), |(min, max), value| (min.min(value), max.max(value)));
        Some((Datum::Int(min.into()), Datum::Int(max.into())))
    }
    fn floats(values: impl Iterator<Item = f64>) -> Option<Range> {
        let widen = |(min, max, nan): (f64, f64, bool), value: f64| {
            (if value < min { value } else { min }, if value > max { value } else { max }, nan | value.is_nan())
        };
        let (min, max, nan) = values.fold((f64::INFINITY, f64::NEG_INFINITY, false), widen);
        // Either zero stands for both.
        let (min, max) = (if min == 0.0 { -0.0 } else { min }, max + 0.0);
        (min <= max && !nan).then_some((Datum::Float(min), Datum::Float(max)))
    }
    match layout {
        Layout::Int32 => ints(plain.as_chunks().0.iter().map(|value| i32::from_le_bytes(*value))),
        Layout::Int64 => ints(plain.as_chunks().0.iter().map(|value| i64::from_le_bytes(*value))),
        Layout::Float => floats(plain.as_chunks().0.iter().map(|value| f32::from_le_bytes(*value).into())),
        Layout::Double => floats(plain.as_chunks().0.iter().map(|value| f64::from_le_bytes(*value))),
        Layout::Bytes => {
            // The first 8 bytes settle most comparisons.
            let mut values = strings(plain).map(|(data, length)| {
                let value = &data[..length];
                let short = || value.iter().rev().fold(0, |word, byte| word >> 8 | u64::from(*byte) << 56);
                let mask = !u64::MAX.unbounded_shr(8 * length.min(8) as u32);
                (data.first_chunk().map_or_else(short, |bytes| u64::from_be_bytes(*bytes) & mask), value)
            });
            let mut min = values.next()?;
            let mut max = min;
            for value in values {
                if value.0 <= min.0 && value < min {
                    min = value;
                }
                if value.0 >= max.0 && value > max {
                    max = value;
                }
            }
            within(min.1, max.1, CHUNK_BOUND_LENGTH)
        }
    }
}

fn within(min: &[u8], max: &[u8], length: usize) -> Option<Range> {
    let fits = min.len().max(max.len()) <= length;
    if fits {
        Some((Datum::Bytes(min.to_vec().into()), Datum::Bytes(max.to_vec().into())))
    } else {
        shorten(min, max, length)
    }
}

/// The ranges of the pages that have values. `None` if one is unknown.
fn ranges(pages: &[PageSummary]) -> Option<Vec<&Range>> {
    pages.iter().filter(|page| page.nulls < page.rows).map(|page| page.range.as_ref()).collect()
}

pub fn statistics(layout: Layout, pages: &[PageSummary]) -> Statistics {
    let ranges = ranges(pages).unwrap_or_default();
    let bounds = [ranges.iter().map(|range| &range.0).min(), ranges.iter().map(|range| &range.1).max()];
    let nulls = Some(pages.iter().map(|page| page.nulls as u64).sum());
    macro_rules! numbers {
        ($get:ident as $type:ty) => {{
            let [min, max] = bounds.map(|bound| Some(bound?.$get()? as $type));
            ValueStatistics::new(min, max, None, nulls, false).with_backwards_compatible_min_max(true).into()
        }};
    }
    match layout {
        Layout::Int32 => numbers!(int as i32),
        Layout::Int64 => numbers!(int as i64),
        Layout::Float => numbers!(float as f32),
        Layout::Double => numbers!(float as f64),
        Layout::Bytes => {
            let [min, max] = bounds.map(|bound| Some(ByteArray::from(bound?.bytes()?)));
            ValueStatistics::new(min, max, None, nulls, false).with_min_is_exact(false).with_max_is_exact(false).into()
        }
    }
}

/// `None` if a page's range is unknown.
pub fn index(layout: Layout, leaf: &ColumnDescriptor, pages: &[PageSummary]) -> Result<Option<ColumnIndexMetaData>> {
    let plain = |value: &Datum<'_>| match value {
        Datum::Int(int) => int.to_le_bytes()[..layout.width()].to_vec(),
        Datum::Float(float) if layout == Layout::Float => (*float as f32).to_le_bytes().to_vec(),
        Datum::Float(float) => float.to_le_bytes().to_vec(),
        _ => value.bytes().unwrap_or_default().to_vec(),
    };
    let stored = |(min, max): &Range| match min.bytes().zip(max.bytes()) {
        Some((min, max)) => within(min, max, PAGE_BOUND_LENGTH),
        None => Some((min.clone(), max.clone())),
    };
    let Some(ranges) = ranges(pages).and_then(|ranges| ranges.into_iter().map(stored).collect::<Option<Vec<_>>>())
    else {
        return Ok(None);
    };
    let mut index = ColumnIndexBuilder::new(leaf.physical_type());
    let ascending = ranges.is_sorted_by(|a, b| a.0 <= b.0 && a.1 <= b.1);
    index.set_boundary_order(if ascending { BoundaryOrder::ASCENDING } else { BoundaryOrder::UNORDERED });
    let mut ranges = ranges.iter();
    for page in pages {
        let range = (page.nulls < page.rows).then(|| ranges.next()).flatten();
        let (min, max) = range.map(|(min, max)| (plain(min), plain(max))).unwrap_or_default();
        index.append(range.is_none(), min, max, page.nulls as i64);
    }
    Ok(Some(index.build()?))
}
