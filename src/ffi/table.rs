//! Open tables.

use std::ffi::c_char;

use super::args::{self, forebay_option, give, set_optional, text};
use super::arrow_in::ArrowSchema;
use super::arrow_out::export_schema;
use super::catalog::forebay_catalog;
use super::engine::{engine_or_default, forebay_cancel, forebay_engine};
use super::error::{forebay_error, guard};
use super::handle::{Handle, Owned, free, get, handle};
use super::results::{forebay_buffer, give_buffer};
use crate::{Catalog, Table};

/// A table, with the columns and options that it had when it was opened. Calls on it run side by side.
pub struct forebay_table(Owned<Table>);
handle!(forebay_table, Table, "table");

/// Opens a table. The options are Paimon's dynamic options, such as `scan.snapshot-id`: they override the table's own
/// for this handle, and are not stored. The name `TABLE$branch_NAME` opens a branch, as the option `branch` does.
/// `TABLE$NAME` opens a system table, which can only be read: `snapshots`, `schemas`, `options`, `files`, `partitions`,
/// `tags`, `branches`, `consumers` or `audit_log`.
///
/// Errors: NOT_FOUND; INVALID for an option's value; UNSUPPORTED for a type or feature that Forebay lacks; CORRUPT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_open(
    catalog: *const forebay_catalog,
    database: *const c_char,
    name: *const c_char,
    options: *const forebay_option,
    n_options: usize,
    out: *mut *mut forebay_table,
) -> *mut forebay_error {
    guard(|| unsafe {
        Handle::create(out, || {
            get(catalog)?.open_table(
                text(database, "database")?,
                text(name, "name")?,
                &args::options(options, n_options)?,
            )
        })
    })
}

/// Opens the Paimon table in a directory or at a URL, such as `oss://bucket/warehouse/db.db/orders`, with no catalog.
/// A NULL engine means the default one. The options are those of `forebay_table_open`, and those of the store as for
/// `forebay_catalog_open`. The location may end in `$branch_NAME` or a system table's suffix, as a name may.
///
/// Errors: as for `forebay_table_open`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_open_at(
    engine: *const forebay_engine,
    location: *const c_char,
    options: *const forebay_option,
    n_options: usize,
    out: *mut *mut forebay_table,
) -> *mut forebay_error {
    guard(|| unsafe {
        Handle::create(out, || {
            let (location, options) = (text(location, "location")?, args::options(options, n_options)?);
            Catalog::open_table_at(engine_or_default(engine)?, location, &options)
        })
    })
}

/// Makes a second handle of the table, which carries the token into all scans, streams, followers, writers and
/// committers made from it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_with_cancel(
    table: *const forebay_table,
    cancel: *const forebay_cancel,
    out: *mut *mut forebay_table,
) -> *mut forebay_error {
    guard(|| unsafe { Handle::create(out, || Ok(get(table)?.with_cancel(get(cancel)?))) })
}

/// Frees a table's handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_free(table: *mut forebay_table) {
    unsafe { free(table) }
}

/// Gives the columns as a struct schema, for the caller to release. Each field has its Paimon type in the metadata
/// `paimon.type`, so the schema can create a table with the same columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_schema(
    table: *const forebay_table,
    out: *mut ArrowSchema,
) -> *mut forebay_error {
    guard(|| unsafe { give(out, || export_schema(&get(table)?.schema())) })
}

/// Gives the columns, keys and stored options as the JSON of Paimon's schema files.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_describe(
    table: *const forebay_table,
    out: *mut *mut forebay_buffer,
) -> *mut forebay_error {
    guard(|| unsafe { give_buffer(out, || get(table)?.describe()) })
}

/// Compacts fully and commits, also on a `write-only` table. Writers may run meanwhile.
///
/// Options: `where`, a SQL condition on partition columns that narrows it; any table option, for this call.
///
/// Errors: CONFLICT if another job keeps compacting a bucket first; COMMIT_UNKNOWN.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_compact(
    table: *const forebay_table,
    options: *const forebay_option,
    n_options: usize,
) -> *mut forebay_error {
    guard(|| unsafe { get(table)?.compact(&args::options(options, n_options)?) })
}

/// Expires old snapshots by the `snapshot.*` options, which `options` override, and deletes the files that only they
/// need. Each commit does this too, unless the table is `write-only`. `out_expired` gets their number, and may be NULL.
///
/// Errors: CORRUPT if a tag, branch or consumer cannot be read, in which case nothing is deleted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_expire(
    table: *const forebay_table,
    options: *const forebay_option,
    n_options: usize,
    out_expired: *mut u64,
) -> *mut forebay_error {
    guard(|| unsafe {
        get(table)?.expire(&args::options(options, n_options)?).map(|expired| set_optional(out_expired, expired))
    })
}
