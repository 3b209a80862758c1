//! Routing of rows to N writers, and the assigners of dynamic buckets.

use arrow::array::RecordBatch;
use parking_lot::Mutex;

use super::args::Out;
use super::arrow_in::{ArrowArray, ArrowSchema, HostArray};
use super::arrow_out::{export_batch, export_schema};
use super::error::{forebay_error, guard};
use super::handle::{Handle, Owned, free, get, handle};
use super::table::forebay_table;
use crate::Assigner;
use crate::error::Result;

/// Gives keys their dynamic buckets. Calls on it take turns.
pub struct forebay_assigner(Owned<Mutex<Assigner>>);
handle!(forebay_assigner, Mutex<Assigner>, "assigner");

unsafe fn route(
    batch: *const ArrowArray,
    schema: *const ArrowSchema,
    out: *mut u32,
    route: impl FnOnce(&RecordBatch) -> Result<Vec<u32>>,
) -> Result<()> {
    let targets = route(&unsafe { HostArray::borrow(batch)?.import(schema)? })?;
    if !targets.is_empty() {
        ensure!(!out.is_null(), Invalid, "'out_targets' is NULL");
        unsafe { out.copy_from_nonoverlapping(targets.as_ptr(), targets.len()) };
    }
    Ok(())
}

/// Whether rows must pass through assigners before they can be routed to several writers, as with dynamic buckets.
/// A lone writer assigns buckets itself. False for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_needs_assigner(table: *const forebay_table) -> bool {
    unsafe { get(table) }.is_ok_and(|table| table.needs_assigner())
}

/// Writes to `out_targets`, for each row, which of `n` assigners it belongs to. The batch and the schema are borrowed.
///
/// Errors: INVALID for a batch that `forebay_writer_write` would refuse, or a table that has no assigners.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_route_to_assigners(
    table: *const forebay_table,
    batch: *const ArrowArray,
    schema: *const ArrowSchema,
    n: u32,
    out_targets: *mut u32,
) -> *mut forebay_error {
    guard(|| unsafe { route(batch, schema, out_targets, |batch| get(table)?.route_to_assigners(batch, n)) })
}

/// Writes to `out_targets`, for each row, which of `n` writers it belongs to. The batch and the schema are borrowed.
/// `n` may change between runs of a job, once the last run's messages have been committed.
///
/// Errors: INVALID for a batch that `forebay_writer_write` would refuse, or one that needs an assigner first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_table_route_to_writers(
    table: *const forebay_table,
    batch: *const ArrowArray,
    schema: *const ArrowSchema,
    n: u32,
    out_targets: *mut u32,
) -> *mut forebay_error {
    guard(|| unsafe { route(batch, schema, out_targets, |batch| get(table)?.route_to_writers(batch, n)) })
}

/// Opens assigner `index` of `n`. It reads a partition's index when it first meets the partition, so open it after
/// pending messages have been committed, and again after a CONFLICT.
///
/// Errors: INVALID if `index` is not below `n`, or the table has no assigners.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_assigner_open(
    table: *const forebay_table,
    index: u32,
    n: u32,
    out: *mut *mut forebay_assigner,
) -> *mut forebay_error {
    guard(|| unsafe { Handle::create(out, || get(table)?.assigner(index, n).map(Mutex::new)) })
}

/// Takes the batch whatever the outcome, and borrows the schema. Gives the same columns, not copied, and then an int32
/// column `_BUCKET`, for the caller to release.
///
/// Errors: INVALID for a batch that `forebay_writer_write` would refuse, or a row of another assigner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_assigner_assign(
    assigner: *mut forebay_assigner,
    batch: *mut ArrowArray,
    schema: *const ArrowSchema,
    out: *mut ArrowArray,
    out_schema: *mut ArrowSchema,
) -> *mut forebay_error {
    guard(|| unsafe {
        let batch = HostArray::take(batch)?.import(schema)?;
        let (out, out_schema) = (Out::new(out, "out")?, Out::new(out_schema, "out_schema")?);
        let assigned = get(assigner)?.lock().assign(&batch)?;
        out_schema.set(export_schema(assigned.schema_ref())?);
        out.set(export_batch(Some(assigned)));
        Ok(())
    })
}

/// Frees an assigner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_assigner_free(assigner: *mut forebay_assigner) {
    unsafe { free(assigner) }
}
