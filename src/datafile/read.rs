//! Reads some columns of the rows of one file that pass a filter, under the table's current schema.
//!
//! In each group of rows, statistics rule out pages, the filter's columns are decoded to select rows, and only then
//! are the wanted columns decoded, for those rows.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanBufferBuilder, Int64Array, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::Int8Type;

use super::{Decoded, Deleted, KEY_PREFIX, KIND, SEQUENCE, index, may_match};
use crate::error::{Result, contain};
use crate::expr::Expr;
use crate::format::{self, FileReader, Known};
use crate::meta::{Context, DataFile, Schema};
use crate::storage;
use crate::types::row_kind::{DELETE, is_retraction};
use crate::types::{Batch, Batches, Kind, deferred, evolve, keeps_order};

#[derive(Clone, Copy, PartialEq)]
pub enum Column {
    /// The table's column at this index.
    Field(usize),
    Sequence,
    /// One sequence number for all of the file's rows, which need not be read.
    LastSequence,
    Kind,
    /// The row's number in the file.
    Position,
}

impl Column {
    /// The layout of a stored batch with these of the table's columns.
    pub fn stored(fields: &[usize]) -> Vec<Column> {
        fields.iter().copied().map(Column::Field).chain([Column::Sequence, Column::Kind]).collect()
    }

    fn field(&self) -> Option<usize> {
        if let Column::Field(field) = self { Some(*field) } else { None }
    }
}

/// How many rows of this file to decode at a time, for batches of about `bytes`.
pub fn batch_rows(file: &DataFile, bytes: usize) -> usize {
    (bytes / likely_row_bytes(file)).clamp(1, 32 << 10)
}

/// A guess at the memory that all of the file's rows take.
pub fn decoded_bytes(file: &DataFile) -> usize {
    4 * file.size as usize
}

fn likely_row_bytes(file: &DataFile) -> usize {
    (decoded_bytes(file) / file.rows.max(1) as usize).max(16)
}

#[derive(Clone)]
pub struct FileScan {
    pub table: Arc<Context>,
    pub path: String,
    pub file: Arc<DataFile>,
    pub columns: Vec<Column>,
    pub filter: Arc<Expr>,
    /// The only rows to consider.
    pub only: Option<BooleanBuffer>,
    pub deleted: Option<Deleted>,
    pub drop_retractions: bool,
    pub batch_rows: usize,
    /// How far ahead of its reader a distant file is fetched.
    pub ahead_bytes: u64,
}

impl FileScan {
    /// No I/O is done until the first batch is asked for.
    pub fn batches(mut self) -> Batches {
        self.drop_retractions &= self.table.shape.keyed() && self.file.may_hold_retractions();
        let (path, table) = (self.path.clone(), self.table.clone());
        let mut batches = deferred(move || self.open());
        // Decoders panic on some corrupt input.
        let mut next = move || {
            table.runtime.heap.tidy();
            table.cancel.check().and_then(|()| contain(|| batches.next().transpose()))
        };
        Box::new(std::iter::from_fn(move || next().map_err(|error| error.in_file(&path)).transpose()))
    }

    pub fn is_remote(&self) -> bool {
        storage::is_remote(&self.path)
    }

    /// Starts to fetch what the first batch of a distant file needs: what the filter tests, and the wanted columns too
    /// if rows are `likely` to pass. The scan itself will meet any failure again.
    pub fn fetch_ahead(mut self, likely: bool) {
        if !self.is_remote() || self.cached().is_some() {
            return;
        }
        let (table, schema, deleted) = (self.table.clone(), self.file.schema_id, self.deleted.take());
        let runtime = table.runtime.clone();
        if schema != table.schema.id || deleted.is_some() {
            runtime
                .network
                .spawn(move || table.schema_by_id(schema).and(deleted.map(|it| it.read(&table)).transpose()));
        }
        runtime.network.spawn(move || self.open_file()?.map(|open| open.expect_from(0, likely)).transpose());
    }

