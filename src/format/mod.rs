//! File formats, to and from Arrow. Nothing here knows of tables.

pub mod container;
mod parquet;

use std::sync::Arc;

use arrow::buffer::BooleanBuffer;

use crate::error::Result;
use crate::expr::Expr;
use crate::options::FileFormat;
use crate::runtime::Runtime;
use crate::storage::{Sink, Store};
use crate::types::{Batch, Batches, Datum, Field};

/// An open file, which is read a group of rows at a time.
pub trait FileReader: Send + Sync {
    /// The index of the top-level column with this name.
    fn column(&self, name: &str) -> Option<usize>;

    /// The number of rows in each group.
    fn groups(&self) -> Vec<usize>;

    /// The rows of a group that its statistics do not rule out, or `None` for all. `stored` gives the file's column
    /// for one that the filter tests, if its statistics apply.
    fn candidates(
        &self,
        group: usize,
        filter: &Expr,
        stored: &dyn Fn(usize) -> Option<usize>,
    ) -> Result<Option<BooleanBuffer>>;

    /// Decodes the selected rows of a group. `columns` is sorted and not empty.
    fn read(
        &self,
        group: usize,
        columns: &[usize],
        selection: Option<&BooleanBuffer>,
        batch_rows: usize,
    ) -> Result<Batches>;
}

/// Opens a file by the format that its extension names.
pub fn open(runtime: &Runtime, store: &dyn Store, path: &str) -> Result<Arc<dyn FileReader>> {
    match path.rsplit('.').next().unwrap_or_default() {
        "parquet" => Ok(Arc::new(parquet::Reader::open(&runtime.cache, store, path)?)),
        other => Err(err!(Unsupported, "Forebay cannot read the file format '{other}'")),
    }
}

pub struct WriteOptions {
    pub format: FileFormat,
    /// The file's columns, each with the column of a batch that fills it. Two may share one.
    pub columns: Vec<(Field, usize)>,
    pub compression: String,
    pub zstd_level: i32,
    pub group_bytes: usize,
    pub page_rows: usize,
}

impl WriteOptions {
    pub fn extension(&self) -> &'static str {
        "parquet"
    }
}

/// Fails if files of this format cannot be written with this codec.
pub fn check_compression(_format: FileFormat, codec: &str, zstd_level: i32) -> Result<()> {
    parquet::compression(codec, zstd_level).map(drop)
}

pub trait FileWriter: Send {
    fn write(&mut self, batch: &Batch) -> Result<()>;
    /// About the size that the file would have if it ended now.
    fn size(&self) -> usize;
    fn finish(self: Box<Self>) -> Result<Written>;
}

pub struct Written {
    pub size: usize,
    /// The least and greatest value in each column of the batches. NULL where they are not known.
    pub bounds: Vec<(Datum<'static>, Datum<'static>)>,
}

/// `sample` is the first batch that will be written, from which encodings are chosen.
pub fn create(sink: Box<dyn Sink>, options: &WriteOptions, sample: &Batch) -> Result<Box<dyn FileWriter>> {
    ensure!(options.format != FileFormat::Avro, Unsupported, "Forebay cannot write 'file.format' = 'avro'");
    Ok(Box::new(parquet::Writer::new(sink, options, sample)?))
}
