//! Writes a Parquet file, encoding its columns in parallel, and each column of a batch once.

use std::io::{BufWriter, Write};
use std::sync::Arc;

use arrow::datatypes::Field as ArrowField;
use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use parquet::basic::{Compression, GzipLevel, ZstdLevel};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::ColumnDescPtr;

use super::flat::{self, Settings};
use super::{general, schema, splice, statistics};
use crate::error::Result;
use crate::format::{FileWriter, Tally, WriteOptions, Written};
use crate::runtime::by_column;
use crate::storage::Sink;
use crate::types::{Batch, Datum, Picked};

const GROUP_ROWS: usize = 1 << 20;
const PAGE_BYTES: usize = 1 << 20;
const WRITE_BYTES: usize = 120 << 10;

pub struct Writer {
    file: SerializedFileWriter<SharedSink>,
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
    /// The first leaf of the file that it fills.
    leaf: usize,
    encoder: Encoder,
    tally: Tally,
}

#[allow(clippy::large_enum_variant, reason = "the large one is the usual one")]
enum Encoder {
    Flat(flat::Encoder),
    General(general::Encoder),
}

/// The parquet crate cannot both finish a file and give its sink back, so the sink is taken from under it.
struct SharedSink(Option<BufWriter<Box<dyn Sink>>>);

impl Write for SharedSink {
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
    pub fn new(sink: Box<dyn Sink>, options: &WriteOptions) -> Result<Writer> {
        let (sink, fields) = (SharedSink(Some(BufWriter::with_capacity(WRITE_BYTES, sink))), options.sources());
        let stored = schema::message(options.columns.iter().map(|(field, _)| field))?;
        let file = SerializedFileWriter::new(sink, stored, Arc::default())?;
        let settings = Settings {
            compression: compression(&options.compression, options.zstd_level)?,
            page_rows: options.page_rows.max(1),
            page_bytes: (options.group_bytes / 8 / fields.len()).clamp(8 << 10, PAGE_BYTES),
        };
        let (sources, leaves) =
            (Vec::from_iter(options.columns.iter().map(|(_, source)| *source)), file.schema_descr());
        let mut first_leaves = vec![0; fields.len()];
        (0..leaves.num_columns()).rev().for_each(|leaf| first_leaves[sources[leaves.get_column_root_idx(leaf)]] = leaf);
        let column = |(field, leaf)| {
            let flat = flat::Encoder::new(leaves.column(leaf), settings).map(Encoder::Flat);
            let encoder = flat.unwrap_or_else(|| Encoder::General(general::Encoder::new(field, settings)));
            Column { field: general::encoded_field(field), leaf, encoder, tally: Tally::default() }
        };
        let columns = fields.into_iter().zip(first_leaves).map(column).collect();
        Ok(Writer { file, columns, sources, group_bytes: options.group_bytes, group_rows: 0 })
    }

    fn buffered(&self) -> usize {
        let size = |column: &Column| match &column.encoder {
            Encoder::Flat(encoder) => encoder.size(),
            Encoder::General(encoder) => encoder.size(),
        };
        self.columns.iter().map(size).sum()
    }

    /// Ends the row group, after its last rows if there are more. Each column goes to the file as soon as those before
    /// it have, so the group is never whole in memory, and encoding overlaps writing.
    fn end_group(&mut self, last: Option<&[Picked<'_>]>) -> Result<()> {
        let rows = std::mem::take(&mut self.group_rows);
        if rows == 0 {
            return Ok(());
        }
        let (sources, leaves) = (&self.sources[..], self.file.schema_descr().columns().to_vec().into_iter());
        let mut columns = Vec::from_iter(self.columns.iter_mut().enumerate());
        columns.sort_by_key(|(_, column)| column.leaf);
        let group = Group { writer: self.file.next_row_group()?, sources, leaves, ready: HashMap::default() };
        let (tasks, queue, group) = (0..columns.len(), Mutex::new(columns.into_iter()), Mutex::new(group));
        by_column(rows, tasks, |_| {
            let Some((source, column)) = queue.lock().next() else { return Ok(()) };
            last.map_or(Ok(()), |last| column.write(&last[source]))?;
            let chunks = match &mut column.encoder {
                Encoder::Flat(encoder) => vec![encoder.close(&mut column.tally)?],
                Encoder::General(encoder) => encoder.close()?,
            };
            group.lock().add(source, chunks)
        })?;
        group.into_inner().writer.close()?;
        Ok(())
    }
}

impl Column {
    fn write(&mut self, picked: &Picked<'_>) -> Result<()> {
        match &mut self.encoder {
            Encoder::Flat(encoder) => encoder.write(picked),
            Encoder::General(encoder) => encoder.write(picked, &mut self.tally),
        }
    }
}

/// A row group that is being written.
struct Group<'a> {
    writer: SerializedRowGroupWriter<'a, SharedSink>,
    /// The columns and the leaves of the file that are still to come.
    sources: &'a [usize],
    leaves: std::vec::IntoIter<ColumnDescPtr>,
    /// By the column of a batch, the chunks that wait for their turn.
    ready: HashMap<usize, Vec<(Bytes, ColumnCloseResult)>>,
}

impl Group<'_> {
    fn add(&mut self, source: usize, chunks: Vec<(Bytes, ColumnCloseResult)>) -> Result<()> {
        self.ready.insert(source, chunks);
        while let Some((source, chunks)) = self.sources.first().and_then(|next| self.ready.remove_entry(next)) {
            self.sources = &self.sources[1..];
            if self.sources.contains(&source) {
                self.ready.insert(source, chunks.clone());
            }
            for ((pages, mut close), leaf) in chunks.into_iter().zip(&mut self.leaves) {
                splice::relabel(&mut close, leaf)?;
                self.writer.append_column(&pages, close)?;
            }
        }
        Ok(())
    }
}

impl FileWriter for Writer {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        self.write_picked(&Vec::from_iter(Picked::whole(&batch.columns, &Picked::all(batch.rows))), 0)
    }

    fn write_picked(&mut self, columns: &[Picked<'_>], bytes: usize) -> Result<()> {
        let rows = columns[0].places.len();
        self.group_rows += rows;
        if self.group_rows >= GROUP_ROWS || self.buffered() + bytes >= self.group_bytes / 2 {
            return self.end_group(Some(columns));
        }
        by_column(rows, self.columns.iter_mut().zip(columns), |(column, picked)| column.write(picked)).map(drop)
    }

    fn room(&self) -> usize {
        self.group_bytes.saturating_sub(self.buffered())
    }

    fn size(&self) -> usize {
        self.file.bytes_written() + self.buffered()
    }

    fn finish(mut self: Box<Self>) -> Result<Written> {
        self.end_group(None)?;
        let footer = self.file.finish()?;
        if let Some(sink) = self.file.inner_mut().0.take() {
            sink.into_inner().map_err(|failure| failure.into_error())?.finish()?;
        }
        let bounds = |column: &Column| match column.field.data_type().is_nested() {
            true => Ok((Datum::Null, Datum::Null)),
            false => statistics::of_file(&footer, column.leaf, &column.field),
        };
        Ok(Written {
            size: self.file.bytes_written(),
            bounds: self.columns.iter().map(bounds).collect::<Result<_>>()?,
            tallies: self.columns.iter().map(|column| column.tally).collect(),
        })
    }
}
