//! Lets the parquet crate read from a store.

use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::reader::{ChunkReader, Length};

use crate::storage::Source;

#[derive(Clone)]
pub struct Chunks(pub Arc<dyn Source>);

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.0.size()
    }
}

impl ChunkReader for Chunks {
    type T = BufReader<Tail>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(BufReader::with_capacity(1024, Tail { source: self.0.clone(), position: start }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.0.read(start..start.saturating_add(length as u64)).map_err(|error| ParquetError::External(error.into()))
    }
}

/// The bytes of a column chunk that hold the selected rows, its dictionary included.
pub fn ranges_of(
    footer: &ParquetMetaData,
    group: usize,
    leaf: usize,
    selection: Option<&BooleanBuffer>,
) -> Vec<Range<u64>> {
    let chunk = footer.row_group(group).column(leaf);
    let range = |start: i64, length: i64| start as u64..start.saturating_add(length) as u64;
    let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
    let pages = footer.offset_index().and_then(|index| index.get(group)?.get(leaf)).map(|it| it.page_locations());
    let Some((rows, pages @ [first, ..])) = selection.zip(pages.map(Vec::as_slice)) else {
        return vec![range(start, chunk.compressed_size())];
    };
    let dictionary = start as u64..first.offset as u64;
    let mut ranges = vec![dictionary];
    for (index, page) in pages.iter().enumerate() {
        let end = pages.get(index + 1).map_or(rows.len(), |next| rows.len().min(next.first_row_index as usize));
        let (from, bytes) =
            (end.min(page.first_row_index as usize), range(page.offset, page.compressed_page_size.into()));
        if rows.slice(from, end - from).has_true() {
            match ranges.last_mut() {
                Some(last) if last.end == bytes.start => last.end = bytes.end,
                _ => ranges.push(bytes),
            }
        }
    }
    ranges
}

/// The rest of a file from a position.
pub struct Tail {
    source: Arc<dyn Source>,
    position: u64,
}

impl Read for Tail {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let end = self.source.size().min(self.position.saturating_add(into.len() as u64));
        let bytes = self.source.read(self.position..end).map_err(io::Error::other)?;
        into[..bytes.len()].copy_from_slice(&bytes);
        self.position = end;
        Ok(bytes.len())
    }
}
