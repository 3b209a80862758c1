//! A host's writer and committer, of a Paimon table or of plain files.

use arrow::array::RecordBatch;

use super::{Either, committer};
use crate::commit::{CommitOptions, Outcome};
use crate::error::Result;
use crate::options::Options;
use crate::{files, write};

pub struct Writer(pub(super) Either<write::Writer, files::Writer>);

pub struct Committer(pub(super) Either<committer::Committer, files::Committer>);

impl Writer {
    /// Takes all of the batch's rows, or none. Its buffers are held, not copied, until the next flush.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        match &mut self.0 {
            Either::Paimon(writer) => writer.write(batch),
            Either::Files(writer) => writer.write(batch),
        }
    }

    /// Flushes, and gives the commit message for all that was written since the last call.
    pub fn prepare(&mut self, checkpoint: i64, wait_compaction: bool) -> Result<Vec<u8>> {
        match &mut self.0 {
            Either::Paimon(writer) => writer.prepare(checkpoint, wait_compaction),
            Either::Files(writer) => writer.prepare(checkpoint),
        }
    }
}

impl Committer {
    /// Safe to repeat: only what is missing is applied.
    pub fn commit(&mut self, checkpoint: i64, messages: &[&[u8]], options: &CommitOptions) -> Result<Outcome> {
        match &mut self.0 {
            Either::Paimon(committer) => committer.commit(checkpoint, messages, None, options),
            Either::Files(committer) => committer.commit(checkpoint, messages, None),
        }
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
        match &mut self.0 {
            Either::Paimon(committer) => committer.commit(checkpoint, messages, Some(partition), options),
            Either::Files(committer) => committer.commit(checkpoint, messages, Some(partition)),
        }
    }

    /// Deletes the files of messages that have not been committed.
    pub fn abort(&mut self, messages: &[&[u8]]) -> Result<()> {
        match &mut self.0 {
            Either::Paimon(committer) => committer.abort(messages),
            Either::Files(committer) => committer.abort(messages),
        }
    }
}