    fn open(self) -> Result<Batches> {
        if let Some(batches) = self.cached() {
            return Ok(Box::new(batches.into_iter().map(Ok)));
        }
        let Some(open) = self.open_file()?.map(Arc::new) else { return Ok(Box::new(std::iter::empty())) };
        Ok(Box::new((0..open.groups.len()).flat_map(move |group| {
            let open = open.clone();
            deferred(move || open.read_group(group))
        })))
    }

    /// `None` if no row can pass.
    fn open_file(mut self) -> Result<Option<OpenFile>> {
        if !may_match(&self.table, &self.file, &self.filter)? {
            return Ok(None);
        }
        let indexed = index::candidates(&self.table, &self.file, Some(&self.path), &self.filter)?;
        if indexed.as_ref().is_some_and(|rows| !rows.has_true()) {
            return Ok(None);
        }
        self.only = both(self.only, indexed);
        let known = Known {
            size: self.file.size as u64,
            rows: self.file.rows as usize,
            legacy_instants: self.table.options.legacy_orc_instants,
        };
        let reader = format::open(&self.table.runtime, &*self.table.store, &self.path, known)?;
        let groups = reader.groups();
        let rows = groups.iter().fold(0usize, |sum, rows| sum.saturating_add(*rows));
        ensure!(rows as i64 == self.file.rows, Corrupt, "it has {rows} of its {} rows", self.file.rows);
        if let Some(deleted) = self.deleted.take() {
            let mut live = BooleanBufferBuilder::new(rows);
            live.append_n(rows, true);
            deleted
                .read(&self.table)?
                .iter()
                .take_while(|row| *row < rows as u64)
                .for_each(|row| live.set_bit(row as usize, false));
            self.only = both(self.only, Some(live.finish()));
        }
        let ranges = groups.into_iter().scan(0, |start, rows| Some(std::mem::replace(start, *start + rows)..*start));
        let schema = self.table.schema_by_id(self.file.schema_id)?;
        Ok(Some(OpenFile { schema, reader, groups: ranges.collect(), scan: self }))
    }

    fn cached(&self) -> Option<Vec<Batch>> {
        let plain = self.filter.is_true() && self.only.is_none() && self.deleted.is_none() && !self.drop_retractions;
        let decoded =
            plain.then(|| Decoded::get(&self.table, &self.path, self.columns.iter().filter_map(Column::field)))??;
        let position = |column: &Column| match column {
            Column::Field(field) => Some(decoded.position(*field)),
            Column::Sequence | Column::LastSequence => Some(decoded.fields.len()),
            Column::Kind => Some(decoded.fields.len() + 1),
            Column::Position => None,
        };
        let positions = self.columns.iter().map(position).collect::<Option<Vec<_>>>()?;
        Some(decoded.batches.iter().map(|batch| batch.project(&positions)).collect())
    }
}

/// The rows in both selections, where none stands for all.
fn both(a: Option<BooleanBuffer>, b: Option<BooleanBuffer>) -> Option<BooleanBuffer> {
    a.into_iter().chain(b).reduce(|a, b| &a & &b)
}

struct OpenFile {
    scan: FileScan,
    /// The schema that the file was written with.
    schema: Arc<Schema>,
    reader: Arc<dyn FileReader>,
    /// The rows of each group.
    groups: Vec<std::ops::Range<usize>>,
}

/// Where a wanted column comes from.
enum Supply {
    /// The file's column at an index, with its type then and now.
    Stored(usize, Kind, Kind),
    /// It was added after the file was written.
    Nulls(Kind),
    Position,
    Constant(i64),
}

/// The file's columns that these come from, in order.
fn stored(supplies: &[Supply]) -> Vec<usize> {
    let index = |supply: &Supply| if let Supply::Stored(index, ..) = supply { Some(*index) } else { None };
    Vec::from_iter(std::collections::BTreeSet::from_iter(supplies.iter().filter_map(index)))
}

impl OpenFile {
    /// Paimon 0.6 stores timestamps in Parquet as plain integers, so their bounds have no unit.
    fn knows_unit(&self, column: usize, kind: &Kind) -> bool {
        kind.timestamp_precision().is_none()
            || self.reader.fields().is_ok_and(|fields| fields[column].data_type().is_temporal())
    }

