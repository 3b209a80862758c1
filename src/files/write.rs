//! Writes rows into hidden files, which a commit then moves into place.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take;

use super::commit::{Message, Staged};
use super::encode::Encoding;
use super::{Directory, partition};
use crate::error::{Result, contain};
use crate::format::{FileWriter, text};
use crate::meta::envelope::Sealed;
use crate::meta::{Context, Partition};
use crate::options::PlainFormat;
use crate::runtime::{Counter, by_column, in_parallel};
use crate::types::Batch;
use crate::write::{Buffer, Input};

/// A file's size is looked at after this many rows at least.
const LEAST_ROWS: usize = 100;

pub struct Writer {
    table: Arc<Context>,
    directory: Arc<Directory>,
    encoding: Encoding,
    buffer: Buffer,
    /// The files that are in no message yet.
    staged: Vec<Staged>,
}

/// Rows of a buffered batch: all, or those listed.
type Share<'a> = (&'a Input, Option<UInt32Array>);

impl Writer {
    pub fn new(table: Arc<Context>, directory: Arc<Directory>) -> Result<Writer> {
        let encoding = Encoding::new(&table, directory.clone())?;
        Ok(Writer { buffer: Buffer::new(&table), table, directory, encoding, staged: Vec::new() })
    }

    /// Takes all of the batch's rows, or none.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let input = Input::new(&self.table, batch)?.without_ignored(&self.table)?;
        if self.directory.format == PlainFormat::Raw {
            text::check_lines(&input.batch.columns[self.directory.stored[0]])?;
        }
        self.unless_failed(|writer| {
            writer.table.runtime.counters.add(Counter::RowsWritten, input.batch.rows);
            writer.buffer.push(input)?;
            if writer.buffer.is_full() { writer.flush() } else { Ok(()) }
        })
    }

    pub fn prepare(&mut self, checkpoint: i64) -> Result<Vec<u8>> {
        ensure!(checkpoint >= 0, Invalid, "checkpoint {checkpoint} is below 0");
        self.unless_failed(Writer::flush)?;
        Message { checkpoint, files: std::mem::take(&mut self.staged) }.to_bytes()
    }

    fn unless_failed(&mut self, work: impl FnOnce(&mut Writer) -> Result<()>) -> Result<()> {
        self.buffer.check().and_then(|()| self.table.cancel.check())?;
        contain(|| work(self)).inspect_err(|error| self.buffer.spoil(error))
    }

    fn flush(&mut self) -> Result<()> {
        let written = self.table.runtime.enter(|| {
            in_parallel(self.by_directory()?, |(dir, shares)| {
                let mut staged = Vec::new();
                let outcome = self.write_files(&dir, &shares, &mut staged);
                Ok((staged, outcome))
            })
        })?;
        self.buffer.clear();
        let (staged, outcomes): (Vec<_>, Vec<_>) = written.into_iter().unzip();
        self.staged.extend(staged.into_iter().flatten());
        outcomes.into_iter().collect()
    }

    fn by_directory(&self) -> Result<BTreeMap<String, Vec<Share<'_>>>> {
        let (table, columns) = (&self.table, &self.table.shape.partition);
        let split = |input: &Input| {
            let (partitions, partition_of) =
                Partition::of_rows(&columns.kinds, &input.select(columns), input.batch.rows);
            let mut rows = vec![Vec::new(); partitions.len()];
            partition_of.iter().zip(0u32..).for_each(|(partition, row)| rows[*partition as usize].push(row));
            let share = |(partition, rows): (&Partition, Vec<u32>)| {
                Ok((partition::name(table, &partition.values(table)?)?, (partitions.len() > 1).then(|| rows.into())))
            };
            partitions.iter().zip(rows).map(share).collect::<Result<Vec<_>>>()
        };
        let mut shares: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (input, parts) in self.buffer.inputs().iter().zip(in_parallel(self.buffer.inputs(), split)?) {
            parts.into_iter().for_each(|(dir, rows)| shares.entry(dir).or_default().push((input, rows)));
        }
        Ok(shares)
    }

    fn write_files(&self, dir: &str, shares: &[Share<'_>], staged: &mut Vec<Staged>) -> Result<()> {
        let (target, mut open) = (self.directory.options.file_size.0, None::<Box<dyn FileWriter>>);
        for share in shares {
            let (batch, mut done) = (self.gather(share)?, 0);
            let row_bytes = 1 + batch.bytes() / batch.rows;
            while done < batch.rows {
                self.table.cancel.check()?;
                let room = target.saturating_sub(open.as_ref().map_or(0, |file| file.size())).min(16 << 20);
                let part = batch.slice(done, (room / row_bytes / 2).max(LEAST_ROWS).min(batch.rows - done));
                let mut file = open.take().map_or_else(|| self.start(dir, staged), Ok)?;
                file.write(&part)?;
                done += part.rows;
                if file.size() >= target { drop(file.finish()?) } else { open = Some(file) }
            }
        }
        open.map_or(Ok(()), |file| file.finish().map(drop))
    }

    fn gather(&self, (input, rows): &Share<'_>) -> Result<Batch> {
        let batch = input.batch.project(&self.directory.stored);
        let count = rows.as_ref().map_or(batch.rows, UInt32Array::len);
        let columns = by_column(count, &batch.columns, |column| {
            self.encoding.stored(&rows.as_ref().map_or_else(|| Ok(column.clone()), |rows| take(column, rows, None))?)
        })?;
        Ok(Batch { columns, rows: count })
    }

    fn start(&self, dir: &str, staged: &mut Vec<Staged>) -> Result<Box<dyn FileWriter>> {
        let extension = format!("{:?}", self.directory.format).to_lowercase();
        let file =
            Staged { id: self.table.runtime.env.new_id().to_string(), dir: dir.into(), extension, checkpoint: 0 };
        let sink = self.table.store.create(&file.hidden_path(&self.table))?;
        staged.push(file);
        self.encoding.start(sink)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.table.discard(self.staged.iter().map(|file| Ok(file.hidden_path(&self.table))));
    }
}
