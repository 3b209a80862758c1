//! What a host wants to read of a table of any kind, and the reading of it.

use std::sync::Arc;

use arrow::array::{AsArray, Int8Array, StringArray};
use arrow::datatypes::{DataType, Field, Int8Type, Schema, SchemaRef};

use super::plan::SystemSplit;
use super::{Follower, Kind, Lookup, Plan, Stream, Table};
use crate::error::Result;
use crate::expr::{Expr, Filter};
use crate::files::{self, Directory};
use crate::meta::envelope::Sealed;
use crate::options::Options;
use crate::read::{self, Query, Split};
use crate::types::{Batch, Batches, find_column, row_kind};

#[derive(Clone)]
pub struct Scan {
    pub(super) table: Table,
    columns: Vec<usize>,
    pub(super) filter: Arc<Expr>,
    pub(super) limit: Option<u64>,
}

/// Whether splits are a follower's, from that of each.
fn all_have_kinds(mut followed: impl Iterator<Item = bool>) -> Result<bool> {
    let first = followed.next().unwrap_or(false);
    ensure!(followed.all(|other| other == first), Invalid, "a scan's splits and a follower's cannot be read together");
    Ok(first)
}

impl Scan {
    pub(super) fn new(table: Table) -> Scan {
        Scan { columns: table.order.to_vec(), table, filter: Arc::new(Expr::TRUE), limit: None }
    }

    /// Replaces the columns to read. With none, batches carry only their row counts.
    pub fn select(&mut self, columns: &[&str]) -> Result<()> {
        self.columns = columns.iter().map(|name| find_column(&self.table.fields, name)).collect::<Result<_>>()?;
        Ok(())
    }

    /// Adds a condition that every row must meet.
    pub fn filter(&mut self, filter: &Filter) -> Result<()> {
        self.filter = Arc::new(Expr::and([Expr::clone(&self.filter), filter.bind(&self.table.fields)?]));
        Ok(())
    }

    pub fn limit(&mut self, rows: u64) {
        self.limit = Some(rows);
    }

    fn splits(&self) -> Result<(i64, Vec<Split>)> {
        let table = &self.table.context;
        let planned = read::scan_splits(table, &self.query(false).filter)?;
        if planned.0 == 0 { table.check_exists().map(|()| planned) } else { Ok(planned) }
    }

    pub fn read(&self) -> Result<Stream> {
        let table = &self.table.context;
        match &self.table.kind {
            Kind::Stored | Kind::AuditLog => self.stream(self.splits()?.1, false, self.limit.is_some()),
            Kind::Files(directory) => self.stream_files(directory, files::plan(table, directory, &self.filter)?),
            Kind::System(system) => {
                table.check_exists()?;
                let all = Vec::from_iter(0..self.table.fields.len());
                Ok(self.give(self.narrow(system.read(table)?, all, self.filter.clone()), false))
            }
        }
    }

    /// The number of rows that a read would give.
    pub fn count(&self) -> Result<u64> {
        Scan { columns: Vec::new(), ..self.clone() }.read()?.map(|batch| Ok(batch?.num_rows() as u64)).sum()
    }

    pub fn plan(&self) -> Result<Plan> {
        let table = &self.table.context;
        match &self.table.kind {
            Kind::Stored | Kind::AuditLog => {
                self.splits().and_then(|(snapshot, splits)| Plan::new(table, snapshot, &splits))
            }
            Kind::Files(directory) => Plan::of_files(0, &files::plan(table, directory, &self.filter)?),
            Kind::System(system) => Plan::of_system(system),
        }
    }

    /// Reads splits in order. The order of a split's rows is the same on every read.
    pub fn read_splits(&self, splits: &[&[u8]]) -> Result<Stream> {
        if let (Kind::System(system), [first, rest @ ..]) = (&self.table.kind, splits) {
            let own = rest.is_empty() && SystemSplit::from_bytes(first)?.name == system.name;
            ensure!(own, Invalid, "the splits are not the plan of the system table '{}'", system.name);
            return self.read();
        } else if splits.is_empty() {
            return Ok(self.give(Box::new(std::iter::empty()), false));
        } else if let Kind::Files(directory) = &self.table.kind {
            return self
                .stream_files(directory, splits.iter().map(|bytes| Sealed::from_bytes(bytes)).collect::<Result<_>>()?);
        }
        let splits = splits.iter().map(|bytes| Split::from_bytes(bytes)).collect::<Result<Vec<_>>>()?;
        let kinds = all_have_kinds(splits.iter().map(|split| split.kind.is_some()))?;
        self.stream(splits, kinds, false)
    }

