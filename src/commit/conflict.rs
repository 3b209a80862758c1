//! The ways in which new rows can clash with what another writer has committed since their writer looked.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;

use crate::datafile::{Bucket, Purpose};
use crate::error::Result;
use crate::expr::Expr;
use crate::merge::{Merger, sections};
use crate::meta::hash_index::{self, Hashes};
use crate::meta::{
    BucketId, BucketState, Context, DataFile, Files, IndexFile, Message, Partition, Placement, View, deletions,
};

pub fn check_bucket_count(table: &Context, view: &View, id: &BucketId, buckets: i32) -> Result<()> {
    let mut counts = view.buckets(&id.partition).filter_map(|(_, state)| state.total_buckets);
    match counts.find(|count| *count != buckets && buckets > 0) {
        Some(count) => Err(err!(
            Conflict,
            "{} holds files for 'bucket' = '{count}', not '{buckets}': rescale or overwrite it first",
            table.partition_dir(&id.partition)?
        )),
        None => Ok(()),
    }
}

/// Files of an older schema are read by field id, and are safe unless an option that places or merges rows has changed.
pub fn check_schemas<'a>(table: &Context, files: impl Iterator<Item = &'a Arc<DataFile>>) -> Result<()> {
    let latest = super::publish::latest_schema_id(table)?;
    for id in BTreeSet::from_iter(files.map(|file| file.schema_id).filter(|id| *id < latest)) {
        let (then, now) = (table.schema_by_id(id)?, table.schema_by_id(latest)?);
        if let Some(key) = then.changed_layout(&now).or(then.changed_merging(&now)?) {
            return Err(err!(
                Conflict,
                "option '{key}' changed after the writer was opened; open the table again and write the rows again"
            ));
        }
    }
    Ok(())
}

/// A commit's version of a key must be newer than the stored ones. Ranges of sequence numbers and keys settle that
/// unless two writers have raced, and only then are the keys themselves compared.
pub fn check_sequences(table: &Arc<Context>, id: &BucketId, state: &BucketState, new: &Files) -> Result<()> {
    let Some(first) = new.iter().map(|file| file.min_sequence).min() else { return Ok(()) };
    let mut files = Vec::from_iter(state.files.iter().filter(|file| file.max_sequence >= first).cloned());
    if files.is_empty() || !table.shape.keyed() || !table.options.sequence_fields.0.is_empty() {
        return Ok(());
    }
    files.extend(new.iter().cloned());
    let (bucket, merger) = (Bucket::new(table, id, deletions::locate(&state.deletions)), Merger::new(table, [])?);
    for section in sections(table, &files)? {
        let is_new = Vec::from_iter(section.files.iter().map(|file| new.iter().any(|new| Arc::ptr_eq(file, new))));
        if !is_new.contains(&true) || !is_new.contains(&false) {
            continue;
        }
        let mut windows = bucket.windows(&section, &merger, &Arc::new(Expr::TRUE), Purpose::Versions)?;
        while let Some(versions) = windows.next_window()? {
            for group in merger.group(&versions)?.iter() {
                let sequences = |new: bool| {
                    let rows = group.iter().filter(|row| is_new[versions.origin(**row).file] == new);
                    rows.map(|row| versions.sequences[*row as usize]).collect::<Vec<_>>()
                };
                let clash = group.len() > 1
                    && sequences(true).first().zip(sequences(false).last()).is_some_and(|(new, old)| new <= old);
                ensure!(
                    !clash,
                    Conflict,
                    "another writer changed the same key in {} first; reopen the writer and write the rows again",
                    table.bucket_dir(id)?
                );
            }
        }
    }
    Ok(())
}

/// The hashes that a dynamic bucket gains must be in no other bucket of its partition.
pub fn check_hashes<'a>(
    table: &Context,
    id: &BucketId,
    old: &Hashes,
    new: &Hashes,
    others: impl Iterator<Item = &'a IndexFile>,
) -> Result<()> {
    let mut gained = None;
    for other in others {
        let gained = gained.get_or_insert_with(|| new.filter_by(old, false));
        let clash = !gained.filter_by(&*hash_index::read(table, Some(other))?, true).as_slice().is_empty();
        ensure!(
            !clash,
            Conflict,
            "another writer put a key of {} in bucket {} first; reopen the writer and write the rows again",
            table.bucket_dir(id)?,
            other.bucket
        );
    }
    Ok(())
}

/// Rows that were placed across partitions must follow just the rows that their writer knew of. `replaced` holds the
/// partitions that the commit deletes.
pub fn check_placements(
    table: &Context,
    view: &View,
    messages: &[&Message],
    replaced: &HashSet<Partition>,
) -> Result<()> {
    let mut earlier = 0u64;
    for message in messages {
        let Some(placement) = &message.placement else { continue };
        let commits = Placement::commits_since(table, &placement.base, view.snapshot().cloned())?;
        let added = commits.map(|commits| commits.iter().fold(earlier, |sum, commit| sum.wrapping_add(commit.added)));
        ensure!(
            added == Some(placement.follows),
            Conflict,
            "the table's rows are not those that the writer knew of, and with a 'primary-key' that lacks a partition \
             column it takes one writer at a time; reopen the writer and write the rows again"
        );
        if let Some(kept) = placement.displaces.iter().find(|partition| !replaced.contains(*partition)) {
            let name = kept.name(table)?;
            return Err(err!(Invalid, "the overwrite has a key that is also in {name}, which it does not replace"));
        }
        earlier = earlier.wrapping_add(Placement::fingerprint(message.changes.iter().flat_map(|change| &change.files)));
    }
    Ok(())
}
