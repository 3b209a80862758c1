//! Cuts sorted runs into windows, each of which holds every version of the keys in one range.
//! Memory follows the number of runs and the size of their batches, never the size of the files.

use std::collections::VecDeque;

use super::{Merger, Origin, Versions};
use crate::error::Result;
use crate::runtime::{Lane, Reservation, in_parallel};
use crate::types::{Batch, Cells, Row};

/// Stored batches in key order, with no key twice.
pub type Run = Lane<(Batch, Origin)>;

pub struct Windows {
    cursors: Vec<Cursor>,
    keys: Vec<usize>,
    width: usize,
    batch_rows: usize,
    batch_bytes: usize,
    _decoders: Option<Reservation>,
}

struct Cursor {
    /// Absent at its end.
    run: Option<Run>,
    buffered: VecDeque<(Batch, Origin)>,
    rows: usize,
    bytes: usize,
}

impl Windows {
    /// Each run is read at least `batch_rows` ahead, so that a window takes about as many from every one, unless
    /// fewer take `batch_bytes`.
    pub fn new(runs: Vec<Run>, merger: &Merger, batch_rows: usize, batch_bytes: usize) -> Windows {
        let cursors = runs
            .into_iter()
            .map(|run| Cursor { run: Some(run), buffered: VecDeque::new(), rows: 0, bytes: 0 })
            .collect();
        Windows {
            cursors,
            keys: merger.keys.clone(),
            width: merger.fields.len(),
            batch_rows,
            batch_bytes,
            _decoders: None,
        }
    }

    /// Keeps the memory of the runs' decoders reserved.
    pub fn holding(self, decoders: Reservation) -> Windows {
        Windows { _decoders: Some(decoders), ..self }
    }

    pub fn next_window(&mut self) -> Result<Option<Versions<'static>>> {
        let (rows, bytes) = (self.batch_rows, self.batch_bytes);
        let hungry = self.cursors.iter_mut().filter(|cursor| cursor.is_hungry(rows, bytes));
        in_parallel(hungry, |cursor| cursor.fill(rows, bytes))?;
        self.cursors.retain(|cursor| cursor.rows > 0);

        let keys_of = |batch: &Batch| self.keys.iter().map(|key| Cells::new(&batch.columns[*key])).collect::<Vec<_>>();
        let unfinished =
            self.cursors.iter().filter(|cursor| cursor.run.is_some()).filter_map(|cursor| cursor.buffered.back());
        let bound: Option<Row> = unfinished.map(|(batch, _)| Cells::row(&keys_of(batch), batch.rows - 1)).min();
        let rows_within = |batch: &Batch| {
            let keys = keys_of(batch);
            bound.as_ref().map_or(batch.rows, |bound| {
                Cells::partition_point(0..batch.rows, |row| Cells::compare(&keys, row, bound).is_le())
            })
        };
        let mut parts = Vec::new();
        self.cursors.iter_mut().for_each(|cursor| cursor.take(rows_within, &mut parts));
        parts.sort_by_key(|(_, origin)| origin.file);
        let mut versions = Versions::new(self.width, parts.iter().map(|(batch, _)| batch.rows).sum());
        parts.into_iter().for_each(|(batch, origin)| versions.add_stored(batch, origin));
        ensure!(versions.len() > 0 || self.cursors.is_empty(), Corrupt, "a data file's rows are not in key order");
        Ok((versions.len() > 0).then_some(versions))
    }
}

impl Cursor {
    fn is_hungry(&self, rows: usize, bytes: usize) -> bool {
        self.run.is_some() && self.rows < rows && self.bytes <= bytes
    }

    fn fill(&mut self, rows: usize, bytes: usize) -> Result<()> {
        while self.is_hungry(rows, bytes) {
            match self.run.as_mut().and_then(Iterator::next).transpose()? {
                Some((batch, origin)) if batch.rows > 0 => {
                    (self.rows, self.bytes) = (self.rows + batch.rows, self.bytes + batch.bytes());
                    self.buffered.push_back((batch, origin));
                }
                Some(_) => {}
                None => self.run = None,
            }
        }
        Ok(())
    }

    fn take(&mut self, rows_within: impl Fn(&Batch) -> usize, parts: &mut Vec<(Batch, Origin)>) {
        while let Some((batch, origin)) = self.buffered.pop_front() {
            let rows = rows_within(&batch);
            // The rows that are left are taken to be of average size.
            (self.rows, self.bytes) = (self.rows - rows, self.bytes * (self.rows - rows) / self.rows);
            parts.extend((rows > 0).then(|| (batch.slice(0, rows), origin)));
            if rows < batch.rows {
                return self.buffered.push_front((batch.slice(rows, batch.rows - rows), origin));
            }
        }
    }
}
