//! Decodes chosen rows of one column chunk. A page with none of them is not read, and only theirs are copied.

use std::any::Any;
use std::sync::Arc;

use arrow::array::ArrayData;
use arrow::array::{ArrayRef, BinaryArray, NullBufferBuilder, StringArray, make_array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{ArrowNativeType, DataType as Arrow};
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{Page as Stored, PageReader};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::page::{Form, Page, Values};
use super::{LONG, Layout, SHORT};
use crate::error::Result;
use crate::format::codec::Codec;
use crate::format::parquet::source::Chunks;
use crate::runtime::Cache;

/// Where the pages of a read of few rows are kept for the next, and the start of their keys.
pub type PageCache = (Arc<Cache>, String);

pub struct Decoder {
    pages: SerializedPageReader<Chunks>,
    form: Form,
    data_type: Arrow,
    cache: Option<PageCache>,
    /// As it is stored, until it is needed.
    stored_dictionary: Option<Stored>,
    dictionary: Option<Arc<Values>>,
    page: Option<Arc<Page>>,
    /// The row after the last page that was read or passed over.
    end: usize,
}

/// Marks a page that has been read, and is kept if it is read again.
struct Seen;

/// Some rows of a page, in order.
struct Part<'a> {
    page: Arc<Page>,
    /// The page's first row.
    first: u32,
    rows: &'a [u32],
}

impl Decoder {
    /// `None` unless the column is flat, and its pages plain or of a dictionary.
    pub fn new(
        chunks: &Chunks,
        (footer, group, leaf): (&ParquetMetaData, usize, usize),
        data_type: &Arrow,
        cache: Option<&PageCache>,
    ) -> Result<Option<Decoder>> {
        let chunk = footer.row_group(group).column(leaf);
        #[allow(deprecated, reason = "writers list BIT_PACKED for levels that a column does not have")]
        let known = [
            Encoding::PLAIN,
            Encoding::PLAIN_DICTIONARY,
            Encoding::RLE_DICTIONARY,
            Encoding::RLE,
            Encoding::BIT_PACKED,
        ];
        let fits = |layout: &Layout| match (data_type, layout) {
            (Arrow::Utf8 | Arrow::Binary, Layout::Bytes) => true,
            (Arrow::Int8 | Arrow::Int16 | Arrow::Decimal128(..), Layout::Int32 | Layout::Int64) => true,
            _ => *layout != Layout::Bytes && data_type.primitive_width() == Some(layout.width()),
        };
        let layout = Layout::of(chunk.column_descr()).filter(fits);
        let Some(layout) = layout.filter(|_| chunk.encodings().all(|encoding| known.contains(&encoding))) else {
            return Ok(None);
        };
        let codec = if matches!(chunk.compression(), Compression::ZSTD(_)) { Codec::Zstd } else { Codec::None };
        let left = if codec == Codec::None { chunk.compression() } else { Compression::UNCOMPRESSED };
        let locations = footer.offset_index().map(|groups| groups[group][leaf].page_locations().clone());
        let (rows, seen) =
            (footer.row_group(group).num_rows() as usize, chunk.clone().into_builder().set_compression(left));
        Ok(Some(Decoder {
            pages: SerializedPageReader::new(Arc::new(chunks.clone()), &seen.build()?, rows, locations)?,
            form: Form {
                layout,
                optional: chunk.column_descr().max_def_level() > 0,
                codec,
                expansion: chunk.uncompressed_size() as f64 / chunk.compressed_size() as f64,
            },
            data_type: data_type.clone(),
            cache: cache.map(|(cache, key)| (cache.clone(), format!("{key}#{group}.{leaf}."))),
            stored_dictionary: None,
            dictionary: None,
            page: None,
            end: 0,
        }))
    }

