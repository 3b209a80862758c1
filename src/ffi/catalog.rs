//! Catalogs, their databases, and the making and dropping of tables.

use std::ffi::c_char;

use super::args::{self, forebay_option, text};
use super::arrow_in::{ArrowSchema, import_schema};
use super::engine::{engine_or_default, forebay_engine};
use super::error::{forebay_error, guard};
use super::handle::{Handle, Owned, free, get, handle};
use super::results::{forebay_names, give_names};
use crate::Catalog;

/// A warehouse of databases. Calls on it run side by side.
pub struct forebay_catalog(Owned<Catalog>);
handle!(forebay_catalog, Catalog, "catalog");

/// Opens a catalog. A NULL engine means one default engine that the process shares.
///
/// Options: `warehouse`, a directory or a URL of `s3://` or `oss://` (required, and made with the first database);
/// `type` = `paimon`; `metastore` = `filesystem` or `maxcompute`; `table-default.KEY`, an option that new tables start
/// with; and `s3.*`, `fs.oss.*`, `maxcompute.*` and `single-writer`, which docs/cloud.md lists.
///
/// Errors: INVALID without `warehouse`, an endpoint or credentials; DENIED for wrong credentials; UNSUPPORTED for another store or metastore.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_catalog_open(
    engine: *const forebay_engine,
    options: *const forebay_option,
    n_options: usize,
    out: *mut *mut forebay_catalog,
) -> *mut forebay_error {
    guard(|| unsafe {
        Handle::create(out, || Catalog::open(engine_or_default(engine)?, &args::options(options, n_options)?))
    })
}

/// Frees a catalog. No file is deleted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_catalog_free(catalog: *mut forebay_catalog) {
    unsafe { free(catalog) }
}

/// Creates a database. The one named `default` exists without being created.
///
/// Errors: EXISTS; INVALID for a name that is blank, starts with a dot or holds a slash.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_database_create(
    catalog: *const forebay_catalog,
    name: *const c_char,
    if_not_exists: bool,
) -> *mut forebay_error {
    guard(|| unsafe { get(catalog)?.create_database(text(name, "name")?, if_not_exists) })
}

/// Drops a database and deletes its files.
///
/// Errors: NOT_FOUND; INVALID if it holds tables and `cascade` is false.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_database_drop(
    catalog: *const forebay_catalog,
    name: *const c_char,
    if_exists: bool,
    cascade: bool,
) -> *mut forebay_error {
    guard(|| unsafe { get(catalog)?.drop_database(text(name, "name")?, if_exists, cascade) })
}

/// Renames a database. Handles of its tables must be opened again.
///
/// Errors: NOT_FOUND; EXISTS.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_database_rename(
    catalog: *const forebay_catalog,
    name: *const c_char,
    new_name: *const c_char,
) -> *mut forebay_error {
    guard(|| unsafe { get(catalog)?.rename_database(text(name, "name")?, text(new_name, "new_name")?) })
}

/// Lists the databases in order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_database_list(
    catalog: *const forebay_catalog,
    out: *mut *mut forebay_names,
) -> *mut forebay_error {
    guard(|| unsafe { give_names(out, || get(catalog)?.list_databases()) })
}

/// Creates a table. `columns` is a struct schema, and is borrowed.
///
/// A field's metadata `paimon.type` gives a type that Arrow cannot spell, such as `VARCHAR(10)`, `TIMESTAMP(4)` or
/// `MULTISET<INT>`, and `paimon.comment` gives a comment. The options `primary-key` = `dt,id`, `partition` = `dt` and
/// `comment` go into the schema, and key columns become NOT NULL. Other options are stored, unknown ones too, except
/// those that say how to reach a store, which may be secrets.
///
/// Errors: EXISTS; NOT_FOUND for the database; INVALID for columns or options that do not go together; UNSUPPORTED for
/// a type or feature that Forebay lacks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_create(
    catalog: *const forebay_catalog,
    database: *const c_char,
    name: *const c_char,
    columns: *const ArrowSchema,
    options: *const forebay_option,
    n_options: usize,
    if_not_exists: bool,
) -> *mut forebay_error {
    guard(|| unsafe {
        let (catalog, database, name) = (get(catalog)?, text(database, "database")?, text(name, "name")?);
        catalog.create_table(
            database,
            name,
            &import_schema(columns)?,
            &args::options(options, n_options)?,
            if_not_exists,
        )
    })
}

/// Drops a table and deletes its files. Commits through its open handles then fail with NOT_FOUND.
///
/// Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_drop(
    catalog: *const forebay_catalog,
    database: *const c_char,
    name: *const c_char,
    if_exists: bool,
) -> *mut forebay_error {
    guard(|| unsafe { get(catalog)?.drop_table(text(database, "database")?, text(name, "name")?, if_exists) })
}

/// Renames a table, or moves it to another database. Its handles must be opened again.
///
/// Errors: NOT_FOUND; EXISTS.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_rename(
    catalog: *const forebay_catalog,
    database: *const c_char,
    name: *const c_char,
    new_database: *const c_char,
    new_name: *const c_char,
) -> *mut forebay_error {
    guard(|| unsafe {
        let (catalog, database, name) = (get(catalog)?, text(database, "database")?, text(name, "name")?);
        catalog.rename_table(database, name, text(new_database, "new_database")?, text(new_name, "new_name")?)
    })
}

/// Lists a database's tables in order.
///
/// Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_list(
    catalog: *const forebay_catalog,
    database: *const c_char,
    out: *mut *mut forebay_names,
) -> *mut forebay_error {
    guard(|| unsafe { give_names(out, || get(catalog)?.list_tables(text(database, "database")?)) })
}
