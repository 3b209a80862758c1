//! A host's committer: a commit, and the upkeep that follows it.

use std::sync::Arc;

use super::compact;
use super::expirer::Expirer;
use super::registrar::Registrar;
use crate::commit::{self, CommitOptions, Outcome, Replace};
use crate::compact::Goal;
use crate::error::{Code, Result};
use crate::maintain::{self, AutoTags};
use crate::meta::envelope::Sealed;
use crate::meta::{Context, Message, Partition};
use crate::options::{ChangelogProducer, Options};
use crate::runtime::{Counter, millis};

pub struct Committer {
    table: Arc<Context>,
    inner: commit::Committer,
    /// When it last looked for expired partitions.
    checked_millis: i64,
    auto_tags: AutoTags,
    registrar: Registrar,
    expirer: Expirer,
}

fn parse(messages: &[&[u8]]) -> Result<Vec<Message>> {
    messages.iter().map(|bytes| Message::from_bytes(bytes)).collect()
}

impl Committer {
    pub(super) fn new(table: Arc<Context>, user: &str) -> Result<Committer> {
        // It starts at a random point of the interval, so that jobs shorter than that also look at times.
        let head_start =
            table.runtime.env.new_id().as_u64_pair().1 % millis(table.options.partition_check_interval).max(1) as u64;
        let checked_millis = table.now() - head_start as i64;
        let (inner, auto_tags) = (commit::Committer::new(table.clone(), user)?, AutoTags::new(&table)?);
        Ok(Committer {
            table,
            inner,
            checked_millis,
            auto_tags,
            registrar: Registrar::default(),
            expirer: Expirer::default(),
        })
    }

    /// An overwrite has `replaced`: the values of partition columns that all that it writes and replaces must have.
    pub fn commit(
        &mut self,
        checkpoint: i64,
        messages: &[&[u8]],
        replaced: Option<&Options>,
        options: &CommitOptions,
    ) -> Result<Outcome> {
        let dynamic = self.table.options.dynamic_overwrite && !self.table.schema.partition_keys.is_empty();
        let replace = match replaced.map(|spec| Partition::filter_from_spec(&self.table, spec)).transpose()? {
            None => Replace::Nothing,
            Some(filter) if dynamic => Replace::Written(filter),
            Some(filter) => Replace::Matching(filter),
        };
        let tag_due = (!self.table.options.write_only).then(|| self.auto_tags.wants_snapshot(&self.table));
        // A tag that cannot be read is reported after the commit.
        let options = &CommitOptions { forced: options.forced || matches!(tag_due, Some(Ok(true))), ..options.clone() };
        let messages = parse(messages)?;
        let outcome = self.inner.commit(checkpoint, &messages, &replace, options);
        let mut outcome = outcome.inspect_err(|_| self.table.runtime.counters.add(Counter::CommitFailures, 1))?;
        // Rows that are left on level 0 of such a table would be in no changelog, or in no scan.
        let announces_fully = self.table.options.changelog_producer == ChangelogProducer::FullCompaction;
        if (self.table.options.uses_lookup() || announces_fully) && !outcome.uncompacted.is_empty() {
            let goal = if announces_fully { Goal::Full } else { Goal::Routine };
            let lifted = compact::buckets(&self.table, std::mem::take(&mut outcome.uncompacted), goal);
            let lifted = lifted.map_err(|error| {
                error.within("the rows are in, but the commit must be repeated").with_code(Code::CommitUnknown)
            })?;
            (outcome.snapshot, outcome.applied) =
                (lifted.unwrap_or(outcome.snapshot), outcome.applied || lifted.is_some());
        }
        self.registrar.after_commit(&self.table, &messages);
        self.expire_partitions(checkpoint);
        if checkpoint == i64::MAX {
            self.table.tolerate("the tag of a batch job", self.auto_tags.tag_batch(&self.table));
        }
        if outcome.applied {
            expire_after_commit(&self.table, &mut self.auto_tags, &mut self.expirer, outcome.snapshot);
        }
        Ok(outcome)
    }

    /// Deletes the files of messages that have not been committed.
    pub fn abort(&mut self, messages: &[&[u8]]) -> Result<()> {
        self.inner.abort(&parse(messages)?)
    }

    /// The commit stands whatever happens here, as with the expiry of snapshots.
    fn expire_partitions(&mut self, checkpoint: i64) {
        let (table, options) = (&self.table, &self.table.options);
        let due = table.now() - self.checked_millis >= millis(options.partition_check_interval)
            || options.partition_check_at_end && checkpoint == i64::MAX;
        if due && options.partition_expiry.is_some() && !options.write_only {
            self.checked_millis = table.now();
            // The option may have been removed or raised since the table was opened.
            let expired = table.with_latest_schema().and_then(|table| maintain::partitions::expire(&Arc::new(table)));
            table.tolerate("the expiry of partitions", expired);
        }
    }
}

pub(super) fn expire_after_commit(table: &Arc<Context>, auto_tags: &mut AutoTags, expirer: &mut Expirer, latest: i64) {
    if !table.options.write_only {
        // A snapshot that is owed a tag must not expire.
        let tagged = auto_tags.tag_periods(table).map(|()| expirer.after_commit(table, latest));
        table.tolerate("the expiry of snapshots", tagged);
    }
}