    fn supply(&self, column: Column) -> Result<Supply> {
        let table = &self.scan.table;
        let find = |name: &str| self.reader.column(name).ok_or_else(|| err!(Corrupt, "it lacks the column '{name}'"));
        Ok(match column {
            Column::Position => Supply::Position,
            Column::LastSequence => Supply::Constant(self.scan.file.max_sequence),
            Column::Sequence => Supply::Stored(find(SEQUENCE)?, Kind::BigInt, Kind::BigInt),
            Column::Kind => Supply::Stored(find(KIND)?, Kind::TinyInt, Kind::TinyInt),
            Column::Field(index) => {
                let now = &table.schema.fields[index];
                let same_place = self.schema.fields.get(index).filter(|then| then.id == now.id);
                let Some(then) = same_place.or_else(|| self.schema.fields.iter().find(|then| then.id == now.id)) else {
                    return Ok(Supply::Nulls(now.kind().clone()));
                };
                let as_key = table
                    .shape
                    .key
                    .position(index)
                    .and_then(|_| self.reader.column(&format!("{KEY_PREFIX}{}", then.name)));
                Supply::Stored(as_key.map_or_else(|| find(&then.name), Ok)?, then.kind().clone(), now.kind().clone())
            }
        })
    }

    /// The rows of a group that may pass, by what is known without decoding any.
    fn candidates(&self, group: usize) -> Result<Option<BooleanBuffer>> {
        let (scan, rows) = (&self.scan, &self.groups[group]);
        let with_statistics = |field: usize| match self.supply(Column::Field(field)) {
            Ok(Supply::Stored(index, then, now)) if keeps_order(&then, &now) && self.knows_unit(index, &then) => {
                Some(index)
            }
            _ => None,
        };
        let only = scan.only.as_ref().map(|only| only.slice(rows.start, rows.len()));
        Ok(both(only, self.reader.candidates(group, &scan.filter, &with_statistics)?))
    }

    /// Starts to fetch the first group from this one on that may have rows.
    fn expect_from(&self, first: usize, likely: bool) -> Result<()> {
        let scan = &self.scan;
        let tested =
            scan.filter.columns().into_iter().map(Column::Field).chain(scan.drop_retractions.then_some(Column::Kind));
        let wanted = scan.columns.iter().copied().filter(|_| likely || scan.filter.is_true());
        let stored = stored(&tested.chain(wanted).map(|column| self.supply(column)).collect::<Result<Vec<_>>>()?);
        for group in first..self.groups.len() {
            let rows = self.candidates(group)?;
            if rows.as_ref().is_none_or(BooleanBuffer::has_true) {
                self.reader.expect(group, &stored, rows.as_ref(), scan.ahead_bytes);
                break;
            }
        }
        Ok(())
    }

    fn read_group(&self, group: usize) -> Result<Batches> {
        let (scan, rows, mut selection) = (&self.scan, self.groups[group].clone(), self.candidates(group)?);
        let looks_ahead = scan.is_remote() && selection.as_ref().is_none_or(BooleanBuffer::has_true);
        if !scan.filter.is_true() || scan.drop_retractions {
            selection = Some(self.select(group, rows.clone(), selection)?);
        }
        let likely = looks_ahead && selection.as_ref().is_none_or(BooleanBuffer::has_true);
        let batches = self.decode(group, rows, &scan.columns, selection)?;
        if looks_ahead { self.expect_from(group + 1, likely).map(|()| batches) } else { Ok(batches) }
    }

