//! Lets a merge take more runs than memory has room to decode. Such a run is decoded by itself into a temporary file,
//! and read back a small batch at a time.

use std::cmp::Reverse;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::array::RecordBatch;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;

use crate::error::{Error, Result};
use crate::merge::{Run, Section};
use crate::meta::Context;
use crate::runtime::Reservation;
use crate::types::{Batch, deferred};

/// So many runs of a merge are never spilled, which is more than a bucket has while compaction keeps up.
const UNSPILLED_RUNS: usize = 10;
/// What a column's decoder holds: the state of its codec, and at most about this much of a page and a dictionary.
const CODEC_BYTES: usize = 128 << 10;
const PAGE_BYTES: usize = 768 << 10;

/// The section's runs, which decode `columns` in batches of `batch_rows`, with the smallest spilled if the budget has no
/// room for their decoders. Also gives the room that the others have taken.
pub fn within_budget(
    table: &Context,
    section: &Section,
    mut runs: Vec<Run>,
    batch_rows: usize,
    columns: usize,
) -> Result<(Vec<Run>, Reservation)> {
    let (mut decoders, mut spill) = (table.runtime.budget.reserve(), None);
    let files = |run: usize| section.runs[run].iter().map(|file| &section.files[*file]);
    let mut by_size = Vec::from_iter(0..runs.len());
    by_size.sort_by_cached_key(|run| Reverse(files(*run).map(|file| file.size).sum::<i64>()));
    for index in by_size.into_iter().skip(UNSPILLED_RUNS) {
        // A file that is decoded in one batch holds no decoder afterwards.
        let largest = files(index).filter(|file| file.rows >= batch_rows as i64).map(|file| file.size as usize).max();
        let per_column = |size: usize| CODEC_BYTES + PAGE_BYTES.min(16 * size / table.schema.fields.len());
        if !decoders.try_grow(largest.map_or(0, per_column) * columns) {
            let file = spill.take().map_or_else(Spill::new, Ok)?;
            let run = std::mem::replace(&mut runs[index], Box::new(std::iter::empty()));
            runs[index] = spill.insert(file).clone().through(run);
        }
    }
    Ok((runs, decoders))
}

/// A file without a name, which the runs of one merge share.
struct Spill {
    file: File,
    end: AtomicU64,
}

fn failed(error: io::Error) -> Error {
    err!(Unavailable, "cannot spill a merge to {}: {error}", std::env::temp_dir().display())
}

impl Spill {
    fn new() -> Result<Arc<Spill>> {
        Ok(Arc::new(Spill { file: tempfile::tempfile().map_err(failed)?, end: AtomicU64::new(0) }))
    }

    /// The same batches. The run is read to its end when the first is asked for.
    fn through(self: Arc<Self>, run: Run) -> Run {
        deferred(move || {
            let put = |item: Result<_>| item.and_then(|(batch, origin)| Ok((self.put(batch)?, origin)));
            let places = run.map(put).collect::<Result<Vec<_>>>()?;
            Ok(Box::new(places.into_iter().map(move |(place, origin)| Ok((self.get(place)?, origin)))))
        })
    }

    /// Gives the batch's offset and length.
    fn put(&self, batch: Batch) -> Result<(u64, usize)> {
        let batch = RecordBatch::try_from_iter(batch.columns.into_iter().map(|column| ("", column)))?;
        let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
        writer.write(&batch)?;
        let bytes = lz4_flex::compress_prepend_size(&writer.into_inner()?);
        let offset = self.end.fetch_add(bytes.len() as u64, Relaxed);
        self.file.write_all_at(&bytes, offset).map_err(failed).map(|()| (offset, bytes.len()))
    }

    fn get(&self, (offset, length): (u64, usize)) -> Result<Batch> {
        let mut bytes = vec![0; length];
        self.file.read_exact_at(&mut bytes, offset).map_err(failed)?;
        let bytes = lz4_flex::decompress_size_prepended(&bytes).map_err(|error| failed(io::Error::other(error)))?;
        let batch = StreamReader::try_new(&bytes[..], None)?.next();
        let (_, columns, rows) = batch.ok_or_else(|| failed(io::ErrorKind::UnexpectedEof.into()))??.into_parts();
        Ok(Batch { columns, rows })
    }
}
