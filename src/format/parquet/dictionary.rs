//! Chooses a column's encoding from its first values. A dictionary that overflows, or saves little, is wasted work.

use arrow::array::{Array, ArrayRef};
use foldhash::fast::FixedState;
use std::hash::BuildHasher;

use crate::types::nested::Parts;
use crate::types::{Cells, Datum};

pub const SAMPLE: usize = 2048;
const MOST_ENTRIES: usize = 32 << 10;

/// For each leaf of `array` in order, whether a dictionary pays.
pub fn choose(array: &ArrayRef, choices: &mut Vec<bool>) {
    match Parts::of(array) {
        Some(parts) => parts.children.iter().for_each(|child| choose(child, choices)),
        None => choices.push(pays_for(array)),
    }
}

fn pays_for(array: &ArrayRef) -> bool {
    let cells = Cells::new(array);
    let hasher = FixedState::default();
    let hash = |row| match cells.get(row) {
        Datum::Null => None,
        Datum::Int(int) => Some(hasher.hash_one(int)),
        Datum::Float(float) => Some(hasher.hash_one(float.to_bits())),
        Datum::Bytes(bytes) => Some(hasher.hash_one(bytes)),
    };
    let mut seen = foldhash::HashSet::with_capacity_and_hasher(array.len().min(SAMPLE), Default::default());
    let sampled = (0..array.len()).filter_map(hash).take(SAMPLE).map(|hash| seen.insert(hash)).count();
    pays(sampled, seen.len(), array.len() - array.null_count())
}

/// Whether it pays for about `expected` values, of whose first `sampled` so many are distinct.
pub fn pays(sampled: usize, distinct: usize, expected: usize) -> bool {
    let repeats = sampled - distinct;
    // Among n draws from d equally likely values, about n²/2d repeat.
    let distinct = (sampled * sampled / 2).checked_div(repeats).unwrap_or(usize::MAX);
    2 * repeats >= sampled || distinct <= (expected / 2).min(MOST_ENTRIES)
}
