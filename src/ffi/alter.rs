//! Schema changes.

use std::ffi::c_char;

use super::args::{slice, text, texts};
use super::catalog::forebay_catalog;
use super::error::{forebay_error, guard};
use super::handle::get;
use crate::error::Result;
use crate::{Change, ColumnChange};

/// Adds a nullable column, last among its siblings. `value` is its type in SQL, such as `ARRAY<ROW<x INT>>`.
pub const FOREBAY_CHANGE_ADD_COLUMN: i32 = 0;
/// Drops a column. One that is added later under its name does not have its values.
pub const FOREBAY_CHANGE_DROP_COLUMN: i32 = 1;
/// `value` is the new name, which the primary key and the options follow.
pub const FOREBAY_CHANGE_RENAME_COLUMN: i32 = 2;
/// Puts a column after the sibling that `value` names, or first for NULL.
pub const FOREBAY_CHANGE_MOVE_AFTER: i32 = 3;
/// Puts a column before the sibling that `value` names, or last for NULL.
pub const FOREBAY_CHANGE_MOVE_BEFORE: i32 = 4;
/// `value` is the new type in SQL. Stored values are cast as they are read. A NOT NULL column stays so.
pub const FOREBAY_CHANGE_TYPE: i32 = 5;
/// Lets a column hold NULL.
pub const FOREBAY_CHANGE_NULLABLE: i32 = 6;
/// Needs the option `alter-column-null-to-not-null.disabled` = `false`. Stored rows are not checked.
pub const FOREBAY_CHANGE_NOT_NULL: i32 = 7;
/// `value` is a column's comment, or with an empty path the table's. NULL removes it.
pub const FOREBAY_CHANGE_COMMENT: i32 = 8;
/// `value` is what writers put in the place of NULL, as text. NULL removes it.
pub const FOREBAY_CHANGE_DEFAULT: i32 = 9;
/// Sets the option whose key is the path's one name to `value`. NULL removes it.
pub const FOREBAY_CHANGE_OPTION: i32 = 10;

/// A change to a table's schema. `kind` is a `FOREBAY_CHANGE_`, and says what `value` is. All is borrowed for the call.
///
/// `path` names a column and then what is within it: a ROW's member, an array's `element` or a map's `value`.
#[repr(C)]
pub struct forebay_change {
    pub kind: i32,
    pub path: *const *const c_char,
    pub n_path: usize,
    pub value: *const c_char,
}

unsafe fn change(given: &forebay_change) -> Result<Change> {
    let path =
        Vec::from_iter(unsafe { texts(given.path, given.n_path, "a change's path")? }.into_iter().map(Into::into));
    let value = || unsafe { text(given.value, "a change's value") }.map(String::from);
    let optional = || (!given.value.is_null()).then(value).transpose();
    let of_column = match given.kind {
        FOREBAY_CHANGE_ADD_COLUMN => ColumnChange::Add(value()?),
        FOREBAY_CHANGE_DROP_COLUMN => ColumnChange::Drop,
        FOREBAY_CHANGE_RENAME_COLUMN => ColumnChange::Rename(value()?),
        FOREBAY_CHANGE_MOVE_AFTER => ColumnChange::MoveAfter(optional()?),
        FOREBAY_CHANGE_MOVE_BEFORE => ColumnChange::MoveBefore(optional()?),
        FOREBAY_CHANGE_TYPE => ColumnChange::Type(value()?),
        FOREBAY_CHANGE_NULLABLE => ColumnChange::Nullable(true),
        FOREBAY_CHANGE_NOT_NULL => ColumnChange::Nullable(false),
        FOREBAY_CHANGE_COMMENT if path.is_empty() => return Ok(Change::Comment(optional()?)),
        FOREBAY_CHANGE_COMMENT => ColumnChange::Comment(optional()?),
        FOREBAY_CHANGE_DEFAULT => ColumnChange::Default(optional()?),
        FOREBAY_CHANGE_OPTION => {
            let [key] = path.try_into().map_err(|_| err!(Invalid, "the path of an option must be its key alone"))?;
            return Ok(Change::Option(key, optional()?));
        }
        other => return Err(err!(Invalid, "{other} is no kind of change")),
    };
    Ok(Change::Column(path, of_column))
}

/// Applies the changes in order, as one new schema or not at all. If another change comes first, they are applied on
/// top of it. `name` may be `TABLE$branch_NAME`. Open handles keep their columns, and their writers may go on.
///
/// Errors: NOT_FOUND for the table or a column; EXISTS for a column's name; INVALID for a change to a key or partition
/// column, a type with no cast, or an option that stored rows rely on; UNSUPPORTED for a feature that Forebay lacks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_alter(
    catalog: *const forebay_catalog,
    database: *const c_char,
    name: *const c_char,
    changes: *const forebay_change,
    n: usize,
) -> *mut forebay_error {
    guard(|| unsafe {
        let changes = slice(changes, n, "changes")?.iter().map(|given| change(given)).collect::<Result<Vec<_>>>()?;
        get(catalog)?.alter_table(text(database, "database")?, text(name, "name")?, &changes)
    })
}
