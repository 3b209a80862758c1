//! Turns a column as a file's decoder gave it into the type that the table has now. Members of rows match by id.

use arrow::array::{Array, ArrayRef, new_null_array};
use arrow::datatypes::DataType as Arrow;

use super::accept::checked_cast;
use super::cast::cast;
use super::nested::Parts;
use super::{Cells, Field, Kind, nanos_per, relabel, to_array};
use crate::error::Result;

/// `from` is the column's type in the schema that the file was written with.
pub fn evolve(array: &ArrayRef, from: &Kind, to: &Kind) -> Result<ArrayRef> {
    if !to.is_nested() {
        let stored = if from.is_nested() { evolve(array, from, from) } else { decoded_as(array, from) };
        return cast(&stored?, from, to);
    }
    ensure!(from.is_nested(), Unsupported, "Forebay cannot read a column whose type changed from {from} to {to}");
    let mismatch = || err!(Corrupt, "a column of {} cannot be read as {to}", array.data_type());
    let parts = Parts::of(array).ok_or_else(mismatch)?;
    let children = match (array.data_type(), from, to, from.entry_types().zip(to.entry_types())) {
        (Arrow::List(_), Kind::Array(from), Kind::Array(to), _) => {
            vec![evolve(&parts.children[0], &from.kind, &to.kind)?]
        }
        (Arrow::Map(..) | Arrow::List(_), _, _, Some((from, to))) => {
            // Avro stores a map whose keys are not strings as a list of pairs.
            let pairs = Parts::of(&parts.children[0]).filter(|_| parts.children.len() == 1);
            let [keys, values] = &pairs.as_ref().unwrap_or(&parts).children[..] else { return Err(mismatch()) };
            vec![evolve(keys, &from.0.kind, &to.0.kind)?, evolve(values, &from.1.kind, &to.1.kind)?]
        }
        (Arrow::Struct(stored), Kind::Row(from), Kind::Row(to), _) => {
            let member = |field: &Field| match from.iter().find(|old| old.id == field.id) {
                Some(old) => {
                    evolve(&parts.children[stored.find(&old.name).ok_or_else(mismatch)?.0], old.kind(), field.kind())
                }
                None => Ok(new_null_array(&field.kind().to_arrow(), array.len())),
            };
            to.iter().map(member).collect::<Result<_>>()?
        }
        _ => return Err(mismatch()),
    };
    Parts { children, ..parts }.join(&to.to_arrow())
}

/// Formats differ in the Arrow type that they decode a Paimon type to.
fn decoded_as(array: &ArrayRef, kind: &Kind) -> Result<ArrayRef> {
    match (array.data_type(), kind.to_arrow()) {
        (from, to) if *from == to => Ok(array.clone()),
        (Arrow::Timestamp(from, _), to @ Arrow::Timestamp(unit, _)) if nanos_per(*from) >= nanos_per(unit) => {
            let scaled = checked_cast(&relabel(array, Arrow::Timestamp(*from, None))?, &Arrow::Timestamp(unit, None));
            relabel(&scaled.map_err(|_| err!(Unsupported, "a {kind} value lies outside the range of Arrow's"))?, to)
        }
        (Arrow::Timestamp(..), Arrow::Timestamp(..)) => {
            let cells = Cells::new(array);
            to_array(kind, (0..array.len()).map(|row| cells.get(row)))
        }
        (_, to) => checked_cast(array, &to),
    }
}

/// Whether every value of type `from` is the same [`super::Datum`] once cast, so that old statistics still hold.
pub fn keeps_order(from: &Kind, to: &Kind) -> bool {
    let width = |kind: &Kind| kind.to_arrow().primitive_width();
    match (from, to) {
        _ if from == to => true,
        _ if from.is_integer() && to.is_integer() => width(from) <= width(to),
        (Kind::Float, Kind::Double) => true,
        (Kind::Decimal(from, from_scale), Kind::Decimal(to, to_scale)) => from <= to && from_scale == to_scale,
        (Kind::Char(from) | Kind::VarChar(from), Kind::VarChar(to)) => from <= to,
        (Kind::Binary(from) | Kind::VarBinary(from), Kind::VarBinary(to)) => from <= to,
        (Kind::Time(from), Kind::Time(to))
        | (Kind::Timestamp(from), Kind::Timestamp(to))
        | (Kind::Instant(from), Kind::Instant(to)) => from <= to,
        _ => false,
    }
}
