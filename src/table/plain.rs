//! The handle of a plain file table, and its plans and reads.

use std::sync::Arc;

use super::scan::PlannedSplit;
use super::{Kind, Plan, Scan, Stream, Table};
use crate::error::Result;
use crate::files::{self, Directory, Split};
use crate::meta::envelope::Sealed;
use crate::options::{FileOptions, Options};
use crate::runtime::Runtime;
use crate::storage::{self, Store};
use crate::types::fields_from_arrow;

impl Table {
    /// Opens the files at the option `path`. Without `columns`, it takes them from the first file.
    pub fn open_files(
        runtime: Arc<Runtime>,
        columns: Option<&arrow::datatypes::Schema>,
        options: &Options,
    ) -> Result<Table> {
        let path = options.get("path").map(|path| path.trim()).filter(|path| !path.is_empty());
        let (store, root) =
            storage::resolve(&runtime, path.ok_or_else(|| err!(Invalid, "option 'path' is missing"))?, options)?;
        Table::files_on_store(runtime, store, &root, columns, options)
    }

    /// [`Table::open_files`], for a path on a store of the caller's.
    pub fn files_on_store(
        runtime: Arc<Runtime>,
        store: Arc<dyn Store>,
        root: &str,
        columns: Option<&arrow::datatypes::Schema>,
        options: &Options,
    ) -> Result<Table> {
        let (store, options) = (storage::metered(store, &runtime.counters), FileOptions::checked(options.clone())?);
        let columns = columns.map(|columns| fields_from_arrow(columns.fields())).transpose()?;
        let (context, directory) = files::open(runtime, store, root, columns, options)?;
        Table::of(context.into(), Kind::Files(directory.into()))
    }
}

impl Plan {
    pub(super) fn of_files(snapshot: i64, splits: &[Split]) -> Result<Plan> {
        let planned = |split: &Split| {
            Ok(PlannedSplit {
                bytes: split.to_bytes()?,
                partition: split.files[0].dir().into(),
                files: split.files.len(),
                file_bytes: split.files.iter().map(|file| file.size as i64).sum(),
                ..PlannedSplit::default()
            })
        };
        Ok(Plan { snapshot, splits: splits.iter().map(planned).collect::<Result<_>>()? })
    }
}

impl Scan {
    pub(super) fn file_splits(&self, directory: &Directory) -> Result<Vec<Split>> {
        files::plan(&self.table.context, directory, &self.filter)
    }

    pub(super) fn stream_files(&self, directory: &Arc<Directory>, splits: Vec<Split>) -> Result<Stream> {
        let kinds = super::scan::all_have_kinds(splits.iter().map(|split| split.followed))?;
        Ok(self.give(files::read(&self.table.context, directory, &self.columns, &self.filter, splits), kinds))
    }
}
