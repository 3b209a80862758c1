//! Expires the oldest snapshots, and the changelogs that outlive them, with the files that only they need.

use super::garbage::{Garbage, removed_by};
use crate::error::{Result, despite_expiry};
use crate::meta::{CommitKind, Context, Entry, Snapshot, changelogs, consumers, references, snapshot};
use crate::options::{ChangelogProducer, Retention};
use crate::runtime::millis;

/// Gives the number of snapshots that expired.
pub fn expire(table: &Context, latest: i64) -> Result<u64> {
    let options = &table.options;
    options.check_retention()?;
    options.consumer_expiry.map_or(Ok(()), |silence| consumers::expire(table, silence))?;
    let Some(mut earliest) = (latest > options.retain_min).then(|| snapshot::earliest_id(table)).transpose()?.flatten()
    else {
        return Ok(0);
    };
    // The hint may be ahead after a rollback that was cut short.
    while earliest > 1 && snapshot::exists(table, earliest - 1)? {
        earliest -= 1;
    }
    let heeds_consumers = !(options.consumers_keep_only_changelogs && options.keeps_changelogs());
    let end = first_kept(table, options.snapshot_retention(), earliest, latest, heeds_consumers)?;
    let expired = if end > earliest { expire_snapshots(table, earliest, end)? } else { 0 };
    if options.keeps_changelogs()
        && let [first, .., last] = changelogs::ids(table)?[..]
    {
        let end = first_kept(table, options.changelog_retention(), first, latest, true)?.min(last);
        if end > first {
            expire_changelogs(table, first, end)?;
        }
    }
    Ok(expired)
}

fn first_kept(table: &Context, keep: Retention, earliest: i64, latest: i64, heeds_consumers: bool) -> Result<i64> {
    let limit = (latest - keep.min + 1).min(earliest.saturating_add(table.options.expire_limit));
    let old = table.now().saturating_sub(millis(keep.time));
    let mut end = (latest - keep.max + 1).max(earliest).min(limit);
    // A snapshot's age counts from when the next one replaced it, since a reader may have chosen it until then.
    while end < limit && changelogs::or_snapshot(table, end + 1)?.is_none_or(|next| next.time_millis < old) {
        end += 1;
    }
    if end > earliest
        && heeds_consumers
        && let Some(next) = consumers::all(table)?.into_iter().map(|(_, next)| next).min().filter(|next| *next <= end)
    {
        // A consumer that follows an overwrite reads the replaced rows from the snapshot before it.
        let overwrite = snapshot::get(table, next)?.is_some_and(|next| next.commit_kind == CommitKind::Overwrite);
        end = next - i64::from(overwrite && table.shape.keyed());
    }
    Ok(end)
}

fn expire_snapshots(table: &Context, earliest: i64, end: i64) -> Result<u64> {
    let Some(Expiry { expired, removed, mut garbage }) = despite_expiry(|| plan(table, earliest, end))? else {
        return Ok(0);
    };
    if table.options.keeps_changelogs() {
        changelogs::add(table, &expired)?;
    }
    // The snapshots go first and in order, so that every one that is stored is whole, and whoever tags one can tell
    // whether it was in time. If this is cut short, their files are left as orphans.
    expired.iter().try_for_each(|snapshot| table.store.delete(&table.paths.item("snapshot", snapshot.id)))?;
    table.tolerate("writing the EARLIEST hint", snapshot::write_hint(table, snapshot::EARLIEST, end));
    despite_expiry(|| spare_references(table, &mut garbage, expired[0].id..end, &removed))?;
    garbage.delete(table)?;
    log!(table.runtime, Info, "{}: expired snapshots {} to {}", table.paths.branch_root(), expired[0].id, end - 1);
    Ok(expired.len() as u64)
}

struct Expiry {
    expired: Vec<Snapshot>,
    /// The data files that the first snapshot to be kept no longer holds.
    removed: Vec<Entry>,
    garbage: Garbage,
}

