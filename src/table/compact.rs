//! Compaction on demand, which commits by itself.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::commit::{CommitOptions, Committer, Replace};
use crate::compact::{self, Goal};
use crate::error::{Code, Result, despite_expiry};
use crate::expr::Expr;
use crate::meta::{BucketChange, BucketId, Context, Mark, Message, View, snapshot};
use crate::read::Selector;

/// How often a bucket is compacted again after another job has changed it first.
const ROUNDS: usize = 20;

pub fn fully(table: &Arc<Context>, partitions: &Expr) -> Result<()> {
    let entries = despite_expiry(|| {
        snapshot::latest(table)?.map(|latest| Selector::new(table, partitions).live(&latest)).transpose()
    })?;
    let ids: BTreeSet<BucketId> = entries.into_iter().flatten().map(|entry| entry.bucket_id()).collect();
    buckets(table, Vec::from_iter(ids), Goal::Full).map(drop)
}

/// Gives the last snapshot that it made.
pub fn buckets(table: &Arc<Context>, mut ids: Vec<BucketId>, goal: Goal) -> Result<Option<i64>> {
    let mut committer = Committer::anonymous(table.clone())?;
    let (mut view, mut made) = (View::new(table.clone()), None);
    ids.sort();
    ids.dedup();
    for _ in 0..ROUNDS {
        view.advance(&ids.iter().map(|id| id.partition.clone()).collect(), &mut |_| {})?;
        let (message, mut again) = run(table, &view, &ids, goal)?;
        let outcome =
            committer.commit(i64::MAX, std::slice::from_ref(&message), &Replace::Nothing, &CommitOptions::default())?;
        made = outcome.applied.then_some(outcome.snapshot).or(made);
        for change in message.changes.iter().filter(|change| outcome.dropped.contains(&change.bucket)) {
            table.discard(change.written(table));
            again.push(change.bucket.clone());
        }
        if again.is_empty() {
            return Ok(made);
        }
        ids = again;
    }
    Err(err!(Conflict, "another job kept compacting {} first", table.bucket_dir(&ids[0])?))
}

/// Compacts the buckets side by side. Gives the result, and the buckets whose files expired meanwhile.
fn run(table: &Arc<Context>, view: &View, ids: &[BucketId], goal: Goal) -> Result<(Message, Vec<BucketId>)> {
    let mut tasks = Vec::new();
    for id in ids {
        let state = view.bucket(id);
        let change = BucketChange::new(id.clone(), state.total_buckets.unwrap_or(table.options.bucket));
        if let Some(unit) = compact::pick(table, state, goal) {
            tasks.push((change, compact::spawn(table, id, state, unit)?));
        }
    }
    let mut message = Message {
        checkpoint: 0,
        base_snapshot: Mark::of(view.snapshot()),
        overwrite: false,
        changes: Vec::new(),
        placement: None,
    };
    let (mut again, mut failure) = (Vec::new(), None);
    for (change, task) in tasks {
        match task.wait() {
            Ok(compaction) if compaction.before.is_empty() => {}
            Ok(compaction) => message.changes.push(BucketChange { compaction: Some(compaction), ..change }),
            Err(error)
                if error.code == Code::NotFound
                    && Mark::of(snapshot::latest(table)?.as_ref()) != message.base_snapshot =>
            {
                again.push(change.bucket)
            }
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    match failure {
        Some(error) => {
            table.discard(message.changes.iter().flat_map(|change| change.written(table)));
            Err(error)
        }
        None => Ok((message, again)),
    }
}
