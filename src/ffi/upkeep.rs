//! Upkeep that removes or rewrites rows and files.

use std::ffi::c_char;

use super::args::{self, forebay_option, text};
use super::error::{forebay_error, guard};
use super::handle::get;
use super::results::{forebay_names, give_names};
use super::table::forebay_table;

/// Takes the table back to a snapshot, which may have expired if a tag holds it. Later snapshots and tags are deleted,
/// with the files that only they held, and consumers that have read them move back. The schema stays as it is. Open
/// writers may go on; followers that have read past it fail with CONFLICT. Repeat it after a failure.
///
/// Errors: NOT_FOUND; CORRUPT if a tag, snapshot or branch cannot be read, in which case nothing is deleted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_rollback(table: *const forebay_table, snapshot: i64) -> *mut forebay_error {
    guard(|| unsafe { get(table)?.rollback(snapshot) })
}

/// Like `forebay_table_rollback`, to a tag's snapshot.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_rollback_to_tag(
    table: *const forebay_table,
    tag: *const c_char,
) -> *mut forebay_error {
    guard(|| unsafe { get(table)?.rollback_to_tag(text(tag, "tag")?) })
}

/// Deletes all rows in one overwrite. Their files go when the snapshots before it expire.
///
/// Errors: COMMIT_UNKNOWN.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_truncate(table: *const forebay_table) -> *mut forebay_error {
    guard(|| unsafe { get(table)?.truncate() })
}

/// Deletes the partitions that meet a SQL condition on partition columns, in one overwrite.
///
/// Errors: INVALID for a condition on other columns, or a table without partitions; COMMIT_UNKNOWN.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_drop_partitions(
    table: *const forebay_table,
    sql_condition: *const c_char,
) -> *mut forebay_error {
    guard(|| unsafe { get(table)?.drop_partitions(text(sql_condition, "sql_condition")?) })
}

/// Drops the partitions that are older than `partition.expiration-time`, by the `partition.*` options, which `options`
/// override. Gives their names, such as `dt=20240108`, for the caller to free. Committers do this too, once in each
/// `partition.expiration-check-interval`, unless the table is `write-only`.
///
/// Errors: INVALID without that option or without partitions; UNSUPPORTED for a strategy or a formatter that Forebay
/// lacks; CONFLICT if another job keeps writing to one of them; COMMIT_UNKNOWN.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_expire_partitions(
    table: *const forebay_table,
    options: *const forebay_option,
    n_options: usize,
    out: *mut *mut forebay_names,
) -> *mut forebay_error {
    guard(|| unsafe { give_names(out, || get(table)?.expire_partitions(&args::options(options, n_options)?)) })
}

/// Rewrites the partitions that have another number of buckets, within the memory budget and in one snapshot, and
/// sets the table's option `bucket`. Writers must be opened again, from a new handle; the old ones fail with CONFLICT.
///
/// Options: `where`, a SQL condition on partition columns that narrows it, and leaves the option `bucket` as it is; any
/// table option, for this call.
///
/// Errors: CONFLICT if another job changed one of them meanwhile, in which case none is rewritten; INVALID for a table
/// with `bucket` = `-1`; COMMIT_UNKNOWN.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_rescale(
    table: *const forebay_table,
    buckets: i32,
    options: *const forebay_option,
    n_options: usize,
) -> *mut forebay_error {
    guard(|| unsafe { get(table)?.rescale(buckets, &args::options(options, n_options)?) })
}

/// Deletes the files in the table's directories that no snapshot, changelog or tag of any branch refers to, and
/// the empty directories of partitions and buckets. Gives the files' paths, for the caller to free.
///
/// Options: `older-than`, by default `1 d`, which must be longer than any job holds a file or a commit message before
/// committing it; `dry-run` = `true` only lists them; `external-paths` = `true` also searches
/// `data-file.external-paths`, which no other table may then share.
///
/// Errors: CORRUPT or NOT_FOUND if a snapshot, tag, branch or consumer cannot be read, in which case nothing is deleted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_remove_orphans(
    table: *const forebay_table,
    options: *const forebay_option,
    n_options: usize,
    out: *mut *mut forebay_names,
) -> *mut forebay_error {
    guard(|| unsafe { give_names(out, || get(table)?.remove_orphans(&args::options(options, n_options)?)) })
}

/// Verifies every file that the latest snapshot refers to: that it is there, has its recorded size, and decodes to its
/// recorded number of rows. Gives a line for each that does not, for the caller to free. A sound table has none.
///
/// Options: one of `snapshot`, an id, `tag`, a name, and `all` = `true` for every snapshot and tag of the handle's
/// branch; `quick` = `true` does not decode data files.
///
/// Errors: NOT_FOUND if the snapshot or tag does not exist, or expired meanwhile; CANCELLED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_check(
    table: *const forebay_table,
    options: *const forebay_option,
    n_options: usize,
    out: *mut *mut forebay_names,
) -> *mut forebay_error {
    guard(|| unsafe {
        give_names(out, || Ok(get(table)?.check(&args::options(options, n_options)?, &|_, _| {})?.faults))
    })
}
