//! Writers.

use std::ffi::c_char;
use std::sync::Arc;

use parking_lot::Mutex;

use super::args::{self, forebay_option, text};
use super::arrow_in::{ArrowArray, ArrowSchema, Columns, HostArray};
use super::error::{forebay_error, guard};
use super::handle::{Handle, Owned, free, get, handle};
use super::results::{forebay_buffer, give_buffer};
use super::table::forebay_table;
use crate::Writer;

/// Turns batches into files, and those into commit messages. Calls on it take turns.
pub struct forebay_writer(Owned<Mutex<Holder>>);
handle!(forebay_writer, Mutex<Holder>, "writer");

/// Holds a reference to each host's array that the writer may be using, so that the last one always goes on a host's
/// thread. The writer is dropped first.
pub struct Holder {
    writer: Writer,
    arrays: Vec<Arc<HostArray>>,
    columns: Columns,
}

impl Holder {
    fn run<T>(holder: &Mutex<Holder>, call: impl FnOnce(&mut Holder) -> T) -> T {
        let mut holder = holder.lock();
        let result = call(&mut holder);
        // A writer lets go of all its batches, or of its latest.
        let used = holder.arrays.iter().rposition(|array| Arc::strong_count(array) > 1).map_or(0, |last| last + 1);
        let unused = holder.arrays.split_off(used);
        // A release callback may call the writer.
        drop(holder);
        drop(unused);
        result
    }
}

/// Opens a writer for the job that `commit_user` names. After a restart, commit the pending messages first.
///
/// Options: `overwrite` = `true` for rows that will replace the stored ones; any table option, for this writer.
///
/// Errors: UNSUPPORTED for a table with a feature that Forebay cannot write.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_writer_open(
    table: *const forebay_table,
    commit_user: *const c_char,
    options: *const forebay_option,
    n_options: usize,
    out: *mut *mut forebay_writer,
) -> *mut forebay_error {
    guard(|| unsafe {
        ensure!(!text(commit_user, "commit_user")?.is_empty(), Invalid, "'commit_user' is empty");
        Handle::create(out, || {
            Ok(Mutex::new(Holder {
                writer: get(table)?.writer(&args::options(options, n_options)?)?,
                arrays: Vec::new(),
                columns: Columns::default(),
            }))
        })
    })
}

/// Writes a batch, a struct array whose columns match the table's by name. It takes the batch whatever the outcome,
/// and borrows the schema. The batch's memory must not change until Forebay releases it, which it does only on a
/// host's thread, inside a call on this writer. The call may flush, and wait for compaction, when memory is full.
///
/// An optional int8 column `_ROW_KIND` holds 0 for +I, 1 for -U, 2 for +U and 3 for -D. An optional int32 column
/// `_BUCKET` holds what an assigner gave. Large, view, dictionary and sliced layouts are accepted.
///
/// Errors: INVALID for a malformed batch, a missing or unknown column, NULL in a NOT NULL column, or a value that its
/// column's type would change. No row of that batch is taken, and the writer goes on. After any other error the writer
/// must be reopened, and the rows since the last `forebay_writer_prepare` written again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_writer_write(
    writer: *mut forebay_writer,
    batch: *mut ArrowArray,
    schema: *const ArrowSchema,
) -> *mut forebay_error {
    guard(|| unsafe {
        let array = HostArray::take(batch)?;
        Holder::run(get(writer)?, move |holder| {
            holder.arrays.push(array.clone());
            holder.writer.write(&array.import_next(schema, &mut holder.columns)?)
        })
    })
}

/// Flushes, and gives a commit message for all rows since the last call. The message is versioned, can be stored or
/// sent to another process, and is committed under this checkpoint or a later one, in the order of preparing.
///
/// With `wait_compaction` it waits until no compaction is due, as at the end of input. A table that needs compaction
/// for its changelog or its reads waits for that in any case.
///
/// Errors: INVALID for a checkpoint below 0; after any other, the writer must be reopened.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_writer_prepare(
    writer: *mut forebay_writer,
    checkpoint: i64,
    wait_compaction: bool,
    out: *mut *mut forebay_buffer,
) -> *mut forebay_error {
    guard(|| unsafe {
        give_buffer(out, || Holder::run(get(writer)?, |holder| holder.writer.prepare(checkpoint, wait_compaction)))
    })
}

/// Frees a writer. It stops its compactions, and drops the rows and files that are in no message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_writer_free(writer: *mut forebay_writer) {
    unsafe { free(writer) }
}
