//! Refuses a schema whose columns and options do not go together, before it is stored.

use foldhash::HashSet;

use crate::compact::Lifetime;
use crate::datafile::{check_writable, is_reserved};
use crate::error::Result;
use crate::maintain::{AutoTags, partitions};
use crate::merge::Merger;
use crate::meta::{Bucketing, Context, Partition};
use crate::options::{self, Access, ChangelogProducer, MergeEngine, Names, refuse_missing_features};
use crate::read::check_start;
use crate::types::{Kind, check_members, find_column};
use crate::write::default_of;

pub fn validate(table: &Context) -> Result<()> {
    refuse_missing_features(&table.options.all, Access::Write)?;
    columns(table)?;
    buckets(table)?;
    merging(table)?;
    partitions::check_expiry(table)?;
    AutoTags::new(table)?;
    Lifetime::new(table)?;
    check_start(table)?;
    unused(table)?;
    let options = &table.options;
    options.check_retention()?;
    ensure!(options.target_file_rows != Some(0), Invalid, "option 'target-file-row-num' must be above 0");
    ensure!(options.compaction_trigger > 0, Invalid, "option 'num-sorted-run.compaction-trigger' must be above 0");
    ensure!(options.top_level() > 0, Invalid, "option 'num-levels' must be above 1");
    check_writable(table)
}

/// Options that only Java acts on. It could not open a table in which they are wrong.
fn unused(table: &Context) -> Result<()> {
    let (all, schema) = (&table.options.all, &table.schema);
    let is = |key, value| options::get::<bool>(all, key).map(|set| set == Some(value));
    let (keyed, clusters) = (table.shape.keyed(), is("clustering.incremental", true)?);
    let sorts_by = all.get("manifest-sort.partition-field").filter(|name| !name.is_empty());
    let can_sort = sorts_by.map_or(!schema.partition_keys.is_empty(), |name| schema.partition_keys.contains(name));
    let can_cluster = table.shape.bucketing == Bucketing::None
        || !keyed && is("bucket-append-ordered", false)? && !table.options.deletion_vectors;
    for (wrong, key, needs) in [
        (is("manifest-sort.enabled", true)? && !can_sort, "manifest-sort.enabled", "a partition column to sort by"),
        (
            is("table-read.sequence-number.enabled", true)? && !keyed,
            "table-read.sequence-number.enabled",
            "a primary key",
        ),
        (clusters && !can_cluster, "clustering.incremental", "an append table whose rows have no order"),
    ] {
        ensure!(!wrong, Invalid, "option '{key}' needs {needs}");
    }
    for key in all.keys().filter(|key| key.starts_with("file-index.") && key.ends_with(".columns")) {
        for name in options::get::<Names>(all, key)?.unwrap_or_default().0 {
            // `m[a]` is the value of a map's key.
            let column = name.split_once('[').map_or(&*name, |(map, _)| map);
            find_column(&schema.fields, column).map_err(|error| error.within(format_args!("option '{key}'")))?;
        }
    }
    Ok(())
}

fn columns(table: &Context) -> Result<()> {
    let fields = &table.schema.fields;
    ensure!(!fields.is_empty(), Invalid, "a table needs a column");
    check_members(fields)?;
    fields.iter().try_for_each(|field| default_of(field).map(drop))?;
    if let Some(field) =
        fields.iter().find(|field| is_reserved(&field.name) && (table.shape.keyed() || field.name.starts_with('_')))
    {
        return Err(err!(Invalid, "the column name '{}' is reserved", field.name));
    }
    Partition::check_nameable(table)?;
    for key in table.options.all.keys() {
        let Some((names, option)) = key.strip_prefix("fields.").and_then(|rest| rest.split_once('.')) else { continue };
        let is_row = fields.iter().any(|field| field.name == names && matches!(field.kind(), Kind::Row(_)));
        ensure!(!(is_row && option.contains('.')), Invalid, "option '{key}' cannot name a member of a ROW");
        let dotted = fields.iter().any(|field| key.starts_with(&format!("fields.{}.", field.name)));
        for name in names.split(',').filter(|_| !dotted) {
            find_column(fields, name.trim()).map_err(|error| error.within(format_args!("option '{key}'")))?;
        }
    }
    Ok(())
}

