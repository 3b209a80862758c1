//! Makes, deletes and fast-forwards branches. A branch has its own schemas, snapshots and tags over shared files.

use super::garbage::release;
use super::tags;
use crate::commit::rewind;
use crate::error::{Result, if_found};
use crate::meta::{Context, MAIN_BRANCH, Snapshot, changelogs, consumers, references, snapshot};

/// Makes a branch that starts at a tag, with the schemas up to the tag's, or an empty one with all schemas.
pub fn create(table: &Context, name: &str, tag_name: Option<&str>) -> Result<()> {
    let branch = references::branch(table, name)?;
    let reserved = name == MAIN_BRANCH || name.bytes().all(|byte| byte.is_ascii_digit());
    let unspellable = name.contains('$') || name != name.trim();
    ensure!(
        !reserved && !unspellable,
        Invalid,
        "'{name}' cannot name a branch: it is '{MAIN_BRANCH}' or a number, holds a $, or has a space at an end"
    );
    let tag = tag_name.map(|name| references::require_tag(table, name).map(|tag| (name, tag))).transpose()?;
    let mut ids = schema_ids(table)?;
    ids.retain(|id| tag.as_ref().is_none_or(|(_, tag)| *id <= tag.schema_id));
    // Whoever makes the first schema has the name.
    let first = ids.first().ok_or_else(|| err!(NotFound, "{} has no schema", table.paths.branch_root()))?;
    let bytes = table.store.get(&table.paths.item("schema", first))?;
    let claimed = table.store.put_if_absent(&branch.paths.item("schema", first), &bytes)?;
    ensure!(claimed, Exists, "the table already has a branch '{name}'");
    let fill = || {
        copy_schemas(table, &branch, &ids)?;
        let Some((name, tag)) = &tag else { return Ok(()) };
        tags::put(&branch, name, tag)?;
        rewind::adopt(&branch, [tag])?;
        // Whoever deleted the tag meanwhile may not have seen the branch.
        references::require_tag(table, name).map(drop)
    };
    fill().inspect_err(|_| drop(unlink(&branch)))
}

fn schema_ids(table: &Context) -> Result<Vec<i64>> {
    table.paths.list_ids(&*table.store, "schema")
}

fn copy_schemas(from: &Context, to: &Context, ids: &[i64]) -> Result<()> {
    for id in ids {
        let (bytes, path) = (from.store.get(&from.paths.item("schema", id))?, to.paths.item("schema", id));
        if if_found(to.store.get(&path))?.as_ref() != Some(&bytes) {
            to.store.replace(&path, &bytes, true)?;
        }
    }
    Ok(())
}

fn unlink(branch: &Context) -> Result<()> {
    // If this is cut short, what remains must not give a new branch of the same name a history.
    let dirs = [branch.paths.dir("snapshot"), branch.paths.dir("tag"), branch.paths.branch_root().into()];
    dirs.iter().try_for_each(|dir| branch.store.delete_dir(dir))
}

/// A branch beside the main one and beside the table's own.
fn other(table: &Context, name: &str) -> Result<Context> {
    let branch = references::branch(table, name)?;
    let is_own = branch.paths.branch_root() == table.paths.branch_root();
    ensure!(name != MAIN_BRANCH && !is_own, Invalid, "'{name}' is the main branch, or the one that is open");
    let exists = references::branch_names(table)?.iter().any(|known| known == name);
    ensure!(exists, NotFound, "the table has no branch '{name}'");
    Ok(branch)
}

/// Deletes a branch, and the files that only it held.
pub fn delete(table: &Context, name: &str) -> Result<()> {
    let branch = other(table, name)?;
    release(
        table,
        |garbage| {
            garbage.add_changelogs(&branch, &changelogs::all(&branch)?)?;
            garbage.add_states(&branch, &snapshot::all(&branch)?)?;
            garbage.add_states(&branch, references::tags(&branch)?.iter().map(|(_, tag)| tag))
        },
        || unlink(&branch),
    )
}

/// Gives the table the branch's history, in place of its own from where the two part. It can be repeated if cut short.
pub fn fast_forward(table: &Context, name: &str) -> Result<()> {
    let branch = other(table, name)?;
    let (ours, theirs) = (snapshot::all(table)?, snapshot::all(&branch)?);
    let (our_tags, their_tags) = (references::tags(table)?, references::tags(&branch)?);
    let first = theirs.first().ok_or_else(|| err!(Invalid, "branch '{name}' has no snapshot to fast-forward to"))?;
    let fork = last_shared(states(&ours, &our_tags), states(&theirs, &their_tags));
    // Older snapshots stay only if they lead up to the branch's, since expiry takes each to descend from the last.
    let kept = last_shared(ours.iter(), theirs.iter());
    let (kept_tags, lost_tags) = our_tags.split_at(our_tags.partition_point(|(_, tag)| tag.id <= fork));
    let stranded = lost_tags.iter().find(|(_, tag)| tag.id < first.id);
    let clashing = kept_tags.iter().find(|(name, tag)| {
        their_tags.iter().any(|(their_name, their_tag)| their_name == name && !their_tag.is_same(tag))
    });
    if let Some((tag, _)) = stranded.or(clashing) {
        return Err(err!(Conflict, "tag '{tag}' has no place in the history of branch '{name}': delete it first"));
    }
    let lost_changelogs = if kept == 0 { changelogs::all(table)? } else { Vec::new() };
    release(
        table,
        |garbage| {
            garbage.add_changelogs(table, &lost_changelogs)?;
            garbage.add_states(table, ours.iter().filter(|snapshot| snapshot.id > kept))?;
            garbage.add_states(table, lost_tags.iter().map(|(_, tag)| tag))
        },
        || {
            consumers::rewind(table, fork)?;
            lost_tags.iter().try_for_each(|(name, _)| tags::unlink(table, name))?;
            changelogs::remove(table, &lost_changelogs)?;
            rewind::remove_after(table, kept)?;
            let ids = schema_ids(&branch)?;
            for id in schema_ids(table)?.iter().rev().take_while(|id| ids.last().is_some_and(|last| *id > last)) {
                table.store.delete(&table.paths.item("schema", id))?;
            }
            copy_schemas(&branch, table, &ids)?;
            rewind::adopt(table, theirs.iter().filter(|snapshot| snapshot.id > kept))?;
            let mut new_tags = their_tags.iter().filter(|(name, _)| kept_tags.iter().all(|(kept, _)| kept != name));
            new_tags.try_for_each(|(name, tag)| tags::put(table, name, tag))
        },
    )
}

fn states<'a>(snapshots: &'a [Snapshot], tags: &'a [(String, Snapshot)]) -> impl Iterator<Item = &'a Snapshot> {
    snapshots.iter().chain(tags.iter().map(|(_, tag)| tag))
}

/// The id of the newest snapshot that is among both, or 0.
fn last_shared<'a>(ours: impl Iterator<Item = &'a Snapshot>, theirs: impl Iterator<Item = &'a Snapshot>) -> i64 {
    let lists: foldhash::HashSet<_> = ours.map(|snapshot| &snapshot.delta_manifest_list).collect();
    theirs.filter(|snapshot| lists.contains(&snapshot.delta_manifest_list)).map(|shared| shared.id).max().unwrap_or(0)
}
