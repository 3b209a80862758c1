//! The safe API of an open table, which the C ABI calls.

mod committer;
mod compact;
mod expirer;
mod follower;
mod inspect;
mod kind;
mod lookup;
mod plan;
mod registrar;
mod rescale;
mod scan;
mod sink;
mod stream;
mod upkeep;

use std::sync::Arc;

use arrow::array::RecordBatch;
pub use follower::{Follower, Next};
pub use inspect::Layout;
use kind::Either;
pub(crate) use kind::Kind;
pub use lookup::Lookup;
pub use plan::Plan;
pub use scan::Scan;
pub use sink::{Committer, Writer};
pub use stream::Stream;

use crate::error::Result;
use crate::meta::{Bucketing, Context, Schema};
use crate::options::{FileOptions, Options};
use crate::runtime::{Cancel, Runtime};
use crate::types::{Field, fields_from_arrow};
use crate::write::{self, Assigner, route};
use crate::{files, read, storage};

/// A table under the schema that it had when it was opened. Cheap to clone.
#[derive(Clone)]
pub struct Table {
    context: Arc<Context>,
    kind: Kind,
    fields: Arc<[Field]>,
    /// The order in which a host sees `fields`.
    order: Arc<[usize]>,
}

impl Table {
    /// A table that is tied to an old snapshot has the columns that it had then.
    pub(crate) fn new(table: Context, kind: Kind) -> Result<Table> {
        let pinned = table.options.schema_id.or(read::pinned_snapshot(&table)?.map(|snapshot| snapshot.schema_id));
        let then =
            pinned.filter(|id| *id != table.schema.id).map(|id| table.derive(table.schema_by_id(id)?, &Options::new()));
        Table::of(Arc::new(then.transpose()?.unwrap_or(table)), kind)
    }

    /// Opens the files at the option `path`. Without `columns`, it takes them from the first file.
    pub fn open_files(
        runtime: Arc<Runtime>,
        columns: Option<&arrow::datatypes::Schema>,
        options: &Options,
    ) -> Result<Table> {
        let path = options.get("path").map(|path| path.trim()).filter(|path| !path.is_empty());
        let path = path.ok_or_else(|| err!(Invalid, "option 'path' is missing"))?;
        let (store, root) = storage::resolve(&runtime, path, options)?;
        let (store, options) = (storage::metered(store, &runtime.counters), FileOptions::checked(options.clone())?);
        let columns = columns.map(|columns| fields_from_arrow(columns.fields())).transpose()?;
        let (context, directory) = files::open(runtime, store, &root, columns, options)?;
        Table::of(context.into(), Kind::Files(directory.into()))
    }

    fn of(context: Arc<Context>, kind: Kind) -> Result<Table> {
        let (fields, order) = kind.columns(&context)?;
        Ok(Table { context, kind, fields: fields.into(), order: order.into() })
    }

    /// The table, unless this handle stands for something else than its stored rows.
    fn stored(&self) -> Result<&Arc<Context>> {
        ensure!(
            !matches!(self.kind, Kind::Files(_)),
            Invalid,
            "only a Paimon table has this, and not one of plain files"
        );
        ensure!(matches!(self.kind, Kind::Stored), Invalid, "a system table can only be scanned");
        Ok(&self.context)
    }

    /// The same table, all of whose work `cancel` stops.
    pub fn with_cancel(&self, cancel: &Cancel) -> Table {
        let mut context = Context::clone(&self.context);
        context.cancel = cancel.clone();
        Table { context: Arc::new(context), ..self.clone() }
    }

    fn columns(&self) -> impl Iterator<Item = &Field> {
        self.order.iter().map(|index| &self.fields[*index])
    }

    /// The columns, each with its Paimon type in the metadata `paimon.type`.
    pub fn schema(&self) -> arrow::datatypes::Schema {
        arrow::datatypes::Schema::new(Vec::from_iter(self.columns().map(Field::to_declared_arrow)))
    }

    /// The schema as Paimon's JSON.
    pub fn describe(&self) -> Result<Vec<u8>> {
        let mut schema = Schema::clone(&self.context.schema);
        schema.fields = self.columns().cloned().collect();
        match self.kind {
            Kind::Stored | Kind::Files(_) => {}
            Kind::AuditLog => schema.primary_keys.clear(),
            Kind::System(_) => (schema.primary_keys, schema.partition_keys, schema.options) = Default::default(),
        }
        schema.to_json()
    }

    pub fn scan(&self) -> Scan {
        Scan::new(self.clone())
    }

    /// `options` are table options for this writer alone, and `overwrite`.
    pub fn writer(&self, options: &Options) -> Result<Writer> {
        let Kind::Files(directory) = &self.kind else {
            self.stored()?.schema.check_overrides(options)?;
            return Ok(Writer(Either::Paimon(write::Writer::new(self.stored()?, options)?)));
        };
        let (table, directory) = directory.with(&self.context, options)?;
        Ok(Writer(Either::Files(files::Writer::new(table, directory)?)))
    }

    /// `options` are table options for this committer alone.
    pub fn committer(&self, user: &str, options: &Options) -> Result<Committer> {
        let Kind::Files(directory) = &self.kind else {
            return Ok(Committer(Either::Paimon(committer::Committer::new(self.with(options)?, user)?)));
        };
        let (table, directory) = directory.with(&self.context, options)?;
        Ok(Committer(Either::Files(files::Committer::new(table, directory, user)?)))
    }

    pub fn needs_assigner(&self) -> bool {
        self.stored().is_ok_and(|table| table.shape.bucketing == Bucketing::Dynamic)
    }

    pub fn assigner(&self, index: u32, count: u32) -> Result<Assigner> {
        Assigner::new(self.stored()?.clone(), index, count)
    }

    pub fn route_to_assigners(&self, batch: &RecordBatch, count: u32) -> Result<Vec<u32>> {
        route::to_assigners(self.stored()?, batch, count)
    }

    pub fn route_to_writers(&self, batch: &RecordBatch, count: u32) -> Result<Vec<u32>> {
        route::to_writers(if let Kind::Files(_) = self.kind { &self.context } else { self.stored()? }, batch, count)
    }

    fn with(&self, options: &Options) -> Result<Arc<Context>> {
        let table = self.stored()?;
        table.schema.check_overrides(options)?;
        if options.is_empty() { Ok(table.clone()) } else { table.derive(table.schema.clone(), options).map(Arc::new) }
    }
}
