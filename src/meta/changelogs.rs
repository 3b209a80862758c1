//! Changelogs that outlive their snapshots: the files `changelog/changelog-N`, each a copy of an expired snapshot's.
//!
//! Only what a follower reads of it is kept: its changelog, or in a table that has none, the files that it adds.

use super::{Context, Snapshot, snapshot};
use crate::error::{Result, if_found};

const KIND: &str = "changelog";

pub fn ids(table: &Context) -> Result<Vec<i64>> {
    table.paths.list_ids(&*table.store, KIND)
}

pub fn get(table: &Context, id: i64) -> Result<Option<Snapshot>> {
    if_found(Snapshot::read(table, &table.paths.item(KIND, id)))
}

/// Oldest first.
pub fn all(table: &Context) -> Result<Vec<Snapshot>> {
    ids(table)?.into_iter().filter_map(|id| get(table, id).transpose()).collect()
}

/// A snapshot whose changes can be read, though it may have expired. The copy is made before the snapshot goes.
pub fn or_snapshot(table: &Context, id: i64) -> Result<Option<Snapshot>> {
    match snapshot::get(table, id)? {
        None if table.options.keeps_changelogs() => get(table, id),
        found => Ok(found),
    }
}

/// The first snapshot whose changes can be read.
pub fn earliest_id(table: &Context) -> Result<Option<i64>> {
    let kept = if table.options.keeps_changelogs() { ids(table)?.first().copied() } else { None };
    kept.map_or_else(|| snapshot::earliest_id(table), |id| Ok(Some(id)))
}

pub fn add(table: &Context, expired: &[Snapshot]) -> Result<()> {
    for copy in expired {
        table.store.replace(&table.paths.item(KIND, copy.id), &copy.to_json()?, true)?;
    }
    write_hints(table)
}

pub fn remove<'a>(table: &Context, changelogs: impl IntoIterator<Item = &'a Snapshot>) -> Result<()> {
    let paths = Vec::from_iter(changelogs.into_iter().map(|changelog| table.paths.item(KIND, changelog.id)));
    paths.iter().try_for_each(|path| table.store.delete(path))?;
    if paths.is_empty() { Ok(()) } else { write_hints(table) }
}

/// Java reads them.
fn write_hints(table: &Context) -> Result<()> {
    let ids = ids(table)?;
    [(snapshot::EARLIEST, ids.first()), (snapshot::LATEST, ids.last())].into_iter().try_for_each(|(hint, id)| {
        let path = format!("{}/{hint}", table.paths.dir(KIND));
        id.map_or_else(|| table.store.delete(&path), |id| table.store.replace(&path, id.to_string().as_bytes(), false))
    })
}
