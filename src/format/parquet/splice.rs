//! Writes an encoded column chunk under another name or physical type, or more than once.

use std::sync::Arc;

use bytes::Bytes;
use parquet::arrow::arrow_writer::ArrowColumnChunk;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnDescPtr, Type};

use crate::error::Result;

/// The pages of a chunk of a top-level scalar column, which can be appended to a row group any number of times.
pub fn detach(chunk: ArrowColumnChunk) -> Result<(Bytes, ColumnCloseResult)> {
    let mut close = chunk.close().clone();
    let schema =
        Type::group_type_builder("chunk").with_fields(vec![close.metadata.column_descr().self_type_ptr()]).build()?;
    let buffer = Vec::with_capacity(close.bytes_written as usize + 4096);
    let mut file = SerializedFileWriter::new(buffer, Arc::new(schema), Arc::default())?;
    let mut group = file.next_row_group()?;
    chunk.append_to_row_group(&mut group)?;
    group.close()?;
    let footer = file.finish()?;
    close.metadata = footer.row_group(0).column(0).clone();
    close.offset_index = footer.offset_index().map(|groups| groups[0][0].clone());
    Ok((std::mem::take(file.inner_mut()).into(), close))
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
