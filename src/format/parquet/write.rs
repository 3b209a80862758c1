//! Writes a Parquet file, encoding its columns in parallel, and each column of a batch once.

use std::sync::Arc;

use arrow::datatypes::{Field as ArrowField, Schema};
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, GzipLevel, Type as Physical, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::SchemaDescriptor;

use super::{dictionary, int96, schema, splice, statistics};
use crate::error::Result;
use crate::format::{FileWriter, WriteOptions, Written};
use crate::runtime::by_column;
use crate::storage::Sink;
use crate::types::{Batch, Datum, Field};

const GROUP_ROWS: usize = 1 << 20;

pub struct Writer {
    file: SerializedFileWriter<SharedSink>,
    factory: ArrowRowGroupWriterFactory,
    /// One for each column of a batch.
    columns: Vec<Column>,
    /// For each column of the file, the column of a batch that fills it.
    sources: Vec<usize>,
    group_bytes: usize,
    group_rows: usize,
}

struct Column {
    /// As the encoder sees it.
    field: ArrowField,
    leaf_count: usize,
    /// Empty between row groups.
    leaves: Vec<ArrowColumnWriter>,
}

/// The parquet crate cannot both finish a file and give its sink back, so the sink is taken from under it.
struct SharedSink(Option<Box<dyn Sink>>);

impl std::io::Write for SharedSink {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.as_mut().map_or(Ok(0), |sink| sink.write(bytes))
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

pub fn compression(codec: &str, zstd_level: i32) -> Result<Compression> {
    Ok(match codec.to_ascii_lowercase().as_str() {
        "zstd" => Compression::ZSTD(
            ZstdLevel::try_new(zstd_level)
                .map_err(|error| err!(Invalid, "option 'file.compression.zstd-level': {error}"))?,
        ),
        "snappy" => Compression::SNAPPY,
        "lz4" | "lz4_raw" => Compression::LZ4_RAW,
        "gzip" | "zlib" => Compression::GZIP(GzipLevel::default()),
        "none" | "uncompressed" => Compression::UNCOMPRESSED,
        other => return Err(err!(Unsupported, "Forebay cannot write Parquet with 'file.compression' = '{other}'")),
    })
}

impl Writer {
    pub fn new(sink: Box<dyn Sink>, options: &WriteOptions, sample: &Batch) -> Result<Writer> {
        let mut by_source: Vec<Option<&Field>> = vec![None; sample.columns.len()];
        options.columns.iter().for_each(|(field, source)| by_source[*source] = Some(field));
        let fields: Vec<&Field> = by_source.into_iter().flatten().collect();
        let encoded = SchemaDescriptor::new(schema::message(fields.iter().copied())?);

        let (mut columns, mut dictionaries) = (Vec::new(), Vec::new());
        for (field, array) in fields.iter().zip(&sample.columns) {
            let before = dictionaries.len();
            dictionary::choose(array, &mut dictionaries);
            let field = ArrowField::new(&field.name, int96::encoded_type(array.data_type()), field.data_type.nullable);
            columns.push(Column { field, leaf_count: dictionaries.len() - before, leaves: Vec::new() });
        }

        let page_rows = options.page_rows.max(1);
        let mut properties = WriterProperties::builder()
            .set_compression(compression(&options.compression, options.zstd_level)?)
            .set_dictionary_enabled(false)
            .set_data_page_row_count_limit(page_rows)
            .set_write_batch_size(page_rows.min(4000))
            .set_statistics_truncate_length(Some(512));
        for (leaf, dictionary) in encoded.columns().iter().zip(dictionaries) {
            if leaf.physical_type() == Physical::INT96 {
                properties = properties.set_column_statistics_enabled(leaf.path().clone(), EnabledStatistics::None);
            } else if dictionary {
                properties = properties.set_column_dictionary_enabled(leaf.path().clone(), true);
            }
        }
        let template = SerializedFileWriter::new(
            std::io::sink(),
            int96::disguise(&encoded.root_schema_ptr())?,
            Arc::new(properties.build()),
        )?;
        let arrow = Schema::new(columns.iter().map(|column| column.field.clone()).collect::<Vec<_>>());
        let stored = schema::message(options.columns.iter().map(|(field, _)| field))?;
        Ok(Writer {
            file: SerializedFileWriter::new(SharedSink(Some(sink)), stored, Arc::default())?,
            factory: ArrowRowGroupWriterFactory::new(&template, Arc::new(arrow)),
            columns,
            sources: options.columns.iter().map(|(_, source)| *source).collect(),
            group_bytes: options.group_bytes,
            group_rows: 0,
        })
    }

