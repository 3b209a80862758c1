//! Batches as bytes, for a host that sends routed rows to other processes.

use arrow::array::{RecordBatch, UInt32Array};
use arrow::buffer::Buffer;
use arrow::compute::take_record_batch;
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::StreamWriter;

use super::args::{Out, forebay_bytes, slice};
use super::arrow_in::{ArrowArray, ArrowSchema, HostArray, malformed};
use super::arrow_out::{export_batch, export_schema};
use super::error::{forebay_error, guard};
use super::results::{forebay_buffer, give_buffer};
use crate::error::Result;
use crate::types::array_bytes;

fn pack(batch: &RecordBatch, rows: Vec<u32>) -> Result<Vec<u8>> {
    let whole = rows.len() == batch.num_rows();
    let part = if whole { batch.clone() } else { take_record_batch(batch, &UInt32Array::from(rows))? };
    let size: usize = part.columns().iter().map(|column| array_bytes(column) + column.len() / 8 + 512).sum();
    let mut writer = StreamWriter::try_new(Vec::with_capacity(size), part.schema_ref())?;
    writer.write(&part)?;
    Ok(writer.into_inner()?)
}

/// Parts a batch among `n` targets, to be sent to them. `targets` holds each row's, as routing gave it. `out` has room
/// for `n` buffers, and gets each target's rows, in order, as an Arrow IPC stream for the caller to free, or NULL if it
/// has none. The batch and the schema are borrowed.
///
/// Errors: INVALID for a malformed batch, or a target that is not below `n`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_batch_pack(
    batch: *const ArrowArray,
    schema: *const ArrowSchema,
    targets: *const u32,
    n: u32,
    out: *mut *mut forebay_buffer,
) -> *mut forebay_error {
    guard(|| unsafe {
        ensure!(!out.is_null(), Invalid, "'out' is NULL");
        let batch = HostArray::borrow(batch)?.import(schema)?;
        let mut rows_of = vec![Vec::new(); n as usize];
        for (target, row) in slice(targets, batch.num_rows(), "targets")?.iter().zip(0..) {
            rows_of
                .get_mut(*target as usize)
                .ok_or_else(|| err!(Invalid, "there is no target {target} of {n}"))?
                .push(row);
        }
        let parts = rows_of.into_iter().map(|rows| (!rows.is_empty()).then(|| pack(&batch, rows)).transpose());
        for (index, part) in parts.collect::<Result<Vec<_>>>()?.into_iter().enumerate() {
            match part {
                Some(bytes) => give_buffer(out.add(index), || Ok(bytes))?,
                None => out.add(index).write(std::ptr::null_mut()),
            }
        }
        Ok(())
    })
}

/// Gives the rows that `forebay_batch_pack` put in `bytes`, which it borrows, for the caller to release.
///
/// Errors: INVALID for damaged bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_batch_unpack(
    bytes: forebay_bytes,
    out: *mut ArrowArray,
    out_schema: *mut ArrowSchema,
) -> *mut forebay_error {
    guard(|| unsafe {
        let (out, out_schema) = (Out::new(out, "out")?, Out::new(out_schema, "out_schema")?);
        let mut bytes = Buffer::from(bytes.get("bytes")?);
        let batch = malformed("IPC stream", || {
            StreamDecoder::new().decode(&mut bytes)?.ok_or_else(|| err!(Invalid, "it ends before its rows"))
        })?;
        out_schema.set(export_schema(batch.schema_ref())?);
        out.set(export_batch(Some(batch)));
        Ok(())
    })
}
