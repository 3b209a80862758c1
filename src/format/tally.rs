//! What statistics say of a column beside its bounds, and bounds that are short enough to store.

use arrow::array::{Array, ArrayRef};

use crate::types::{Cells, Datum, Values};

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub nulls: usize,
    pub has_nan: bool,
}

impl Tally {
    pub fn add(&mut self, array: &ArrayRef) {
        self.nulls += array.null_count();
        self.has_nan |= array.data_type().is_floating()
            && match Cells::new(array).values {
                Values::F32(values) => values.iter().fold(false, |any, value| any | value.is_nan()),
                Values::F64(values) => values.iter().fold(false, |any, value| any | value.is_nan()),
                _ => false,
            };
    }
}

/// Bounds of at most `length` characters around two texts. `None` if there are none, or the bytes are not UTF-8.
pub fn shorten(min: &[u8], max: &[u8], length: usize) -> Option<(Datum<'static>, Datum<'static>)> {
    let (min, max) = (str::from_utf8(min).ok()?, str::from_utf8(max).ok()?);
    let mut upper: String = max.chars().take(length).collect();
    if upper.len() < max.len() {
        let raised = std::iter::from_fn(|| upper.pop()).find_map(|last| (last..=char::MAX).nth(1))?;
        upper.push(raised);
    }
    Some((Datum::text(min.chars().take(length).collect::<String>()), Datum::text(upper)))
}
