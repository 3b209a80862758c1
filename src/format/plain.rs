//! A file that no table's manifest describes: its columns are found by name, and turned into the declared types.

use std::io::{BufReader, Read};
use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType as Arrow;

use super::conform::Conform;
use super::input::Sequential;
use super::{FileReader, avro, orc, parquet, small_in_memory, text};
use crate::error::Result;
use crate::expr::Expr;
use crate::options::{FileOptions, PlainFormat};
use crate::storage::Source;
use crate::types::{Batch, Batches, Field, Zone, deferred, fields_from_arrow};

const BATCH_ROWS: usize = 8192;

pub enum PlainFile {
    Typed(Arc<dyn FileReader>, Conform),
    Text(Box<text::Reader>),
}

/// A column to read.
pub struct Wanted {
    /// Its name in the file.
    pub name: String,
    pub field: Field,
    /// Its index in filters.
    pub column: usize,
}

impl PlainFile {
    /// `columns` are those that the table stores, unless they are being inferred. If `closed`, they are all that a
    /// file may have.
    pub fn open(
        source: Arc<dyn Source>,
        name: &str,
        options: &FileOptions,
        columns: Option<&[Field]>,
        closed: bool,
    ) -> Result<PlainFile> {
        let source = small_in_memory(source)?;
        let reader: Arc<dyn FileReader> = match options.format {
            Some(PlainFormat::Parquet) => Arc::new(parquet::Reader::open(source, None)?),
            Some(PlainFormat::Orc) => Arc::new(orc::Reader::open(source, false)?),
            Some(PlainFormat::Avro) => Arc::new(avro::Reader::open(source, None)?),
            _ => {
                return Ok(PlainFile::Text(
                    text::Reader::open(text_of(&source, name)?, name, options, columns, closed)?.into(),
                ));
            }
        };
        let zone = if options.utc_timestamps { Zone::UTC } else { Zone::Local };
        Ok(PlainFile::Typed(reader, Conform { base64: false, lenient: false, zone }))
    }

    pub fn names(&self) -> Result<Vec<String>> {
        Ok(match self {
            PlainFile::Typed(reader, _) => reader.fields()?.iter().map(|field| field.name().clone()).collect(),
            PlainFile::Text(reader) => reader.names().to_vec(),
        })
    }

    /// The columns, all of which may be NULL. None if the file is text with no records.
    pub fn infer(self) -> Result<Vec<Field>> {
        let mut fields = match self {
            PlainFile::Typed(reader, _) => fields_from_arrow(&reader.fields()?)?,
            PlainFile::Text(reader) => reader.infer()?,
        };
        fields.iter_mut().for_each(|field| field.data_type.nullable = true);
        Ok(fields)
    }

    /// The filter is only a hint, by which rows that cannot pass may be left out. A distant store is asked for
    /// up to `ahead_bytes` before they are needed.
    pub fn read(self, wanted: Vec<Wanted>, filter: Arc<Expr>, ahead_bytes: u64) -> Result<Batches> {
        let (reader, conform) = match self {
            PlainFile::Typed(reader, conform) => (reader, conform),
            PlainFile::Text(reader) => {
                return Ok(reader.read(wanted.into_iter().map(|one| (one.name, one.field)).collect()));
            }
        };
        let (fields, groups) = (reader.fields()?, reader.groups());
        ensure!(!fields.is_empty(), Corrupt, "it has no columns");
        let index = |one: &Wanted| reader.column(&one.name).unwrap_or_default();
        // Only an Avro file must be decoded to count its rows.
        let uncounted = wanted.is_empty() && groups == [avro::UNKNOWN_ROWS];
        let mut stored = Vec::from_iter(wanted.iter().map(index).chain(uncounted.then_some(0)));
        stored.sort_unstable();
        stored.dedup();
        let comparable = |one: &&Wanted| is_same_order(fields[index(one)].data_type(), &one.field.kind().to_arrow());
        let typed = Arc::new(Typed {
            with_statistics: wanted.iter().filter(comparable).map(|one| (one.column, index(one))).collect(),
            outputs: wanted
                .iter()
                .map(|one| (stored.partition_point(|other| *other < index(one)), one.field.clone()))
                .collect(),
            reader,
            stored,
            conform,
            filter,
            ahead_bytes,
            groups: groups.len(),
        });
        Ok(Box::new(groups.into_iter().enumerate().filter(|(_, rows)| *rows > 0).flat_map(move |(group, rows)| {
            let typed = typed.clone();
            deferred(move || typed.read_group(group, rows))
        })))
    }
}

fn is_same_order(stored: &Arrow, declared: &Arrow) -> bool {
    stored == declared || stored.is_signed_integer() && declared.is_signed_integer()
}

struct Typed {
    reader: Arc<dyn FileReader>,
    /// The file's columns to decode, in order.
    stored: Vec<usize>,
    /// For each wanted column, its place among those.
    outputs: Vec<(usize, Field)>,
    /// The file's column for each of the filter's whose statistics apply.
    with_statistics: Vec<(usize, usize)>,
    conform: Conform,
    filter: Arc<Expr>,
    ahead_bytes: u64,
    groups: usize,
}

impl Typed {
    fn read_group(self: Arc<Self>, group: usize, rows: usize) -> Result<Batches> {
        let stored =
            |column| self.with_statistics.iter().find(|(tested, _)| *tested == column).map(|(_, index)| *index);
        let selection = self.reader.candidates(group, &self.filter, &stored)?;
        let count = selection.as_ref().map_or(rows, BooleanBuffer::count_set_bits);
        if count == 0 || self.stored.is_empty() {
            return Ok(Batch::without_columns(count, BATCH_ROWS));
        }
        let selection = selection.filter(|_| count < rows);
        self.reader.expect(group, &self.stored, selection.as_ref(), self.ahead_bytes);
        if selection.is_none() && group + 1 < self.groups {
            self.reader.expect(group + 1, &self.stored, None, self.ahead_bytes);
        }
        let batches = self.reader.read(group, &self.stored, selection.as_ref(), BATCH_ROWS)?;
        Ok(Box::new(batches.map(move |batch| {
            let batch = batch?;
            let columns = self.outputs.iter().map(|(at, field)| self.conform.column(&batch.columns[*at], field));
            Ok(Batch { columns: columns.collect::<Result<_>>()?, rows: batch.rows })
        })))
    }
}

/// Decompresses by the name's extension, as Flink does.
fn text_of(source: &Arc<dyn Source>, name: &str) -> Result<Box<dyn Read + Send>> {
    let bytes = Sequential::new(source, 0..source.size());
    Ok(match name.rsplit_once('.').map(|(_, extension)| extension) {
        Some("gz" | "gzip") => Box::new(flate2::bufread::MultiGzDecoder::new(BufReader::new(bytes))),
        Some("deflate") => Box::new(flate2::read::ZlibDecoder::new(bytes)),
        Some("bz2") => Box::new(bzip2::read::MultiBzDecoder::new(bytes)),
        Some("zst") => Box::new(zstd::Decoder::new(bytes)?),
        Some("xz") => return Err(err!(Unsupported, "Forebay cannot decompress xz")),
        _ => Box::new(bytes),
    })
}
