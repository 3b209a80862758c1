//! Paimon features that Forebay lacks, known by the option that turns each on.

use super::Options;
use crate::error::Result;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

/// Options, each with the values that leave its feature off, that change what a read returns.
const CHANGE_READS: &[(&str, &str)] = &[
    ("type", "table materialized-table"),
    ("file.format", "parquet avro orc"),
    ("changelog-file.format", "parquet avro orc"),
    ("data-evolution.enabled", "false"),
    ("blob-field", ""),
    ("blob-descriptor-field", ""),
    ("blob-view-field", ""),
    ("video-frame-field", ""),
    ("vector-field", ""),
    ("primary-key.nullable", "false"),
    ("chain-table.enabled", "false"),
    ("scan.fallback-branch", ""),
    ("scan.primary-branch", ""),
    ("scan.bucket", ""),
    ("incremental-to-auto-tag", ""),
    ("query-auth.enabled", "false"),
    ("pk-clustering-override", "false"),
    ("sequence.snapshot-ordering", "false"),
    ("sequence.auto-padding", "none"),
];

/// Options that only a writer must obey.
const CHANGE_WRITES: &[(&str, &str)] = &[
    ("bucket-function.type", "default"),
    ("manifest.format", "avro"),
    ("row-tracking.enabled", "false"),
    ("upsert-key", ""),
    ("tag.callbacks", ""),
    ("log.system", "none"),
    ("commit.last-safe-snapshot", ""),
    ("commit.strict-mode.last-safe-snapshot", ""),
    ("visibility-callback.enabled", "false"),
    ("partition.idle-time-to-done", ""),
    ("partition.end-input-to-done", "false"),
    ("commit.callbacks", ""),
    ("metadata.iceberg.storage", "disabled"),
    ("cross-partition-upsert.index-ttl", ""),
    ("pk-vector.index.columns", ""),
    ("pk-btree.index.columns", ""),
    ("pk-bitmap.index.columns", ""),
    ("pk-multivalue.index.columns", ""),
    ("pk-fm.index.columns", ""),
    ("pk-full-text.index.columns", ""),
];

pub fn refuse_missing_features(options: &Options, access: Access) -> Result<()> {
    let (list, action) = match access {
        Access::Read => (CHANGE_READS, "use"),
        Access::Write => (CHANGE_WRITES, "write"),
    };
    for (key, value) in options {
        let value = value.trim();
        let listed =
            list.iter().any(|(name, off)| name == key && !off.split(' ').any(|off| value.eq_ignore_ascii_case(off)));
        let postponed = key == "bucket" && value == "-2";
        let shredded = key.ends_with(".map.storage-layout") && !value.eq_ignore_ascii_case("default");
        let of_column = key.starts_with("fields.") && (shredded || key.ends_with(".default-value"));
        ensure!(!postponed, Unsupported, "Forebay cannot {action} a table with postponed buckets ('bucket' = '-2')");
        ensure!(!(listed || of_column), Unsupported, "Forebay cannot {action} a table with '{key}' = '{value}'");
    }
    Ok(())
}

/// The refused options as Markdown.
pub fn reference() -> String {
    let mut text = String::new();
    for (title, list) in [("Reading and writing", CHANGE_READS), ("Writing", CHANGE_WRITES)] {
        text += &format!("\n### {title}\n\n| Option | Refused |\n|---|---|\n");
        for (key, off) in list {
            let when =
                if off.is_empty() { "if set".into() } else { format!("unless `{}`", off.replace(' ', "` or `")) };
            text += &format!("| `{key}` | {when} |\n");
        }
    }
    text
}
