//! Reads splits. Each file, or each section of overlapping files, is a lane that the pool runs ahead of the host.

use std::sync::Arc;

use arrow::array::{AsArray, BooleanBufferBuilder, Int8Array};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::Int64Type;

use super::{Mode, Split};
use crate::datafile::{Bucket, Column, FileScan, Purpose, Upcoming, in_turn};
use crate::error::Result;
use crate::expr::Expr;
use crate::merge::{Merger, Section, Versions, sections};
use crate::meta::Context;
use crate::runtime::{Counter, Prefetch};
use crate::types::row_kind::INSERT;
use crate::types::{Batch, Batches, deferred};

/// A section with more values than this is worth opening twice: first for its keys, then for its values.
const KEYS_FIRST_VALUES: usize = 128 << 10;
/// The most rows in a batch that only counts them.
const COUNTED_ROWS: usize = 1 << 20;

#[derive(Clone)]
pub struct Query {
    /// Indexes of the table's columns.
    pub columns: Vec<usize>,
    pub filter: Arc<Expr>,
    /// Whether the first rows are wanted soon, rather than all of them fast. It changes the order of the rows.
    pub hurry: bool,
    /// Whether a key's last retraction is a row too.
    pub retractions: bool,
}

/// The rows of the splits in order. Batches end with a column of kinds if their split has a kind, or the query keeps
/// retractions.
pub fn read(table: &Arc<Context>, query: &Query, splits: Vec<Split>) -> Result<Batches> {
    let (mut lanes, upcoming) = (Vec::new(), Upcoming::default());
    for split in splits {
        let filter = Arc::new(split.bucket.partition.narrow(table, &query.filter)?);
        if filter.is_false() {
            continue;
        }
        let query = Query { filter, ..query.clone() };
        if split.before.is_some() {
            let table = table.clone();
            lanes.push(deferred(move || super::difference::read(&table, query, split)));
            continue;
        }
        let kind = split.kind.or(query.retractions.then_some(INSERT));
        let own_kinds =
            table.shape.keyed() && kind == Some(INSERT) && (split.mode == Mode::Changes || query.retractions);
        let reader = Arc::new(SplitReader { bucket: Bucket::new(table, &split.bucket, split.vectors), query });
        let units = match split.mode {
            Mode::Merged => sections(table, &split.files)?,
            _ => split.files.into_iter().map(|file| Section { files: vec![file], runs: vec![vec![0]] }).collect(),
        };
        for section in units {
            let reader = reader.clone();
            let first = if table.is_remote() && !reader.query.hurry {
                reader.first_scans(&section, own_kinds)?
            } else {
                Vec::new()
            };
            let batches = upcoming.add(first, deferred(move || reader.read(section, own_kinds)));
            lanes.push(match kind.filter(|_| !own_kinds) {
                Some(kind) => Box::new(batches.map(move |batch| batch.map(|batch| with_kind(batch, kind)))),
                None => batches,
            });
        }
    }
    let counters = table.runtime.counters.clone();
    let count = move |batch: &Result<Batch>| batch.iter().for_each(|batch| counters.add(Counter::RowsRead, batch.rows));
    Ok(Box::new(Prefetch::new(table.runtime.clone(), lanes, Batch::bytes).inspect(count)))
}

fn with_kind(mut batch: Batch, kind: i8) -> Batch {
    batch.columns.push(Arc::new(Int8Array::from_value(kind, batch.rows)));
    batch
}

struct SplitReader {
    bucket: Bucket,
    query: Query,
}

impl SplitReader {
    /// Whether to find a section's live rows by their keys, and then to read its files one by one, newest first.
    fn reads_keys_first(&self, section: &Section, own_kinds: bool) -> Result<bool> {
        let values = (section.rows() as usize).saturating_mul(self.query.columns.len().max(8));
        let pays = section.files.len() > 1 && values > KEYS_FIRST_VALUES && !own_kinds && !self.query.hurry;
        Ok(pays && Merger::new(&self.bucket.table, [])?.picks_one())
    }

    /// About what reading a section begins with. A query of no columns may need no file.
    fn first_scans(&self, section: &Section, own_kinds: bool) -> Result<Vec<FileScan>> {
        let (table, query, merged) = (&self.bucket.table, &self.query, section.files.len() > 1);
        let keys = if merged { Column::stored(&table.shape.key.indexes) } else { Vec::new() };
        let all = Vec::from_iter(query.columns.iter().copied().map(Column::Field).chain(keys.clone()));
        let filter =
            if merged { Arc::new(query.filter.split(&table.shape.key.indexes).0) } else { query.filter.clone() };
        let scan = |file: usize, columns: &[Column], shares: usize| {
            let scan = self.bucket.scan(&section.files[file], columns.to_vec(), &filter)?;
            Ok(FileScan { ahead_bytes: scan.ahead_bytes / shares as u64, ..scan })
        };
        let (firsts, runs) = (section.runs.iter().map(|run| run[0]), section.runs.len());
        if self.reads_keys_first(section, own_kinds)? {
            let newest = scan(section.files.len() - 1, &all, 2);
            return firsts.map(|file| scan(file, &keys, 2 * runs)).chain([newest]).collect();
        }
        firsts.filter(|_| !all.is_empty() || !filter.is_true()).map(|file| scan(file, &all, runs)).collect()
    }

