//! Tags, branches and consumers.

use std::ffi::c_char;

use super::args::{self, forebay_option, text};
use super::error::{forebay_error, guard};
use super::handle::get;
use super::results::{forebay_names, give_names};
use super::table::forebay_table;

/// Tags a snapshot of the handle's branch. The tag keeps that state readable, with the table option `scan.tag-name`,
/// after the snapshot has expired.
///
/// Options: `snapshot`, an id, by default the latest; `time-retained`, by default `tag.default-time-retained`.
///
/// Errors: EXISTS; NOT_FOUND for a snapshot that has expired and has no other tag; INVALID for the name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_tag_create(
    table: *const forebay_table,
    name: *const c_char,
    options: *const forebay_option,
    n_options: usize,
) -> *mut forebay_error {
    guard(|| unsafe { get(table)?.create_tag(text(name, "name")?, &args::options(options, n_options)?) })
}

/// Renames a tag.
///
/// Errors: NOT_FOUND; EXISTS.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_tag_rename(
    table: *const forebay_table,
    name: *const c_char,
    new_name: *const c_char,
) -> *mut forebay_error {
    guard(|| unsafe { get(table)?.rename_tag(text(name, "name")?, text(new_name, "new_name")?) })
}

/// Deletes a tag, and the files that only it held. A tag that cannot be read is deleted without its files.
///
/// Errors: NOT_FOUND; CORRUPT if another tag, a snapshot or a branch cannot be read, in which case nothing is deleted;
/// CONFLICT while it guards files that Java's `rollback_to_as_latest` restored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_tag_delete(table: *const forebay_table, name: *const c_char) -> *mut forebay_error {
    guard(|| unsafe { get(table)?.delete_tag(text(name, "name")?) })
}

/// Lists the tags of the handle's branch, oldest snapshot first, for the caller to free.
///
/// Errors: CORRUPT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_tag_list(
    table: *const forebay_table,
    out: *mut *mut forebay_names,
) -> *mut forebay_error {
    guard(|| unsafe { give_names(out, || get(table)?.tags()) })
}

/// Deletes the tags whose time retained has passed, and gives their names, for the caller to free. Each commit does this
/// too, unless the table is `write-only`.
///
/// Errors: those of `forebay_tag_delete`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_tag_expire(
    table: *const forebay_table,
    out: *mut *mut forebay_names,
) -> *mut forebay_error {
    guard(|| unsafe { give_names(out, || get(table)?.expire_tags()) })
}

/// Creates a branch, which is opened with the table option `branch` or as the table `TABLE$branch_NAME`.
///
/// Options: `tag`, a tag of the handle's branch whose rows and schema it starts with. Without one it has no rows.
///
/// Errors: EXISTS; NOT_FOUND for the tag; INVALID for `main`, a number, or a name with a `$`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_branch_create(
    table: *const forebay_table,
    name: *const c_char,
    options: *const forebay_option,
    n_options: usize,
) -> *mut forebay_error {
    guard(|| unsafe { get(table)?.create_branch(text(name, "name")?, &args::options(options, n_options)?) })
}

/// Deletes a branch, and the files that only it held. Commits through its open handles then fail with NOT_FOUND.
///
/// Errors: NOT_FOUND; INVALID for `main` or the handle's own; CORRUPT as for `forebay_tag_delete`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_branch_delete(table: *const forebay_table, name: *const c_char) -> *mut forebay_error {
    guard(|| unsafe { get(table)?.delete_branch(text(name, "name")?) })
}

/// Lists the branches beside `main` in order, for the caller to free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_branch_list(
    table: *const forebay_table,
    out: *mut *mut forebay_names,
) -> *mut forebay_error {
    guard(|| unsafe { give_names(out, || get(table)?.branches()) })
}

/// Gives the handle's branch the snapshots, schemas and tags of another, and deletes its own from where the two part.
/// It is not atomic: stop the jobs on both first, repeat it after a failure, and open the table again afterwards.
///
/// Errors: NOT_FOUND; INVALID for `main`, the handle's own, or a branch with no snapshot; CONFLICT for a tag that has
/// no place in the new history; CORRUPT as for `forebay_tag_delete`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_branch_fast_forward(
    table: *const forebay_table,
    name: *const c_char,
) -> *mut forebay_error {
    guard(|| unsafe { get(table)?.fast_forward(text(name, "name")?) })
}

/// Sets the next snapshot that the followers with this `consumer-id` start with, and that expiry keeps. It makes the
/// consumer if it is new. A running follower's next acknowledgement replaces it.
///
/// Errors: NOT_FOUND unless the snapshot exists or is the next to come; INVALID for the id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_consumer_reset(
    table: *const forebay_table,
    id: *const c_char,
    next_snapshot: i64,
) -> *mut forebay_error {
    guard(|| unsafe { get(table)?.reset_consumer(text(id, "id")?, next_snapshot) })
}

/// Forgets a consumer, so that it holds back expiry no longer.
///
/// Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_consumer_delete(table: *const forebay_table, id: *const c_char) -> *mut forebay_error {
    guard(|| unsafe { get(table)?.delete_consumer(text(id, "id")?) })
}

/// Lists the consumers of the handle's branch in order, for the caller to free.
///
/// Errors: CORRUPT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_consumer_list(
    table: *const forebay_table,
    out: *mut *mut forebay_names,
) -> *mut forebay_error {
    guard(|| unsafe { give_names(out, || get(table)?.consumers()) })
}
