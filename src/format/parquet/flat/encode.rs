//! Encodes one column chunk. Rows gather in a plain page, which at its end becomes dictionary indexes if that pays.

use arrow::array::BooleanBufferBuilder;
use bytes::Bytes;
use parquet::basic::{Compression, Encoding, EncodingMask, PageType};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::{ColumnChunkMetaData, OffsetIndexBuilder, PageEncodingStats};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::bounds::{self, PageSummary};
use super::dictionary::Dictionary;
use super::gather::Gather;
use super::{Layout, hybrid};
use crate::error::Result;
use crate::format::Tally;
use crate::format::codec::Codec;
use crate::types::{Picked, Place};

/// Rows are gathered so many at a time, which keeps their places in the CPU's cache.
const PIECE_ROWS: usize = 1024;
/// Fewer values save less than a dictionary's own page costs.
const DICTIONARY_ROWS: usize = 64;

#[derive(Clone, Copy)]
pub struct Settings {
    pub compression: Compression,
    pub page_rows: usize,
    pub page_bytes: usize,
}

pub struct Encoder {
    leaf: ColumnDescPtr,
    layout: Layout,
    settings: Settings,
    codec: (Codec, i32),
    /// The open page: which of its rows have values, and those values.
    valid: BooleanBufferBuilder,
    plain: Vec<u8>,
    dictionary: Dictionary,
    /// Whether all values so far are in the dictionary.
    indexed: bool,
    pages: Vec<CompressedPage>,
    summaries: Vec<PageSummary>,
    /// The size of `pages`.
    stored: usize,
    /// The size of their values before any encoding, by which a reader sizes its batches.
    unencoded: usize,
}

impl Encoder {
    /// `None` unless the column is flat and the codec a usual one.
    pub fn new(leaf: ColumnDescPtr, settings: Settings) -> Option<Encoder> {
        let codec = match settings.compression {
            Compression::ZSTD(level) => (Codec::Zstd, level.compression_level()),
            Compression::SNAPPY => (Codec::Snappy, 0),
            Compression::UNCOMPRESSED => (Codec::None, 0),
            _ => return None,
        };
        let (valid, layout) = (BooleanBufferBuilder::new(0), Layout::of(&leaf)?);
        let (plain, dictionary, pages, summaries) = Default::default();
        Some(Encoder {
            leaf,
            layout,
            settings,
            codec,
            valid,
            plain,
            dictionary,
            indexed: true,
            pages,
            summaries,
            stored: 0,
            unencoded: 0,
        })
    }

    /// The bytes that it holds.
    pub fn size(&self) -> usize {
        self.stored + self.plain.len() + self.dictionary.plain.len()
    }

    pub fn write(&mut self, column: &Picked<'_>) -> Result<()> {
        let (mut gather, mut rest, settings) = (Gather::new(&column.arrays)?, column.places, self.settings);
        while !rest.is_empty() {
            let piece = &rest[..rest.len().min(PIECE_ROWS).min(settings.page_rows - self.valid.len())];
            let taken = match gather.validity(piece) {
                None => {
                    let taken = (gather.copy)(piece, &mut self.plain, settings.page_bytes);
                    self.valid.append_n(taken, true);
                    taken
                }
                Some(valid) => {
                    let places: Vec<Place> = valid.set_indices().map(|at| piece[at]).collect();
                    let copied = (gather.copy)(&places, &mut self.plain, settings.page_bytes);
                    let left = (copied < places.len()).then(|| valid.set_indices().nth(copied)).flatten();
                    self.valid.append_buffer(&valid.slice(0, left.unwrap_or(piece.len())));
                    left.unwrap_or(piece.len())
                }
            };
            rest = &rest[taken..];
            if self.valid.len() == settings.page_rows || self.plain.len() >= settings.page_bytes {
                self.end_page(self.valid.len() + rest.len())?;
            }
        }
        Ok(())
    }