/// `None` if another job has expired them all meanwhile.
fn plan(table: &Context, earliest: i64, end: i64) -> Result<Option<Expiry>> {
    let snapshots = snapshot::get_all(table, &Vec::from_iter(earliest..=end))?;
    let Some((kept, expired @ [first, ..])) = snapshots.split_last().filter(|(kept, _)| kept.id == end) else {
        return Ok(None);
    };
    let keeps_changelogs = table.options.keeps_changelogs();
    let keeps_deltas = keeps_changelogs && table.options.changelog_producer == ChangelogProducer::None;
    // What the first snapshot removed went when it became the first.
    let mut removed = removed_by(table, &snapshots[usize::from(first.id > 1)..])?;
    removed.retain(|entry| !keeps_deltas || entry.file.is_compacted());
    let mut garbage = gather(table, expired, &removed)?;
    garbage.spare_metadata(table, kept)?;
    for snapshot in expired.iter().filter(|_| keeps_changelogs) {
        garbage.spare_changelog(table, snapshot, keeps_deltas)?;
    }
    // A tag or a branch that cannot be read stops it before anything has changed.
    spare_references(table, &mut garbage.clone(), first.id..end, &removed)?;
    Ok(Some(Expiry { expired: expired.to_vec(), removed, garbage }))
}

fn expire_changelogs(table: &Context, earliest: i64, end: i64) -> Result<()> {
    let expired =
        (earliest..end).filter_map(|id| changelogs::get(table, id).transpose()).collect::<Result<Vec<_>>>()?;
    let first_snapshot = snapshot::earliest_id(table)?.map(|id| snapshot::get(table, id)).transpose()?.flatten();
    // If either is gone, another job is further on.
    let Some((kept, first_snapshot)) = changelogs::get(table, end)?.zip(first_snapshot) else { return Ok(()) };
    if first_snapshot.id < end {
        return Ok(());
    }
    let mut removed = removed_by(table, &expired)?;
    removed.retain(|entry| !entry.file.is_compacted());
    let mut garbage = gather(table, &expired, &removed)?;
    garbage.spare_changelog(table, &kept, true)?;
    garbage.spare_metadata(table, &first_snapshot)?;
    let tags = spare_references(table, &mut garbage, earliest..end, &removed)?;
    if let Some((_, next_tag)) = tags.iter().find(|(_, tag)| tag.id >= end) {
        garbage.spare_metadata(table, next_tag)?;
    }
    garbage.delete(table).and_then(|()| changelogs::remove(table, &expired))
}

fn gather(table: &Context, expired: &[Snapshot], removed: &[Entry]) -> Result<Garbage> {
    let mut garbage = Garbage::default();
    garbage.add_files(table, removed)?;
    expired.iter().try_for_each(|snapshot| garbage.add_metadata(table, snapshot)).map(|()| garbage)
}

/// Takes out of the garbage of some expiring snapshots what tags and other branches need, and gives the tags.
fn spare_references(
    table: &Context,
    garbage: &mut Garbage,
    ids: std::ops::Range<i64>,
    removed: &[Entry],
) -> Result<Vec<(String, Snapshot)>> {
    let references::Holders { tags, pins } = references::holders(table)?;
    garbage.spare_pins(table, &pins)?;
    // A file lives through one stretch of snapshots, so of the older tags only the newest can share it, unless Java's
    // `rollback_to_as_latest` has brought back an older tag's files.
    let newest_older = tags.partition_point(|(_, tag)| tag.id < ids.start).saturating_sub(1);
    let oldest_file = removed.iter().map(|entry| entry.file.created_at()).min();
    for (index, (_, tag)) in tags.iter().enumerate().take_while(|(_, (_, tag))| tag.id < ids.end) {
        if index >= newest_older || oldest_file.is_some_and(|made| made <= Some(tag.time_millis)) {
            garbage.spare_state(table, tag)?;
        } else {
            garbage.spare_indexes(table, tag)?;
        }
    }
    garbage.spare_other_branches(table).map(|()| tags)
}
