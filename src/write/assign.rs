//! Gives each key of a table with dynamic buckets its bucket: the one that holds the key's hash, or else one with room.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use foldhash::HashMap;

use super::input::{Input, UNASSIGNED};
use super::route::{Routes, partition_hash, target};
use crate::error::Result;
use crate::meta::{Bucketing, Context, IndexFile, Partition, hash_index, index, snapshot};
use crate::types::BUCKET_COLUMN;

/// How long an assigner keeps the index of a partition that gets no rows.
const IDLE_MILLIS: i64 = 10 * 60 * 1000;

/// One of N assigners. It knows the keys that are routed to it, and fills the buckets whose number is its own modulo N.
pub struct Assigner {
    table: Arc<Context>,
    index: u32,
    count: u32,
    partitions: HashMap<Partition, PartitionIndex>,
}

#[derive(Default)]
struct PartitionIndex {
    buckets: HashMap<i32, i16>,
    sizes: BTreeMap<i16, usize>,
    /// The bucket being filled. Those of this assigner below it are full.
    filling: i32,
    /// For each bucket, the names of the index files whose hashes are all in `buckets`, oldest first.
    known: HashMap<i32, Vec<String>>,
    used_millis: i64,
}

impl Assigner {
    pub(crate) fn new(table: Arc<Context>, index: u32, count: u32) -> Result<Assigner> {
        ensure!(
            table.shape.bucketing == Bucketing::Dynamic,
            Invalid,
            "only a table with dynamic buckets has assigners"
        );
        ensure!(index < count && count <= i16::MAX as u32, Invalid, "there is no assigner {index} of {count}");
        Ok(Assigner { table, index, count, partitions: HashMap::default() })
    }

