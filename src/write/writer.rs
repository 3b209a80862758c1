//! A host's writer. `write` only checks and holds a batch; a flush routes, sorts and encodes on the pool.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::array::RecordBatch;
use foldhash::HashSet;

use super::Assigner;
use super::bucket::{BucketWriter, Share};
use super::buffer::Buffer;
use super::input::{Input, UNASSIGNED};
use super::places::Places;
use super::route::Routes;
use crate::compact::Goal;
use crate::error::{Code, Result, contain, despite_expiry};
use crate::merge::Merger;
use crate::meta::envelope::Sealed;
use crate::meta::{BucketId, Bucketing, Context, Mark, Message, Partition, View, snapshot};
use crate::options::{self, Access, ChangelogProducer, Options};
use crate::runtime::{Counter, in_parallel};

/// How many checkpoints a bucket with no new rows stays in memory.
const IDLE_CHECKPOINTS: usize = 8;

pub struct Writer {
    table: Arc<Context>,
    merger: Option<Merger>,
    overwrite: bool,
    /// Whether it builds on the committed files, and so must know them.
    follows_commits: bool,
    view: View,
    buffer: Buffer,
    buckets: BTreeMap<BucketId, BucketWriter>,
    assigner: Option<Assigner>,
    places: Option<Places>,
}

impl Writer {
    pub(crate) fn new(table: &Context, options: &Options) -> Result<Writer> {
        let overwrite = options::get(options, "overwrite")?.unwrap_or(false);
        let mut options = options.clone();
        if overwrite {
            // An overwrite has no changelog, but its rows must still reach the levels that count as announced.
            options.insert("changelog-producer".into(), "none".into());
            options.insert("force-lookup".into(), table.options.uses_lookup().to_string());
            if table.options.changelog_producer == ChangelogProducer::FullCompaction {
                options.insert("full-compaction.delta-commits".into(), "1".into());
            }
        }
        let mut table = table.derive(table.schema.clone(), &options)?.into_pipelined();
        table.cancel = table.cancel.child();

        options::refuse_missing_features(&table.options.all, Access::Write)?;
        let (bucketing, table) = (table.shape.bucketing, Arc::new(table));

        Ok(Writer {
            merger: table.shape.keyed().then(|| Merger::whole(&table)).transpose()?,
            overwrite,
            follows_commits: !(overwrite || bucketing == Bucketing::None && table.options.write_only),
            view: View::new(table.clone()),
            buffer: Buffer::new(&table),
            buckets: BTreeMap::new(),
            assigner: (bucketing == Bucketing::Dynamic).then(|| Assigner::new(table.clone(), 0, 1)).transpose()?,
            places: (bucketing == Bucketing::CrossPartition).then(|| Places::new(&table, overwrite)).transpose()?,

            table,
        })
    }

