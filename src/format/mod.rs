//! File formats, to and from Arrow. Nothing here knows of tables.

mod avro;
mod codec;
pub mod conform;
pub mod container;
mod input;
mod orc;
mod parquet;
pub mod plain;
pub mod text;

mod tally;

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use arrow::datatypes::Fields;
pub use input::Input;
pub use tally::{Tally, shorten};

use crate::error::Result;
use crate::expr::Expr;
use crate::options::FileFormat;
use crate::runtime::{Runtime, by_column};
use crate::storage::{Sink, Source, Store};
use crate::types::{Batch, Batches, Datum, Field, Picked};

/// A file up to this size is read in one call, and holds no descriptor open.
const SMALL_FILE: u64 = 256 << 10;

/// An open file, which is read a group of rows at a time.
pub trait FileReader: Send + Sync {
    /// The top-level columns. A timestamp may be decoded in a coarser unit.
    fn fields(&self) -> Result<Fields>;

    /// The index of the top-level column with this name.
    fn column(&self, name: &str) -> Option<usize>;

    /// The number of rows in each group.
    fn groups(&self) -> Vec<usize>;

    /// About how much a decoded row of these columns takes, if the file says.
    fn row_bytes(&self, _group: usize, _columns: &[usize]) -> Option<usize> {
        None
    }

    /// The rows of a group that its statistics do not rule out, or `None` for all. `stored` gives the file's column
    /// for one that the filter tests, if its statistics apply.
    fn candidates(
        &self,
        group: usize,
        filter: &Expr,
        stored: &dyn Fn(usize) -> Option<usize>,
    ) -> Result<Option<BooleanBuffer>>;

    /// A hint that [`FileReader::read`] will soon be called so. A distant store fetches up to `room` bytes ahead.
    fn expect(&self, _group: usize, _columns: &[usize], _selection: Option<&BooleanBuffer>, _room: u64) {}

    /// Decodes the selected rows of a group. `columns` is sorted and not empty.
    fn read(
        &self,
        group: usize,
        columns: &[usize],
        selection: Option<&BooleanBuffer>,
        batch_rows: usize,
    ) -> Result<Batches>;
}

/// What a table's file does not say of itself.
pub struct Known {
    pub size: u64,
    pub rows: usize,
    /// Whether the instants of an ORC file were shifted as if they were clock times.
    pub legacy_instants: bool,
}

/// Opens a file that never changes, by the format that its extension names.
pub fn open(runtime: &Runtime, store: &dyn Store, path: &str, known: Known) -> Result<Arc<dyn FileReader>> {
    let source = || store.open_immutable(path, known.size).and_then(small_in_memory);
    Ok(match path.rsplit('.').next().unwrap_or_default() {
        "parquet" => Arc::new(parquet::Reader::open(source()?, Some((runtime.cache.clone(), store.cache_key(path)?)))?),
        "orc" => Arc::new(orc::Reader::open(source()?, known.legacy_instants)?),
        "avro" => Arc::new(avro::Reader::open(source()?, Some(known.rows))?),
        other => return Err(err!(Unsupported, "Forebay cannot read files of 'file.format' = '{other}'")),
    })
}

/// Drops the cached footer of a file that will not be opened again.
pub fn forget(runtime: &Runtime, key: &str) {
    parquet::Reader::forget(&runtime.cache, key);
}

fn small_in_memory(file: Arc<dyn Source>) -> Result<Arc<dyn Source>> {
    Ok(if file.size() <= SMALL_FILE { Arc::new(file.read(0..file.size())?) } else { file })
}

pub struct WriteOptions {
    pub format: FileFormat,
    /// The file's columns, each with the column of a batch that fills it. Two may share one.
    pub columns: Vec<(Field, usize)>,
    pub compression: String,
    pub zstd_level: i32,
    /// The largest group of rows. A writer holds about half of that.
    pub group_bytes: usize,
    pub page_rows: usize,
    /// Whether the file is for other readers than Paimon's.
    pub plain: bool,
}

impl WriteOptions {
    /// The field that each column of a batch fills.
    fn sources(&self) -> Vec<&Field> {
        let by_source: BTreeMap<_, _> = self.columns.iter().map(|(field, source)| (source, field)).collect();
        by_source.into_values().collect()
    }

    pub fn extension(&self) -> &'static str {
        if self.format == FileFormat::Avro { "avro" } else { "parquet" }
    }

    /// Fails if the format lacks the codec, or cannot hold a column.
    pub fn check(&self) -> Result<()> {
        if self.format == FileFormat::Avro {
            avro::record_schema(self)?;
            return avro::codec(&self.compression).map(drop);
        }
        parquet::compression(&self.compression, self.zstd_level).map(drop)
    }
}

pub trait FileWriter: Send {
    fn write(&mut self, batch: &Batch) -> Result<()>;

    /// Writes rows that are not in one batch. The columns have equally many, which will take about `bytes` of the file.
    fn write_picked(&mut self, columns: &[Picked<'_>], _bytes: usize) -> Result<()> {
        let rows = columns[0].places.len();
        self.write(&Batch { columns: by_column(rows, columns, Picked::to_array)?, rows })
    }

    /// About how many bytes of the file it can take at once.
    fn room(&self) -> usize {
        2 << 20
    }

    /// About the size that the file would have if it ended now.
    fn size(&self) -> usize;
    fn finish(self: Box<Self>) -> Result<Written>;
}

pub struct Written {
    pub size: usize,
    /// The least and greatest value in each column of the batches. NULL where they are not known.
    pub bounds: Vec<(Datum<'static>, Datum<'static>)>,
    pub tallies: Vec<Tally>,
}

pub fn create(sink: Box<dyn Sink>, options: &WriteOptions) -> Result<Box<dyn FileWriter>> {
    Ok(match options.format {
        FileFormat::Avro => Box::new(avro::Writer::new(sink, options)?),
        FileFormat::Parquet | FileFormat::Orc => Box::new(parquet::Writer::new(sink, options)?),
    })
}