    /// The batch with its rows' buckets as a last column.
    pub fn assign(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        ensure!(
            batch.column_by_name(BUCKET_COLUMN).is_none(),
            Invalid,
            "the batch already has column '{BUCKET_COLUMN}'"
        );
        let mut routes = Routes::new(&self.table, &Input::new(&self.table, batch)?);
        let starts = Vec::from_iter(routes.partitions.iter().map(partition_hash));
        let mut targets = routes
            .partition_of
            .iter()
            .zip(&routes.hashes)
            .map(|(partition, hash)| target(starts[*partition as usize], *hash, self.count));
        ensure!(
            targets.all(|target| target == self.index),
            Invalid,
            "a row of the batch is not routed to assigner {} of {}",
            self.index,
            self.count
        );
        if routes.partitions.iter().any(|partition| !self.partitions.contains_key(partition)) {
            let files = index::read(&self.table, snapshot::latest(&self.table)?.as_ref())?;
            let of = |partition: &Partition| {
                Vec::from_iter(
                    files.iter().filter(|file| file.index_type == index::HASH && file.partition == *partition),
                )
            };
            self.forget_idle(&of)?;
            for partition in &routes.partitions {
                if !self.partitions.contains_key(partition) {
                    self.absorb(partition, of(partition)).inspect_err(|_| drop(self.partitions.remove(partition)))?;
                }
            }
        }
        self.fill(&mut routes)?;
        let mut fields = batch.schema_ref().fields().to_vec();
        fields.push(Arc::new(Field::new(BUCKET_COLUMN, DataType::Int32, false)));
        let columns = [batch.columns(), &[Arc::new(Int32Array::from(routes.buckets)) as ArrayRef]].concat();
        Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?)
    }

    /// Forgets the idle partitions whose assignments have all been committed.
    fn forget_idle<'a>(&mut self, committed: &dyn Fn(&Partition) -> Vec<&'a IndexFile>) -> Result<()> {
        let now = self.table.now();
        let idle = Vec::from_iter(
            self.partitions
                .iter()
                .filter(|(_, index)| now - index.used_millis > IDLE_MILLIS)
                .map(|(partition, _)| partition.clone()),
        );
        for partition in idle {
            let mut stored = Assigner { table: self.table.clone(), partitions: HashMap::default(), ..*self };
            stored.absorb(&partition, committed(&partition))?;
            let (stored, own) = (&stored.partitions[&partition].buckets, &self.partitions[&partition].buckets);
            if own.keys().all(|hash| stored.contains_key(hash)) {
                self.partitions.remove(&partition);
            }
        }
        Ok(())
    }

    /// Learns what a partition's committed index files hold, unless it knows them.
    pub(super) fn absorb<'a>(
        &mut self,
        partition: &Partition,
        files: impl IntoIterator<Item = &'a IndexFile>,
    ) -> Result<()> {
        let (index, start) = (self.partitions.entry(partition.clone()).or_default(), partition_hash(partition));
        index.used_millis = self.table.now();
        for file in files {
            let known = index.known.entry(file.bucket).or_default();
            if let Some(position) = known.iter().position(|name| *name == file.name) {
                known.drain(..position);
                continue;
            }
            let hashes = hash_index::read(&self.table, Some(file))?;
            let own = hashes
                .as_slice()
                .iter()
                .filter(|hash| self.count == 1 || target(start, **hash, self.count) == self.index);
            index.buckets.reserve((hashes.as_slice().len() / self.count as usize).saturating_sub(index.buckets.len()));
            index.buckets.extend(own.map(|hash| (*hash, file.bucket as i16)));
            let size = index.sizes.entry(file.bucket as i16).or_default();
            *size = hashes.as_slice().len().max(*size);
            known.insert(0, file.name.clone());
        }
        Ok(())
    }

    /// Notes an index file that holds only hashes which this assigner knows.
    pub(super) fn note(&mut self, file: &IndexFile) {
        if let Some(index) = self.partitions.get_mut(&file.partition) {
            index.known.entry(file.bucket).or_default().push(file.name.clone());
        }
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&Partition) -> bool) {
        self.partitions.retain(|partition, _| keep(partition));
    }

    /// Assigns the rows that have no bucket, whose partitions must have been absorbed.
    pub(super) fn fill(&mut self, routes: &mut Routes) -> Result<()> {
        let mut indexes = Vec::from_iter(
            routes.partitions.iter().map(|partition| self.partitions.remove(partition).unwrap_or_default()),
        );
        let rows = routes.partition_of.iter().zip(&routes.hashes).zip(&mut routes.buckets);
        let filled = rows.filter(|(_, bucket)| **bucket == UNASSIGNED).try_for_each(|((partition, hash), bucket)| {
            let index = &mut indexes[*partition as usize];
            *bucket = index.buckets.get(hash).copied().map_or_else(|| self.place(index, *hash), Ok)?.into();
            Ok(())
        });
        let used_millis = self.table.now();
        self.partitions.extend(
            routes
                .partitions
                .iter()
                .cloned()
                .zip(indexes.into_iter().map(|index| PartitionIndex { used_millis, ..index })),
        );
        filled
    }

    fn place(&self, index: &mut PartitionIndex, hash: i32) -> Result<i16> {
        let options = &self.table.options;
        let limit = if options.max_buckets > 0 { options.max_buckets.min(i16::MAX.into()) } else { i16::MAX.into() };
        index.filling = index.filling.max(self.index as i32);
        let bucket = loop {
            if index.filling >= limit {
                ensure!(
                    options.max_buckets > 0,
                    Invalid,
                    "a partition has run out of buckets; raise 'dynamic-bucket.target-row-num'"
                );
                break (hash.unsigned_abs() % limit as u32) as i16;
            }
            let size = index.sizes.entry(index.filling as i16).or_default();
            if *size < options.bucket_rows.max(1) {
                *size += 1;
                break index.filling as i16;
            }
            index.filling += self.count as i32;
        };
        index.buckets.insert(hash, bucket);
        Ok(bucket)
    }
}
