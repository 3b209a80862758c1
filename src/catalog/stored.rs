//! Refuses a new schema under which the rows that a table already holds would be lost or misread.

use foldhash::HashMap;

use crate::error::Result;
use crate::expr::Expr;
use crate::meta::{Context, Schema, Snapshot, index, manifest, snapshot};
use crate::options::TableOptions;
use crate::types::{Field, Kind, can_cast};

/// `table` has the new schema, which is not yet stored.
pub fn check(old: &Schema, table: &Context) -> Result<()> {
    let Some(latest) = snapshot::latest(table)? else { return Ok(()) };
    let (new, then, now) = (&*table.schema, TableOptions::parse(old.options.clone())?, &table.options);
    if let Some(key) = old.changed_layout(new) {
        return Err(err!(Invalid, "option '{key}' cannot be changed so once the table has a snapshot"));
    }
    for (key, before, after) in [
        ("ignore-delete", then.ignore_delete, now.ignore_delete),
        ("ignore-update-before", then.ignore_update_before, now.ignore_update_before),
    ] {
        ensure!(after || !before, Invalid, "option '{key}' cannot be turned off: stored rows may rely on it");
    }
    for field in table.shape.bucket_key.indexes.iter().map(|column| &new.fields[*column]) {
        let same = old.fields.iter().all(|old| old.id != field.id || old.kind() == field.kind());
        ensure!(same, Invalid, "column '{}' cannot change its type: 'bucket-key' holds it", field.name);
    }
    if then.deletion_vectors != now.deletion_vectors {
        deletion_vectors(table, &latest, then.deletion_vectors_modifiable)?;
    }
    old.changed_merging(new)?.map_or(Ok(()), |key| require_compacted(table, &latest, key))?;
    // A file is cast straight from the type that it was written with.
    if old.fields != new.fields {
        for id in table.paths.list_ids(&*table.store, "schema")? {
            members(&Schema::read(&*table.store, &table.paths, id)?.fields, &new.fields, &old.fields)?;
        }
    }
    Ok(())
}

fn deletion_vectors(table: &Context, latest: &Snapshot, modifiable: bool) -> Result<()> {
    const KEY: &str = "deletion-vectors.enabled";
    ensure!(
        modifiable || table.options.deletion_vectors_modifiable,
        Invalid,
        "option '{KEY}' can be changed only with 'deletion-vectors.modifiable' = 'true'"
    );
    let vectors = index::read(table, Some(latest))?.iter().any(|file| file.ranges.iter().flatten().next().is_some());
    ensure!(
        !vectors,
        Invalid,
        "option '{KEY}' cannot be changed while there are deletion vectors: compact fully first"
    );
    Ok(())
}

/// Each bucket must be one sorted run above level 0, so that no key has two versions.
fn require_compacted(table: &Context, latest: &Snapshot, key: &str) -> Result<()> {
    let mut levels = HashMap::default();
    for entry in manifest::live_entries(table, latest, &Expr::TRUE, &mut |_| Ok(table.shape.keyed()))? {
        let level = *levels.entry(entry.bucket_id()).or_insert(entry.file.level);
        ensure!(level > 0 && level == entry.file.level, Invalid, "compact the table fully before changing '{key}'");
    }
    Ok(())
}

/// Checks the casts from the `stored` fields to the `new`, where those differ from the `current`.
fn members(stored: &[Field], new: &[Field], current: &[Field]) -> Result<()> {
    new.iter().try_for_each(|field| {
        let same = |other: &&Field| other.id == field.id;
        let Some((stored, current)) = stored.iter().find(same).zip(current.iter().find(same)) else { return Ok(()) };
        cast(stored.kind(), field.kind(), current.kind())
            .map_err(|error| error.within(format_args!("column '{}'", field.name)))
    })
}

fn cast(stored: &Kind, new: &Kind, current: &Kind) -> Result<()> {
    match (stored, new, current) {
        _ if new == current || new == stored => Ok(()),
        (Kind::Row(stored), Kind::Row(new), Kind::Row(current)) => members(stored, new, current),
        (Kind::Array(stored), Kind::Array(new), Kind::Array(current))
        | (Kind::Map(_, stored), Kind::Map(_, new), Kind::Map(_, current)) => {
            cast(&stored.kind, &new.kind, &current.kind)
        }
        _ if can_cast(stored, new) => Ok(()),
        _ => Err(err!(Invalid, "older files hold it as {stored}, from which there is no cast to {new}")),
    }
}
