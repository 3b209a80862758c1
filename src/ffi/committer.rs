//! Committers.

use std::ffi::c_char;

use parking_lot::Mutex;

use super::args::{self, byte_strings, forebay_bytes, forebay_option, set_optional, text};
use super::error::{forebay_error, guard};
use super::handle::{Handle, Owned, free, get, handle};
use super::table::forebay_table;
use crate::{CommitOptions, Committer, Outcome};

/// Makes snapshots from commit messages. Calls on it take turns.
pub struct forebay_committer(Owned<Mutex<Committer>>);
handle!(forebay_committer, Mutex<Committer>, "committer");

unsafe fn report(outcome: Outcome, out_snapshot: *mut i64, out_applied: *mut bool) {
    unsafe {
        set_optional(out_snapshot, outcome.snapshot);
        set_optional(out_applied, outcome.applied);
    }
}

/// Opens a committer. `commit_user` names one job, and stays the same across its restarts. The options are table
/// options, for this committer.
///
/// Errors: UNSUPPORTED for a table with a feature that Forebay cannot write.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_committer_open(
    table: *const forebay_table,
    commit_user: *const c_char,
    options: *const forebay_option,
    n_options: usize,
    out: *mut *mut forebay_committer,
) -> *mut forebay_error {
    guard(|| unsafe {
        Handle::create(out, || {
            get(table)?
                .committer(text(commit_user, "commit_user")?, &args::options(options, n_options)?)
                .map(Mutex::new)
        })
    })
}

/// Commits the messages of any number of writers, which it borrows. Checkpoints start at 0 or above, and grow for each
/// commit user. The new rows land in one atomic, durable snapshot, and compaction follows in a second. A race with
/// another committer is retried. A checkpoint with no changes, no new watermark and no properties makes no snapshot.
///
/// It is safe to repeat: only what is missing is applied. `out_applied` says whether anything was. `out_snapshot` gets
/// the last snapshot made, or else the latest, or 0. Both may be NULL.
///
/// Options: `watermark`, an integer; `property.NAME`, stored in the snapshot.
///
/// Errors: CONFLICT if another writer changed one of the same keys since this one flushed; INVALID for a damaged
/// message, or for new rows under a checkpoint that the user has passed; NOT_FOUND if a message's files are gone;
/// COMMIT_UNKNOWN, after which the call must be repeated. After any other error no rows have been added.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_committer_commit(
    committer: *mut forebay_committer,
    checkpoint: i64,
    messages: *const forebay_bytes,
    n: usize,
    options: *const forebay_option,
    n_options: usize,
    out_snapshot: *mut i64,
    out_applied: *mut bool,
) -> *mut forebay_error {
    guard(|| unsafe {
        let (messages, options) =
            (byte_strings(messages, n, "messages")?, CommitOptions::parse(&args::options(options, n_options)?)?);
        get(committer)?
            .lock()
            .commit(checkpoint, &messages, &options)
            .map(|outcome| report(outcome, out_snapshot, out_applied))
    })
}

/// Like `forebay_committer_commit`, but the snapshot also deletes the rows that it replaces. The writers should have
/// been opened with `overwrite` = `true`.
///
/// `partition` holds column and value pairs, and may be empty. All partitions that match are replaced, unless the table
/// has partitions and `dynamic-partition-overwrite` is on, as by default: then only those that the messages write to.
///
/// Errors: also INVALID if a message writes to a partition that does not match.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_committer_overwrite(
    committer: *mut forebay_committer,
    checkpoint: i64,
    messages: *const forebay_bytes,
    n: usize,
    partition: *const forebay_option,
    n_partition: usize,
    options: *const forebay_option,
    n_options: usize,
    out_snapshot: *mut i64,
    out_applied: *mut bool,
) -> *mut forebay_error {
    guard(|| unsafe {
        let (messages, options) =
            (byte_strings(messages, n, "messages")?, CommitOptions::parse(&args::options(options, n_options)?)?);
        let outcome =
            get(committer)?.lock().overwrite(checkpoint, &messages, &args::options(partition, n_partition)?, &options);
        outcome.map(|outcome| report(outcome, out_snapshot, out_applied))
    })
}

/// Deletes the files of messages that will never be committed. Their writers may go on. It is safe to repeat, but must
/// not run while the same messages are being committed.
///
/// Errors: INVALID if a message has been committed, in which case nothing is deleted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_committer_abort(
    committer: *mut forebay_committer,
    messages: *const forebay_bytes,
    n: usize,
) -> *mut forebay_error {
    guard(|| unsafe { get(committer)?.lock().abort(&byte_strings(messages, n, "messages")?) })
}

/// Frees a committer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_committer_free(committer: *mut forebay_committer) {
    unsafe { free(committer) }
}
