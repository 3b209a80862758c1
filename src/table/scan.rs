//! What a host wants to read, and the plan for it.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};

use super::{Follower, Stream};
use crate::error::Result;
use crate::expr::{Expr, Filter};
use crate::meta::Context;
use crate::meta::envelope::Sealed;
use crate::read::{self, Query, Split};
use crate::types::{find_column, row_kind};

#[derive(Clone)]
pub struct Scan {
    pub(super) table: Arc<Context>,
    columns: Vec<usize>,
    pub(super) filter: Arc<Expr>,
    pub(super) limit: Option<u64>,
}

/// A snapshot's splits.
pub struct Plan {
    /// 0 if the table has none.
    pub snapshot: i64,
    pub splits: Vec<PlannedSplit>,
}

pub struct PlannedSplit {
    /// What [`Scan::read_splits`] takes, in any process.
    pub bytes: Vec<u8>,
    /// Such as `dt=20240108`.
    pub partition: String,
    pub bucket: i32,
    pub files: usize,
    /// The rows in the files, before any are merged, deleted or filtered.
    pub rows: i64,
    pub file_bytes: i64,
}

impl Plan {
    pub(super) fn new(table: &Context, snapshot: i64, splits: &[Split]) -> Result<Plan> {
        let planned = |split: &Split| {
            Ok(PlannedSplit {
                bytes: split.to_bytes()?,
                partition: split.bucket.partition.name(table)?,
                bucket: split.bucket.bucket,
                files: split.files.len(),
                rows: split.files.iter().map(|file| file.rows).sum(),
                file_bytes: split.files.iter().map(|file| file.size).sum(),
            })
        };
        Ok(Plan { snapshot, splits: splits.iter().map(planned).collect::<Result<_>>()? })
    }
}

impl Scan {
    pub(super) fn new(table: Arc<Context>) -> Scan {
        Scan { columns: Vec::from_iter(0..table.schema.fields.len()), table, filter: Arc::new(Expr::TRUE), limit: None }
    }

    /// Replaces the columns to read. With none, batches carry only their row counts.
    pub fn select(&mut self, columns: &[&str]) -> Result<()> {
        self.columns =
            columns.iter().map(|name| find_column(&self.table.schema.fields, name)).collect::<Result<_>>()?;
        Ok(())
    }

    /// Adds a condition that every row must meet.
    pub fn filter(&mut self, filter: &Filter) -> Result<()> {
        self.filter = Arc::new(Expr::and([Expr::clone(&self.filter), filter.bind(&self.table.schema.fields)?]));
        Ok(())
    }

    pub fn limit(&mut self, rows: u64) {
        self.limit = Some(rows);
    }

    fn splits(&self) -> Result<(i64, Vec<Split>)> {
        let planned = read::scan_splits(&self.table, &self.filter, None)?;
        if planned.0 == 0 { self.table.check_exists().map(|()| planned) } else { Ok(planned) }
    }

    pub fn read(&self) -> Result<Stream> {
        self.stream(self.splits()?.1, false, self.limit.is_some())
    }

    pub fn plan(&self) -> Result<Plan> {
        self.splits().and_then(|(snapshot, splits)| Plan::new(&self.table, snapshot, &splits))
    }

    /// Reads splits in order. The order of a split's rows is the same on every read.
    pub fn read_splits(&self, splits: &[&[u8]]) -> Result<Stream> {
        let splits = splits.iter().map(|bytes| Split::from_bytes(bytes)).collect::<Result<Vec<_>>>()?;
        let kinds = splits.iter().any(|split| split.kind.is_some());
        ensure!(
            splits.iter().all(|split| split.kind.is_some() == kinds),
            Invalid,
            "a scan's splits and a follower's cannot be read together"
        );
        self.stream(splits, kinds, false)
    }

    /// `position` is one that an earlier follower gave.
    pub fn follow(&self, position: Option<i64>) -> Result<Follower> {
        Follower::new(self.clone(), position)
    }

    pub(super) fn stream(&self, splits: Vec<Split>, kinds: bool, hurry: bool) -> Result<Stream> {
        read::check_newer_files(&self.table, self.columns.iter().copied().chain(self.filter.columns()), &splits)?;
        let query = Query { columns: self.columns.clone(), filter: self.filter.clone(), hurry };
        Ok(Stream::new(
            self.schema(kinds),
            read::read(&self.table, &query, splits)?,
            self.limit,
            self.table.cancel.clone(),
        ))
    }

    fn schema(&self, kinds: bool) -> SchemaRef {
        let fields = self
            .columns
            .iter()
            .map(|column| &self.table.schema.fields[*column])
            .map(|field| field.data_type.to_arrow(&field.name));
        Arc::new(Schema::new(Vec::from_iter(
            fields.chain(kinds.then(|| Field::new(row_kind::COLUMN, DataType::Int8, false))),
        )))
    }
}
