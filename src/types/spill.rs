//! Moves batches out of the heap, into a temporary file that the system pages in and out.

use std::io::BufWriter;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::buffer::Buffer;
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::StreamWriter;
use bytes::Bytes;

use super::Batch;
use crate::error::{Code, Error, Result};

/// The same rows, which must all have one layout. The file has no name, and goes with the last of them.
pub fn spill(batches: impl Iterator<Item = Result<Batch>>) -> Result<Vec<Batch>> {
    fn failed(error: impl Into<Error>) -> Error {
        let dir = std::env::temp_dir();
        error.into().within(format_args!("cannot keep rows in {}", dir.display())).with_code(Code::Unavailable)
    }
    let (file, mut writer) = (tempfile::tempfile().map_err(failed)?, None);
    for batch in batches {
        let batch =
            RecordBatch::try_from_iter_with_nullable(batch?.columns.into_iter().map(|array| ("", array, true)))?;
        let writer = match &mut writer {
            Some(writer) => writer,
            None => writer.insert(StreamWriter::try_new(BufWriter::new(&file), batch.schema_ref()).map_err(failed)?),
        };
        writer.write(&batch).map_err(failed)?;
    }
    let Some(mut writer) = writer else { return Ok(Vec::new()) };
    writer.flush().map_err(failed)?;
    #[allow(unsafe_code, reason = "no one else can open the file, so it never changes under the map")]
    let map = unsafe { memmap2::Mmap::map(&file) }.map_err(failed)?;
    let (mut bytes, mut decoder) = (Buffer::from(Bytes::from_owner(map)), StreamDecoder::new());
    let stored = |batch: RecordBatch| Batch {
        rows: batch.num_rows(),
        columns: batch.columns().iter().map(Arc::clone).collect(),
    };
    std::iter::from_fn(|| decoder.decode(&mut bytes).transpose()).map(|batch| Ok(stored(batch?))).collect()
}