    fn leaves(&self) -> impl Iterator<Item = &ArrowColumnWriter> {
        self.columns.iter().flat_map(|column| &column.leaves)
    }

    fn end_group(&mut self) -> Result<()> {
        let rows = std::mem::take(&mut self.group_rows);
        if rows == 0 {
            return Ok(());
        }
        let close =
            |column: &mut Column| column.leaves.drain(..).map(|leaf| Ok(leaf.close()?)).collect::<Result<Vec<_>>>();
        let mut chunks: Vec<Vec<ArrowColumnChunk>> = by_column(rows, &mut self.columns, close)?;
        let mut detached = vec![None; chunks.len()];
        let mut stored = self.file.schema_descr().columns().to_vec().into_iter();
        let mut group = self.file.next_row_group()?;
        for (position, source) in self.sources.iter().enumerate() {
            if detached[*source].is_none() && self.sources[position + 1..].contains(source) {
                detached[*source] = chunks[*source].pop().map(splice::detach).transpose()?;
            }
            for ((pages, mut close), column) in detached[*source].clone().into_iter().zip(&mut stored) {
                splice::relabel(&mut close, column)?;
                group.append_column(&pages, close)?;
            }
            for (mut chunk, column) in chunks[*source].drain(..).zip(&mut stored) {
                splice::relabel(chunk.close_mut(), column)?;
                chunk.append_to_row_group(&mut group)?;
            }
        }
        group.close()?;
        Ok(())
    }
}

impl FileWriter for Writer {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        if self.group_rows == 0 {
            let mut leaves = self.factory.create_column_writers(0)?.into_iter();
            self.columns.iter_mut().for_each(|column| column.leaves.extend(leaves.by_ref().take(column.leaf_count)));
        }
        by_column(batch.rows, self.columns.iter_mut().zip(&batch.columns), |(column, array)| {
            let values = compute_leaves(&column.field, &int96::encode(array, column.field.data_type())?)?;
            Ok(column.leaves.iter_mut().zip(&values).try_for_each(|(leaf, values)| leaf.write(values))?)
        })?;
        self.group_rows += batch.rows;
        let buffered: usize = self.leaves().map(ArrowColumnWriter::get_estimated_total_bytes).sum();
        if self.group_rows >= GROUP_ROWS || buffered >= self.group_bytes { self.end_group() } else { Ok(()) }
    }

    fn size(&self) -> usize {
        self.file.bytes_written() + self.leaves().map(ArrowColumnWriter::get_estimated_total_bytes).sum::<usize>()
    }

    fn finish(mut self: Box<Self>) -> Result<Written> {
        self.end_group()?;
        let footer = self.file.finish()?;
        let size = self.file.bytes_written();
        self.file.inner_mut().0.take().map_or(Ok(()), Sink::finish)?;
        let mut bounds = vec![(Datum::Null, Datum::Null); self.columns.len()];
        let mut leaf = 0;
        for source in self.sources {
            let column = &self.columns[source];
            if !column.field.data_type().is_nested() {
                bounds[source] = statistics::of_file(&footer, leaf, &column.field)?;
            }
            leaf += column.leaf_count;
        }
        Ok(Written { size, bounds })
    }
}
