//! The committed state of some partitions, kept current by reading only what each new snapshot changed.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{BucketId, BucketState, Context, Entry, Partition, Snapshot, index, manifest, snapshot};
use crate::error::{Result, despite_expiry, if_found};
use crate::expr::{Expr, Test};
use crate::storage::Expected;
use crate::types::Datum;

pub struct View {
    table: Arc<Context>,
    snapshot: Option<Snapshot>,
    partitions: HashMap<Partition, BTreeMap<i32, BucketState>>,
}

impl View {
    /// A view of the table before its first snapshot.
    pub fn new(table: Arc<Context>) -> View {
        View { table, snapshot: None, partitions: HashMap::default() }
    }

    pub fn snapshot(&self) -> Option<&Snapshot> {
        self.snapshot.as_ref()
    }

    pub fn snapshot_id(&self) -> i64 {
        self.snapshot.as_ref().map_or(0, |snapshot| snapshot.id)
    }

    /// The buckets of a loaded partition.
    pub fn buckets(&self, partition: &Partition) -> impl Iterator<Item = (i32, &BucketState)> {
        self.partitions.get(partition).into_iter().flatten().map(|(bucket, state)| (*bucket, state))
    }

    /// A bucket of a loaded partition.
    pub fn bucket(&self, id: &BucketId) -> &BucketState {
        static EMPTY: BucketState =
            BucketState { files: Vec::new(), total_buckets: None, hash_index: None, deletions: Vec::new() };
        self.partitions.get(&id.partition).and_then(|buckets| buckets.get(&id.bucket)).unwrap_or(&EMPTY)
    }

    pub fn retain(&mut self, keep: impl Fn(&Partition) -> bool) {
        self.partitions.retain(|partition, _| keep(partition));
    }

    /// Starts the requests that [`View::advance`] begins with.
    pub fn expect_advance(&self) -> Expected {
        self.table.expect(|| snapshot::ask_after(&self.table, self.snapshot_id()))
    }

    /// Moves to the latest snapshot, with `wanted` loaded beside the partitions that already are. `seen` is shown
    /// the entries passed on the way, as far as their snapshots have not expired.
    pub fn advance(&mut self, wanted: &HashSet<Partition>, seen: &mut dyn FnMut(&Entry)) -> Result<()> {
        let wanted: HashSet<Partition> = wanted.iter().chain(self.partitions.keys()).cloned().collect();
        let _snapshots = self.expect_advance();
        despite_expiry(|| {
            let moved = self.move_to(snapshot::latest(&self.table)?, seen).and_then(|()| self.load(&wanted));
            moved.inspect_err(|_| {
                self.partitions.clear();
                self.table.forget();
            })
        })
    }

    /// Moves to a snapshot, which need not be the latest, with `wanted` loaded.
    pub fn visit(&mut self, snapshot: Option<Snapshot>, wanted: &HashSet<Partition>) -> Result<()> {
        let moved = self.move_to(snapshot, &mut |_| {}).and_then(|()| self.load(wanted));
        moved.inspect_err(|_| self.partitions.clear())
    }

    fn move_to(&mut self, latest: Option<Snapshot>, seen: &mut dyn FnMut(&Entry)) -> Result<()> {
        let from = self.snapshot_id();
        let old = std::mem::replace(&mut self.snapshot, latest.clone());
        if self.partitions.is_empty() || old.as_ref().zip(latest.as_ref()).is_some_and(|(old, new)| old.is_same(new)) {
            return Ok(());
        }
        let (table, mut deltas, mut joined) = (self.table.clone(), Vec::new(), old.is_none());
        for snapshot in snapshot::backwards(&table, latest) {
            let snapshot = snapshot?;
            if snapshot.id <= from {
                joined = old.as_ref().is_some_and(|old| old.is_same(&snapshot));
                break;
            }
            match if_found(snapshot.delta_entries(&table))? {
                Some(entries) => deltas.push(entries),
                None => break,
            }
        }
        deltas.iter().flatten().for_each(seen);
        if joined && deltas.len() as i64 == self.snapshot_id() - from {
            deltas.iter().rev().flatten().for_each(|entry| self.apply(entry));
        } else {
            self.partitions.clear();
        }
        let index_of =
            |snapshot: &Option<Snapshot>| snapshot.as_ref().and_then(|snapshot| snapshot.index_manifest.clone());
        if index_of(&old) == index_of(&self.snapshot) { Ok(()) } else { self.load_indexes() }
    }

    fn apply(&mut self, entry: &Entry) {
        let Some(buckets) = self.partitions.get_mut(&entry.partition) else { return };
        let state = buckets.entry(entry.bucket).or_default();
        if entry.is_add() {
            state.files.push(entry.file.clone());
            state.total_buckets = Some(entry.total_buckets);
        } else if let Some(index) = state.files.iter().position(|file| file.identity() == entry.file.identity()) {
            state.files.remove(index);
            state.total_buckets.take_if(|_| state.files.is_empty());
        }
    }

    fn load(&mut self, wanted: &HashSet<Partition>) -> Result<()> {
        let missing: HashSet<Partition> =
            wanted.iter().filter(|partition| !self.partitions.contains_key(partition)).cloned().collect();
        if missing.is_empty() {
            return Ok(());
        }
        self.partitions.extend(missing.iter().map(|partition| (partition.clone(), BTreeMap::new())));
        let _indexes = self.table.expect(|| self.snapshot.as_ref().and_then(|it| it.ask_indexes(&self.table)));
        if let Some(snapshot) = &self.snapshot {
            let filter = covering(&self.table, &missing)?;
            let entries = manifest::live_entries(&self.table, snapshot, &filter, &mut |entry| {
                Ok(missing.contains(&entry.partition))
            })?;
            entries.iter().for_each(|entry| self.apply(entry));
        }
        self.load_indexes()
    }

    fn load_indexes(&mut self) -> Result<()> {
        for state in self.partitions.values_mut().flat_map(BTreeMap::values_mut) {
            (state.hash_index, state.deletions) = (None, Vec::new());
        }
        for file in index::read(&self.table, self.snapshot.as_ref())?.iter() {
            let Some(buckets) = self.partitions.get_mut(&file.partition) else { continue };
            match &*file.index_type {
                index::HASH => buckets.entry(file.bucket).or_default().hash_index = Some(file.clone()),
                index::DELETION_VECTORS => buckets.entry(file.bucket).or_default().deletions.push(file.clone()),
                _ => {}
            }
        }
        Ok(())
    }
}

/// A condition that all of the partitions meet, for pruning manifests.
fn covering(table: &Context, partitions: &HashSet<Partition>) -> Result<Expr> {
    let rows = partitions.iter().map(|partition| partition.values(table)).collect::<Result<Vec<_>>>()?;
    let columns = &table.shape.partition;
    Ok(Expr::and(columns.indexes.iter().zip(&columns.kinds).enumerate().map(|(position, (column, kind))| {
        let mut values: Vec<_> = rows.iter().map(|row| row[position].clone()).collect();
        values.sort();
        let listed = !kind.is_float() && !values.iter().any(Datum::is_null);
        if listed { Expr::Test(*column, kind.clone(), Test::In(values, false)) } else { Expr::TRUE }
    })))
}
