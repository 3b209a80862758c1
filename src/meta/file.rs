//! What a manifest records about one data or changelog file.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::expr::Bounds;
use crate::types::{Datum, Kind, binary_row};

pub type Files = Vec<Arc<DataFile>>;

/// The most bytes or rows in a file, under which sums over a table's files cannot overflow.
const MAX_COUNT: i64 = 1 << 42;

fn count<'a, D: serde::Deserializer<'a>>(input: D) -> Result<i64, D::Error> {
    let count = i64::deserialize(input)?;
    let refusal = || serde::de::Error::custom(format_args!("a file cannot have {count} bytes or rows"));
    (0..=MAX_COUNT).contains(&count).then_some(count).ok_or_else(refusal)
}

/// Fields that later Paimon versions added are optional.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DataFile {
    #[serde(rename = "_FILE_NAME")]
    pub name: String,
    #[serde(rename = "_FILE_SIZE", deserialize_with = "count")]
    pub size: i64,
    #[serde(rename = "_ROW_COUNT", deserialize_with = "count")]
    pub rows: i64,
    #[serde(rename = "_MIN_KEY")]
    pub min_key: Bytes,
    #[serde(rename = "_MAX_KEY")]
    pub max_key: Bytes,
    #[serde(rename = "_KEY_STATS")]
    pub key_stats: Stats,
    #[serde(rename = "_VALUE_STATS")]
    pub value_stats: Stats,
    #[serde(rename = "_MIN_SEQUENCE_NUMBER")]
    pub min_sequence: i64,
    #[serde(rename = "_MAX_SEQUENCE_NUMBER")]
    pub max_sequence: i64,
    #[serde(rename = "_SCHEMA_ID")]
    pub schema_id: i64,
    #[serde(rename = "_LEVEL")]
    pub level: i32,
    #[serde(rename = "_EXTRA_FILES")]
    pub extra_files: Vec<String>,
    /// What its writer's clock showed, in the writer's time zone, as if that were UTC.
    #[serde(rename = "_CREATION_TIME")]
    pub created_millis: Option<i64>,
    /// The number of -U and -D rows.
    #[serde(rename = "_DELETE_ROW_COUNT")]
    pub retractions: Option<i64>,
    #[serde(rename = "_EMBEDDED_FILE_INDEX")]
    pub embedded_index: Option<Bytes>,
    /// 0 from a writer, 1 from a compaction.
    #[serde(rename = "_FILE_SOURCE")]
    pub source: Option<i32>,
    /// The columns that `value_stats` covers, if not all.
    #[serde(rename = "_VALUE_STATS_COLS")]
    pub stats_columns: Option<Vec<String>>,
    #[serde(rename = "_EXTERNAL_PATH")]
    pub external_path: Option<String>,
    #[serde(rename = "_FIRST_ROW_ID")]
    pub first_row_id: Option<i64>,
    #[serde(rename = "_WRITE_COLS")]
    pub written_columns: Option<Vec<String>>,
}

impl DataFile {
    /// Promotion deletes a file and adds it again under the same name, so the level is part of its identity.
    pub fn identity(&self) -> (&str, i32) {
        (&self.name, self.level)
    }

    /// Orders a bucket's files from the oldest: from the highest level down, and then level 0 by sequence number.
    pub fn age(&self) -> impl Ord + use<'_> {
        (std::cmp::Reverse(self.level), self.max_sequence, &self.name)
    }

    /// When it was made, if its writer had this process's time zone.
    pub fn created_at(&self) -> Option<i64> {
        crate::types::text::millis_of_local(chrono::DateTime::from_timestamp_millis(self.created_millis?)?.naive_utc())
    }

    /// Where `value_stats` has the column at `index` of `schema`, which is the file's own.
    pub fn stats_position(&self, schema: &super::Schema, index: usize) -> Option<usize> {
        match &self.stats_columns {
            Some(names) => names.iter().position(|name| *name == schema.fields[index].name),
            None => (binary_row::field_count(&self.value_stats.min) == schema.fields.len()).then_some(index),
        }
    }

    /// Whether a compaction is known to have written it.
    pub fn is_compacted(&self) -> bool {
        self.source == Some(1)
    }

    pub fn may_hold_retractions(&self) -> bool {
        self.retractions != Some(0)
    }

    pub fn memory(&self) -> usize {
        let rows = self.min_key.len() + self.max_key.len() + self.embedded_index.as_ref().map_or(0, Bytes::len);
        size_of::<DataFile>() + 256 + self.name.len() + rows + self.key_stats.memory() + self.value_stats.memory()
    }
}

/// Bounds as stored BinaryRows, and counts of NULLs, for some columns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stats {
    #[serde(rename = "_MIN_VALUES")]
    pub min: Bytes,
    #[serde(rename = "_MAX_VALUES")]
    pub max: Bytes,
    #[serde(rename = "_NULL_COUNTS")]
    pub nulls: Option<Vec<Option<i64>>>,
}

impl Stats {
    pub fn new(kinds: &[Kind], min: &[Datum<'_>], max: &[Datum<'_>], nulls: Vec<Option<i64>>) -> Stats {
        Stats { min: binary_row::serialize(kinds, min), max: binary_row::serialize(kinds, max), nulls: Some(nulls) }
    }

    /// `rows` is the number of rows that the statistics cover, if known.
    pub fn bounds(&self, index: usize, kind: &Kind, rows: Option<i64>) -> Bounds<'_> {
        let nulls = self.nulls.as_ref().and_then(|nulls| *nulls.get(index)?);
        // Java's versions disagree on how bytes compare, and statistics that do not parse prove nothing.
        let bound = |row| -> Result<Datum<'_>> {
            if kind.is_binary() { Ok(Datum::Null) } else { binary_row::field(row, index, kind) }
        };
        Bounds::new(bound(&self.min).unwrap_or(Datum::Null), bound(&self.max).unwrap_or(Datum::Null), nulls, rows)
    }

    pub fn memory(&self) -> usize {
        self.min.len() + self.max.len() + 16 * self.nulls.as_ref().map_or(0, Vec::len)
    }
}
