//! Takes a table back to an earlier snapshot.

use super::garbage::release;
use crate::commit::rewind;
use crate::error::Result;
use crate::expr::Expr;
use crate::meta::{Context, Snapshot, changelogs, consumers, manifest, references, snapshot};

/// Removes the snapshots, changelogs and tags after `target`, which may be a tag's copy of one that has expired.
pub fn rollback(table: &Context, target: &Snapshot) -> Result<()> {
    // What it returns to must be readable.
    manifest::live_entries(table, target, &Expr::TRUE, &mut |_| Ok(false))?;
    let tags = Vec::from_iter(references::tags(table)?.into_iter().filter(|(_, tag)| tag.id > target.id));
    let mut later = changelogs::all(table)?;
    later.retain(|expired| expired.id >= target.id);
    release(
        table,
        |garbage| {
            garbage.add_states(table, snapshot::all(table)?.iter().filter(|later| later.id > target.id))?;
            garbage.add_changelogs(table, &later)?;
            garbage.add_states(table, tags.iter().map(|(_, tag)| tag))
        },
        || {
            if !snapshot::is_stored(table, target)? {
                rewind::adopt(table, [target])?;
            }
            consumers::rewind(table, target.id)?;
            tags.iter().try_for_each(|(name, _)| super::tags::unlink(table, name))?;
            changelogs::remove(table, later.iter().rev())?;
            rewind::remove_after(table, target.id)
        },
    )
}