    /// `expected` is the number of rows that are known to come, this page's included.
    fn end_page(&mut self, expected: usize) -> Result<()> {
        let valid = self.valid.finish();
        let (rows, values) = (valid.len(), valid.count_set_bits());
        let mut page = Vec::new();
        if self.leaf.max_def_level() > 0 {
            page.extend([0; 4]);
            match values {
                _ if values == 0 || values == rows => hybrid::put_repeated(&mut page, (values > 0).into(), 1, rows),
                _ => hybrid::put_bits(&mut page, valid.values()),
            }
            let length = page.len() as u32 - 4;
            page[..4].copy_from_slice(&length.to_le_bytes());
        } else {
            ensure!(values == rows, Invalid, "column '{}' holds NULL, but is NOT NULL", self.leaf.name());
        }
        let tries = self.indexed && values > 0 && (expected >= DICTIONARY_ROWS || !self.pages.is_empty());
        let indexes = tries.then(|| self.dictionary.encode(self.layout, &self.plain, values, expected * values / rows));
        let (encoding, range) = match indexes.flatten() {
            Some(indexes) => {
                let width = (usize::BITS - (self.dictionary.len() - 1).leading_zeros()).max(1) as usize;
                page.push(width as u8);
                match indexes[1..] == indexes[..values - 1] {
                    true => hybrid::put_repeated(&mut page, indexes[0], width, values),
                    false => hybrid::put_packed(&mut page, &indexes, width),
                }
                (Encoding::RLE_DICTIONARY, bounds::of_plain(self.layout, &self.dictionary.used(&indexes)))
            }
            // Old readers take no indexes after a plain page, not even after one without values.
            None if values == 0 && self.indexed && self.dictionary.len() > 0 => {
                page.push(1);
                (Encoding::RLE_DICTIONARY, None)
            }
            None => {
                self.indexed = false;
                page.extend_from_slice(&self.plain);
                (Encoding::PLAIN, bounds::of_plain(self.layout, &self.plain))
            }
        };
        self.unencoded += self.plain.len().saturating_sub(4 * values);
        self.plain.clear();
        self.summaries.push(PageSummary { rows, nulls: rows - values, range });
        let (buf, levels) = (self.compress(&page)?, Encoding::RLE);
        self.stored += buf.len();
        let data = Page::DataPage {
            buf,
            num_values: rows as u32,
            encoding,
            def_level_encoding: levels,
            rep_level_encoding: levels,
            statistics: None,
        };
        self.pages.push(CompressedPage::new(data, page.len()));
        Ok(())
    }

    fn compress(&self, page: &[u8]) -> Result<Bytes> {
        self.codec.0.compress(page, self.codec.1).map(Bytes::from)
    }

    /// Gives the chunk's bytes and their description, adds to the column's tally, and starts the next chunk.
    pub fn close(&mut self, tally: &mut Tally) -> Result<(Bytes, ColumnCloseResult)> {
        if !self.valid.is_empty() {
            self.end_page(self.valid.len())?;
        }
        let (dictionary, summaries) = (std::mem::take(&mut self.dictionary), std::mem::take(&mut self.summaries));
        if dictionary.len() > 0 {
            let (buf, num_values) = (self.compress(&dictionary.plain)?, dictionary.len() as u32);
            let page = Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false };
            self.pages.insert(0, CompressedPage::new(page, dictionary.plain.len()));
        }
        let room = std::mem::take(&mut self.stored) + dictionary.plain.len() + 64 * self.pages.len();
        let (mut bytes, mut offsets) = (TrackedWrite::new(Vec::with_capacity(room)), OffsetIndexBuilder::new());
        let (mut counts, mut uncompressed, mut first_data) = (Vec::<PageEncodingStats>::new(), 0, 0);
        for page in self.pages.drain(..) {
            let (page_type, encoding) = (page.page_type(), page.encoding());
            match counts.last_mut() {
                Some(last) if (last.page_type, last.encoding) == (page_type, encoding) => last.count += 1,
                _ => counts.push(PageEncodingStats { page_type, encoding, count: 1 }),
            }
            let written = SerializedPageWriter::new(&mut bytes).write_page(page)?;
            uncompressed += written.uncompressed_size as i64;
            if page_type == PageType::DICTIONARY_PAGE {
                first_data = written.compressed_size as i64;
            } else {
                offsets.append_offset_and_size(written.offset as i64, written.compressed_size as i32);
                offsets.append_row_count(written.num_values.into());
            }
        }
        self.indexed = true;
        tally.nulls += summaries.iter().map(|page| page.nulls).sum::<usize>();
        let (rows, size) = (summaries.iter().map(|page| page.rows as u64).sum(), bytes.bytes_written());
        let encodings = counts.iter().map(|count| &count.encoding).chain([&Encoding::RLE]);
        let is_bytes = self.leaf.physical_type() == parquet::basic::Type::BYTE_ARRAY;
        let unencoded = is_bytes.then_some(std::mem::take(&mut self.unencoded) as i64);
        let metadata = ColumnChunkMetaData::builder(self.leaf.clone())
            .set_compression(self.settings.compression)
            .set_encodings_mask(EncodingMask::new_from_encodings(encodings))
            .set_page_encoding_stats(counts)
            .set_total_compressed_size(size as i64)
            .set_total_uncompressed_size(uncompressed)
            .set_unencoded_byte_array_data_bytes(unencoded)
            .set_num_values(rows as i64)
            .set_data_page_offset(first_data)
            .set_dictionary_page_offset((first_data > 0).then_some(0))
            .set_statistics(bounds::statistics(self.layout, &summaries));
        let close = ColumnCloseResult {
            bytes_written: size as u64,
            rows_written: rows,
            metadata: metadata.build()?,
            bloom_filter: None,
            column_index: bounds::index(self.layout, &self.leaf, &summaries)?,
            offset_index: Some(offsets.build()),
        };
        Ok((bytes.into_inner()?.into(), close))
    }
}
