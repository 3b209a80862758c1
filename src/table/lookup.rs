//! A host's key lookup: checks its keys, and chooses the snapshot in which they are found.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::{Int32Array, RecordBatch};
use arrow::datatypes::{DataType, Field, SchemaRef};

use super::{Scan, Stream};
use crate::error::{Code, Result};
use crate::meta::{Context, Mark, Snapshot};
use crate::options::{self, Options};
use crate::read::{self, Finder};
use crate::runtime::millis;
use crate::types::{Kind, accept, find_column};

const INDEX_COLUMN: &str = "_KEY_INDEX";

pub struct Lookup {
    table: Arc<Context>,
    schema: SchemaRef,
    finder: Finder,
    staleness: Duration,
    /// The snapshot in use, and when it was chosen.
    chosen: Option<(Option<Snapshot>, i64)>,
}

impl Lookup {
    pub(super) fn new(scan: &Scan, options: &Options) -> Result<Lookup> {
        options::allow_only(options, &["max-staleness"])?;
        ensure!(scan.limit.is_none(), Invalid, "a scan with a limit cannot look keys up");
        let table = scan.table.stored()?.clone();
        Ok(Lookup {
            schema: scan.schema(Some(Field::new(INDEX_COLUMN, DataType::Int32, false))),
            finder: Finder::new(table.clone(), scan.query(false))?,
            staleness: options::get(options, "max-staleness")?.unwrap_or_default(),
            chosen: None,
            table,
        })
    }

    /// `keys` has the columns of the primary key, and may have others. Each row found ends with the index of its key.
    pub fn find(&mut self, keys: &RecordBatch) -> Result<Stream> {
        let (table, mut columns) = (self.table.clone(), BTreeMap::new());
        table.cancel.check()?;
        for name in &table.schema.primary_keys {
            let index = find_column(&table.schema.fields, name)?;
            let given = keys.column_by_name(name).ok_or_else(|| err!(Invalid, "the keys lack column '{name}'"))?;
            // A key that is too long for its column is one that the table lacks.
            let kind = match table.schema.fields[index].kind() {
                Kind::Char(_) | Kind::VarChar(_) => Kind::STRING,
                Kind::Binary(_) | Kind::VarBinary(_) => Kind::BYTES,
                other => other.clone(),
            };
            let column = accept(given, &kind.nullable());
            columns.insert(index, column.map_err(|error| error.within(format_args!("column '{name}'")))?);
        }
        let mut snapshot = self.snapshot()?;
        let (mut batch, indexes) = loop {
            let tried = Mark::of(snapshot.as_ref());
            match self.finder.find(snapshot, &columns) {
                // Expiry may have taken the snapshot's files since it was chosen.
                Err(error) if error.code == Code::NotFound => {
                    self.chosen = None;
                    snapshot = self.snapshot()?;
                    ensure!(Mark::of(snapshot.as_ref()) != tried, NotFound, "{error}");
                }
                found => break found?,
            }
        };
        batch.columns.push(Arc::new(Int32Array::from_iter_values(indexes.iter().map(|index| *index as i32))));
        Ok(Stream::new(self.schema.clone(), Box::new([Ok(batch)].into_iter()), None, table.cancel.clone()))
    }

    fn snapshot(&mut self) -> Result<Option<Snapshot>> {
        let now = self.table.now();
        if let Some((snapshot, _)) =
            self.chosen.as_ref().filter(|(_, at)| (*at..at + millis(self.staleness).min(i64::MAX / 2)).contains(&now))
        {
            return Ok(snapshot.clone());
        }
        let snapshot = read::scanned_snapshot(&self.table)?;
        if snapshot.is_none() {
            self.table.check_exists()?;
        }
        Ok(self.chosen.insert((snapshot, now)).0.clone())
    }
}