    /// `position` is one that an earlier follower gave.
    pub fn follow(&self, position: Option<i64>) -> Result<Follower> {
        Follower::new(self.clone(), position)
    }

    /// `saved` is what an earlier follower's [`Follower::save`] gave.
    pub fn resume(&self, saved: &[u8]) -> Result<Follower> {
        Follower::resume(self.clone(), saved)
    }

    /// The one option is `max-staleness`.
    pub fn lookup(&self, options: &Options) -> Result<Lookup> {
        Lookup::new(self, options)
    }

    /// What to read of the stored columns.
    pub(super) fn query(&self, hurry: bool) -> Query {
        let Kind::AuditLog = self.table.kind else {
            return Query { columns: self.columns.clone(), filter: self.filter.clone(), hurry, retractions: false };
        };
        let stored = Vec::from_iter(0..self.table.fields.len() - 1);
        let (pushed, rest) = self.filter.split(&stored);
        let needed = self.columns.iter().copied().chain(rest.columns()).filter(|column| *column < stored.len());
        Query { columns: needed.collect(), filter: pushed.into(), hurry, retractions: true }
    }

    /// With `kinds`, batches end with a column of them.
    pub(super) fn stream(&self, splits: Vec<Split>, kinds: bool, hurry: bool) -> Result<Stream> {
        let (table, query) = (&self.table.context, self.query(hurry));
        read::check_newer_files(table, query.needed_columns(), splits.iter().flat_map(|split| &split.files))?;
        let batches = read::read(table, &query, splits)?;
        Ok(self.give(if query.retractions { self.audited(batches, query.columns, kinds) } else { batches }, kinds))
    }

    pub(super) fn stream_files(&self, directory: &Arc<Directory>, splits: Vec<files::Split>) -> Result<Stream> {
        let kinds = all_have_kinds(splits.iter().map(|split| split.followed))?;
        Ok(self.give(files::read(&self.table.context, directory, &self.columns, &self.filter, splits), kinds))
    }

    /// Turns the kinds that end each batch into text. To a follower, every row of the audit log is a new one.
    fn audited(&self, batches: Batches, mut held: Vec<usize>, kinds: bool) -> Batches {
        let spelt = batches.map(|batch| {
            let mut batch = batch?;
            let kinds = batch.columns.last_mut().ok_or_else(|| err!(Internal, "a batch has no kinds"))?;
            let names =
                kinds.as_primitive::<Int8Type>().values().iter().map(|kind| row_kind::NAMES[*kind as usize & 3]);
            *kinds = Arc::new(StringArray::from_iter_values(names));
            Ok(batch)
        });
        let stored = Vec::from_iter(0..self.table.fields.len() - 1);
        held.push(stored.len());
        let narrowed = self.narrow(Box::new(spelt), held, self.filter.split(&stored).1.into());
        Box::new(narrowed.map(move |batch| {
            let mut batch = batch?;
            batch.columns.extend(kinds.then(|| Arc::new(Int8Array::from_value(row_kind::INSERT, batch.rows)) as _));
            Ok(batch)
        }))
    }

    /// The scan's columns of the rows that pass `filter`, from batches that hold the columns `held`.
    fn narrow(&self, batches: Batches, held: Vec<usize>, filter: Arc<Expr>) -> Batches {
        let position = move |column: usize| held.iter().position(|other| *other == column).unwrap_or_default();
        let wanted = Vec::from_iter(self.columns.iter().copied().map(&position));
        Box::new(batches.map(move |batch| {
            let batch: Batch = batch?;
            batch.project(&wanted).filter(filter.eval(batch.rows, &|column| &batch.columns[position(column)])?)
        }))
    }

    fn give(&self, batches: Batches, kinds: bool) -> Stream {
        let schema = self.schema(kinds.then(|| Field::new(row_kind::COLUMN, DataType::Int8, false)));
        Stream::new(schema, batches, self.limit, self.table.context.cancel.clone())
    }

    /// The scan's columns, and then `last`.
    pub(super) fn schema(&self, last: Option<Field>) -> SchemaRef {
        let fields = self.columns.iter().map(|column| &self.table.fields[*column]);
        Arc::new(Schema::new(Vec::from_iter(fields.map(|field| field.data_type.to_arrow(&field.name)).chain(last))))
    }
}
