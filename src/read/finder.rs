//! Finds the rows of a host's keys in a snapshot. It keeps the files that it has probed often decoded, in temporary
//! files once they outgrow its share of the budget, for as long as the snapshots that it moves to still have them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::array::{Array, ArrayRef, Int32Array};
use arrow::compute::interleave;
use foldhash::{HashMap, HashSet};

use super::start::is_visible;
use super::{Probe, Query, Selector, check_newer_files};
use crate::datafile::{Bucket, Deleted, FileScan, batch_rows, decoded_bytes};
use crate::error::Result;
use crate::merge::{Groups, Merger, Origin, Versions, sort};
use crate::meta::{BucketId, BucketState, Bucketing, Context, DataFile, Mark, Partition, Snapshot, View};
use crate::meta::{deletions, hash_index};
use crate::runtime::{by_column, in_parallel};
use crate::types::binary_row::{self, bucket_of, hash_columns};
use crate::types::{Batch, Batches, Cells, spill, take_rows};

const BATCH_BYTES: usize = 16 << 20;

pub struct Finder {
    table: Arc<Context>,
    query: Query,
    merger: Merger,
    view: View,
    /// The snapshot's partitions, if a key does not name its own.
    partitions: Vec<Partition>,
    buckets: HashMap<BucketId, Probed>,
    /// The bytes of the files that are kept on the heap.
    heap: Arc<AtomicUsize>,
}

/// What is kept of a bucket.
struct Probed {
    bucket: Bucket,
    /// The names of the index files that its deletion vectors came from.
    vectors: Vec<String>,
    files: HashMap<String, Kept>,
}

#[derive(Default)]
struct Kept {
    /// How many rows it has cost to look keys up page by page.
    spent: usize,
    batches: Option<Vec<Batch>>,
    /// Its part of a count of bytes.
    on_heap: Option<(usize, Arc<AtomicUsize>)>,
}

impl Drop for Kept {
    fn drop(&mut self) {
        self.on_heap.iter().for_each(|(bytes, heap)| _ = heap.fetch_sub(*bytes, Relaxed));
    }
}

/// A host's keys, with a column for each of the table's that is in the primary key.
type Keys = BTreeMap<usize, ArrayRef>;

impl Finder {
    pub fn new(table: Arc<Context>, query: Query) -> Result<Finder> {
        ensure!(table.shape.keyed(), Invalid, "only a table with a primary key has keys to look up");
        let (merger, view) = (Merger::new(&table, query.needed_columns())?, View::new(table.clone()));
        let (partitions, buckets, heap) = Default::default();
        Ok(Finder { table, query, merger, view, partitions, buckets, heap })
    }

    /// The query's columns of the rows that the keys have, in the keys' order, and the index of each row's key.
    pub fn find(&mut self, snapshot: Option<Snapshot>, keys: &Keys) -> Result<(Batch, Vec<u32>)> {
        let (table, rows) = (self.table.clone(), keys.values().next().map_or(0, |column| column.len()));
        let moved = Mark::of(snapshot.as_ref()) != Mark::of(self.view.snapshot());
        let mut wanted = self.by_partition(snapshot.as_ref(), moved, keys, rows)?;
        self.view.visit(snapshot, &wanted.keys().cloned().collect())?;
        if moved {
            self.forget_replaced();
        }
        let bucket_key = Vec::from_iter(table.shape.bucket_key.indexes.iter().filter_map(|at| keys.get(at).cloned()));
        let hashed = bucket_key.len() == table.shape.bucket_key.indexes.len();
        let hashes = hashed.then(|| hash_columns(&table.shape.bucket_key.kinds, &bucket_key, rows));
        let mut work = Vec::new();
        for (partition, rows) in wanted.drain() {
            for (bucket, rows) in self.by_bucket(&partition, rows, hashes.as_deref())? {
                let id = BucketId { partition: partition.clone(), bucket };
                work.push((self.buckets.remove(&id), id, rows));
            }
        }
        let key = Vec::from_iter(table.shape.key.indexes.iter().map(|column| keys[column].clone()));
        let search = |(probed, id, rows): (Option<Probed>, BucketId, Vec<u32>)| {
            let mut probed = self.refresh(probed, &id)?;
            self.search(&mut probed, &key, rows).map(|found| ((id, probed), found))
        };
        let small = rows < 256 && work.iter().all(|(probed, ..)| probed.is_some());
        let searched =
            if small { in_parallel(work, search) } else { table.runtime.enter(|| in_parallel(work, search)) };
        let (probed, found): (Vec<_>, Vec<_>) = searched?.into_iter().unzip();
        self.buckets.extend(probed);
        in_order(&found, self.query.columns.len())
    }

