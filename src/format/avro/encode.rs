//! Shows the rows of Arrow arrays to serde as Avro's values.

use arrow::array::{Array, ArrayRef};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use serde::{Serialize, Serializer};

use crate::types::binary_row::big_endian_length;
use crate::types::nested::Parts;
use crate::types::{Cells, Kind, Values};

pub struct Column<'a> {
    nulls: Option<NullBuffer>,
    shape: Shape<'a>,
}

enum Shape<'a> {
    Scalar(Values),
    List(OffsetBuffer<i32>, Box<Column<'a>>),
    /// Only with strings for keys. Other maps are lists of records.
    Map(OffsetBuffer<i32>, Box<[Column<'a>; 2]>),
    Record(Vec<(&'a str, Column<'a>)>),
}

impl<'a> Column<'a> {
    pub fn record(members: Vec<(&'a str, Column<'a>)>) -> Column<'a> {
        Column { nulls: None, shape: Shape::Record(members) }
    }

    /// `array` has the layout of `kind`.
    pub fn new(array: &ArrayRef, kind: &'a Kind) -> Column<'a> {
        let shape = match (Parts::of(array), kind, kind.entry_types()) {
            (Some(Parts { children, offsets: Some(offsets), .. }), _, Some((key, value))) => {
                let [keys, values] = [Column::new(&children[0], &key.kind), Column::new(&children[1], &value.kind)];
                if key.kind.is_string() {
                    Shape::Map(offsets, Box::new([keys, values]))
                } else {
                    Shape::List(offsets, Box::new(Column::record(vec![("key", keys), ("value", values)])))
                }
            }
            (Some(Parts { children, offsets: Some(offsets), .. }), Kind::Array(element), _) => {
                Shape::List(offsets, Box::new(Column::new(&children[0], &element.kind)))
            }
            (Some(parts), Kind::Row(fields), _) => {
                let members = fields.iter().zip(&parts.children);
                Shape::Record(members.map(|(field, child)| (&*field.name, Column::new(child, field.kind()))).collect())
            }
            _ => Shape::Scalar(Cells::new(array).values),
        };
        Column { nulls: array.nulls().cloned(), shape }
    }
}

/// A column's value in a row.
pub struct Cell<'a>(pub &'a Column<'a>, pub usize);

impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Cell(column, row) = *self;
        if column.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            return out.serialize_none();
        }
        let items = |offsets: &OffsetBuffer<i32>| offsets[row] as usize..offsets[row + 1] as usize;
        match &column.shape {
            Shape::List(offsets, item) => out.collect_seq(items(offsets).map(|at| Cell(item, at))),
            Shape::Map(offsets, entry) => {
                out.collect_map(items(offsets).map(|at| (Cell(&entry[0], at), Cell(&entry[1], at))))
            }
            Shape::Record(members) => out.collect_map(members.iter().map(|(name, member)| (name, Cell(member, row)))),
            Shape::Scalar(Values::Bool(values)) => out.serialize_bool(values.value(row)),
            Shape::Scalar(Values::I8(values)) => out.serialize_i32(values[row].into()),
            Shape::Scalar(Values::I16(values)) => out.serialize_i32(values[row].into()),
            Shape::Scalar(Values::I32(values)) => out.serialize_i32(values[row]),
            Shape::Scalar(Values::I64(values, _)) => out.serialize_i64(values[row]),
            Shape::Scalar(Values::I128(values)) => {
                out.serialize_bytes(&values[row].to_be_bytes()[16 - big_endian_length(values[row])..])
            }
            Shape::Scalar(Values::F32(values)) => out.serialize_f32(values[row]),
            Shape::Scalar(Values::F64(values)) => out.serialize_f64(values[row]),
            Shape::Scalar(Values::Bytes(values)) => out.serialize_bytes(values.value(row)),
            Shape::Scalar(Values::Opaque) => out.serialize_none(),
        }
    }
}
