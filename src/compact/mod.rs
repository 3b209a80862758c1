//! What to compact in a bucket, running it, and the changelog and deletion vectors that it yields.

mod append;
mod keyed;
mod lifetime;
mod rewrite;
mod universal;

use std::sync::Arc;

use crate::datafile::{Bucket, Decoded, Deleted};
use crate::error::Result;
use crate::meta::deletions::{self, Vectors};
use crate::meta::{BucketId, BucketState, Compaction, Context, Files};
use crate::options::Options;
use crate::runtime::{Counter, Task};

pub use lifetime::Lifetime;
pub use universal::sorted_runs;

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// What the table's options call for.
    Routine,
    /// As few files as the bucket can have.
    Full,
}

/// Files to compact.
pub struct Unit {
    /// Each group is rewritten by itself. A table with a primary key has one.
    pub groups: Vec<Files>,
    level: i32,
}

pub fn pick(table: &Context, state: &BucketState, goal: Goal) -> Option<Unit> {
    if table.shape.keyed() { universal::pick(table, state, goal) } else { append::pick(table, state, goal) }
}

/// A compaction under way. Dropping it unfinished removes what it wrote.
struct Job<'a> {
    bucket: Bucket,
    state: &'a BucketState,
    vectors: Vectors,
    vectors_changed: bool,
    result: Compaction,
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        self.bucket.table.discard(self.result.written(&self.bucket.table, &self.bucket.id));
    }
}

impl Job<'_> {
    /// Notes that the files were rewritten as `after`.
    fn replace(&mut self, before: Files, after: Files) -> Result<()> {
        self.result.after.extend(after);
        for file in &before {
            self.vectors_changed |= self.vectors.remove(&file.name).is_some();
            Decoded::forget(&self.bucket.table, &self.bucket.table.file_path(&self.bucket.id, file)?);
        }
        self.result.before.extend(before);
        Ok(())
    }
}

/// Queues the compaction for the background pool.
pub fn spawn(table: &Arc<Context>, id: &BucketId, state: &BucketState, unit: Unit) -> Result<Task<Compaction>> {
    let (runtime, table, id, state) = (&table.runtime, table.clone(), id.clone(), state.clone());
    let bytes = unit.groups.iter().flatten().map(|file| file.size).sum();
    let backlog = [(Counter::CompactionBacklog, 1), (Counter::CompactionBacklogBytes, bytes)]
        .map(|(level, by)| runtime.counters.raise(level, by));
    runtime.spawn(move || {
        let _backlog = backlog;
        let done = run(&table, &id, &state, unit)?;
        table.runtime.counters.add(Counter::Compactions, 1);
        table.runtime.counters.add(Counter::RowsCompacted, done.before.iter().map(|file| file.rows).sum::<i64>());
        let (before, after) = (done.before.len(), done.after.len());
        log!(table.runtime, Debug, "{}: compacted {before} files into {after}", table.bucket_dir(&id)?);
        Ok(done)
    })
}

fn run(table: &Arc<Context>, id: &BucketId, state: &BucketState, unit: Unit) -> Result<Compaction> {
    table.cancel.check()?;
    // Rewriting a file under a schema older than its own would drop the columns added since.
    let table = match state.files.iter().map(|file| file.schema_id).max().filter(|newest| *newest > table.schema.id) {
        Some(newest) => Arc::new(table.derive(table.schema_by_id(newest)?, &Options::new())?),
        None => table.clone(),
    };
    let vectors = deletions::read_all(&table, &state.deletions)?;
    let deleted =
        vectors.iter().map(|(name, vector)| (name.clone(), Deleted::Loaded(Arc::new(vector.clone())))).collect();
    let bucket = Bucket { table: table.clone(), id: id.clone(), deleted };
    let mut job = Job {
        bucket,
        state,
        vectors,
        vectors_changed: false,
        result: Compaction { basis: state.basis(), ..Compaction::default() },
    };
    for files in unit.groups {
        if table.shape.keyed() {
            keyed::compact(&mut job, &files, unit.level)?
        } else {
            append::compact(&mut job, files)?
        }
    }
    if job.vectors_changed {
        job.result.deletions = Some(deletions::write(&table, id, &job.vectors)?.into_iter().collect());
    }
    Ok(std::mem::take(&mut job.result))
}

/// Files below 70% of the target size are worth rewriting just to make them fewer.
pub fn small_file_bytes(table: &Context) -> usize {
    table.options.file_size(table.shape.keyed()) / 10 * 7
}

fn is_small(table: &Context, size: i64) -> bool {
    (size as usize) < small_file_bytes(table)
}
