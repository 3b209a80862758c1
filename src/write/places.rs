//! Cross-partition upsert: where a key lacks a partition column, one writer knows the bucket of every key.
//!
//! A key that comes with another partition is deleted from its old one, unless its versions combine: then the row
//! goes to the old partition, or with `first-row` is dropped.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int8Array, Int32Array, UInt32Array};
use arrow::compute::{concat, take};
use foldhash::{HashMap, HashSet};

use super::input::Input;
use super::key_index::KeyIndex;
use crate::error::Result;
use crate::expr::Expr;
use crate::merge::sort;
use crate::meta::{BucketChange, BucketId, Context, Mark, Partition, Placement, manifest, snapshot};
use crate::options::MergeEngine;
use crate::read::{self, Planner, Query};
use crate::runtime::in_parallel;
use crate::storage::file_name;
use crate::types::row_kind::DELETE;
use crate::types::{Batch, find_column, take_rows, to_array};

pub struct Places {
    table: Arc<Context>,
    /// The columns of the whole primary key.
    key: Vec<usize>,
    overwrite: bool,
    known: Option<Known>,
}

/// The keys of a snapshot, and of all that the writer has placed since.
struct Known {
    base: Mark,
    /// The fingerprint and first file of each message with rows that is not in `base`.
    pending: VecDeque<(u64, String)>,
    /// Whether rows have been placed since the last message.
    placed: bool,
    /// Whether the table has changed in a way that the index does not show.
    outdated: bool,
    /// From a key to its place in `buckets`.
    index: KeyIndex,
    /// For an overwrite, the stored keys, apart from the writer's own, and the partitions of those that it has met.
    replaced: Option<(KeyIndex, Vec<BucketId>, HashSet<Partition>)>,
    /// Each with its number of keys.
    buckets: Vec<(BucketId, usize)>,
    by_partition: HashMap<Partition, Vec<u32>>,
}

impl Places {
    pub fn new(table: &Arc<Context>, overwrite: bool) -> Result<Places> {
        let key = table.schema.primary_keys.iter().map(|name| find_column(&table.schema.fields, name));
        Ok(Places { table: table.clone(), key: key.collect::<Result<_>>()?, overwrite, known: None })
    }

    /// The rows, each with its bucket, and a -D before each that leaves a partition. It runs on a host's thread.
    pub fn place(&mut self, inputs: &[Input]) -> Result<Vec<Input>> {
        if inputs.is_empty() {
            return Ok(Vec::new());
        }
        let mut known = self.known.take();
        known.iter_mut().try_for_each(|known| known.catch_up(&self.table))?;
        let usable = known.filter(|known| !known.outdated || known.placed || !known.pending.is_empty());
        let known = self.known.insert(usable.map_or_else(|| Known::read(&self.table, &self.key, self.overwrite), Ok)?);
        self.table.runtime.enter(|| known.place(&self.table, &self.key, inputs))
    }

    /// What the commit of a message's changes must check.
    pub fn hand_over(&mut self, changes: &[BucketChange]) -> Result<Option<Placement>> {
        let first = changes.iter().find_map(|change| Some((&change.bucket, change.files.first()?)));
        let Some((known, (bucket, file))) = self.known.as_mut().zip(first) else { return Ok(None) };
        let follows = known.pending.iter().fold(0, |sum: u64, (fingerprint, _)| sum.wrapping_add(*fingerprint));
        let fingerprint = Placement::fingerprint(changes.iter().flat_map(|change| &change.files));
        known.pending.push_back((fingerprint, self.table.file_path(bucket, file)?));
        known.placed = false;
        let displaces = known.replaced.iter().flat_map(|(.., met)| met).cloned().collect();
        Ok(Some(Placement { base: known.base.clone(), follows, displaces }))
    }
}