fn buckets(table: &Context) -> Result<()> {
    let (schema, keys) = (&table.schema, &table.options.bucket_key.0);
    let fixed = matches!(table.shape.bucketing, Bucketing::Fixed(_));
    ensure!(fixed || keys.is_empty(), Invalid, "option 'bucket-key' needs 'bucket' to be a number of buckets");
    ensure!(
        !fixed || !table.shape.bucket_key.indexes.is_empty(),
        Invalid,
        "a table with buckets and no primary key needs 'bucket-key'"
    );
    for key in keys {
        ensure!(!schema.partition_keys.contains(key), Invalid, "'bucket-key' cannot hold the partition column '{key}'");
        ensure!(
            !table.shape.keyed() || schema.primary_keys.contains(key),
            Invalid,
            "'bucket-key' holds '{key}', which 'primary-key' does not"
        );
    }
    let periodic = table.options.full_compaction_commits.is_some();
    ensure!(
        !periodic || table.shape.bucketing != Bucketing::None,
        Invalid,
        "option 'full-compaction.delta-commits' needs buckets"
    );
    Ok(())
}

fn merging(table: &Context) -> Result<()> {
    let (options, fields) = (&table.options, &table.schema.fields);
    let (producer, first_row) = (options.changelog_producer, options.merge_engine == MergeEngine::FirstRow);
    if let Some(name) = &options.row_kind_field {
        let column = find_column(fields, name).map_err(|error| error.within("'rowkind.field'"))?;
        ensure!(fields[column].kind().is_string(), Invalid, "'rowkind.field' names '{name}', which is no string");
    }
    if !table.shape.keyed() {
        ensure!(producer == ChangelogProducer::None, Invalid, "option 'changelog-producer' needs a primary key");
        ensure!(!options.follow_overwrites, Invalid, "option 'streaming-read-overwrite' needs a primary key");
    }
    let compacted_changelog = matches!(producer, ChangelogProducer::Lookup | ChangelogProducer::FullCompaction);
    let sequences = &options.sequence_fields.0;
    let clashes = [
        (options.follow_overwrites && compacted_changelog, "'streaming-read-overwrite'", "this 'changelog-producer'"),
        (
            options.full_compaction_commits.is_some() && producer == ChangelogProducer::Lookup,
            "'full-compaction.delta-commits'",
            "'changelog-producer' = 'lookup'",
        ),
        (
            first_row && !matches!(producer, ChangelogProducer::None | ChangelogProducer::Lookup),
            "'merge-engine' = 'first-row'",
            "this 'changelog-producer'",
        ),
        (first_row && !sequences.is_empty(), "'merge-engine' = 'first-row'", "'sequence.field'"),
        (first_row && options.deletion_vectors, "'merge-engine' = 'first-row'", "'deletion-vectors.enabled'"),
        (
            options.deletion_vectors && producer == ChangelogProducer::FullCompaction,
            "'deletion-vectors.enabled'",
            "'changelog-producer' = 'full-compaction'",
        ),
        (
            table.shape.bucketing == Bucketing::CrossPartition && !sequences.is_empty(),
            "'sequence.field'",
            "a 'primary-key' that lacks a partition column",
        ),
        (sequences.iter().collect::<HashSet<_>>().len() < sequences.len(), "a column of 'sequence.field'", "itself"),
    ];
    if let Some((_, one, other)) = clashes.iter().find(|(clashes, ..)| *clashes) {
        return Err(err!(Invalid, "{one} cannot be used with {other}"));
    }
    for name in sequences {
        find_column(fields, name).map_err(|error| error.within("'sequence.field'"))?;
        let aggregated = options.of_column::<String>(name, "aggregate-function")?.is_some();
        ensure!(!aggregated, Invalid, "'sequence.field' names '{name}', which has an 'aggregate-function'");
    }
    if table.shape.keyed() { Merger::validate(table) } else { Ok(()) }
}
