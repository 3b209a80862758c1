//! Makes, renames and deletes tags. A tag is a copy of a snapshot's file, and keeps that snapshot's rows readable.

use std::time::Duration;

use super::garbage::release;
use crate::error::{Code, Result};
use crate::meta::{CommitKind, Context, Snapshot, check_name, references, snapshot};
use crate::runtime::millis;
use crate::types::text::{local_time, millis_of_local};

const RESTORER: &str = "rollback-to-as-latest-";

/// Tags a snapshot, or the latest. A snapshot that has expired can be tagged while another tag holds it.
pub fn create(table: &Context, name: &str, id: Option<i64>, retained: Option<Duration>) -> Result<()> {
    let tagged = match id {
        Some(id) => references::snapshot_or_tag(table, id)?,
        None => snapshot::latest(table)?.ok_or_else(|| err!(NotFound, "the table has no snapshot to tag"))?,
    };
    let retention = local_time(table.now()).zip(retained.or(table.options.tag_retention));
    let tag = tagged.with_retention(retention);
    // Whoever deletes files first removes the snapshot or tag that held them, and then looks for pins. So either that job
    // sees this pin, or this one sees that it is too late, before there is a tag that has lost files.
    let pin = references::new_pin_path(table);
    table.store.replace(&pin, &tag.to_json()?, true)?;
    let is_held =
        snapshot::is_stored(table, &tag)? || references::tags(table)?.iter().any(|(_, held)| held.is_same(&tag));
    let made = match is_held {
        true => put(table, name, &tag),
        false => Err(err!(NotFound, "snapshot {} expired while it was being tagged", tag.id)),
    };
    // After a failure of the store, the tag may yet appear.
    if !made.as_ref().is_err_and(|error| error.code == Code::Unavailable) {
        table.discard([Ok(pin)]);
    }
    made
}

pub(super) fn put(table: &Context, name: &str, tag: &Snapshot) -> Result<()> {
    check_name("tag", name)?;
    let (path, bytes) = (table.paths.item("tag", name), tag.to_json()?);
    // A store that retries may find the file of its own first try, whose reply was lost.
    let made = !table.store.exists(&path)?
        && (table.store.put_if_absent(&path, &bytes)? || Snapshot::read(table, &path)?.to_json()? == bytes);
    ensure!(made, Exists, "the table already has a tag '{name}'");
    if table.options.tag_success_file {
        let times = serde_json::json!({ "creationTime": table.now(), "modificationTime": table.now() });
        table.store.replace(&success_file(table, name), &serde_json::to_vec_pretty(&times)?, true)?;
    }
    Ok(())
}

fn success_file(table: &Context, name: &str) -> String {
    format!("{}/tag-success-file/{name}_SUCCESS", table.paths.dir("tag"))
}

pub(super) fn unlink(table: &Context, name: &str) -> Result<()> {
    if table.options.tag_success_file {
        table.store.delete(&success_file(table, name))?;
    }
    table.store.delete(&table.paths.item("tag", name))
}

pub fn rename(table: &Context, name: &str, new_name: &str) -> Result<()> {
    put(table, new_name, &references::require_tag(table, name)?).and_then(|()| unlink(table, name))
}

/// Deletes a tag, and the files that only it held.
pub fn delete(table: &Context, name: &str) -> Result<()> {
    check_name("tag", name)?;
    ensure!(table.store.exists(&table.paths.item("tag", name))?, NotFound, "the table has no tag '{name}'");
    if let Ok(tag) = references::require_tag(table, name) {
        ensure!(
            !guards_restored_files(table, &tag)?,
            Conflict,
            "tag '{name}' holds files that a later snapshot restored, until the snapshots before that one expire"
        );
    }
    release(
        table,
        |garbage| {
            let tag = references::require_tag(table, name)?;
            if snapshot::is_stored(table, &tag)? { Ok(()) } else { garbage.add_states(table, [&tag]) }
        },
        || unlink(table, name),
    )
}

/// Java's `rollback_to_as_latest` adds a tag's files again, which the expiry of the snapshot that removed them would
/// delete.
fn guards_restored_files(table: &Context, tag: &Snapshot) -> Result<bool> {
    let restores = |later: &Snapshot| {
        later.commit_kind == CommitKind::Overwrite
            && later.commit_user.starts_with(RESTORER)
            && later.id > tag.id
            && later.total_record_count == tag.total_record_count
    };
    Ok(snapshot::all(table)?.iter().skip(1).any(restores))
}

/// Deletes the tags whose time has passed, and gives their names.
pub fn expire(table: &Context) -> Result<Vec<String>> {
    let mut expired = Vec::new();
    for (name, tag) in references::tags(table)? {
        let end = tag.retention().and_then(|(made, kept)| millis_of_local(made)?.checked_add(millis(kept)));
        if end.is_some_and(|end| end <= table.now()) && !guards_restored_files(table, &tag)? {
            delete(table, &name)?;
            expired.push(name);
        }
    }
    Ok(expired)
}