impl Known {
    fn read(table: &Arc<Context>, key: &[usize], overwrite: bool) -> Result<Known> {
        let (latest, run_bytes) = (snapshot::latest(table)?, table.runtime.budget.for_task(2));
        let mut known = Known {
            base: Mark::of(latest.as_ref()),
            pending: VecDeque::new(),
            placed: false,
            outdated: false,
            index: KeyIndex::new(run_bytes),
            replaced: None,
            buckets: Vec::new(),
            by_partition: HashMap::default(),
        };
        let planner = Planner { table, filter: &Expr::TRUE, kind: None };
        let query = Query { columns: key.into(), filter: Expr::TRUE.into(), hurry: false, retractions: false };
        for split in latest.map(|latest| planner.state(&latest, &|_| true)).transpose()?.into_iter().flatten() {
            if known.buckets.last().is_none_or(|(id, _)| *id != split.bucket) {
                known.open(split.bucket.clone());
            }
            let place = known.buckets.len() - 1;
            for batch in read::read(table, &query, vec![split])? {
                let batch = batch?;
                known.buckets[place].1 += batch.rows;
                known.index.insert(batch.columns, vec![place as u32; batch.rows])?;
            }
        }
        if overwrite {
            let stored = std::mem::replace(&mut known.index, KeyIndex::new(run_bytes));
            known.replaced = Some((stored, known.buckets.drain(..).map(|(id, _)| id).collect(), HashSet::default()));
            known.by_partition.clear();
        }
        Ok(known)
    }

    /// Moves past the commits of the writer's own messages, and stops at any other rows.
    fn catch_up(&mut self, table: &Context) -> Result<()> {
        let Some(commits) = Placement::commits_since(table, &self.base, snapshot::latest(table)?)? else {
            self.outdated = true;
            // Whatever became of a message whose files are gone, it is no longer awaited.
            return self.forget_settled(table, true);
        };
        for commit in commits {
            let sums = self.pending.iter().scan(0u64, |sum, (fingerprint, _)| {
                *sum = sum.wrapping_add(*fingerprint);
                Some(*sum)
            });
            let own = [0].into_iter().chain(sums).position(|sum| sum == commit.added);
            self.outdated |= own.is_none() || commit.overwrites;
            let Some(own) = own else { break };
            self.pending.drain(..own);
            self.base = commit.mark;
        }
        self.forget_settled(table, false)
    }

    /// The index cannot take back the keys of a message that was aborted.
    fn forget_settled(&mut self, table: &Context, history_lost: bool) -> Result<()> {
        let Some((_, newest)) = self.pending.back() else { return Ok(()) };
        let is_live = || -> Result<bool> {
            let (latest, name) = (snapshot::latest(table)?, file_name(newest));
            let live =
                |latest| manifest::live_entries(table, &latest, &Expr::TRUE, &mut |entry| Ok(entry.file.name == name));
            Ok(latest.map(live).transpose()?.is_some_and(|live| !live.is_empty()))
        };
        if !self.placed && (!table.store.exists(newest)? || history_lost && is_live()?) {
            self.pending.clear();
            self.outdated = true;
        }
        Ok(())
    }

    fn open(&mut self, id: BucketId) -> u32 {
        let place = self.buckets.len() as u32;
        self.by_partition.entry(id.partition.clone()).or_default().push(place);
        self.buckets.push((id, 0));
        place
    }

    /// Counts one more key in a bucket of the partition that has room. `hint` is the last one that it gave for it.
    fn find_room(&mut self, table: &Context, partition: &Partition, hint: &mut Option<u32>) -> u32 {
        let has_room = |place: &u32| self.buckets[*place as usize].1 < table.options.bucket_rows.max(1);
        let places = || self.by_partition.get(partition).into_iter().flatten().copied();
        let place = hint
            .filter(has_room)
            .or_else(|| places().find(has_room))
            .ok_or_else(|| places().map(|place| self.buckets[place as usize].0.bucket + 1).max().unwrap_or(0));
        let place = place.unwrap_or_else(|bucket| self.open(BucketId { partition: partition.clone(), bucket }));
        self.buckets[place as usize].1 += 1;
        *hint.insert(place)
    }

