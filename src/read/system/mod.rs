//! The system tables that describe a table, with Java Paimon's names and columns.

mod files;
mod history;

use std::sync::Arc;

use arrow::array::new_null_array;
use chrono::NaiveDateTime;

use crate::error::Result;
use crate::meta::Context;
use crate::runtime::Lane;
use crate::types::text::{local_time, nanos_of};
use crate::types::{Batch, Batches, DataType, Datum, Field, Kind, Row, to_array};

const BATCH_ROWS: usize = 4096;

pub struct SystemTable {
    pub name: &'static str,
    columns: &'static str,
    rows: fn(&Arc<Context>) -> Result<Lane<Row>>,
}

pub const SYSTEM_TABLES: &[SystemTable] = &[
    history::SNAPSHOTS,
    history::SCHEMAS,
    history::OPTIONS,
    history::TAGS,
    history::BRANCHES,
    history::CONSUMERS,
    files::FILES,
    files::PARTITIONS,
];

impl SystemTable {
    pub fn fields(&self) -> Result<Vec<Field>> {
        let mut row: DataType = format!("ROW<{}>", self.columns).parse()?;
        row.assign_ids(&mut -1);
        Ok(if let Kind::Row(fields) = row.kind { fields } else { Vec::new() })
    }

    /// All of its columns and rows.
    pub fn read(&self, table: &Arc<Context>) -> Result<Batches> {
        let (fields, mut rows) = (self.fields()?, (self.rows)(table)?);
        let mut next = move || {
            let rows = rows.by_ref().take(BATCH_ROWS).collect::<Result<Vec<_>>>()?;
            let column = |(index, field): (usize, &Field)| match field.kind() {
                kind if kind.is_nested() => Ok(new_null_array(&kind.to_arrow(), rows.len())),
                kind => to_array(kind, rows.iter().map(|row| row[index].clone())),
            };
            let columns = fields.iter().enumerate().map(column).collect::<Result<_>>()?;
            Ok((!rows.is_empty()).then_some(Batch { columns, rows: rows.len() }))
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }
}

fn int(value: impl Into<Option<i64>>) -> Datum<'static> {
    value.into().map_or(Datum::Null, |value| Datum::Int(value.into()))
}

fn text(value: Option<impl Into<String>>) -> Datum<'static> {
    value.map_or(Datum::Null, Datum::text)
}

fn time(value: Option<NaiveDateTime>) -> Datum<'static> {
    value.map_or(Datum::Null, |value| Datum::Int(nanos_of(value)))
}

/// What the process's clocks showed at a time.
fn clock(millis: i64) -> Datum<'static> {
    time(local_time(millis))
}
