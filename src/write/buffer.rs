//! Holds a host's batches as they came, until a flush.

use super::input::Input;
use crate::error::{Error, Result};
use crate::meta::Context;
use crate::runtime::Reservation;
use crate::types::array_bytes;

/// Batches with fewer rows are copied together, since each batch costs every bucket a little at a flush.
const SMALL_ROWS: usize = 512;
const SMALL_BYTES: usize = 64 << 10;
const JOIN_COUNT: usize = 64;
/// What a flush needs for each row beside the row itself: its route, its place in the sort, its sequence number.
const FLUSH_BYTES_PER_ROW: usize = 48;

pub struct Buffer {
    inputs: Vec<Input>,
    key: Vec<usize>,
    /// How many at the end of `inputs` are small.
    small: usize,
    reservation: Reservation,
    limit: usize,
    /// A failed flush leaves part of a checkpoint written, so nothing more may be handed over.
    failure: Option<Error>,
}

impl Buffer {
    pub fn new(table: &Context) -> Buffer {
        let limit = table.options.write_buffer_size.map_or(usize::MAX, |size| size.0);
        Buffer {
            inputs: Vec::new(),
            key: table.shape.key.indexes.clone(),
            small: 0,
            reservation: table.runtime.budget.reserve(),
            limit,
            failure: None,
        }
    }

    pub fn push(&mut self, input: Input) -> Result<()> {
        let (rows, bytes) = (input.batch.rows, input.batch.bytes());
        if rows == 0 {
            return Ok(());
        }
        // The sort works on a copy of the keys.
        let key_bytes: usize = self.key.iter().map(|column| array_bytes(&input.batch.columns[*column])).sum();
        self.reservation.grow(bytes + key_bytes + rows * FLUSH_BYTES_PER_ROW);
        self.inputs.push(input);
        self.small = if rows < SMALL_ROWS && bytes < SMALL_BYTES { self.small + 1 } else { 0 };
        if self.small == JOIN_COUNT {
            let start = self.inputs.len() - std::mem::take(&mut self.small);
            let joined = Input::concat(&self.inputs[start..])?;
            self.inputs.splice(start.., [joined]);
        }
        Ok(())
    }

    pub fn spoil(&mut self, failure: &Error) {
        self.failure = Some(failure.clone());
        self.clear();
    }

    /// Fails once it has been spoilt.
    pub fn check(&self) -> Result<()> {
        self.failure
            .clone()
            .map_or(Ok(()), |failure| Err(failure.within("the writer failed earlier, and must be reopened")))
    }

    pub fn is_full(&self) -> bool {
        self.reservation.bytes() >= self.limit || self.reservation.under_pressure()
    }

    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    pub fn clear(&mut self) {
        (self.inputs, self.small) = (Vec::new(), 0);
        self.reservation.clear();
    }
}