    fn place(&mut self, table: &Context, key: &[usize], inputs: &[Input]) -> Result<Vec<Input>> {
        self.placed = true;
        let joined = |columns: &[usize]| {
            in_parallel(columns, |at| {
                Ok(concat(&Vec::from_iter(inputs.iter().map(|input| &*input.batch.columns[*at])))?)
            })
        };
        let (keys, columns) = (joined(key)?, &table.shape.partition);
        let (partitions, partition_of) = Partition::of_rows(&columns.kinds, &joined(&columns.indexes)?, keys[0].len());
        let groups = sort(&keys)?;
        let keys = take_rows(&keys, groups.iter().map(|group| group[0]))?.columns;
        if let Some((stored, buckets, met)) = &mut self.replaced {
            let places = HashSet::from_iter(stored.get(&keys).into_iter().flatten());
            met.extend(places.into_iter().map(|place| buckets[place as usize].partition.clone()));
        }

        let (mut moves, mut hints) = (vec![Move::default(); partition_of.len()], vec![None; partitions.len()]);
        let (mut changed, mut places) = (Vec::new(), Vec::new());
        for ((group, stored), index) in groups.iter().zip(self.index.get(&keys)).zip(0..) {
            let mut place = stored;
            for row in group {
                let partition = partition_of[*row as usize] as usize;
                let elsewhere =
                    place.filter(|place| self.buckets[*place as usize].0.partition != partitions[partition]);
                let from = elsewhere.filter(|_| table.options.merge_engine == MergeEngine::Deduplicate);
                ensure!(
                    from.is_none() || !table.options.ignore_delete,
                    Unsupported,
                    "a key cannot move to another partition with 'ignore-delete', which would keep its old row too"
                );
                from.iter().for_each(|from| self.buckets[*from as usize].1 -= 1);
                if place.is_none() || from.is_some() {
                    place = Some(self.find_room(table, &partitions[partition], &mut hints[partition]));
                }
                let dropped = elsewhere.is_some() && table.options.merge_engine == MergeEngine::FirstRow;
                moves[*row as usize] = Move { from, to: place.filter(|_| !dropped), crosses: elsewhere.is_some() };
            }
            if let Some(place) = place.filter(|_| place != stored) {
                changed.push(index);
                places.push(place);
            }
        }
        self.index.insert(take_rows(&keys, changed)?.columns, places)?;

        let values = self.partition_values(table, moves.iter().any(|step| step.crosses))?;
        let mut rest = &moves[..];
        let parts = inputs.iter().map(|input| (input, rest.split_off(..input.batch.rows).unwrap_or_default()));
        in_parallel(parts, |(input, moves)| self.moved(table, input, moves, &values))
    }

    /// The partition columns, with a row for each of `buckets`.
    fn partition_values(&self, table: &Context, needed: bool) -> Result<Vec<ArrayRef>> {
        let rows = self.buckets.iter().filter(|_| needed).map(|(id, _)| id.partition.values(table));
        let rows = rows.collect::<Result<Vec<_>>>()?;
        let kinds = table.shape.partition.kinds.iter().enumerate();
        kinds.map(|(at, kind)| to_array(kind, rows.iter().map(|row| row[at].clone()))).collect()
    }

    fn moved(&self, table: &Context, input: &Input, moves: &[Move], values: &[ArrayRef]) -> Result<Input> {
        let (mut rows, mut places, mut kinds) = (Vec::new(), Vec::new(), Vec::new());
        for ((step, kind), row) in moves.iter().zip(input.kinds()).zip(0u32..) {
            for (place, kind) in [(step.from, DELETE), (step.to, *kind)] {
                rows.extend(place.map(|_| row));
                kinds.extend(place.map(|_| kind));
                places.extend(place);
            }
        }
        let buckets = Int32Array::from_iter_values(places.iter().map(|place| self.buckets[*place as usize].0.bucket));
        let mut columns = input.values().columns;
        if moves.iter().any(|step| step.crosses) {
            let (rows, places) = (UInt32Array::from(rows), UInt32Array::from(places));
            for (index, column) in columns.iter_mut().enumerate() {
                let placed = table.shape.partition.position(index).map(|at| (&values[at], &places));
                let (source, picks) = placed.unwrap_or((column, &rows));
                *column = take(source, picks, None)?;
            }
        }
        let rows = kinds.len();
        columns.extend([Arc::new(Int8Array::from(kinds)) as ArrayRef, Arc::new(buckets)]);
        Ok(input.with_batch(Batch { columns, rows }))
    }
}

/// What becomes of one row, in places among the known buckets.
#[derive(Clone, Copy, Default)]
struct Move {
    /// Where its key is deleted first.
    from: Option<u32>,
    /// Where it is written, unless it is dropped.
    to: Option<u32>,
    /// Whether its key was in another partition than it names.
    crosses: bool,
}
