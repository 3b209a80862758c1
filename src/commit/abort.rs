//! Gives up commit messages.

use foldhash::HashSet;

use super::history;
use crate::error::{Result, despite_expiry};
use crate::meta::{Context, Message, index, snapshot};

/// Deletes the files of messages that have not been committed, and must never be.
pub(super) fn abort(table: &Context, messages: &[Message]) -> Result<()> {
    let unused = despite_expiry(|| {
        let (latest, mut paths) = (snapshot::latest(table)?, Vec::new());
        for message in messages {
            ensure!(
                !history::has_landed(table, latest.as_ref(), message)?,
                Invalid,
                "a message of checkpoint {} has been committed, and cannot be aborted",
                message.checkpoint
            );
            paths.extend(message.changes.iter().flat_map(|change| change.written(table)));
        }
        // The index of a message whose rows have been compacted away may be its last trace.
        let mut indexes = HashSet::default();
        for state in history::keepers(table)?.iter().chain(&latest) {
            indexes.extend(index::read(table, Some(state))?.iter().filter_map(|file| file.path(table).ok()));
        }
        paths
            .into_iter()
            .filter(|path| !path.as_ref().is_ok_and(|path| indexes.contains(path)))
            .collect::<Result<Vec<_>>>()
    })?;
    unused.iter().try_for_each(|path| table.store.delete(path))
}
