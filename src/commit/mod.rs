//! The only code that publishes a snapshot.
//!
//! A checkpoint is two snapshots: its new rows, and then its compactions. Each is drafted against the latest snapshot,
//! and drafted again if another committer takes its id first. Whether a message has already been committed is read
//! from the table, by the names of its files, so repeating a call applies only what is missing.

mod abort;
mod conflict;
mod draft;
mod history;
mod landing;
mod manifest_merge;
mod options;
mod publish;
pub mod rewind;
mod users;

use std::sync::Arc;
use std::time::Duration;

pub use conflict::check_bucket_count;
use draft::Draft;
use foldhash::HashSet;
use history::Replay;
pub use options::CommitOptions;
use users::UserHistory;

use crate::error::{Code, Result, despite_expiry};
use crate::expr::Expr;
use crate::meta::{
    BucketChange, BucketId, Bucketing, CommitKind, Compaction, Context, Entry, Files, IndexFile, Mark, Message,
    Partition, Snapshot, View, snapshot,
};
use crate::options::{Access, refuse_missing_features};
use crate::runtime::{Counter, millis};
use crate::storage::{Ask, Expected};

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The last snapshot made, or else the latest, or 0 if there is none.
    pub snapshot: i64,
    pub applied: bool,
    /// The buckets whose compaction did not apply.
    pub(crate) dropped: Vec<BucketId>,
    /// Those of them that still hold on level 0 a file that it took.
    pub(crate) uncompacted: Vec<BucketId>,
}

/// What a commit does with the rows that the table holds.
pub enum Replace {
    Nothing,
    /// Deletes the partitions that pass. The messages may write only to those.
    Matching(Expr),
    /// Deletes the partitions that the messages write to, which must pass.
    Written(Expr),
    /// Deletes the partitions of these files, which must still be all that they hold, under the same indexes.
    Unchanged(Vec<Entry>, Arc<Vec<IndexFile>>),
}

pub struct Committer {
    table: Arc<Context>,
    user: String,
    view: View,
    history: UserHistory,
}

/// One call's input.
struct Request<'a> {
    checkpoint: i64,
    messages: Vec<&'a Message>,
    options: &'a CommitOptions,
    /// The partitions whose files the view must know.
    partitions: HashSet<Partition>,
}

impl Committer {
    pub fn new(table: Arc<Context>, user: &str) -> Result<Committer> {
        ensure!(!user.is_empty(), Invalid, "the commit user is empty");
        refuse_missing_features(&table.options.all, Access::Write)?;
        table.store.check_exclusive(&table.paths.dir("snapshot"))?;
        let table = Arc::new(Arc::unwrap_or_clone(table).into_pipelined());
        Ok(Committer { view: View::new(table.clone()), table, user: user.into(), history: UserHistory::default() })
    }

    /// One for a single job, under a name of its own.
    pub fn anonymous(table: Arc<Context>) -> Result<Committer> {
        let mut committer = Committer::new(table.clone(), &table.runtime.env.new_id().to_string())?;
        committer.history.is_new = true;
        Ok(committer)
    }

