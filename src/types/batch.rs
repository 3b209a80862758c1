//! Columns of equal length. Inside the engine a batch carries no schema: whoever asked for it knows its layout.

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{FilterBuilder, concat, take};
use arrow::datatypes::DataType as Arrow;

use super::nested::Parts;
use crate::error::Result;
use crate::runtime::{Lane, by_column};

#[derive(Clone, Debug)]
pub struct Batch {
    pub columns: Vec<ArrayRef>,
    pub rows: usize,
}

pub type Batches = Lane<Batch>;

/// An iterator that calls `open` when its first item is asked for.
pub fn deferred<T: Send + 'static>(open: impl FnOnce() -> Result<Lane<T>> + Send + 'static) -> Lane<T> {
    Box::new(
        std::iter::once_with(open)
            .flat_map(|opened| opened.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))),
    )
}

/// The rows of each column that have these numbers.
pub fn take_rows(columns: &[ArrayRef], rows: impl IntoIterator<Item = u32>) -> Result<Batch> {
    let rows = UInt32Array::from_iter_values(rows);
    Ok(Batch { columns: by_column(rows.len(), columns, |column| Ok(take(column, &rows, None)?))?, rows: rows.len() })
}

impl Batch {
    /// So many rows, `step` at a time.
    pub fn without_columns(rows: usize, step: usize) -> Batches {
        Box::new(
            (0..rows).step_by(step).map(move |start| Ok(Batch { columns: Vec::new(), rows: step.min(rows - start) })),
        )
    }

    pub fn slice(&self, offset: usize, rows: usize) -> Batch {
        Batch { columns: self.columns.iter().map(|column| column.slice(offset, rows)).collect(), rows }
    }

    pub fn project(&self, columns: &[usize]) -> Batch {
        Batch { columns: columns.iter().map(|column| self.columns[*column].clone()).collect(), rows: self.rows }
    }

    pub fn filter(self, keep: BooleanBuffer) -> Result<Batch> {
        let rows = keep.count_set_bits();
        if rows == self.rows {
            return Ok(self);
        }
        let predicate = FilterBuilder::new(&BooleanArray::new(keep, None)).optimize().build();
        Ok(Batch { columns: by_column(rows, &self.columns, |column| Ok(predicate.filter(column)?))?, rows })
    }

    /// `batches` must not be empty.
    pub fn concat(batches: &[Batch]) -> Result<Batch> {
        let column =
            |index: usize| concat(&batches.iter().map(|batch| batch.columns[index].as_ref()).collect::<Vec<_>>());
        let columns = (0..batches[0].columns.len()).map(column).collect::<Result<_, _>>()?;
        Ok(Batch { columns, rows: batches.iter().map(|batch| batch.rows).sum() })
    }

    pub fn bytes(&self) -> usize {
        self.columns.iter().map(array_bytes).sum()
    }
}

/// The size of an array's own rows, without the rest of any buffer that it is a slice of.
pub fn array_bytes(array: &ArrayRef) -> usize {
    let span = |offsets: &[i32]| 4 * offsets.len() + (offsets[offsets.len() - 1] - offsets[0]) as usize;
    match array.data_type() {
        Arrow::Utf8 => span(array.as_string::<i32>().value_offsets()),
        Arrow::Binary => span(array.as_binary::<i32>().value_offsets()),
        other => match Parts::of(array) {
            Some(parts) => 4 * array.len() + parts.children.iter().map(array_bytes).sum::<usize>(),
            None => array.len() * other.primitive_width().unwrap_or(1),
        },
    }
}