    /// The rows are in order, and after those of the last call.
    pub fn read(&mut self, mut rows: &[u32]) -> Result<ArrayRef> {
        let (count, mut parts) = (rows.len(), Vec::new());
        while let Some(first) = rows.first() {
            let page = self.seek(*first as usize)?;
            let rows = rows.split_off(..rows.partition_point(|row| (*row as usize) < self.end)).unwrap_or_default();
            parts.push(Part { first: (self.end - page.rows) as u32, page, rows });
        }
        let mut nulls = NullBufferBuilder::new(count);
        for Part { page, first, rows } in &parts {
            let Some(valid) = &page.valid else {
                nulls.append_n_non_nulls(rows.len());
                continue;
            };
            nulls.append_buffer(&NullBuffer::new(match side_by_side(rows, *first) {
                Some(rows) => valid.slice(rows.start, rows.len()),
                None => BooleanBuffer::collect_bool(rows.len(), |at| valid.value((rows[at] - first) as usize)),
            }));
        }
        let (nulls, of) = (nulls.finish(), self.data_type.clone());
        let values = match (self.form.layout, &of) {
            (Layout::Bytes, _) => return strings(&parts, count, nulls, &of),
            (Layout::Int32, Arrow::Int8) => numbers(&parts, count, |bytes| i32::from_le_bytes(bytes) as i8),
            (Layout::Int32, Arrow::Int16) => numbers(&parts, count, |bytes| i32::from_le_bytes(bytes) as i16),
            (Layout::Int32, Arrow::Decimal128(..)) => {
                numbers(&parts, count, |bytes| i128::from(i32::from_le_bytes(bytes)))
            }
            (Layout::Int64, Arrow::Decimal128(..)) => {
                numbers(&parts, count, |bytes| i128::from(i64::from_le_bytes(bytes)))
            }
            (Layout::Int32 | Layout::Float, _) => numbers(&parts, count, u32::from_le_bytes),
            (Layout::Int64 | Layout::Double, _) => numbers(&parts, count, u64::from_le_bytes),
        };
        Ok(make_array(ArrayData::builder(of).len(count).nulls(nulls).add_buffer(values).build()?))
    }

    /// The page that holds a row.
    fn seek(&mut self, row: usize) -> Result<Arc<Page>> {
        let short = || err!(Corrupt, "a column has fewer rows than its row group");
        while row >= self.end {
            let next = self.pages.peek_next_page()?.ok_or_else(short)?;
            if next.is_dict {
                self.dictionary = self.cached("dictionary");
                match self.dictionary {
                    Some(_) => self.pages.skip_next_page()?,
                    None => self.stored_dictionary = self.pages.get_next_page()?,
                }
                continue;
            }
            let (start, rows) = (self.end, next.num_rows.or(next.num_levels).unwrap_or(0));
            self.end = start.saturating_add(rows);
            self.page = if row < self.end { self.cached(start) } else { None };
            if row >= self.end || self.page.is_some() {
                self.pages.skip_next_page()?;
                continue;
            }
            let stored = self.pages.get_next_page()?.filter(Stored::is_data_page).ok_or_else(short)?;
            ensure!(stored.num_values() as usize == rows, Corrupt, "a page does not have the rows that its index says");
            let page = Arc::new(Page::new(&stored, self.form, || self.dictionary())?);
            // Most pages are wanted once, and fresh memory for each would cost half as much as decoding it.
            match self.cached::<Seen>(start) {
                Some(_) => self.keep(start, &page, page.memory()),
                None => self.keep(start, &Arc::new(Seen), 0),
            }
            self.page = Some(page);
        }
        self.page.clone().ok_or_else(short)
    }

    fn dictionary(&mut self) -> Result<Arc<Values>> {
        if let Some(stored) = self.stored_dictionary.take() {
            let values = Arc::new(Values::of_dictionary(&stored, self.form)?);
            self.keep("dictionary", &values, values.memory());
            self.dictionary = Some(values);
        }
        self.dictionary.clone().ok_or_else(|| err!(Corrupt, "a column lacks its dictionary"))
    }

    fn cached<T: Any + Send + Sync>(&self, name: impl std::fmt::Display) -> Option<Arc<T>> {
        self.cache.as_ref().and_then(|(cache, key)| cache.get(&format!("{key}{name}")))
    }

    fn keep<T: Any + Send + Sync>(&self, name: impl std::fmt::Display, value: &Arc<T>, bytes: usize) {
        self.cache.iter().for_each(|(cache, key)| cache.put(&format!("{key}{name}"), value.clone(), bytes));
    }
}

/// The rows within their page, if none between them is missing.
fn side_by_side(rows: &[u32], first: u32) -> Option<std::ops::Range<usize>> {
    let (start, last) = ((rows[0] - first) as usize, (rows[rows.len() - 1] - first) as usize);
    (last - start + 1 == rows.len()).then_some(start..last + 1)
}