    pub fn commit(
        &mut self,
        checkpoint: i64,
        messages: &[Message],
        replace: &Replace,
        options: &CommitOptions,
    ) -> Result<Outcome> {
        ensure!(checkpoint >= 0, Invalid, "checkpoint {checkpoint} is below 0");
        for message in messages {
            ensure!(
                message.checkpoint <= checkpoint,
                Invalid,
                "a message of checkpoint {} cannot be committed under {checkpoint}",
                message.checkpoint
            );
            let fits = !message.overwrite || !matches!(replace, Replace::Nothing);
            ensure!(
                fits,
                Invalid,
                "a message from a writer with 'overwrite' = 'true' can only be committed as an overwrite"
            );
        }
        self.table.store.check_exclusive(&self.table.paths.dir("snapshot"))?;
        let _checks = self.expect_checks(messages.iter());
        self.table.check_exists()?;
        let mut markers = HashSet::default();
        let mut messages = Vec::from_iter(
            messages.iter().filter(|message| message.marker().is_none_or(|(_, file)| markers.insert(&file.name))),
        );
        messages.sort_by_key(|message| message.checkpoint);
        let needs_state =
            |change: &&BucketChange| self.table.shape.bucketing != Bucketing::None || change.compaction.is_some();
        let changes = messages.iter().flat_map(|message| &message.changes);
        let partitions: HashSet<_> =
            changes.filter(needs_state).map(|change| change.bucket.partition.clone()).collect();
        if !partitions.is_empty() {
            self.view.retain(|partition| partitions.contains(partition));
        }
        let request = Request { checkpoint, messages, options, partitions };

        let rows = self.commit_rows(&request, replace)?;
        let (compacted, dropped) = self.commit_compactions(&request).map_err(|error| match &rows {
            Some(rows) => error
                .within(format_args!("the rows are in snapshot {}, but the commit must be repeated", rows.id))
                .with_code(Code::CommitUnknown),
            None => error,
        })?;
        if let Some(rows) = &rows {
            self.discard_dropped(rows, &dropped);
        }
        let holds_input = |(change, compaction): &&(&BucketChange, &Compaction)| {
            let live = &self.view.bucket(&change.bucket).files;
            compaction
                .before
                .iter()
                .any(|input| input.level == 0 && live.iter().any(|file| file.identity() == input.identity()))
        };
        let uncompacted = dropped.iter().filter(holds_input).map(|(change, _)| change.bucket.clone()).collect();
        let dropped = dropped.iter().map(|(change, _)| change.bucket.clone()).collect();
        let made = compacted.or(rows).map(|snapshot| snapshot.id);
        Ok(Outcome { snapshot: made.unwrap_or(self.view.snapshot_id()), applied: made.is_some(), dropped, uncompacted })
    }

    pub fn abort(&self, messages: &[Message]) -> Result<()> {
        abort::abort(&self.table, messages)
    }

    fn commit_rows(&mut self, request: &Request<'_>, replace: &Replace) -> Result<Option<Snapshot>> {
        let (checkpoint, options) = (request.checkpoint, request.options);
        let mut replay = Replay::new(&request.messages);
        self.retry(request, |committer, last| {
            let (table, view) = (&committer.table, &committer.view);
            let used = last.is_some_and(|last| checkpoint <= last);
            let missing = replay.missing(table, view.snapshot(), committer.history.last)?;
            let raises_watermark = options.watermark > view.snapshot().and_then(|latest| latest.watermark);
            let forced = table.options.force_snapshot
                || !table.options.ignore_empty_commit
                || options.forced
                || raises_watermark
                || !options.properties.is_empty()
                || matches!(replace, Replace::Matching(_) | Replace::Unchanged(..));
            if missing.is_empty() && (used || !forced || replay.any_committed()) {
                return Ok(None);
            }
            let user = &committer.user;
            ensure!(
                !used,
                Invalid,
                "commit user '{user}' has reached checkpoint {}, so new data cannot be committed under {checkpoint}",
                last.unwrap_or(0)
            );
            let changes = || missing.iter().flat_map(|message| &message.changes);
            conflict::check_schemas(table, changes().flat_map(|change| &change.files))?;
            let mut draft = Draft::new(
                table,
                view,
                if matches!(replace, Replace::Nothing) { CommitKind::Append } else { CommitKind::Overwrite },
            );
            draft.delete(replace, &missing)?;
            conflict::check_placements(table, view, &missing, &draft.replaced)?;
            changes().try_for_each(|change| draft.add_rows(change))?;
            draft.finish().map(Some)
        })
    }