    /// Takes all of the batch's rows, or none. Its buffers are held, not copied, until the next flush.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let input = Input::new(&self.table, batch)?.without_ignored(&self.table)?;
        self.merger.iter().try_for_each(|merger| merger.admit(&input.batch.columns, input.kinds()))?;
        self.unless_failed(|writer| {
            writer.table.runtime.counters.add(Counter::RowsWritten, input.batch.rows);
            writer.buffer.push(input)?;
            writer.table.runtime.heap.tidy();
            if writer.buffer.is_full() { writer.flush().and_then(|()| writer.compact(false, false)) } else { Ok(()) }
        })
    }

    /// Flushes, and gives the commit message for all that was written since the last call.
    pub fn prepare(&mut self, checkpoint: i64, wait_compaction: bool) -> Result<Vec<u8>> {
        ensure!(checkpoint >= 0, Invalid, "checkpoint {checkpoint} is below 0");
        self.unless_failed(|writer| {
            writer.flush()?;
            let options = &writer.table.options;
            let wait = wait_compaction || options.force_compact;
            if options.full_compaction_period().is_some_and(|period| wait_compaction || checkpoint % period == 0) {
                writer.compact_fully()?;
            }
            writer.compact(true, wait)?;
            if writer.assigner.is_some() {
                writer.write_hash_indexes()?;
            }
            writer.table.settle()?;
            writer.hand_over(checkpoint)?.to_bytes()
        })
    }

    fn unless_failed<T>(&mut self, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        self.buffer.check().and_then(|()| self.table.cancel.check())?;
        contain(|| work(self)).inspect_err(|error| self.buffer.spoil(error))
    }

    /// Catches up with what has been committed, by this writer's host or by others.
    fn catch_up(&mut self, partitions: &HashSet<Partition>) -> Result<()> {
        if !self.follows_commits {
            return Ok(());
        }
        let _files = self.table.expect(|| self.buckets.values().flat_map(BucketWriter::ask_handed_over));
        // A view that has failed has dropped its partitions.
        let partitions = &partitions.iter().chain(self.buckets.keys().map(|id| &id.partition)).cloned().collect();
        let (awaited, mut seen): (HashSet<_>, _) =
            (self.buckets.values().flat_map(BucketWriter::awaited).collect(), HashSet::default());
        self.view
            .advance(partitions, &mut |entry| seen.extend(awaited.get(&entry.file.name).map(|name| (*name).clone())))?;
        self.buckets.iter_mut().try_for_each(|(id, bucket)| bucket.rebase(self.view.bucket(id), &seen))
    }

    fn flush(&mut self) -> Result<()> {
        let runtime = self.table.runtime.clone();
        let placed = self.places.as_mut().map(|places| places.place(self.buffer.inputs())).transpose()?;
        runtime.enter(|| {
            let table = self.table.clone();
            let mut routes =
                in_parallel(placed.as_deref().unwrap_or(self.buffer.inputs()), |input| Ok(Routes::new(&table, input)))?;
            let partitions: HashSet<Partition> =
                routes.iter().flat_map(|routes| routes.partitions.iter().cloned()).collect();
            despite_expiry(|| self.catch_up(&partitions).and_then(|()| self.assign(&partitions, &mut routes)))?;

            let mut shares: BTreeMap<BucketId, Vec<Share<'_>>> = BTreeMap::new();
            let grouped = in_parallel(&routes, |routes| Ok(Vec::from_iter(routes.by_bucket())))?;
            let inputs = placed.as_deref().unwrap_or(self.buffer.inputs());
            for ((input, routes), grouped) in inputs.iter().zip(&routes).zip(grouped) {
                grouped.into_iter().for_each(|(id, rows)| {
                    shares.entry(id).or_default().push(Share { input, hashes: &routes.hashes, rows })
                });
            }
            for id in shares.keys().filter(|id| !self.buckets.contains_key(id)).cloned().collect::<Vec<_>>() {
                crate::commit::check_bucket_count(&table, &self.view, &id, table.options.bucket)?;
                self.buckets.insert(id.clone(), BucketWriter::new(&table, id.clone(), self.view.bucket(&id)));
            }
            if !shares.is_empty() {
                log!(table.runtime, Debug, "{}: flushing {} buckets", table.paths.branch_root(), shares.len());
            }
            let work = self.buckets.iter_mut().filter_map(|(id, bucket)| Some((bucket, shares.remove(id)?)));
            in_parallel(work, |(bucket, shares)| bucket.flush(self.merger.as_ref(), &shares)).map(drop)
        })?;
        self.buffer.clear();
        self.table.runtime.heap.tidy();
        Ok(())
    }

    fn assign(&mut self, partitions: &HashSet<Partition>, routes: &mut [Routes]) -> Result<()> {
        let needed = routes.iter().any(|routes| routes.buckets.contains(&UNASSIGNED));
        let Some(assigner) = self.assigner.as_mut().filter(|_| needed) else { return Ok(()) };
        for partition in BTreeSet::from_iter(partitions) {
            assigner
                .absorb(partition, self.view.buckets(partition).filter_map(|(_, state)| state.hash_index.as_ref()))?;
        }
        routes.iter_mut().try_for_each(|routes| assigner.fill(routes))
    }

    fn write_hash_indexes(&mut self) -> Result<()> {
        let (runtime, mut stale) = (self.table.runtime.clone(), false);
        despite_expiry(|| {
            if std::mem::replace(&mut stale, true) {
                self.catch_up(&HashSet::default())?;
            }
            runtime.enter(|| in_parallel(self.buckets.values_mut(), BucketWriter::write_hash_index)).map(drop)
        })
    }

    /// Takes in finished compactions and starts those that are due, waiting for the ones that must end first.
    fn compact(&mut self, at_checkpoint: bool, wait: bool) -> Result<()> {
        self.finish_compactions(|_| false)?;
        // Small files that a merge leaves small could be merged for ever.
        let mut rounds = if self.table.shape.keyed() { usize::MAX } else { 2 };
        loop {
            self.buckets.values_mut().try_for_each(|bucket| bucket.start_compaction(Goal::Routine))?;
            rounds -= 1;
            if !self.finish_compactions(|bucket| wait || bucket.must_wait(at_checkpoint))? || rounds == 0 {
                return Ok(());
            }
        }
    }

    fn compact_fully(&mut self) -> Result<()> {
        self.finish_compactions(|bucket| bucket.owes_full_compaction)?;
        // One that another job's compaction has overtaken leaves its bucket as it was.
        while self.buckets.values().any(|bucket| bucket.owes_full_compaction) {
            for bucket in self.buckets.values_mut().filter(|bucket| bucket.owes_full_compaction) {
                bucket.start_full_compaction()?;
            }
            self.finish_compactions(|bucket| bucket.owes_full_compaction)?;
        }
        Ok(())
    }

    /// Gives whether any ended.
    fn finish_compactions(&mut self, wait: impl Fn(&BucketWriter) -> bool) -> Result<bool> {
        let (mut any, mut failed) = (false, Vec::new());
        for (id, bucket) in &mut self.buckets {
            let ended = bucket.finish_compaction(wait(bucket))?;
            any |= ended.is_some();
            failed.extend(ended.and_then(Result::err).map(|failure| (id.clone(), failure)));
        }
        for (id, (error, inputs)) in failed {
            // Its input may have been compacted and expired by another job, which is no fault.
            self.buckets.get_mut(&id).map_or(Ok(()), BucketWriter::forget_vanished)?;
            self.catch_up(&HashSet::default())?;
            if error.code != Code::NotFound || self.buckets[&id].still_applies(&inputs)? {
                return Err(error);
            }
        }
        Ok(any)
    }

    fn hand_over(&mut self, checkpoint: i64) -> Result<Message> {
        let base_snapshot = if self.follows_commits {
            Mark::of(self.view.snapshot())
        } else {
            Mark::of(snapshot::latest(&self.table)?.as_ref())
        };
        let changes =
            Vec::from_iter(self.buckets.values_mut().filter_map(|bucket| bucket.hand_over(self.follows_commits)));
        if let Some(assigner) = &mut self.assigner {
            changes.iter().filter_map(|change| change.hash_index.as_ref()).for_each(|index| assigner.note(&index.file));
        }
        if !self.overwrite {
            let idle = if self.follows_commits { IDLE_CHECKPOINTS } else { 0 };
            self.buckets.retain(|_, bucket| bucket.idle_checkpoints < idle || !bucket.is_settled());
            let active: HashSet<&Partition> = self.buckets.keys().map(|id| &id.partition).collect();
            self.view.retain(|partition| active.contains(partition));
            self.assigner.iter_mut().for_each(|assigner| assigner.retain(|partition| active.contains(partition)));
        }
        let placement = self.places.as_mut().map_or(Ok(None), |places| places.hand_over(&changes))?;
        Ok(Message { checkpoint, base_snapshot, overwrite: self.overwrite, changes, placement })
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.table.cancel.trigger();
    }
}