    /// Narrows a selection to the rows that pass.
    fn select(
        &self,
        group: usize,
        rows: std::ops::Range<usize>,
        selection: Option<BooleanBuffer>,
    ) -> Result<BooleanBuffer> {
        let tested = Vec::from_iter(self.scan.filter.columns());
        let columns = Vec::from_iter(
            tested.iter().copied().map(Column::Field).chain(self.scan.drop_retractions.then_some(Column::Kind)),
        );
        let mut passed = BooleanBufferBuilder::new(0);
        for batch in self.decode(group, rows.clone(), &columns, selection.clone())? {
            let batch = batch?;
            let mut passes = self
                .scan
                .filter
                .eval(batch.rows, &|field| &batch.columns[tested.partition_point(|other| *other < field)])?;
            if let Some(kinds) = batch.columns.get(tested.len()).map(|kinds| kinds.as_primitive::<Int8Type>().values())
            {
                passes = &passes & &BooleanBuffer::collect_bool(batch.rows, |row| !is_retraction(kinds[row]));
            }
            passed.append_buffer(&passes);
        }
        let passed = passed.finish();
        let Some(selection) = selection else { return Ok(passed) };
        let (mut narrowed, mut used) = (BooleanBufferBuilder::new(rows.len()), 0);
        for (start, end) in selection.set_slices() {
            narrowed.append_n(start - narrowed.len(), false);
            narrowed.append_packed_range(used..used + end - start, passed.values());
            used += end - start;
        }
        narrowed.append_n(rows.len() - narrowed.len(), false);
        Ok(narrowed.finish())
    }

    fn decode(
        &self,
        group: usize,
        rows: std::ops::Range<usize>,
        columns: &[Column],
        selection: Option<BooleanBuffer>,
    ) -> Result<Batches> {
        let count = selection.as_ref().map_or(rows.len(), BooleanBuffer::count_set_bits);
        let selection = selection.filter(|_| count < rows.len());
        let supplies = columns.iter().map(|column| self.supply(*column)).collect::<Result<Vec<_>>>()?;
        let stored = stored(&supplies);
        if count > 0 && self.scan.is_remote() {
            self.reader.expect(group, &stored, selection.as_ref(), self.scan.ahead_bytes);
        }
        // Rows that compress well are much larger than the size of their file suggests.
        let most_bytes = 2 * self.scan.batch_rows * likely_row_bytes(&self.scan.file);
        let fitting = self.reader.row_bytes(group, &stored).and_then(|bytes| most_bytes.checked_div(bytes));
        let step = fitting.unwrap_or(usize::MAX).clamp(1, self.scan.batch_rows);
        let mut decoded: Batches = match count {
            _ if count > 0 && !stored.is_empty() => self.reader.read(group, &stored, selection.as_ref(), step)?,
            _ => Batch::without_columns(count, step),
        };
        let positions = columns.contains(&Column::Position).then(|| match &selection {
            Some(selection) => Int64Array::from_iter_values(
                selection.set_indices().map(|row| (rows.start + row) as i64).collect::<Vec<_>>(),
            ),
            None => Int64Array::from_iter_values(rows.start as i64..rows.end as i64),
        });
        let kinds = columns.iter().position(|column| *column == Column::Kind);
        let mut done = 0;
        let mut next = move || {
            let batch = decoded.next().transpose()?;
            let start = done;
            done += batch.as_ref().map_or(0, |batch| batch.rows);
            ensure!(
                done == count || done < count && batch.is_some(),
                Corrupt,
                "a row group has the wrong number of rows"
            );
            let Some(batch) = batch else { return Ok(None) };
            let supplied = |supply: &Supply| -> Result<ArrayRef> {
                match supply {
                    Supply::Stored(index, then, now) => {
                        evolve(&batch.columns[stored.partition_point(|other| other < index)], then, now)
                    }
                    Supply::Constant(value) => Ok(Arc::new(Int64Array::from_value(*value, batch.rows))),
                    Supply::Nulls(kind) => Ok(new_null_array(&kind.to_arrow(), batch.rows)),
                    Supply::Position => Ok(Arc::new(
                        positions.as_ref().map_or_else(|| Int64Array::new_null(0), |all| all.slice(start, batch.rows)),
                    )),
                }
            };
            let columns = supplies.iter().map(supplied).collect::<Result<Vec<_>>>()?;
            let known = |kinds: &ArrayRef| {
                kinds.as_primitive::<Int8Type>().values().iter().fold(0, |all, kind| all | kind) & !DELETE == 0
            };
            ensure!(kinds.is_none_or(|kinds| known(&columns[kinds])), Corrupt, "a row has an unknown kind");
            Ok(Some(Batch { columns, rows: batch.rows }))
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }
}