    /// Gives the snapshot, and the compactions that no longer apply, which those committed before are among.
    #[allow(clippy::type_complexity, reason = "a pair of results")]
    fn commit_compactions<'a>(
        &mut self,
        request: &Request<'a>,
    ) -> Result<(Option<Snapshot>, Vec<(&'a BucketChange, &'a Compaction)>)> {
        let changes = request.messages.iter().flat_map(|message| &message.changes);
        let compactions = Vec::from_iter(changes.filter_map(|change| Some((change, change.compaction.as_ref()?))));
        let mut dropped = Vec::new();
        if compactions.is_empty() {
            return Ok((None, dropped));
        }
        let snapshot = self.retry(request, |committer, _| {
            let mut draft = Draft::new(&committer.table, &committer.view, CommitKind::Compact);
            dropped.clear();
            for (change, compaction) in &compactions {
                dropped.extend((!draft.compact(change, compaction)?).then_some((*change, *compaction)));
            }
            if dropped.len() == compactions.len() { Ok(None) } else { draft.finish().map(Some) }
        })?;
        Ok((snapshot, dropped))
    }

    /// Deletes the output of compactions that can never apply. One of a message whose rows this call committed can
    /// have been applied only since then, by a second committer of the same message.
    fn discard_dropped(&self, rows: &Snapshot, dropped: &[(&BucketChange, &Compaction)]) {
        let table = &self.table;
        let entries_since = || -> Result<Vec<_>> {
            let deltas =
                (rows.id..=self.view.snapshot_id()).map(|id| snapshot::require(table, id)?.delta_entries(table));
            Ok(deltas.collect::<Result<Vec<_>>>()?.concat())
        };
        let Some(Ok(entries)) = (!dropped.is_empty()).then(entries_since) else { return };
        let added: HashSet<_> =
            entries.iter().filter(|entry| entry.is_add()).map(|entry| entry.file.identity()).collect();
        let was_added = |files: &Files| files.iter().any(|file| added.contains(&file.identity()));
        for (change, compaction) in dropped {
            if was_added(&change.files) && !compaction.after.is_empty() && !was_added(&compaction.after) {
                table.discard(compaction.written(table, &change.bucket));
            }
        }
    }

    /// Starts at once the requests that a draft would make one by one.
    fn expect_checks<'a>(&self, messages: impl Iterator<Item = &'a Message>) -> [Expected; 2] {
        let table = &self.table;
        let checks = table.expect(|| {
            let files = messages.flat_map(|message| &message.changes).flat_map(|change| change.written(table));
            let [own, next] = [0, 1].map(|later| table.paths.item("schema", table.schema.id + later));
            [Ask::Contents(own), Ask::Existence(next)].into_iter().chain(files.flatten().map(Ask::Existence))
        });
        [self.view.expect_advance(), checks]
    }

    /// Publishes what `draft` makes of the latest snapshot and the user's last checkpoint, until it lands.
    fn retry(
        &mut self,
        request: &Request<'_>,
        mut draft: impl FnMut(&Committer, Option<i64>) -> Result<Option<publish::Change>>,
    ) -> Result<Option<Snapshot>> {
        let (table, started) = (self.table.clone(), self.table.now());
        let mut pause = Duration::from_micros(500);
        loop {
            let mut again = false;
            let attempt = despite_expiry(|| {
                table.cancel.check()?;
                if std::mem::replace(&mut again, true) {
                    table.forget();
                }
                let _checks = self.expect_checks(request.messages.iter().copied());
                self.view.advance(&request.partitions, &mut |_| {})?;
                self.history.advance(&table, &self.user, self.view.snapshot())?;
                let last = self.history.last.map(|last| last.checkpoint);
                let author = publish::Author {
                    user: &self.user,
                    checkpoint: request.checkpoint.max(last.unwrap_or(0)),
                    options: request.options,
                    ledger: &self.history.ledger,
                    receipt: history::receipt(&request.messages),
                };
                let publish = |change| publish::publish(&table, self.view.snapshot(), &author, &change);
                draft(self, last)?.map(publish).transpose()
            });
            if !matches!(attempt, Ok(None)) {
                table.forget();
            }
            match attempt {
                Ok(None) => return Ok(None),
                Ok(Some(Some(snapshot))) => return Ok(Some(snapshot)),
                Ok(Some(None)) => {}
                // The draft was against a snapshot that is no longer the latest, and may have expired.
                Err(error)
                    if [Code::NotFound, Code::Conflict, Code::Invalid].contains(&error.code)
                        && Mark::of(snapshot::latest(&table)?.as_ref()) != Mark::of(self.view.snapshot())
                        && (error.code == Code::NotFound || !snapshot::exists(&table, self.view.snapshot_id())?) => {}
                Err(error) => return Err(error),
            }
            table.runtime.counters.add(Counter::CommitRetries, 1);
            let (root, id) = (table.paths.branch_root(), self.view.snapshot_id() + 1);
            log!(table.runtime, Debug, "{root}: another committer made snapshot {id} first");
            let in_time = table.options.commit_timeout.is_none_or(|timeout| table.now() - started < millis(timeout));
            ensure!(in_time, Unavailable, "other committers won every race within 'commit.timeout'");
            table.runtime.env.sleep(pause.mul_f64(f64::from(table.runtime.env.new_id().as_bytes()[0]) / 255.0));
            pause = (pause * 2).min(Duration::from_millis(50));
        }
    }
}
