//! Makes a snapshot's file, and finds out whether that made it part of the table's history.
//!
//! The name may have been free for the wrong reason: its snapshot was made and expired while this one was on its way,
//! or a rollback has removed its parent. And a store that retries may report the file of its own first try as taken.

use super::history;
use crate::error::{Result, if_found};
use crate::meta::{Context, Entry, Snapshot, snapshot};

/// Whether it landed. After an error that is unknown.
pub fn land(table: &Context, parent: Option<&Snapshot>, new: &Snapshot, entries: &[Entry]) -> Result<bool> {
    let path = table.paths.item("snapshot", new.id);
    let made = table.store.put_if_absent(&path, &new.to_json()?)?
        || match snapshot::get(table, new.id)? {
            Some(other) if !other.is_same(new) => return Ok(false),
            found => found.is_some(),
        };
    let _previous = table.expect(|| (new.id > 1).then(|| snapshot::ask(table, new.id - 1)));
    // Readers find the snapshot without the hint. On a distant store it goes out while the snapshot is being checked.
    let hint = |id| table.tolerate("writing the LATEST hint", snapshot::write_hint(table, snapshot::LATEST, id));
    if table.is_remote() {
        hint(new.id);
    }
    let previous = snapshot::stored(table, new.id - 1)?.filter(|_| made);
    let landed = parent.zip(previous).is_some_and(|(parent, previous)| parent.is_same(&previous))
        || landed_without_parent(table, new, entries)?;
    if landed {
        snapshot::note_genuine(table, new);
    } else if snapshot::is_stored(table, new)? {
        table.store.delete(&path)?;
    }
    match (landed, table.is_remote()) {
        (true, false) => hint(new.id),
        (false, true) => snapshot::ids(table)?.pop().into_iter().for_each(hint),
        _ => {}
    }
    Ok(landed)
}

fn landed_without_parent(table: &Context, new: &Snapshot, entries: &[Entry]) -> Result<bool> {
    let expired = || err!(Unavailable, "the snapshots around it expired meanwhile");
    let mut ids = snapshot::ids(table)?;
    if ids.last() <= Some(&new.id) {
        // Expiry leaves nothing before a snapshot that it takes but strays, and a rollback does.
        let older = Vec::from_iter(ids.iter().copied().filter(|id| *id < new.id));
        let landed = ids.last() == Some(&new.id)
            && snapshot::is_stored(table, new)?
            && (older.is_empty() || !was_rolled_back(table, new, &older)?);
        ids = snapshot::ids(table)?;
        if landed || ids.last() <= Some(&new.id) {
            return Ok(landed);
        }
    }
    let next = snapshot::stored(table, new.id + 1)?;
    match next.as_ref().map(|next| next.is_child_of(new)) {
        Some(Some(true)) => Ok(true),
        Some(None) => {
            let added = entries.iter().rfind(|entry| entry.is_add()).ok_or_else(expired)?;
            history::descends(table, new, &added.bucket_id(), &added.file)
        }
        // Expiry goes from old to new, so the next is its child for as long as a snapshot that landed is stored.
        _ if snapshot::is_stored(table, new)? => Ok(false),
        _ => match next {
            Some(next) if snapshot::get(table, next.id)?.is_some_and(|now| now.is_same(&next)) => Ok(false),
            _ => Err(expired()),
        },
    }
}

/// Whether the snapshots below `new`, which is the last and has lost its parent, are what a rollback left.
fn was_rolled_back(table: &Context, new: &Snapshot, older: &[i64]) -> Result<bool> {
    for id in older.iter().rev() {
        let (Some(this), previous) = (snapshot::stored(table, *id)?, snapshot::stored(table, id - 1)?) else {
            continue;
        };
        if this.lineage.is_none() || previous.is_some_and(|previous| this.is_child_of(&previous) == Some(true)) {
            return Ok(true);
        }
    }
    // A lone snapshot may be a stray or the rollback's target, but only a rollback deletes files that the last needs.
    let whole = || {
        let files = new.files(table)?;
        let manifests = new.manifests(table)?.into_iter().map(|manifest| Ok(table.paths.manifest(&manifest.name)));
        for path in manifests.chain(files.iter().map(|entry| table.file_path(&entry.bucket_id(), &entry.file))) {
            let path: String = path?;
            ensure!(table.store.exists(&path)?, NotFound, "{path} is missing");
        }
        Ok(())
    };
    Ok(if_found(whole())?.is_none())
}
