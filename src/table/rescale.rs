//! Rewrites partitions to another number of buckets, a partition at a time, and commits them together.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Kind, Table, compact};
use crate::commit::Replace;
use crate::compact::Goal;
use crate::error::{Code, Result};
use crate::expr::Expr;
use crate::maintain::partitions;
use crate::meta::envelope::Sealed;
use crate::meta::{BucketChange, Bucketing, Context, Entry, Message, Partition, Schema, Snapshot, index, snapshot};
use crate::options::Options;
use crate::read::{Planner, Selector, first_announced_level};
use crate::write::Writer;

/// With no condition on partitions, the count also becomes the table's option `bucket`.
pub fn rescale(table: &Context, buckets: i32, only: Option<&Expr>) -> Result<()> {
    ensure!(buckets > 0, Invalid, "a partition cannot have {buckets} buckets");
    let fixed = matches!(table.shape.bucketing, Bucketing::Fixed(_));
    ensure!(fixed, Invalid, "a table with 'bucket' = '-1' has no number of buckets to change");
    table.check_exists()?;
    let all = Expr::TRUE;
    let stale = || -> Result<Option<(Snapshot, Vec<Entry>)>> {
        let Some(latest) = snapshot::latest(table)? else { return Ok(None) };
        let mut files = Selector::new(table, only.unwrap_or(&all)).live(&latest)?;
        let stale = files.iter().filter(|entry| entry.total_buckets != buckets);
        let stale: foldhash::HashSet<_> = stale.map(|entry| entry.partition.clone()).collect();
        files.retain(|entry| stale.contains(&entry.partition));
        Ok(Some((latest, files)).filter(|_| !stale.is_empty()))
    };
    // An overwrite has no changelog, so the rows that one has yet to announce are compacted first.
    let mut found = stale()?;
    let current = Arc::new(table.with_latest_schema()?);
    let unannounced = |(_, files): &(Snapshot, Vec<Entry>)| {
        let files = files.iter().filter(|entry| entry.file.level < first_announced_level(&current));
        Vec::from_iter(files.map(Entry::bucket_id))
    };
    if let Some(ids) = found.as_ref().map(unannounced).filter(|ids| !ids.is_empty()) {
        compact::buckets(&current, ids, Goal::Full)?;
        found = stale()?;
    }
    let Some(found) = found else { return if only.is_none() { set_option(table, buckets) } else { Ok(()) } };
    ensure!(unannounced(&found).is_empty(), Conflict, "another job wrote to the table meanwhile");
    // Rows that were rewritten under a schema older than their own would lose the columns added since.
    rewrite(&Arc::new(table.with_latest_schema()?), &found.0, found.1, buckets, only.is_none())
}

fn set_option(table: &Context, buckets: i32) -> Result<()> {
    let updated = Schema::update(&*table.store, &table.paths, table.now(), |old| {
        let mut new = old.clone();
        new.options.insert("bucket".into(), buckets.to_string());
        Ok(new)
    });
    updated.map(drop)
}

fn rewrite(table: &Arc<Context>, from: &Snapshot, files: Vec<Entry>, buckets: i32, sets_option: bool) -> Result<()> {
    let mut by_partition: BTreeMap<Partition, Vec<Entry>> = BTreeMap::new();
    files.iter().for_each(|entry| by_partition.entry(entry.partition.clone()).or_default().push(entry.clone()));
    // Stored rows are finished: a NULL stays one, and a row's kind is not read from it again.
    let mut plain = Schema::clone(&table.schema);
    plain.fields.iter_mut().for_each(|field| field.default_value = None);
    let options = [("bucket", &*buckets.to_string()), ("rowkind.field", ""), ("write-only", "false")];
    let target = table.derive(plain.into(), &options.map(|(key, value)| (key.into(), value.into())).into())?;

    let mut messages = Vec::new();
    let work = || {
        for files in by_partition.into_values() {
            let splits = Planner { table, filter: &Expr::TRUE, kind: None }.rows_of(files, from)?;
            let mut writer = Writer::new(&target, &Options::from([("overwrite".into(), "true".into())]))?;
            Table::of(table.clone(), Kind::Stored)?
                .scan()
                .stream(splits, false, false)?
                .try_for_each(|batch| writer.write(&batch?))?;
            let mut message = Message::from_bytes(&writer.prepare(0, true)?)?;
            message.changes.iter_mut().for_each(|change| fold_compaction(table, change));
            messages.push(message);
        }
        let replaced = Replace::Unchanged(files, index::read(table, Some(from))?);
        // The option goes first, so that the snapshot's schema has it, and so has a branch that starts there.
        if sets_option {
            set_option(table, buckets)?;
        }
        partitions::replace(table, &replaced, &messages).inspect_err(|error| {
            if sets_option && error.code != Code::CommitUnknown {
                let before = table.schema.options.get("bucket").and_then(|text| text.trim().parse().ok());
                table.tolerate("restoring 'bucket'", set_option(table, before.unwrap_or(table.options.bucket)));
            }
        })
    };
    let result = work();
    if result.as_ref().is_err_and(|error| error.code != Code::CommitUnknown) {
        table.discard(messages.iter().flat_map(|message| &message.changes).flat_map(|change| change.written(table)));
    }
    result.map(drop)
}

/// Makes the compacted files the new ones, so that no snapshot has the rows on level 0, where a scan may not see them.
fn fold_compaction(table: &Context, change: &mut BucketChange) {
    let Some(compaction) = change.compaction.take_if(|compaction| compaction.deletions.is_none()) else { return };
    let rewritten = compaction.before.iter().filter(|old| compaction.after.iter().all(|new| new.name != old.name));
    table.discard(rewritten.map(|file| table.file_path(&change.bucket, file)));
    change.files.retain(|file| compaction.before.iter().all(|old| old.name != file.name));
    change.files.extend(compaction.after);
}
