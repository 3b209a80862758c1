//! The system tables of snapshots, schemas, options and references.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::{SystemTable, clock, int, text, time};
use crate::error::Result;
use crate::meta::{Context, Schema, Snapshot, consumers, references, snapshot};
use crate::runtime::Lane;
use crate::types::{Datum, Field, Row};

pub const SNAPSHOTS: SystemTable = SystemTable {
    name: "snapshots",
    columns: "snapshot_id BIGINT NOT NULL, schema_id BIGINT NOT NULL, commit_user STRING NOT NULL,
        commit_identifier BIGINT NOT NULL, commit_kind STRING NOT NULL, commit_time TIMESTAMP(3) NOT NULL,
        base_manifest_list STRING NOT NULL, delta_manifest_list STRING NOT NULL, changelog_manifest_list STRING,
        total_record_count BIGINT, delta_record_count BIGINT, changelog_record_count BIGINT, watermark BIGINT,
        next_row_id BIGINT, operation STRING, writer_version STRING",
    rows: |table| {
        let (ids, table) = (snapshot::ids(table)?, table.clone());
        let stored = ids.into_iter().filter_map(move |id| snapshot::get(&table, id).transpose());
        Ok(Box::new(stored.map(|snapshot| snapshot.map(snapshot_row))))
    },
};

fn snapshot_row(snapshot: Snapshot) -> Row {
    vec![
        int(snapshot.id),
        int(snapshot.schema_id),
        Datum::text(snapshot.commit_user),
        int(snapshot.commit_identifier),
        Datum::text(format!("{:?}", snapshot.commit_kind).to_uppercase()),
        clock(snapshot.time_millis),
        Datum::text(snapshot.base_manifest_list),
        Datum::text(snapshot.delta_manifest_list),
        text(snapshot.changelog_manifest_list),
        int(snapshot.total_record_count),
        int(snapshot.delta_record_count),
        int(snapshot.changelog_record_count),
        int(snapshot.watermark),
        int(snapshot.next_row_id),
        text(snapshot.others.get("operation").and_then(Value::as_str)),
        text(snapshot.others.get("writerVersion").and_then(Value::as_str)),
    ]
}

pub const SCHEMAS: SystemTable = SystemTable {
    name: "schemas",
    columns: "schema_id BIGINT NOT NULL, fields STRING NOT NULL, partition_keys STRING NOT NULL,
        primary_keys STRING NOT NULL, options STRING NOT NULL, comment STRING, update_time TIMESTAMP(3) NOT NULL",
    rows: |table| {
        listed(table.paths.list_ids(&*table.store, "schema")?, |id| {
            let schema = Schema::read(&*table.store, &table.paths, id)?;
            Ok(vec![
                int(schema.id),
                Datum::text(Value::from_iter(schema.fields.iter().map(Field::to_json)).to_string()),
                Datum::text(serde_json::to_string(&schema.partition_keys)?),
                Datum::text(serde_json::to_string(&schema.primary_keys)?),
                Datum::text(serde_json::to_string(&schema.options)?),
                text(schema.comment),
                clock(schema.time_millis),
            ])
        })
    },
};

pub const OPTIONS: SystemTable = SystemTable {
    name: "options",
    columns: "key STRING NOT NULL, value STRING NOT NULL",
    rows: |table| {
        let options = table.with_latest_schema()?.schema.options.clone();
        listed(options, |(key, value)| Ok(vec![Datum::text(key), Datum::text(value)]))
    },
};

pub const TAGS: SystemTable = SystemTable {
    name: "tags",
    columns: "tag_name STRING NOT NULL, snapshot_id BIGINT NOT NULL, schema_id BIGINT NOT NULL,
        commit_time TIMESTAMP(3) NOT NULL, record_count BIGINT, create_time TIMESTAMP(3), time_retained STRING",
    rows: |table| {
        listed(references::tags(table)?, |(name, tag)| {
            let (created, retained) = tag.retention().unzip();
            Ok(vec![
                Datum::text(name),
                int(tag.id),
                int(tag.schema_id),
                clock(tag.time_millis),
                int(tag.total_record_count),
                time(created),
                text(retained.map(iso_duration)),
            ])
        })
    },
};

/// Such as `PT25H30M`.
fn iso_duration(duration: Duration) -> String {
    let whole = duration.as_secs();
    let seconds = Duration::new(whole % 60, duration.subsec_nanos()).as_secs_f64();
    let parts = [((whole / 3600) as f64, 'H'), ((whole / 60 % 60) as f64, 'M'), (seconds, 'S')];
    let shown = parts.iter().filter(|(count, unit)| *count > 0.0 || duration.is_zero() && *unit == 'S');
    shown.fold("PT".into(), |text, (count, unit)| format!("{text}{count}{unit}"))
}

pub const BRANCHES: SystemTable = SystemTable {
    name: "branches",
    columns: "branch_name STRING NOT NULL, create_time TIMESTAMP(3) NOT NULL",
    rows: |table| listed(references::branch_names(table)?, |name| branch_row(table, name)),
};

/// An object store keeps no time for a directory, so a branch is as old as its first schema file.
fn branch_row(table: &Arc<Context>, name: String) -> Result<Row> {
    let schemas = table.store.list(&table.paths.on_branch(&name)?.dir("schema"))?;
    Ok(vec![Datum::text(name), clock(schemas.iter().map(|file| file.modified_millis).min().unwrap_or(0))])
}

pub const CONSUMERS: SystemTable = SystemTable {
    name: "consumers",
    columns: "consumer_id STRING NOT NULL, next_snapshot_id BIGINT NOT NULL",
    rows: |table| listed(consumers::all(table)?, |(id, next)| Ok(vec![Datum::text(id), int(next)])),
};

pub(super) fn listed<T>(items: impl IntoIterator<Item = T>, row: impl Fn(T) -> Result<Row>) -> Result<Lane<Row>> {
    Ok(Box::new(Vec::from_iter(items.into_iter().map(row)).into_iter()))
}
