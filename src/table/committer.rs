//! A host's committer: a commit, and the upkeep that follows it.

use std::sync::Arc;

use super::compact;
use crate::commit::{self, CommitOptions, Outcome, Replace};
use crate::compact::Goal;
use crate::error::{Code, Result};
use crate::maintain;
use crate::meta::envelope::Sealed;
use crate::meta::{Context, Message, Partition};
use crate::options::Options;

pub struct Committer {
    table: Arc<Context>,
    inner: commit::Committer,
}

fn parse(messages: &[&[u8]]) -> Result<Vec<Message>> {
    messages.iter().map(|bytes| Message::from_bytes(bytes)).collect()
}

impl Committer {
    pub(super) fn new(table: Arc<Context>, user: &str) -> Result<Committer> {
        Ok(Committer { inner: commit::Committer::new(table.clone(), user)?, table })
    }

    /// Safe to repeat: only what is missing is applied.
    pub fn commit(&mut self, checkpoint: i64, messages: &[&[u8]], options: &CommitOptions) -> Result<Outcome> {
        self.run(checkpoint, messages, &Replace::Nothing, options)
    }

    /// Replaces the partitions that match the `column = value` pairs of `partition`, or of those only the ones that
    /// the messages write to, if the table has partitions and `dynamic-partition-overwrite` is on.
    pub fn overwrite(
        &mut self,
        checkpoint: i64,
        messages: &[&[u8]],
        partition: &Options,
        options: &CommitOptions,
    ) -> Result<Outcome> {
        let filter = Partition::filter_from_spec(&self.table, partition)?;
        let dynamic = self.table.options.dynamic_overwrite && !self.table.schema.partition_keys.is_empty();
        self.run(
            checkpoint,
            messages,
            &if dynamic { Replace::Written(filter) } else { Replace::Matching(filter) },
            options,
        )
    }

    /// Deletes the files of messages that have not been committed.
    pub fn abort(&mut self, messages: &[&[u8]]) -> Result<()> {
        self.inner.abort(&parse(messages)?)
    }

    fn run(
        &mut self,
        checkpoint: i64,
        messages: &[&[u8]],
        replace: &Replace,
        options: &CommitOptions,
    ) -> Result<Outcome> {
        let mut outcome = self.inner.commit(checkpoint, &parse(messages)?, replace, options)?;
        // Rows that are left on level 0 of such a table would be in no changelog, or in no scan.
        if self.table.options.uses_lookup() && !outcome.uncompacted.is_empty() {
            let lifted = compact::buckets(&self.table, std::mem::take(&mut outcome.uncompacted), Goal::Routine);
            let lifted = lifted.map_err(|error| {
                error.within("the rows are in, but the commit must be repeated").with_code(Code::CommitUnknown)
            })?;
            (outcome.snapshot, outcome.applied) =
                (lifted.unwrap_or(outcome.snapshot), outcome.applied || lifted.is_some());
        }
        if outcome.applied {
            expire_after_commit(&self.table, outcome.snapshot);
        }
        Ok(outcome)
    }
}

/// The commit stands whatever happens here. The next one tries again, and an explicit expiry reports the cause.
pub(super) fn expire_after_commit(table: &Context, latest: i64) {
    if !table.options.write_only {
        let _ = maintain::expire(table, latest);
    }
}
