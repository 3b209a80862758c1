//! Rows in a file table's format, for its writer or for a sink of the caller's.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{DataType as Arrow, Schema, TimeUnit};

use super::Directory;
use crate::error::Result;
use crate::format::conform::shift;
use crate::format::{self, FileWriter, WriteOptions, text};
use crate::meta::Context;
use crate::options::{FileFormat, FileOptions, Options, PlainFormat};
use crate::runtime::Runtime;
use crate::storage::{Local, Sink};
use crate::types::nested::{map_leaf_types, map_leaves};
use crate::types::{Batch, Zone, accept, fields_from_arrow, relabel};

pub(super) struct Encoding {
    directory: Arc<Directory>,
    /// `None` for text.
    typed: Option<WriteOptions>,
}

impl Encoding {
    pub fn new(table: &Context, directory: Arc<Directory>) -> Result<Encoding> {
        let options = &table.options;
        let typed = match directory.format {
            PlainFormat::Parquet => Some((FileFormat::Parquet, &options.parquet_codec)),
            PlainFormat::Avro => Some((FileFormat::Avro, &options.avro_codec)),
            PlainFormat::Orc => return Err(err!(Unsupported, "Forebay cannot write files of 'format' = 'orc'")),
            _ => None,
        };
        let typed = typed.map(|(format, codec)| WriteOptions {
            format,
            columns: directory.stored_fields().into_iter().zip(0..).collect(),
            compression: codec.as_ref().unwrap_or(&options.compression).clone(),
            zstd_level: options.zstd_level,
            group_bytes: options.block_size.0.min(table.runtime.budget.for_task(table.runtime.threads)),
            page_rows: options.page_rows,
            plain: true,
        });
        typed.as_ref().map_or_else(|| text::check_writable(&directory.options), WriteOptions::check)?;
        Ok(Encoding { directory, typed })
    }

    /// A column as the file holds it. To other readers, Parquet's INT96 is an instant.
    pub fn stored(&self, column: &ArrayRef) -> Result<ArrayRef> {
        let shifts = self.directory.format == PlainFormat::Parquet && !self.directory.options.utc_timestamps;
        let instant = Arrow::Timestamp(TimeUnit::Nanosecond, Some("UTC".into()));
        let is_shifted = |leaf: &Arrow| shifts && *leaf == Arrow::Timestamp(TimeUnit::Nanosecond, None);
        let to = map_leaf_types(column.data_type(), &|leaf| if is_shifted(leaf) { &instant } else { leaf }.clone());
        map_leaves(column, &to, &|leaf| relabel(&shift(leaf, |clock| Zone::Local.instant_at(clock))?, instant.clone()))
    }

    pub fn start(&self, sink: Box<dyn Sink>) -> Result<Box<dyn FileWriter>> {
        let directory = &self.directory;
        match &self.typed {
            Some(options) => format::create(sink, options),
            None => Ok(Box::new(text::Writer::new(sink, directory.options.clone(), directory.stored_fields()))),
        }
    }
}

/// Writes one file to a sink. Text reaches the sink with each batch.
pub struct FileEncoder {
    runtime: Arc<Runtime>,
    encoding: Encoding,
    no_rows: RecordBatch,
    /// It goes to `file` with the first batch, from which encodings are chosen.
    sink: Option<Box<dyn Sink>>,
    file: Option<Box<dyn FileWriter>>,
}

impl FileEncoder {
    /// The options are `format`, and those of a file table for that format.
    pub fn new(runtime: Arc<Runtime>, columns: &Schema, options: &Options, sink: Box<dyn Sink>) -> Result<FileEncoder> {
        let (fields, options) = (fields_from_arrow(columns.fields())?, FileOptions::checked(options.clone())?);
        let (table, directory) = super::open(runtime.clone(), Arc::new(Local), "", Some(fields), options)?;
        let (encoding, no_rows) =
            (Encoding::new(&table, directory.into())?, RecordBatch::new_empty(columns.clone().into()));
        let mut encoder = FileEncoder { runtime, encoding, no_rows, sink: Some(sink), file: None };
        if encoder.encoding.typed.is_none() {
            encoder.write(&encoder.no_rows.clone())?;
        }
        Ok(encoder)
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let (encoding, fields) = (&self.encoding, &self.encoding.directory.fields);
        let columns = batch.columns().iter().zip(fields);
        let columns = columns.map(|(column, field)| encoding.stored(&accept(column, &field.data_type)?));
        let batch = Batch { columns: columns.collect::<Result<_>>()?, rows: batch.num_rows() };
        if let Some(sink) = self.sink.take() {
            self.file = Some(encoding.start(sink)?);
        }
        self.runtime.enter(|| self.file.as_mut().map_or(Ok(()), |file| file.write(&batch)))
    }

    pub fn finish(mut self) -> Result<()> {
        if self.file.is_none() {
            self.write(&self.no_rows.clone())?;
        }
        self.runtime.enter(|| self.file.map_or(Ok(()), |file| file.finish().map(drop)))
    }
}
