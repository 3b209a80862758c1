//! A partition's identity, and the name of its directory.

use arrow::array::ArrayRef;
use bytes::Bytes;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Context;
use crate::error::Result;
use crate::expr::{Expr, Filter, Literal, Op};
use crate::options::Options;
use crate::types::text::{is_blank, java_string, sql_string};
use crate::types::{Cells, Datum, Kind, Row, binary_row, find_column};

/// The partition columns' values as a stored BinaryRow.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Partition(pub Bytes);

impl Partition {
    /// The partitions that rows with these values lie in, and for each row the index of its own.
    pub fn of_rows(kinds: &[Kind], columns: &[ArrayRef], rows: usize) -> (Vec<Partition>, Vec<u32>) {
        if kinds.is_empty() {
            return (vec![Partition(binary_row::serialize(&[], &[]))], vec![0; rows]);
        }
        let cells = Vec::from_iter(columns.iter().map(Cells::new));
        let (mut encoder, mut partitions) = (binary_row::Encoder::new(kinds), Vec::new());
        let mut indexes = HashMap::<Vec<u8>, u32>::default();
        let index_of = |row| {
            let encoded = encoder.encode(cells.iter().map(|cells| cells.get(row)));
            indexes.get(encoded).copied().unwrap_or_else(|| {
                partitions.push(Partition(binary_row::stored(cells.len(), encoded)));
                *indexes.entry(encoded.into()).or_insert(partitions.len() as u32 - 1)
            })
        };
        let partition_of = (0..rows).map(index_of).collect();
        (partitions, partition_of)
    }

    pub fn values(&self, table: &Context) -> Result<Row> {
        let kinds = &table.shape.partition.kinds;
        let values = binary_row::deserialize(&self.0, kinds)?;
        let is_bad_text = |(value, kind): (&Datum<'_>, &Kind)| {
            !kind.is_binary() && matches!(value, Datum::Bytes(text) if str::from_utf8(text).is_err())
        };
        ensure!(!values.iter().zip(kinds).any(is_bad_text), Corrupt, "a stored partition value is not UTF-8");
        Ok(values)
    }

    /// The path below the table, such as `dt=20240108/hour=3`. Empty if the table has no partitions.
    pub fn name(&self, table: &Context) -> Result<String> {
        let parts = table.schema.partition_keys.iter().zip(self.texts(table)?);
        Ok(Vec::from_iter(parts.map(|(name, text)| format!("{}={}", escape(name), escape(&text)))).join("/"))
    }

    /// The values as its name has them, but not escaped.
    pub fn texts(&self, table: &Context) -> Result<Vec<String>> {
        Partition::check_nameable(table)?;
        let (legacy, mut texts) = (table.options.legacy_partition_names, Vec::new());
        for ((name, kind), value) in
            table.schema.partition_keys.iter().zip(&table.shape.partition.kinds).zip(self.values(table)?)
        {
            let text = if legacy { java_string(&value, kind) } else { sql_string(&value, kind) };
            ensure!(text.is_some() || value.is_null(), Invalid, "a value of partition column '{name}' is out of range");
            let text = text.filter(|text| !is_blank(text));
            texts.push(text.unwrap_or_else(|| table.options.default_partition.clone()));
        }
        Ok(texts)
    }

    /// Java's legacy name for a value of bytes is the address of an array, which no reader can find again.
    pub fn check_nameable(table: &Context) -> Result<()> {
        for (name, kind) in table.schema.partition_keys.iter().zip(&table.shape.partition.kinds) {
            ensure!(
                !(table.options.legacy_partition_names && kind.is_binary()),
                Unsupported,
                "partition column '{name}' of type {kind} needs 'partition.legacy-name' = 'false'"
            );
        }
        Ok(())
    }

    /// What is left of `filter` for this partition's rows.
    pub fn narrow(&self, table: &Context, filter: &Expr) -> Result<Expr> {
        let columns = &table.shape.partition;
        filter.given(&columns.indexes, &self.values(table)?, &columns.kinds)
    }

    /// The condition that `column = value` pairs state. The default partition's name stands for NULL.
    pub fn filter_from_spec(table: &Context, spec: &Options) -> Result<Expr> {
        let test = |(name, value): (&String, &String)| {
            let column = find_column(&table.schema.fields, name)?;
            ensure!(table.shape.partition.position(column).is_some(), Invalid, "'{name}' is not a partition column");
            let is_null = *value == table.options.default_partition;
            let filter = if is_null {
                Filter::is_null(name)
            } else {
                Filter::compare(name, Op::Eq, Literal::Text(value.clone()))
            };
            filter.bind(&table.schema.fields)
        };
        Ok(Expr::and(spec.iter().map(test).collect::<Result<Vec<_>>>()?))
    }
}

/// Hive's escaping, which leaves all but some ASCII as it is.
pub fn escape(text: &str) -> String {
    let special = |c: char| c.is_ascii_control() || "\"#%'*/:=?\\{}[]^".contains(c);
    text.chars().map(|c| if special(c) { format!("%{:02X}", c as u32) } else { c.into() }).collect()
}