    /// The keys that each partition may hold. A key with a NULL is in none.
    fn by_partition(
        &mut self,
        snapshot: Option<&Snapshot>,
        moved: bool,
        keys: &Keys,
        rows: usize,
    ) -> Result<HashMap<Partition, Vec<u32>>> {
        let (table, columns) = (&self.table, &self.table.shape.partition);
        let named = Vec::from_iter((0..columns.indexes.len()).filter(|at| keys.contains_key(&columns.indexes[*at])));
        let kinds = Vec::from_iter(named.iter().map(|at| columns.kinds[*at].clone()));
        let values = Vec::from_iter(named.iter().map(|at| keys[&columns.indexes[*at]].clone()));
        let (distinct, index_of) = Partition::of_rows(&kinds, &values, rows);
        let mut groups = vec![Vec::new(); distinct.len()];
        let nullable = Vec::from_iter(keys.values().filter(|column| column.null_count() > 0));
        for row in (0..rows).filter(|row| nullable.iter().all(|column| column.is_valid(*row))) {
            groups[index_of[row] as usize].push(row as u32);
        }
        let groups = HashMap::from_iter(distinct.into_iter().zip(groups).filter(|(_, rows)| !rows.is_empty()));
        if named.len() == columns.indexes.len() {
            return Ok(groups);
        }
        if moved {
            let filter = self.query.filter.split(&columns.indexes).0;
            let live = snapshot.map(|snapshot| Selector::new(table, &filter).live(snapshot)).transpose()?;
            let live = HashSet::from_iter(live.into_iter().flatten().map(|entry| entry.partition));
            self.partitions = Vec::from_iter(live);
        }
        let mut wanted = HashMap::default();
        for partition in &self.partitions {
            let values = partition.values(table)?;
            let part = binary_row::serialize(&kinds, &Vec::from_iter(named.iter().map(|at| values[*at].clone())));
            wanted.extend(groups.get(&Partition(part)).map(|rows| (partition.clone(), rows.clone())));
        }
        Ok(wanted)
    }

    /// The keys that each of a partition's buckets may hold.
    fn by_bucket(&self, partition: &Partition, rows: Vec<u32>, hashes: Option<&[i32]>) -> Result<Vec<(i32, Vec<u32>)>> {
        let table = &self.table;
        let mut buckets = self.view.buckets(partition).filter(|(_, state)| !state.files.is_empty()).peekable();
        let count = buckets.peek().and_then(|(_, state)| state.total_buckets).unwrap_or(0);
        let mut dealt = HashMap::<i32, Vec<u32>>::default();
        let by_hash = hashes.filter(|_| count > 1 && table.hashes_to_fixed_buckets());
        if let Some(hashes) = by_hash {
            rows.iter().for_each(|row| dealt.entry(bucket_of(hashes[*row as usize], count)).or_default().push(*row));
        }
        let mut wanted = Vec::new();
        for (bucket, state) in buckets {
            let rows = match (hashes, &state.hash_index) {
                _ if by_hash.is_some() => dealt.remove(&bucket).unwrap_or_default(),
                (Some(hashes), Some(index)) if table.shape.bucketing == Bucketing::Dynamic => {
                    let held = hash_index::read(table, Some(index))?;
                    let is_held = |row: &u32| held.as_slice().binary_search(&hashes[*row as usize]).is_ok();
                    rows.iter().copied().filter(is_held).collect()
                }
                _ => rows.clone(),
            };
            wanted.extend((!rows.is_empty()).then_some((bucket, rows)));
        }
        Ok(wanted)
    }

    fn forget_replaced(&mut self) {
        self.buckets.retain(|id, probed| {
            let live = HashSet::from_iter(self.view.bucket(id).files.iter().map(|file| &file.name));
            probed.files.retain(|name, _| live.contains(name));
            !probed.files.is_empty()
        });
    }

    /// What is kept of a bucket, with the deletion vectors that it has now.
    fn refresh(&self, probed: Option<Probed>, id: &BucketId) -> Result<Probed> {
        let (table, BucketState { deletions, .. }) = (&self.table, self.view.bucket(id));
        let new = || Probed { bucket: Bucket::new(table, id, []), vectors: Vec::new(), files: HashMap::default() };
        let mut probed = probed.unwrap_or_else(new);
        if !probed.vectors.iter().eq(deletions.iter().map(|file| &file.name)) {
            let vectors = deletions::read_all(table, deletions)?.into_iter();
            probed.bucket.deleted = vectors.map(|(name, vector)| (name, Deleted::Loaded(vector.into()))).collect();
            probed.vectors = deletions.iter().map(|file| file.name.clone()).collect();
        }
        Ok(probed)
    }

