//! Scans.

use std::ffi::c_char;

use parking_lot::Mutex;

use super::args::{byte_strings, forebay_bytes, give, text, texts};
use super::arrow_out::{ArrowArrayStream, give_stream};
use super::error::{forebay_error, guard};
use super::filter::forebay_filter;
use super::handle::{Handle, Owned, free, get, handle};
use super::table::forebay_table;
use crate::error::Result;
use crate::{Filter, Scan};

/// What to read: columns, conditions and a limit. It can be read any number of times, and changing it does not change
/// the streams, plans and followers already made from it. Reads of it run side by side.
pub struct forebay_scan(Owned<Mutex<Scan>>);
handle!(forebay_scan, Mutex<Scan>, "scan");

/// The scan as it is now.
pub unsafe fn current(scan: *const forebay_scan) -> Result<Scan> {
    Ok(unsafe { get(scan)? }.lock().clone())
}

/// Makes a scan of all columns and rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_scan_new(
    table: *const forebay_table,
    out: *mut *mut forebay_scan,
) -> *mut forebay_error {
    guard(|| unsafe { Handle::create(out, || Ok(Mutex::new(get(table)?.scan()))) })
}

/// Sets the columns to read, in order. With none, batches carry only their row counts.
///
/// Errors: INVALID for an unknown column, which leaves the scan as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_scan_select(
    scan: *mut forebay_scan,
    columns: *const *const c_char,
    n: usize,
) -> *mut forebay_error {
    guard(|| unsafe { get(scan)?.lock().select(&texts(columns, n, "columns")?) })
}

/// Adds a SQL condition. It is exact, not a hint, and conditions add up. It may use `=`, `<>`, `<`, `<=`, `>`, `>=`,
/// `IN`, `BETWEEN`, `LIKE`, `IS NULL`, `AND`, `OR` and `NOT` on columns and constants.
///
/// Errors: INVALID for a malformed condition, an unknown column, or a constant of the wrong type, which leaves the scan
/// as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_scan_where(
    scan: *mut forebay_scan,
    sql_condition: *const c_char,
) -> *mut forebay_error {
    guard(|| unsafe { get(scan)?.lock().filter(&Filter::parse(text(sql_condition, "sql_condition")?)?) })
}

/// Adds a built condition, which it borrows. Otherwise as `forebay_scan_where`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_scan_filter(
    scan: *mut forebay_scan,
    filter: *const forebay_filter,
) -> *mut forebay_error {
    guard(|| unsafe { get(scan)?.lock().filter(get(filter)?) })
}

/// Ends each stream after this many rows that pass the conditions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_scan_limit(scan: *mut forebay_scan, rows: u64) -> *mut forebay_error {
    guard(|| unsafe { get(scan).map(|scan| scan.lock().limit(rows)) })
}

/// Chooses the snapshot now, and gives its rows as a stream, for the caller to release. Rows come partition by
/// partition and bucket by bucket, and in a bucket of an append table in the order of writing. Columns have Arrow's
/// plain layouts. The engine reads ahead of the host within its memory budget.
///
/// Errors, here or from the stream: NOT_FOUND for a snapshot or file that is gone; CORRUPT; CANCELLED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_scan_read(
    scan: *const forebay_scan,
    out: *mut ArrowArrayStream,
) -> *mut forebay_error {
    guard(|| unsafe { give_stream(out, || current(scan)?.read()) })
}

/// Counts the rows that a read would give. Where the metadata tells a file's count exactly, the file is not opened.
///
/// Errors: as `forebay_scan_read`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_scan_count(scan: *const forebay_scan, out: *mut u64) -> *mut forebay_error {
    guard(|| unsafe { give(out, || current(scan)?.count()) })
}

/// Reads splits of the same table in order, which it borrows, with this scan's columns, conditions and limit. A
/// follower's splits give `_ROW_KIND` as the last column. A split's rows come in the same order on every read, whatever
/// the engine's options, so a restored reader can skip those that it has seen.
///
/// Errors: as `forebay_scan_read`, and INVALID for a damaged split.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_scan_read_splits(
    scan: *const forebay_scan,
    splits: *const forebay_bytes,
    n: usize,
    out: *mut ArrowArrayStream,
) -> *mut forebay_error {
    guard(|| unsafe { give_stream(out, || current(scan)?.read_splits(&byte_strings(splits, n, "splits")?)) })
}

/// Frees a scan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_scan_free(scan: *mut forebay_scan) {
    unsafe { free(scan) }
}
