//! Expires the oldest snapshots by the table's retention options, with the files that only they need.

use super::garbage::{Garbage, removed_by};
use crate::error::Result;
use crate::meta::{CommitKind, Context, consumers, references, snapshot};
use crate::runtime::millis;

/// Gives the number of snapshots that expired.
pub fn expire(table: &Context, latest: i64) -> Result<u64> {
    let options = &table.options;
    ensure!(
        (1..=options.retain_max).contains(&options.retain_min),
        Invalid,
        "option 'snapshot.num-retained.min' must be at least 1, and at most 'snapshot.num-retained.max'"
    );
    options.consumer_expiry.map_or(Ok(()), |silence| consumers::expire(table, silence))?;
    let Some(earliest) = (latest > options.retain_min).then(|| snapshot::earliest_id(table)).transpose()?.flatten()
    else {
        return Ok(0);
    };
    let limit = (latest - options.retain_min + 1).min(earliest.saturating_add(options.expire_limit));
    let old = table.now().saturating_sub(millis(options.retain_time));
    let mut end = (latest - options.retain_max + 1).max(earliest).min(limit);
    // A snapshot's age counts from when the next one replaced it, since a reader may have chosen it until then.
    while end < limit && snapshot::get(table, end + 1)?.is_none_or(|next| next.time_millis < old) {
        end += 1;
    }
    if end <= earliest {
        return Ok(0);
    }
    if let Some(next) = consumers::all(table)?.into_iter().map(|(_, next)| next).min().filter(|next| *next <= end) {
        // A consumer that follows an overwrite reads the replaced rows from the snapshot before it.
        let overwrite = snapshot::get(table, next)?.is_some_and(|next| next.commit_kind == CommitKind::Overwrite);
        end = next - i64::from(overwrite && table.shape.keyed());
    }
    expire_range(table, earliest, end)
}

fn expire_range(table: &Context, earliest: i64, end: i64) -> Result<u64> {
    let snapshots =
        (earliest..=end).filter_map(|id| snapshot::get(table, id).transpose()).collect::<Result<Vec<_>>>()?;
    // Another job may have expired them all meanwhile.
    let Some((kept, expired @ [first, ..])) = snapshots.split_last().filter(|(kept, _)| kept.id == end) else {
        return Ok(0);
    };
    let mut garbage = Garbage::default();
    // What the first snapshot removed went when it became the first.
    garbage.add_files(table, &removed_by(table, &snapshots[usize::from(first.id > 1)..])?)?;
    expired.iter().try_for_each(|snapshot| garbage.add_metadata(table, snapshot))?;
    garbage.spare_metadata(table, kept)?;
    // A file lives through one stretch of snapshots, so of the older tags only the newest can share it.
    let tags = references::tags(table)?;
    let sharing = &tags[tags.partition_point(|(_, tag)| tag.id < first.id).saturating_sub(1)..];
    sharing.iter().filter(|(_, tag)| tag.id < end).try_for_each(|(_, tag)| garbage.spare_state(table, tag))?;
    garbage.spare_other_branches(table)?;
    garbage.delete(table)?;
    expired.iter().try_for_each(|snapshot| table.store.delete(&table.paths.item("snapshot", snapshot.id)))?;
    snapshot::write_hint(table, snapshot::EARLIEST, end)?;
    log!(table.runtime, Info, "{}: expired snapshots {} to {}", table.paths.branch_root(), first.id, end - 1);
    Ok(expired.len() as u64)
}
