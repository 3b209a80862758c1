//! Changes a history other than by a commit: takes snapshots off its end, and adds copies of stored ones.

use crate::error::Result;
use crate::meta::{Context, Snapshot, snapshot};

/// Removes the snapshots after `last`, newest first, so that the table is whole at every moment.
pub fn remove_after(table: &Context, last: i64) -> Result<()> {
    let mut doomed = Vec::from_iter(snapshot::ids(table)?.into_iter().filter(|id| *id > last));
    while let Some(id) = doomed.pop() {
        table.store.delete(&table.paths.item("snapshot", id))?;
        // A committer looks for its parent after it has published, and this looks for a child after it has deleted,
        // so one of the two sees the other.
        if snapshot::exists(table, id + 1)? && !snapshot::exists(table, id)? {
            doomed.extend(snapshot::ids(table)?.into_iter().filter(|later| *later > id));
        }
    }
    write_hints(table)
}

/// Publishes copies of snapshots or tags, oldest first, under the ids that they have.
pub fn adopt<'a>(table: &Context, snapshots: impl IntoIterator<Item = &'a Snapshot>) -> Result<()> {
    for copy in snapshots {
        let (path, bytes) = (table.paths.item("snapshot", copy.id), copy.clone().with_retention(None).to_json()?);
        let placed = table.store.put_if_absent(&path, &bytes)? || snapshot::is_stored(table, copy)?;
        ensure!(placed, Conflict, "{path} is another snapshot than the one to be restored");
    }
    write_hints(table)
}

fn write_hints(table: &Context) -> Result<()> {
    let ids = snapshot::ids(table)?;
    let hints = [(snapshot::EARLIEST, ids.first()), (snapshot::LATEST, ids.last())];
    hints.into_iter().try_for_each(|(hint, id)| id.map_or(Ok(()), |id| snapshot::write_hint(table, hint, *id)))
}
