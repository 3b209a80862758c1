//! Some rows of a column, which are still in the arrays that they came in.

use std::ops::Range;

use arrow::array::{Array, ArrayRef};
use arrow::compute::interleave;

use crate::error::Result;

/// The index of an array, and of a row in it.
pub type Place = (u32, u32);

#[derive(Clone)]
pub struct Picked<'a> {
    pub arrays: Vec<&'a dyn Array>,
    pub places: &'a [Place],
}

impl<'a> Picked<'a> {
    /// The places of all rows of one array.
    pub fn all(rows: usize) -> Vec<Place> {
        (0..rows as u32).map(|row| (0, row)).collect()
    }

    /// `places` are all of each array's.
    pub fn whole(arrays: &'a [ArrayRef], places: &'a [Place]) -> impl Iterator<Item = Picked<'a>> {
        arrays.iter().map(move |array| Picked { arrays: vec![array], places })
    }

    pub fn slice(&self, rows: Range<usize>) -> Picked<'a> {
        Picked { arrays: self.arrays.clone(), places: &self.places[rows] }
    }

    /// The rows in an array that shares no memory with theirs.
    pub fn copy(&self) -> Result<ArrayRef> {
        let places = Vec::from_iter(self.places.iter().map(|(array, row)| (*array as usize, *row as usize)));
        Ok(interleave(&self.arrays, &places)?)
    }

    /// The rows in one array, which is a slice if they lie side by side.
    pub fn to_array(&self) -> Result<ArrayRef> {
        match self.places {
            [(array, first), ..] if self.places.iter().zip(*first..).all(|(place, row)| *place == (*array, row)) => {
                Ok(self.arrays[*array as usize].slice(*first as usize, self.places.len()))
            }
            _ => self.copy(),
        }
    }
}
