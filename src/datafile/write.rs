//! Writes batches into as many files of one bucket as they need.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::compute::{max, min};
use arrow::datatypes::{Int8Type, Int64Type};

use super::external::ExternalPaths;
use super::stats;
use super::{Decoded, KEY_PREFIX, KIND, SEQUENCE};
use crate::error::Result;
use crate::format::{self, FileWriter, WriteOptions};
use crate::merge::Versions;
use crate::meta::{BucketId, Context, DataFile, Files};
use crate::options::FileFormat;
use crate::runtime::by_column;
use crate::storage::path_of;
use crate::types::row_kind::is_retraction;
use crate::types::{Batch, Cells, Field, Kind, Picked, Row, binary_row};

const KEY_ID_START: i32 = i32::MAX / 2;
/// Java looks at a file's size once in this many rows, so no target size gives smaller files.
const ROWS_BETWEEN_CHECKS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// New rows, on level 0.
    Flush,
    /// The output of a compaction, on this level.
    Compaction(i32),
    Changelog,
}

/// Takes stored batches of whole rows, in key order, for a table with a primary key, and plain ones for an append
/// table. Dropping it unfinished removes what it wrote.
pub struct DataWriter<'a> {
    table: &'a Context,
    dir: String,
    external: ExternalPaths,
    role: Role,
    level: i32,
    options: WriteOptions,
    open: Option<OpenFile>,
    written: Files,
    /// The sequence number of an append table's next row.
    pub next_sequence: i64,
}

struct OpenFile {
    name: String,
    external_path: Option<String>,
    writer: Box<dyn FileWriter>,
    rows: usize,
    keys: (Row, Row),
    sequences: (i64, i64),
    retractions: usize,
    /// The batches and their size, while the file is small enough for the cache.
    kept: Option<(Vec<Batch>, usize)>,
}

fn file_columns(table: &Context) -> Vec<(Field, usize)> {
    let fields = &table.schema.fields;
    let mut columns = Vec::new();
    if table.shape.keyed() {
        for key in table.shape.key.indexes.iter().filter(|_| !table.options.thin_mode) {
            let field = &fields[*key];
            columns.push((
                Field::new(KEY_ID_START + field.id, format!("{KEY_PREFIX}{}", field.name), field.data_type.clone()),
                *key,
            ));
        }
        columns.push((Field::new(i32::MAX - 1, SEQUENCE, Kind::BigInt.not_null()), fields.len()));
        columns.push((Field::new(i32::MAX - 2, KIND, Kind::TinyInt.not_null()), fields.len() + 1));
    }
    columns.extend(fields.iter().cloned().zip(0..));
    columns
}

/// The format and the codec of new files on a level.
fn encoding(table: &Context, level: i32, is_changelog: bool) -> (FileFormat, &str) {
    let (options, level) = (&table.options, if table.shape.keyed() { level } else { -1 });
    let format = options.changelog_format.as_ref().filter(|_| is_changelog).or(options.level_formats.get(level));
    let codec =
        options.changelog_compression.as_ref().filter(|_| is_changelog).or(options.level_compressions.get(level));
    let (format, codec) = (*format.unwrap_or(&options.file_format), codec.unwrap_or(&options.compression));
    match format {
        FileFormat::Avro => (format, options.avro_codec.as_ref().unwrap_or(codec)),
        // Parquet stands in for ORC, and cannot be read by Java with this codec of ORC's.
        FileFormat::Orc if codec.eq_ignore_ascii_case("lzo") => (FileFormat::Parquet, "zstd"),
        _ => (FileFormat::Parquet, options.parquet_codec.as_ref().unwrap_or(codec)),
    }
}

/// Whether the table wants files of another format on the level `to` than on the level `from`.
pub fn changes_format(table: &Context, from: i32, to: i32) -> bool {
    encoding(table, from, false).0 != encoding(table, to, false).0
}

fn write_options(table: &Context, level: i32, is_changelog: bool) -> WriteOptions {
    let (format, codec) = encoding(table, level, is_changelog);
    WriteOptions {
        format,
        columns: file_columns(table),
        compression: codec.into(),
        zstd_level: table.options.zstd_level,
        group_bytes: table.options.block_size.0.min(2 * table.runtime.budget.for_task(table.runtime.threads)),
        page_rows: table.options.page_rows,
        plain: false,
    }
}

