//! Followers.

use std::time::Duration;

use parking_lot::Mutex;

use super::args::{Out, byte_strings, forebay_bytes, give};
use super::arrow_out::ArrowArrayStream;
use super::error::{forebay_error, guard};
use super::handle::{Handle, Owned, free, get, handle};
use super::plan::{forebay_plan, new_plan};
use super::results::{forebay_buffer, give_buffer};
use super::scan::{current, forebay_scan};
use crate::error::Result;
use crate::{Follower, Next};

/// Gives a table's changes, snapshot by snapshot. Calls on it take turns.
pub struct forebay_follower(Owned<Mutex<Follower>>);
handle!(forebay_follower, Mutex<Follower>, "follower");

unsafe fn next<T, U>(
    timeout_ms: i64,
    (out_snapshot, out): (*mut i64, *mut U),
    wait: impl FnOnce(Option<Duration>) -> Result<Next<T>>,
    export: impl FnOnce(Option<T>) -> U,
) -> Result<()> {
    let (out_snapshot, out) = unsafe { (Out::new(out_snapshot, "out_snapshot")?, Out::new(out, "out")?) };
    let (snapshot, changes) = match wait(timeout_ms.try_into().ok().map(Duration::from_millis))? {
        Next::Changes(snapshot, changes) => (snapshot, Some(changes)),
        Next::TimedOut => (0, None),
        Next::End => (-1, None),
    };
    out_snapshot.set(snapshot);
    out.set(export(changes));
    Ok(())
}

/// Opens a follower with the scan's columns and conditions, and chooses its start now. By default its first result is
/// the current state, as +I rows. With the table option `scan.mode` = `latest` it starts after that state, and with
/// `scan.snapshot-id` it starts with that snapshot's changes. Progress stored under `consumer-id` goes before either.
///
/// Errors: INVALID for a scan with a limit, start options that do not go together, or a start at a tag or watermark.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_follower_open(
    scan: *const forebay_scan,
    out: *mut *mut forebay_follower,
) -> *mut forebay_error {
    guard(|| unsafe { Handle::create(out, || current(scan)?.follow(None).map(Mutex::new)) })
}

/// Opens a follower at a position that `forebay_follower_position` gave. For 0 it starts as `forebay_follower_open`.
///
/// Errors: INVALID for a position below 0, or a scan with a limit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_follower_restore(
    scan: *const forebay_scan,
    position: i64,
    out: *mut *mut forebay_follower,
) -> *mut forebay_error {
    guard(|| unsafe {
        ensure!(position >= 0, Invalid, "position {position} is below 0");
        Handle::create(out, || current(scan)?.follow((position > 0).then_some(position)).map(Mutex::new))
    })
}

/// Gives the next snapshot's changes as a stream, for the caller to release, with the int8 column `_ROW_KIND` last.
/// Snapshots with no changes are passed over. It waits up to `timeout_ms`: not at all for 0, and without limit below 0.
///
/// If none comes in time, `*out` is left released and `*out_snapshot` is 0. At a bounded follower's end it is -1.
///
/// Errors: NOT_FOUND if the next snapshot has expired; CONFLICT if the table was rolled back past what it has given;
/// CANCELLED. After an error the follower has not moved.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_follower_next(
    follower: *mut forebay_follower,
    timeout_ms: i64,
    out_snapshot: *mut i64,
    out: *mut ArrowArrayStream,
) -> *mut forebay_error {
    let export = |stream: Option<_>| stream.map_or(ArrowArrayStream::RELEASED, ArrowArrayStream::new);
    guard(|| unsafe {
        next(timeout_ms, (out_snapshot, out), |timeout| get(follower)?.lock().next_changes(timeout), export)
    })
}

/// Like `forebay_follower_next`, but gives the changes as a plan. `*out` is NULL if there are none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_follower_next_plan(
    follower: *mut forebay_follower,
    timeout_ms: i64,
    out_snapshot: *mut i64,
    out: *mut *mut forebay_plan,
) -> *mut forebay_error {
    let export = |plan: Option<_>| plan.map_or(std::ptr::null_mut(), new_plan);
    guard(|| unsafe {
        next(timeout_ms, (out_snapshot, out), |timeout| get(follower)?.lock().next_plan(timeout), export)
    })
}

/// Gives the position after all that the follower has given, for a host to save with its checkpoint: the id of the
/// next snapshot, or 0 before the initial state.
///
/// Errors: INVALID for a table of plain files, which needs `forebay_follower_save`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_follower_position(
    follower: *const forebay_follower,
    out: *mut i64,
) -> *mut forebay_error {
    guard(|| unsafe { give(out, || Ok(get(follower)?.lock().position()?.unwrap_or(0))) })
}

/// Gives the position after all that the follower has given as bytes, which are versioned and can be stored. It works
/// for every kind of table. For plain files they list each file that has been given.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_follower_save(
    follower: *const forebay_follower,
    out: *mut *mut forebay_buffer,
) -> *mut forebay_error {
    guard(|| unsafe { give_buffer(out, || get(follower)?.lock().save()) })
}

/// Opens a follower at a position that `forebay_follower_save` gave.
///
/// Errors: INVALID for damaged bytes, those of another kind of table, or a scan with a limit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_follower_resume(
    scan: *const forebay_scan,
    saved: *const forebay_bytes,
    out: *mut *mut forebay_follower,
) -> *mut forebay_error {
    guard(|| unsafe {
        Handle::create(out, || current(scan)?.resume(byte_strings(saved, 1, "saved")?[0]).map(Mutex::new))
    })
}

/// Stores a position under the table option `consumer-id`, once the host has made safe all that came before it.
/// Expiry keeps the snapshots from there on, and the next follower with that id starts there.
///
/// Errors: INVALID without `consumer-id`, or for a position that the follower has not reached.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_follower_acknowledge(
    follower: *mut forebay_follower,
    position: i64,
) -> *mut forebay_error {
    guard(|| unsafe { get(follower)?.lock().acknowledge(position) })
}

/// Frees a follower.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_follower_free(follower: *mut forebay_follower) {
    unsafe { free(follower) }
}
