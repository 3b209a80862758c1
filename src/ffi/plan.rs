//! Plans, and the splits in them.

use std::ffi::{CString, c_char};

use super::args::{Out, c_string, forebay_bytes, give};
use super::error::{forebay_error, guard};
use super::handle::free;
use super::scan::{current, forebay_scan};
use crate::Plan;

/// The splits of one snapshot. It never changes, so any thread may read it.
pub struct forebay_plan {
    plan: Plan,
    partitions: Vec<CString>,
}

/// A part of a plan. Its pointers are valid until the plan is freed.
#[repr(C)]
pub struct forebay_split {
    /// What `forebay_scan_read_splits` takes, in any process. It is versioned, and can be stored.
    pub bytes: forebay_bytes,
    /// Such as `dt=20240108`. Empty if the table has no partitions.
    pub partition: *const c_char,
    pub bucket: i32,
    pub file_count: i64,
    /// The rows in the files, before any are merged, deleted or filtered.
    pub row_count: i64,
    pub file_bytes: i64,
}

pub fn new_plan(plan: Plan) -> *mut forebay_plan {
    let partitions = plan.splits.iter().map(|split| c_string(&split.partition)).collect();
    Box::into_raw(Box::new(forebay_plan { plan, partitions }))
}

/// Chooses the snapshot now, and plans the splits that may hold rows which pass the scan's conditions.
///
/// Errors: NOT_FOUND for a snapshot or manifest that is gone; CORRUPT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_scan_plan(
    scan: *const forebay_scan,
    out: *mut *mut forebay_plan,
) -> *mut forebay_error {
    guard(|| unsafe { give(out, || current(scan)?.plan().map(new_plan)) })
}

/// The id of the plan's snapshot, or 0 if the table has none or the plan is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_plan_snapshot(plan: *const forebay_plan) -> i64 {
    unsafe { plan.as_ref() }.map_or(0, |plan| plan.plan.snapshot)
}

/// The number of splits, or 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_plan_count(plan: *const forebay_plan) -> usize {
    unsafe { plan.as_ref() }.map_or(0, |plan| plan.plan.splits.len())
}

/// Describes one split. To keep a key's changes in order, give a follower's splits of one partition and bucket to one
/// reader, in the order of planning.
///
/// Errors: INVALID past the end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_plan_split(
    plan: *const forebay_plan,
    index: usize,
    out: *mut forebay_split,
) -> *mut forebay_error {
    guard(|| unsafe {
        let plan = plan.as_ref().ok_or_else(|| err!(Invalid, "the plan is NULL"))?;
        let split = plan.plan.splits.get(index).ok_or_else(|| err!(Invalid, "the plan has no split {index}"))?;
        Out::new(out, "out")?.set(forebay_split {
            bytes: forebay_bytes::of(&split.bytes),
            partition: plan.partitions[index].as_ptr(),
            bucket: split.bucket,
            file_count: split.files as i64,
            row_count: split.rows,
            file_bytes: split.file_bytes,
        });
        Ok(())
    })
}

/// Frees a plan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_plan_free(plan: *mut forebay_plan) {
    unsafe { free(plan) }
}