/// Fails if the table's options ask for files that cannot be written.
pub fn check_writable(table: &Context) -> Result<()> {
    let options = &table.options;
    let levels = options.level_formats.0.iter().map(|(level, _)| *level);
    let levels = levels.chain(options.level_compressions.0.iter().map(|(level, _)| *level));
    for level in levels.chain([-1]) {
        [false, true].into_iter().try_for_each(|is_changelog| write_options(table, level, is_changelog).check())?;
    }
    ExternalPaths::new(options).map(drop)
}

impl<'a> DataWriter<'a> {
    pub fn new(table: &'a Context, bucket: &BucketId, role: Role) -> Result<DataWriter<'a>> {
        let level = if let Role::Compaction(level) = role { level } else { 0 };
        Ok(DataWriter {
            table,
            dir: table.bucket_dir(bucket)?,
            external: ExternalPaths::new(&table.options)?,
            role,
            level,
            options: write_options(table, level, role == Role::Changelog),
            open: None,
            written: Vec::new(),
            next_sequence: 0,
        })
    }

    fn path(&self, name: &str, external_path: Option<&str>) -> Result<String> {
        external_path.map_or_else(|| Ok(format!("{}/{name}", self.dir)), path_of)
    }

    /// Writes some versions, with other kinds if given.
    pub fn write_picks(&mut self, versions: &Versions<'_>, picks: &[u32], kinds: Option<&[i8]>) -> Result<()> {
        let (places, keyed) = (versions.locate(picks), self.table.shape.keyed());
        let system = keyed.then(|| (versions.system_columns(picks, kinds), Picked::all(picks.len())));
        let values = (0..self.table.schema.fields.len()).map(|column| versions.picked(column, &places));
        let system = system.iter().flat_map(|(arrays, all)| Picked::whole(arrays, all));
        self.write_columns(&Vec::from_iter(values.chain(system)), versions.row_bytes())
    }

    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        let all = Picked::all(batch.rows);
        self.write_columns(&Vec::from_iter(Picked::whole(&batch.columns, &all)), 1 + batch.bytes() / batch.rows.max(1))
    }

