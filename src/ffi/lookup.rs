//! Key lookup.

use parking_lot::Mutex;

use super::args::{self, forebay_option};
use super::arrow_in::{ArrowArray, ArrowSchema, HostArray};
use super::arrow_out::{ArrowArrayStream, give_stream};
use super::error::{forebay_error, guard};
use super::handle::{Handle, Owned, free, get, handle};
use super::scan::{current, forebay_scan};
use crate::Lookup;

/// Finds rows by their primary key. Calls on it take turns.
pub struct forebay_lookup(Owned<Mutex<Lookup>>);
handle!(forebay_lookup, Mutex<Lookup>, "lookup");

/// Opens a lookup with the scan's columns and conditions. Each call sees what a scan would see then. The files that
/// it probes often stay decoded: in memory up to an eighth of the engine's budget, and beyond that in unnamed files
/// under `TMPDIR`.
///
/// Options: `max-staleness`, how long it may go without looking for a newer snapshot (default: `0 s`).
///
/// Errors: INVALID for a table without a primary key, or a scan with a limit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_lookup_open(
    scan: *const forebay_scan,
    options: *const forebay_option,
    n_options: usize,
    out: *mut *mut forebay_lookup,
) -> *mut forebay_error {
    guard(|| unsafe {
        Handle::create(out, || current(scan)?.lookup(&args::options(options, n_options)?).map(Mutex::new))
    })
}

/// Gives the rows of some keys as a stream, for the caller to release. The batch, which is borrowed like its schema,
/// has the columns of the primary key by name, and any others are ignored. Rows come in the keys' order, and end with
/// the int32 column `_KEY_INDEX`, their key's place in the batch. A key that is absent, holds a NULL, or whose row
/// fails the conditions gives none.
///
/// Errors: INVALID for a missing or mistyped key column; otherwise as `forebay_scan_read`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_lookup_find(
    lookup: *mut forebay_lookup,
    keys: *const ArrowArray,
    schema: *const ArrowSchema,
    out: *mut ArrowArrayStream,
) -> *mut forebay_error {
    guard(|| unsafe { give_stream(out, || get(lookup)?.lock().find(&HostArray::borrow(keys)?.import(schema)?)) })
}

/// Frees a lookup.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_lookup_free(lookup: *mut forebay_lookup) {
    unsafe { free(lookup) }
}
