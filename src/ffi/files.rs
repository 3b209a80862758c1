//! Plain file tables.

use super::args::{self, forebay_option};
use super::arrow_in::{ArrowSchema, import_schema};
use super::engine::{engine_or_default, forebay_engine};
use super::error::{forebay_error, guard};
use super::handle::Handle;
use super::table::forebay_table;
use crate::Table;

/// Opens a directory of plain files, or one file, as a table. A NULL engine means the default one. `columns` is a
/// struct schema as for `forebay_table_create`, and is borrowed. If it is NULL, the columns are those of the first file,
/// and then a STRING for each `key=value` directory that the file lies in.
///
/// Options, as in Flink's filesystem connector: `path` and `format` (required), which is `parquet`, `orc`, `avro`,
/// `csv`, `json` or `raw`; `partition` = `dt,hour`; `metadata-columns`, a list of `KEY` or `COLUMN=KEY` with the keys
/// `file.path`, `file.name`, `file.size` and `file.modification-time`, which are added to the columns if those lack
/// them and are left out of written batches; those of the store; and the others in docs/file-tables.md.
///
/// The table has scans, plans, followers, writers and committers, and `forebay_table_remove_orphans`. It has no
/// snapshots: a plan's and a commit's is 0, a follower numbers its results from 1, and a split's `row_count` is 0. A
/// follower gives the files that are there and then each new one, and is saved with `forebay_follower_save`. A commit
/// makes each file appear whole, but not all at one instant. ORC cannot be written.
///
/// Errors: INVALID for options or columns; UNSUPPORTED for an option that Forebay lacks, or a type that the format does;
/// without columns, NOT_FOUND if there is no file with rows, and CORRUPT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_files_open(
    engine: *const forebay_engine,
    columns: *const ArrowSchema,
    options: *const forebay_option,
    n_options: usize,
    out: *mut *mut forebay_table,
) -> *mut forebay_error {
    guard(|| unsafe {
        Handle::create(out, || {
            let columns = (!columns.is_null()).then(|| import_schema(columns)).transpose()?;
            Table::open_files(engine_or_default(engine)?, columns.as_ref(), &args::options(options, n_options)?)
        })
    })
}