    /// Writes as many rows at a time as will fit, since a column is then gathered while it is in the CPU's cache.
    fn write_columns(&mut self, columns: &[Picked<'_>], row_bytes: usize) -> Result<()> {
        let target = self.table.options.file_size(self.table.shape.keyed());
        let most_rows = self.table.options.target_file_rows.unwrap_or(usize::MAX).max(1);
        let (total, mut done) = (columns[0].places.len(), 0);
        while done < total {
            self.table.cancel.check()?;
            self.table.runtime.heap.tidy();
            let mut open = self.open.take().map_or_else(|| self.start(), Ok)?;
            let size = open.writer.size();
            let stored_bytes = size.checked_div(open.rows).unwrap_or(row_bytes).max(row_bytes.div_ceil(4));
            let rows = (target.saturating_sub(size) / stored_bytes).max(ROWS_BETWEEN_CHECKS);
            let rows = rows.min(1 + open.writer.room() / stored_bytes).min(total - done).min(most_rows - open.rows);
            // One page shows how many rows the rest of the room will take.
            let rows = if open.rows == 0 && rows < total - done {
                rows.min(self.options.page_rows.max(ROWS_BETWEEN_CHECKS))
            } else {
                rows
            };
            let part = Vec::from_iter(columns.iter().map(|column| column.slice(done..done + rows)));
            open.kept.take_if(|(_, bytes)| !self.table.runtime.cache.admits(*bytes + rows * row_bytes));
            open.write(self.table, &part, rows * stored_bytes, self.next_sequence)?;
            self.next_sequence += rows as i64;
            done += rows;
            if open.writer.size() >= target || open.rows >= most_rows {
                self.end(open)?
            } else {
                self.open = Some(open)
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Files> {
        self.open.take().map_or(Ok(()), |open| self.end(open))?;
        Ok(std::mem::take(&mut self.written))
    }

    fn start(&self) -> Result<OpenFile> {
        let (table, options) = (self.table, &self.table.options);
        let prefix = if self.role == Role::Changelog { &options.changelog_prefix } else { &options.data_prefix };
        let name = format!("{}.{}", table.new_name(prefix), self.options.extension());
        let external_path = self.external.place(table, &self.dir, &name);
        let sink = table.store.create(&self.path(&name, external_path.as_deref())?)?;
        let writer = format::create(sink, &self.options)?;
        let will_be_looked_up =
            table.shape.keyed() && options.uses_lookup() && !options.write_only && self.role != Role::Changelog;
        Ok(OpenFile {
            name,
            external_path,
            writer,
            rows: 0,
            keys: Default::default(),
            sequences: (i64::MAX, i64::MIN),
            retractions: 0,
            kept: will_be_looked_up.then(Default::default),
        })
    }

    fn end(&mut self, open: OpenFile) -> Result<()> {
        let (table, key) = (self.table, &self.table.shape.key);
        let written = open.writer.finish()?;
        let all = Vec::from_iter(0..table.schema.fields.len());
        let path = self.path(&open.name, open.external_path.as_deref())?;
        self.written.push(Arc::new(DataFile {
            name: open.name,
            size: written.size as i64,
            rows: open.rows as i64,
            min_key: binary_row::serialize(&key.kinds, &open.keys.0),
            max_key: binary_row::serialize(&key.kinds, &open.keys.1),
            key_stats: stats::collect(table, &key.indexes, &written.bounds, &written.tallies, true)?,
            value_stats: stats::collect(table, &all, &written.bounds, &written.tallies, false)?,
            min_sequence: open.sequences.0,
            max_sequence: open.sequences.1,
            schema_id: table.schema.id,
            level: self.level,
            extra_files: Vec::new(),
            created_millis: crate::types::text::local_time(table.now()).map(|now| now.and_utc().timestamp_millis()),
            retractions: Some(open.retractions as i64),
            embedded_index: None,
            source: Some(matches!(self.role, Role::Compaction(_)).into()),
            stats_columns: None,
            external_path: open.external_path,
            first_row_id: None,
            written_columns: None,
        }));
        if let Some((batches, _)) = open.kept {
            Decoded::put(table, &path, all, batches);
        }
        Ok(())
    }
}

impl Drop for DataWriter<'_> {
    fn drop(&mut self) {
        self.table.discard(self.written.iter().map(|file| self.path(&file.name, file.external_path.as_deref())));
    }
}

impl OpenFile {
    fn write(&mut self, table: &Context, columns: &[Picked<'_>], bytes: usize, next_sequence: i64) -> Result<()> {
        let rows = columns[0].places.len();
        if let Some((batches, kept)) = &mut self.kept {
            let batch = Batch { columns: by_column(rows, columns, Picked::copy)?, rows };
            self.writer.write(&batch)?;
            *kept += batch.bytes();
            batches.push(batch);
        } else {
            self.writer.write_picked(columns, bytes)?;
        }
        let mut sequences = (next_sequence, next_sequence + rows as i64 - 1);
        if let [numbers, kinds] = &columns[table.schema.fields.len()..] {
            let key_at = |row: usize| -> Result<Row> {
                let cell =
                    |key: &usize| Ok(Cells::new(&columns[*key].slice(row..row + 1).to_array()?).get(0).into_owned());
                table.shape.key.indexes.iter().map(cell).collect()
            };
            if self.rows == 0 {
                self.keys.0 = key_at(0)?;
            }
            self.keys.1 = key_at(rows - 1)?;
            let (numbers, kinds) = (numbers.to_array()?, kinds.to_array()?);
            let numbers = numbers.as_primitive::<Int64Type>();
            sequences = min(numbers).zip(max(numbers)).unwrap_or(sequences);
            self.retractions +=
                kinds.as_primitive::<Int8Type>().values().iter().filter(|kind| is_retraction(**kind)).count();
        }
        self.sequences = (self.sequences.0.min(sequences.0), self.sequences.1.max(sequences.1));
        self.rows += rows;
        Ok(())
    }
}