/// Runs `$body` with `$indexes` as an iterator over the indexes of a part's values, once for each way to get them.
macro_rules! with_indexes {
    ($part:expr, $indexes:ident => $body:expr) => {{
        let Part { page, first, rows } = $part;
        let chosen = rows.iter().map(|row| (row - first) as usize);
        match (&page.indexes, side_by_side(rows, *first)) {
            (None, Some($indexes)) => $body,
            (None, None) => {
                let $indexes = chosen;
                $body
            }
            (Some(indexes), _) => {
                let $indexes = chosen.map(|row| indexes[row] as usize);
                $body
            }
        }
    }};
}

fn numbers<T: ArrowNativeType, const N: usize>(
    parts: &[Part<'_>],
    count: usize,
    read: impl Fn([u8; N]) -> T,
) -> Buffer {
    let mut out = Vec::with_capacity(count);
    for part in parts {
        let values = part.page.values.bytes.as_chunks::<N>().0;
        match side_by_side(part.rows, part.first).filter(|_| part.page.indexes.is_none()) {
            Some(rows) => out.extend(values[rows].iter().map(|value| read(*value))),
            None => with_indexes!(part, indexes => {
                out.extend(indexes.map(|index| values.get(index).map_or(T::default(), |value| read(*value))))
            }),
        }
    }
    Buffer::from_vec(out)
}

fn strings(parts: &[Part<'_>], count: usize, nulls: Option<NullBuffer>, of: &Arrow) -> Result<ArrayRef> {
    let likely = |part: &Part<'_>| part.page.values.mean_length() * part.rows.len().min(part.page.rows);
    let likely: usize = parts.iter().map(likely).sum();
    let (mut data, mut offsets) = (Vec::with_capacity(likely.min(64 << 20) + LONG), vec![0; count + 1]);
    let mut rest = &mut offsets[1..];
    for part in parts {
        let (ends, values) = (rest.split_off_mut(..part.rows.len()).unwrap_or_default(), &*part.page.values);
        let (count, starts) = (values.count, &values.starts[..]);
        let span = |index: usize| match starts.get(index..index + 2) {
            Some(&[start, end]) => (start as usize + 4, (end - start - 4) as usize),
            _ => (0, 0),
        };
        with_indexes!(part, indexes => match values.length {
            Some(length) => {
                let span = |index: usize| if index < count { (index * (4 + length) + 4, length) } else { (0, 0) };
                copy(values, indexes.map(span), &mut data, ends)
            }
            None => copy(values, indexes.map(span), &mut data, ends),
        })?;
    }
    let (offsets, data) = (OffsetBuffer::new(offsets.into()), Buffer::from_vec(data));
    Ok(match of {
        #[allow(unsafe_code, reason = "checking each offset takes a tenth of a scan of short strings")]
        // SAFETY: the offsets end at the data's end, each row has a bit of `nulls`, and ASCII can be cut anywhere.
        Arrow::Utf8 if data.is_ascii() => Arc::new(unsafe { StringArray::new_unchecked(offsets, data, nulls) }),
        Arrow::Utf8 => Arc::new(StringArray::try_new(offsets, data, nulls)?),
        _ => Arc::new(BinaryArray::try_new(offsets, data, nulls)?),
    })
}

/// Appends the strings at some starts and of some lengths, and notes where each ends.
fn copy(
    values: &Values,
    spans: impl Iterator<Item = (usize, usize)> + Clone,
    data: &mut Vec<u8>,
    ends: &mut [i32],
) -> Result<()> {
    let (start, mut end) = (data.len(), data.len());
    for ((_, length), slot) in spans.clone().zip(ends) {
        end += length;
        *slot = end as i32;
    }
    ensure!(end <= i32::MAX as usize, OverBudget, "a batch of strings would pass 2 GiB");
    data.resize(end + LONG, 0);
    match values.mean_length() {
        ..=SHORT => copy_in_steps::<SHORT>(&values.bytes, spans, &mut data[start..]),
        _ => copy_in_steps::<LONG>(&values.bytes, spans, &mut data[start..]),
    }
    data.truncate(end);
    Ok(())
}

/// Copies `N` bytes of each string that is no longer, and then writes over the excess.
#[inline(never)]
fn copy_in_steps<const N: usize>(from: &[u8], spans: impl Iterator<Item = (usize, usize)>, out: &mut [u8]) {
    let mut at = 0;
    for (start, length) in spans {
        match from.get(start..start + N) {
            Some(chunk) if length <= N => out[at..at + N].copy_from_slice(chunk),
            _ => out[at..at + length].copy_from_slice(&from[start..start + length]),
        }
        at += length;
    }
}
