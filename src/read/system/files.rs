//! The system tables of a snapshot's data files and partitions.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::history::listed;
use super::{SystemTable, int, text};
use crate::error::Result;
use crate::expr::Expr;
use crate::meta::{Context, Entry, Partition, Snapshot, index};
use crate::read::{Selector, scanned_snapshot};
use crate::types::text::{NANOS_PER_MILLI, java_string, sql_string};
use crate::types::{Datum, Kind, Row, binary_row};

pub const FILES: SystemTable = SystemTable {
    name: "files",
    columns: "partition STRING, bucket INT NOT NULL, file_path STRING NOT NULL, file_format STRING NOT NULL,
        schema_id BIGINT NOT NULL, level INT NOT NULL, record_count BIGINT NOT NULL,
        file_size_in_bytes BIGINT NOT NULL, min_key STRING, max_key STRING, null_value_counts STRING NOT NULL,
        min_value_stats STRING NOT NULL, max_value_stats STRING NOT NULL, min_sequence_number BIGINT,
        max_sequence_number BIGINT, creation_time TIMESTAMP(3), deleteRowCount BIGINT, file_source STRING,
        first_row_id BIGINT, write_cols ARRAY<STRING>",
    rows: |table| {
        let (mut entries, table) = (live(table, scanned_snapshot(table)?.as_ref())?, table.clone());
        entries.sort_by_key(Entry::bucket_id);
        Ok(Box::new(entries.into_iter().map(move |entry| file_row(&table, &entry))))
    },
};

fn live(table: &Context, snapshot: Option<&Snapshot>) -> Result<Vec<Entry>> {
    snapshot.map_or(Ok(Vec::new()), |snapshot| Selector::new(table, &Expr::TRUE).live(snapshot))
}

fn file_row(table: &Context, entry: &Entry) -> Result<Row> {
    let file = &entry.file;
    let key = |key: &Row| format!("[{}]", spell(key, &table.shape.key.kinds, java_string).join(", "));
    let (min_key, max_key) = table.shape.keyed().then(|| file.key_range(table)).transpose()?.unzip();
    let partition = spell(&entry.partition.values(table)?, &table.shape.partition.kinds, sql_string);
    let [nulls, min, max] = statistics(table, entry)?;
    Ok(vec![
        Datum::text(format!("{{{}}}", partition.join(", "))),
        int(i64::from(entry.bucket)),
        Datum::text(file.external_path.clone().map_or_else(|| table.file_path(&entry.bucket_id(), file), Ok)?),
        text(file.name.rsplit('.').next()),
        int(file.schema_id),
        int(i64::from(file.level)),
        int(file.rows),
        int(file.size),
        text(min_key.as_ref().map(key)),
        text(max_key.as_ref().map(key)),
        nulls,
        min,
        max,
        int(file.min_sequence),
        int(file.max_sequence),
        timestamp(file.created_millis),
        int(file.retractions),
        text(file.source.map(|source| if source == 0 { "APPEND" } else { "COMPACT" })),
        int(file.first_row_id),
    ])
}

fn timestamp(millis: Option<i64>) -> Datum<'static> {
    millis.map_or(Datum::Null, |millis| Datum::Int(i128::from(millis) * NANOS_PER_MILLI))
}

fn spell(values: &Row, kinds: &[Kind], spell: fn(&Datum<'_>, &Kind) -> Option<String>) -> Vec<String> {
    values.iter().zip(kinds).map(|(value, kind)| spell(value, kind).unwrap_or("null".into())).collect()
}

/// The counts of NULLs, the least values and the greatest, each as `{column=value, ...}`.
fn statistics(table: &Context, entry: &Entry) -> Result<[Datum<'static>; 3]> {
    let (file, schema) = (&entry.file, table.schema_by_id(entry.file.schema_id)?);
    let (stats, mut columns) = (&file.value_stats, BTreeMap::new());
    for field in &table.schema.fields {
        let stored = schema.fields.iter().position(|then| then.id == field.id);
        let known = |index: usize| {
            let (position, kind) = (file.stats_position(&schema, index)?, schema.fields[index].kind());
            let bound = |row| java_string(&binary_row::field(row, position, kind).ok()?, kind);
            let nulls = stats.nulls.as_ref().and_then(|nulls| *nulls.get(position)?);
            Some([nulls.map(|count| count.to_string()), bound(&stats.min), bound(&stats.max)])
        };
        let added_since = Some([Some(file.rows.to_string()), None, None]);
        columns.insert(&field.name, stored.map_or(added_since, known).unwrap_or_default());
    }
    Ok([0, 1, 2].map(|part| {
        let pairs = columns.iter().map(|(name, parts)| format!("{name}={}", parts[part].as_deref().unwrap_or("null")));
        Datum::text(format!("{{{}}}", Vec::from_iter(pairs).join(", ")))
    }))
}

pub const PARTITIONS: SystemTable = SystemTable {
    name: "partitions",
    columns: "partition STRING, record_count BIGINT NOT NULL, file_size_in_bytes BIGINT NOT NULL,
        file_count BIGINT NOT NULL, last_update_time TIMESTAMP(3), created_at TIMESTAMP(3), created_by STRING,
        updated_by STRING, options STRING, total_buckets INT NOT NULL, done BOOLEAN NOT NULL,
        deleted_record_count BIGINT",
    rows: |table| {
        let (snapshot, mut partitions) = (scanned_snapshot(table)?, HashMap::<Partition, Vec<Entry>>::default());
        for entry in live(table, snapshot.as_ref())? {
            partitions.entry(entry.partition.clone()).or_default().push(entry);
        }
        let mut deleted = HashMap::<Partition, Option<i64>>::default();
        for file in index::read(table, snapshot.as_ref())?.iter() {
            let sum = deleted.entry(file.partition.clone()).or_insert(Some(0));
            *sum = file.ranges.iter().flatten().map(|range| range.deleted_rows).chain([*sum]).sum();
        }
        let ordered = partitions.into_iter().map(|(partition, entries)| Ok((partition.values(table)?, entries)));
        listed(ordered.collect::<Result<BTreeMap<_, _>>>()?, |(values, entries)| {
            let deleted = deleted.get(&entries[0].partition).copied().unwrap_or(Some(0));
            Ok(partition_row(table, &values, &entries, deleted))
        })
    },
};

fn partition_row(table: &Context, values: &Row, entries: &[Entry], deleted: Option<i64>) -> Row {
    let parts = table.schema.partition_keys.iter().zip(values).zip(&table.shape.partition.kinds);
    let parts = parts.map(|((name, value), kind)| {
        format!("{name}={}", sql_string(value, kind).as_ref().unwrap_or(&table.options.default_partition))
    });
    let files = || entries.iter().map(|entry| &entry.file);
    vec![
        Datum::text(Vec::from_iter(parts).join("/")),
        int(files().map(|file| file.rows).sum::<i64>()),
        int(files().map(|file| file.size).sum::<i64>()),
        int(entries.len() as i64),
        timestamp(files().filter_map(|file| file.created_millis).max()),
        Datum::Null,
        Datum::Null,
        Datum::Null,
        Datum::Null,
        int(entries.last().map(|entry| i64::from(entry.total_buckets))),
        int(0),
        int(deleted),
    ]
}
