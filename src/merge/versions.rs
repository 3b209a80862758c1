//! The rows of one merge, numbered in the order of adding. They stay in their batches until they are gathered.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int8Array, Int64Array};
use arrow::compute::concat;
use arrow::datatypes::{Int8Type, Int64Type};

use crate::error::Result;
use crate::runtime::by_column;
use crate::types::{Batch, Picked, Place};

/// Where a batch came from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    pub level: i32,
    /// The file's place among those of the merge, oldest first.
    pub file: usize,
}

/// A stored batch has `width` columns of values, then sequence numbers, then kinds.
pub struct Versions<'a> {
    width: usize,
    batches: Vec<Cow<'a, Batch>>,
    origins: Vec<Origin>,
    /// The batch and row of each version.
    places: Vec<Place>,
    /// Whether the versions are all rows of all batches, in order.
    whole: bool,
    pub sequences: Vec<i64>,
    pub kinds: Vec<i8>,
}

impl<'a> Versions<'a> {
    pub fn new(width: usize, capacity: usize) -> Versions<'a> {
        let (places, sequences, kinds) =
            (Vec::with_capacity(capacity), Vec::with_capacity(capacity), Vec::with_capacity(capacity));
        Versions { width, batches: Vec::new(), origins: Vec::new(), places, whole: true, sequences, kinds }
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// Whether every batch is a stored one.
    pub fn is_stored(&self) -> bool {
        self.whole
    }

    pub fn add_stored(&mut self, batch: Batch, origin: Origin) {
        self.sequences.extend_from_slice(batch.columns[self.width].as_primitive::<Int64Type>().values());
        self.kinds.extend_from_slice(batch.columns[self.width + 1].as_primitive::<Int8Type>().values());
        let index = self.batches.len() as u32;
        self.places.extend((0..batch.rows as u32).map(|row| (index, row)));
        self.batches.push(Cow::Owned(batch));
        self.origins.push(origin);
    }

    /// Adds some rows of a batch that has yet to be stored, numbering them from `sequence`. They are always copied
    /// when gathered, so that nothing keeps a host's memory.
    pub fn add_new(&mut self, batch: &'a Batch, kinds: &[i8], rows: &[u32], sequence: i64) {
        self.sequences.extend(sequence..sequence + rows.len() as i64);
        self.kinds.extend(rows.iter().map(|row| kinds[*row as usize]));
        let index = self.batches.len() as u32;
        self.places.extend(rows.iter().map(|row| (index, *row)));
        self.batches.push(Cow::Borrowed(batch));
        self.origins.push(Origin::default());
        self.whole = false;
    }

    /// About how many bytes a version takes.
    pub fn row_bytes(&self) -> usize {
        let sample = self.batches.iter().step_by(self.batches.len().div_ceil(16).max(1));
        let (bytes, rows) = sample.fold((0, 0), |(bytes, rows), batch| (bytes + batch.bytes(), rows + batch.rows));
        1 + bytes / rows.max(1)
    }

    /// The stored batches, whose rows are the versions in order.
    pub fn batches(&self) -> impl Iterator<Item = (&Batch, Origin)> {
        self.batches.iter().map(AsRef::as_ref).zip(self.origins.iter().copied())
    }

    pub fn origin(&self, version: u32) -> Origin {
        self.origins[self.places[version as usize].0 as usize]
    }

    /// A column of all versions.
    pub fn column(&self, column: usize) -> Result<ArrayRef> {
        let all = self.picked(column, &self.places);
        match &self.batches[..] {
            [only] if self.whole => Ok(only.columns[column].clone()),
            _ if self.whole => Ok(concat(&all.arrays)?),
            _ => all.copy(),
        }
    }

    pub fn locate(&self, picks: &[u32]) -> Vec<Place> {
        picks.iter().map(|pick| self.places[*pick as usize]).collect()
    }

    pub fn picked<'b>(&'b self, column: usize, places: &'b [Place]) -> Picked<'b> {
        Picked { arrays: self.batches.iter().map(|batch| batch.columns[column].as_ref()).collect(), places }
    }

    /// Some columns of some versions.
    pub fn take(&self, columns: &[usize], picks: &[u32]) -> Result<Batch> {
        let places = self.locate(picks);
        let take = if self.whole { Picked::to_array } else { Picked::copy };
        let columns = by_column(picks.len(), columns, |column| take(&self.picked(*column, &places)))?;
        Ok(Batch { columns, rows: picks.len() })
    }

    /// The sequence numbers and the kinds of some versions, with other kinds if given.
    pub fn system_columns(&self, picks: &[u32], kinds: Option<&[i8]>) -> [ArrayRef; 2] {
        let own_kinds = || picks.iter().map(|pick| self.kinds[*pick as usize]).collect();
        let sequences = Int64Array::from_iter_values(picks.iter().map(|pick| self.sequences[*pick as usize]));
        [Arc::new(sequences), Arc::new(Int8Array::from(kinds.map_or_else(own_kinds, <[i8]>::to_vec)))]
    }

    /// Some versions as a stored batch.
    pub fn gather(&self, picks: &[u32]) -> Result<Batch> {
        let mut batch = self.take(&Vec::from_iter(0..self.width), picks)?;
        batch.columns.extend(self.system_columns(picks, None));
        Ok(batch)
    }

    /// Drops the picks that are retractions.
    pub fn drop_retractions(&self, picks: &mut Vec<u32>) {
        picks.retain(|pick| !crate::types::row_kind::is_retraction(self.kinds[*pick as usize]));
    }
}
