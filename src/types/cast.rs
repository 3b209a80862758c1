//! The casts that Java Paimon applies to old files after a column's type has changed.

use arrow::array::{Array, ArrayRef};

use super::{Cells, Kind, keeps_order, to_array};
use crate::error::Result;

pub fn cast(array: &ArrayRef, from: &Kind, to: &Kind) -> Result<ArrayRef> {
    ensure!(keeps_order(from, to), Unsupported, "Forebay cannot read a column whose type changed from {from} to {to}");
    if *array.data_type() == to.to_arrow() {
        return Ok(array.clone());
    }
    let cells = Cells::new(array);
    to_array(to, (0..array.len()).map(|row| cells.get(row)))
}
