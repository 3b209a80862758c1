//! The safe API of an open table, which the C ABI calls.

mod committer;
mod compact;
mod follower;
mod rescale;
mod scan;
mod stream;
mod upkeep;

use std::sync::Arc;

use arrow::array::RecordBatch;
pub use committer::Committer;
pub use follower::{Follower, Next};
pub use scan::{Plan, Scan};
pub use stream::Stream;

use crate::error::Result;
use crate::expr::{Expr, Filter};
use crate::meta::{Bucketing, Context, snapshot};
use crate::options::{self, Access, Options};
use crate::runtime::Cancel;
use crate::write::{Assigner, Writer, route};
use crate::{maintain, read};

/// A table under the schema that it had when it was opened. Cheap to clone.
#[derive(Clone)]
pub struct Table(Arc<Context>);

impl Table {
    /// A table that is tied to an old snapshot has the columns that it had then.
    pub(crate) fn new(table: Context) -> Result<Table> {
        let pinned = read::pinned_snapshot(&table)?.filter(|snapshot| snapshot.schema_id != table.schema.id);
        let then = pinned.map(|snapshot| table.derive(table.schema_by_id(snapshot.schema_id)?, &Options::new()));
        Ok(Table(Arc::new(then.transpose()?.unwrap_or(table))))
    }

    /// The same table, all of whose work `cancel` stops.
    pub fn with_cancel(&self, cancel: &Cancel) -> Table {
        let mut table = Context::clone(&self.0);
        table.cancel = cancel.clone();
        Table(Arc::new(table))
    }

    /// The columns, each with its Paimon type in the metadata `paimon.type`.
    pub fn schema(&self) -> arrow::datatypes::Schema {
        arrow::datatypes::Schema::new(Vec::from_iter(
            self.0.schema.fields.iter().map(|field| field.to_declared_arrow()),
        ))
    }

    /// The schema as Paimon's JSON.
    pub fn describe(&self) -> Result<Vec<u8>> {
        self.0.schema.to_json()
    }

    pub fn scan(&self) -> Scan {
        Scan::new(self.0.clone())
    }

    /// `options` are table options for this writer alone, and `overwrite`.
    pub fn writer(&self, options: &Options) -> Result<Writer> {
        Writer::new(&self.0, options)
    }

    /// `options` are table options for this committer alone.
    pub fn committer(&self, user: &str, options: &Options) -> Result<Committer> {
        Committer::new(self.with(options)?, user)
    }

    pub fn needs_assigner(&self) -> bool {
        self.0.shape.bucketing == Bucketing::Dynamic
    }

    pub fn assigner(&self, index: u32, count: u32) -> Result<Assigner> {
        Assigner::new(self.0.clone(), index, count)
    }

    pub fn route_to_assigners(&self, batch: &RecordBatch, count: u32) -> Result<Vec<u32>> {
        route::to_assigners(&self.0, batch, count)
    }

    pub fn route_to_writers(&self, batch: &RecordBatch, count: u32) -> Result<Vec<u32>> {
        route::to_writers(&self.0, batch, count)
    }

    /// Compacts fully and commits. The option `where` is a condition on partition columns; others are table options.
    pub fn compact(&self, options: &Options) -> Result<()> {
        let table = self.with(options)?;
        compact::fully(&table, &self.partitions_where(options)?)?;
        committer::expire_after_commit(&table, snapshot::latest(&table)?.map_or(0, |latest| latest.id));
        Ok(())
    }

    /// Expires snapshots by the table's options under `options`, and gives their number.
    pub fn expire(&self, options: &Options) -> Result<u64> {
        let table = self.with(options)?;
        options::refuse_missing_features(&table.options.all, Access::Write)?;
        maintain::expire(&table, snapshot::latest(&table)?.map_or(0, |latest| latest.id))
    }

    fn with(&self, options: &Options) -> Result<Arc<Context>> {
        if options.is_empty() {
            Ok(self.0.clone())
        } else {
            self.0.derive(self.0.schema.clone(), options).map(Arc::new)
        }
    }

    fn partitions_where(&self, options: &Options) -> Result<Expr> {
        options.get("where").map_or(Ok(Expr::TRUE), |condition| self.partitions_meeting(condition))
    }

    fn partitions_meeting(&self, condition: &str) -> Result<Expr> {
        let (on_partitions, rest) =
            Filter::parse(condition)?.bind(&self.0.schema.fields)?.split(&self.0.shape.partition.indexes);
        ensure!(rest.is_true(), Invalid, "the condition may test only partition columns");
        Ok(on_partitions)
    }
}
