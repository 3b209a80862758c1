//! Writes an encoded column chunk under another name or physical type, or more than once.

use std::sync::Arc;

use bytes::Bytes;
use parquet::arrow::arrow_writer::ArrowColumnChunk;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnDescPtr, TypePtr};

use crate::error::Result;

/// The pages of the chunks of `schema`'s leaves, which can then be appended to a row group any number of times.
pub fn detach(chunks: Vec<ArrowColumnChunk>, schema: TypePtr) -> Result<Vec<(Bytes, ColumnCloseResult)>> {
    let mut closes = Vec::from_iter(chunks.iter().map(|chunk| chunk.close().clone()));
    let buffer = Vec::with_capacity(closes.iter().map(|close| close.bytes_written as usize + 4096).sum());
    let mut file = SerializedFileWriter::new(buffer, schema, Arc::default())?;
    let mut group = file.next_row_group()?;
    chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
    group.close()?;
    let footer = file.finish()?;
    for (leaf, close) in closes.iter_mut().enumerate() {
        close.metadata = footer.row_group(0).column(leaf).clone();
        close.offset_index = footer.offset_index().map(|groups| groups[0][leaf].clone());
    }
    let bytes = Bytes::from(std::mem::take(file.inner_mut()));
    Ok(closes.into_iter().map(|close| (bytes.clone(), close)).collect())
}

/// Makes the chunk one of `column`, whose values must encode to the same bytes.
pub fn relabel(close: &mut ColumnCloseResult, column: ColumnDescPtr) -> Result<()> {
    let old = &close.metadata;
    if *old.column_descr() == *column {
        return Ok(());
    }
    let mut new = ColumnChunkMetaData::builder(column)
        .set_compression_codec(old.compression_codec())
        .set_encodings_mask(*old.encodings_mask())
        .set_total_compressed_size(old.compressed_size())
        .set_total_uncompressed_size(old.uncompressed_size())
        .set_num_values(old.num_values())
        .set_data_page_offset(old.data_page_offset())
        .set_dictionary_page_offset(old.dictionary_page_offset());
    if let Some(statistics) = old.statistics() {
        new = new.set_statistics(statistics.clone());
    }
    if let Some(encodings) = old.page_encoding_stats() {
        new = new.set_page_encoding_stats(encodings.clone());
    }
    close.metadata = new.build()?;
    Ok(())
}