    fn search(&self, probed: &mut Probed, key: &[ArrayRef], rows: Vec<u32>) -> Result<Matches> {
        let (table, merger) = (&self.table, &self.merger);
        let own = take_rows(key, rows.iter().copied())?.columns;
        let repeats = sort(&own)?;
        let sorted = take_rows(&own, repeats.iter().map(|group| group[0]))?.columns;

        let files = self.view.bucket(&probed.bucket.id).files.iter().filter(|file| is_visible(table, file));
        let mut files = Vec::from_iter(files);
        check_newer_files(table, self.query.needed_columns(), files.iter().copied())?;
        files.sort_by_key(|file| file.age());
        let probe = Probe { bucket: &probed.bucket, fields: &merger.fields };
        let (mut wanted, mut found) = (Vec::from_iter(0..repeats.len() as u32), Vec::new());
        let mut settled = vec![false; wanted.len()];
        while let Some(file) = files.pop() {
            let kept = probed.files.entry(file.name.clone()).or_default();
            let parts =
                probe.find_in(file, &sorted, &wanted, |keys, wanted| self.rows(&probe, file, kept, keys, wanted))?;
            let is_last_word = merger.newest_wins()
                && !table.options.ignore_delete
                && files.iter().all(|older| older.max_sequence < file.min_sequence || file.level > 0);
            if is_last_word && !parts.is_empty() {
                parts.iter().flat_map(|part| &part.matches).for_each(|(key, _)| settled[*key as usize] = true);
                wanted.retain(|key| !settled[*key as usize]);
            }
            found.extend(parts.into_iter().map(|part| (part, Origin { level: file.level, file: files.len() })));
        }
        let (mut versions, mut key_of) = (Versions::new(merger.fields.len(), repeats.len()), Vec::new());
        for (part, origin) in found.into_iter().rev() {
            key_of.extend(part.matches.iter().map(|(key, _)| *key));
            versions.add_stored(part.rows, origin);
        }
        if key_of.is_empty() {
            return Ok(Matches::default());
        }
        let mut groups: Groups = sort(&[Arc::new(Int32Array::from_iter_values(key_of.iter().map(|key| *key as i32)))])?;
        merger.order(&versions, &mut groups)?;
        let mut picks = merger.merge(&mut versions, &groups, false)?;
        key_of.resize(versions.len(), 0);
        groups.iter().zip(&picks).for_each(|(group, pick)| key_of[*pick as usize] = key_of[group[0] as usize]);
        let batch = self.query.answer(merger, &versions, &mut picks)?;
        let (repeats, mut pairs) = (Vec::from_iter(repeats.iter()), Vec::new());
        for (pick, row) in picks.iter().zip(0..) {
            pairs.extend(repeats[key_of[*pick as usize] as usize].iter().map(|key| (rows[*key as usize], row)));
        }
        Ok(Matches { columns: batch.columns, pairs })
    }

    /// A file is read by pages until that has cost as much as decoding all of it would.
    fn rows(
        &self,
        probe: &Probe<'_>,
        file: &Arc<DataFile>,
        kept: &mut Kept,
        keys: &[Cells],
        wanted: &[u32],
    ) -> Result<Batches> {
        if kept.batches.is_none() {
            kept.spent += wanted.len() * self.table.options.page_rows;
            if kept.spent < file.rows as usize {
                return probe.pages(file, keys, wanted);
            }
            let batches = FileScan { batch_rows: batch_rows(file, BATCH_BYTES), ..probe.whole(file)? }.batches();
            let room = self.table.runtime.budget.for_cache() / 2;
            kept.batches = Some(if self.heap.load(Relaxed) + decoded_bytes(file) > room {
                spill(batches)?
            } else {
                let batches = batches.collect::<Result<Vec<_>>>()?;
                let bytes = batches.iter().map(Batch::bytes).sum();
                self.heap.fetch_add(bytes, Relaxed);
                kept.on_heap = Some((bytes, self.heap.clone()));
                batches
            });
        }
        Ok(Box::new(kept.batches.clone().into_iter().flatten().map(Ok)))
    }
}

/// The rows found in one bucket.
#[derive(Default)]
struct Matches {
    columns: Vec<ArrayRef>,
    /// The index of a host's key, and of its row.
    pairs: Vec<(u32, usize)>,
}

fn in_order(found: &[Matches], width: usize) -> Result<(Batch, Vec<u32>)> {
    let found = Vec::from_iter(found.iter().filter(|matches| !matches.pairs.is_empty()));
    let mut places = Vec::new();
    for (part, matches) in found.iter().enumerate() {
        places.extend(matches.pairs.iter().map(|(key, row)| (*key, (part, *row))));
    }
    places.sort_unstable_by_key(|(key, _)| *key);
    let (keys, places): (Vec<_>, Vec<_>) = places.into_iter().unzip();
    let columns = by_column(keys.len(), 0..if found.is_empty() { 0 } else { width }, |column| {
        Ok(interleave(&Vec::from_iter(found.iter().map(|matches| matches.columns[column].as_ref())), &places)?)
    })?;
    Ok((Batch { columns, rows: keys.len() }, keys))
}