    fn read(&self, section: Section, own_kinds: bool) -> Result<Batches> {
        let (table, filter) = (&self.bucket.table, &self.query.filter);
        let columns = Vec::from_iter(
            self.query.columns.iter().copied().map(Column::Field).chain(own_kinds.then_some(Column::Kind)),
        );
        if let [file] = &section.files[..] {
            if let Some(rows) = self.bucket.known_rows(file).filter(|_| columns.is_empty() && filter.is_true()) {
                return Ok(Batch::without_columns(rows, COUNTED_ROWS));
            }
            return Ok(FileScan { drop_retractions: !own_kinds, ..self.bucket.scan(file, columns, filter)? }.batches());
        }
        let (key_filter, value_filter) = filter.split(&table.shape.key.indexes);
        let (key_filter, value_filter) = (Arc::new(key_filter), Arc::new(value_filter));
        if !self.reads_keys_first(&section, own_kinds)? {
            return self.merge(&section, &key_filter, value_filter, own_kinds);
        }
        // Once the live rows are known, the merge is a filter on each file, and any test is safe to push down.
        let mut files = Vec::new();
        for (file, live) in section.files.iter().zip(self.live_rows(&section, &key_filter)?).rev() {
            if live.count_set_bits() > 0 {
                files.push(FileScan {
                    only: Some(live),
                    deleted: None,
                    ..self.bucket.scan(file, columns.clone(), &value_filter)?
                });
            }
        }
        Ok(Box::new(in_turn(files).into_iter().flatten()))
    }

    /// For each file of the section, which of its rows stand for their keys.
    fn live_rows(&self, section: &Section, key_filter: &Arc<Expr>) -> Result<Vec<BooleanBuffer>> {
        let merger = &Merger::new(&self.bucket.table, [])?;
        let mut live: Vec<BooleanBufferBuilder> = section.files.iter().map(|_| BooleanBufferBuilder::new(0)).collect();
        let mut windows = self.bucket.windows(section, merger, key_filter, Purpose::Positions)?;
        while let Some(mut versions) = windows.next_window()? {
            let groups = merger.group(&versions)?;
            let mut picks = merger.merge(&mut versions, &groups, false)?;
            versions.drop_retractions(&mut picks);
            let mut won = vec![false; versions.len()];
            picks.iter().for_each(|pick| won[*pick as usize] = true);
            let mut won = &won[..];
            for (batch, origin) in versions.batches() {
                let positions = batch.columns[batch.columns.len() - 1].as_primitive::<Int64Type>().values();
                mark(&mut live[origin.file], positions, won.split_off(..batch.rows).unwrap_or_default());
            }
        }
        let finish = |(mut live, file): (BooleanBufferBuilder, &Arc<crate::meta::DataFile>)| {
            live.resize(if live.is_empty() { 0 } else { file.rows as usize });
            live.finish()
        };
        Ok(live.into_iter().zip(&section.files).map(finish).collect())
    }

    /// Merges whole rows, which come out in key order.
    fn merge(
        &self,
        section: &Section,
        key_filter: &Arc<Expr>,
        filter: Arc<Expr>,
        retractions: bool,
    ) -> Result<Batches> {
        let query = Query { filter, retractions, ..self.query.clone() };
        let merger = Merger::new(&self.bucket.table, query.needed_columns())?;
        let mut windows = self.bucket.windows(section, &merger, key_filter, Purpose::Rows)?;
        let mut next = move || {
            let Some(mut versions) = windows.next_window()? else { return Ok(None) };
            let groups = merger.group(&versions)?;
            let mut picks = merger.merge(&mut versions, &groups, false)?;
            query.answer(&merger, &versions, &mut picks).map(Some)
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }
}

impl Query {
    pub fn needed_columns(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().copied().chain(self.filter.columns())
    }

    /// Leaves in `picks` the merged rows that the query wants, and gives its columns of them.
    pub(super) fn answer(&self, merger: &Merger, versions: &Versions<'_>, picks: &mut Vec<u32>) -> Result<Batch> {
        let positions = |columns: &[usize]| Vec::from_iter(columns.iter().map(|column| merger.position(*column)));
        if !self.retractions {
            versions.drop_retractions(picks);
        }
        if !self.filter.is_true() {
            let tested = Vec::from_iter(self.filter.columns());
            let values = versions.take(&positions(&tested), picks)?;
            let column = |column| &values.columns[tested.partition_point(|other| *other < column)];
            *picks = self.filter.eval(picks.len(), &column)?.set_indices().map(|index| picks[index]).collect();
        }
        let mut batch = versions.take(&positions(&self.columns), picks)?;
        if self.retractions {
            let kinds = picks.iter().map(|pick| versions.kinds[*pick as usize]);
            batch.columns.push(Arc::new(Int8Array::from_iter_values(kinds)));
        }
        Ok(batch)
    }
}

/// Extends a file's bitmap to cover `positions`, which are in order and beyond those that it covers.
fn mark(live: &mut BooleanBufferBuilder, positions: &[i64], won: &[bool]) {
    let (first, last) = (positions[0] as usize, positions[positions.len() - 1] as usize);
    if last - first + 1 == positions.len() {
        live.resize(first);
        live.append_buffer(&BooleanBuffer::collect_bool(won.len(), |row| won[row]));
    } else {
        live.resize(last + 1);
        positions.iter().zip(won).for_each(|(position, won)| live.set_bit(*position as usize, *won));
    }
}
