//! Takes lists, maps and structs apart and puts them together again, so that other code handles only leaves.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType as Arrow, Field, FieldRef};

use crate::error::Result;

pub struct Parts {
    /// A list's items, a map's keys and values, or a struct's members, cut to the rows of the array.
    pub children: Vec<ArrayRef>,
    /// Absent for a struct.
    pub offsets: Option<OffsetBuffer<i32>>,
    pub nulls: Option<NullBuffer>,
}

impl Parts {
    /// `None` for a leaf.
    pub fn of(array: &ArrayRef) -> Option<Parts> {
        let (offsets, children) = match array.data_type() {
            Arrow::List(_) => (array.as_list::<i32>().offsets(), std::slice::from_ref(array.as_list::<i32>().values())),
            Arrow::Map(..) => (array.as_map().offsets(), array.as_map().entries().columns()),
            Arrow::Struct(_) => {
                return Some(Parts {
                    children: array.as_struct().columns().to_vec(),
                    offsets: None,
                    nulls: array.nulls().cloned(),
                });
            }
            _ => return None,
        };
        let (start, end) = (offsets[0], offsets[offsets.len() - 1]);
        let children = children.iter().map(|child| child.slice(start as usize, (end - start) as usize)).collect();
        let offsets = if start == 0 {
            offsets.clone()
        } else {
            OffsetBuffer::new(offsets.iter().map(|offset| offset - start).collect())
        };
        Some(Parts { children, offsets: Some(offsets), nulls: array.nulls().cloned() })
    }

    /// Builds an array of type `to`, whose children's types must be those of `children`.
    pub fn join(mut self, to: &Arrow) -> Result<ArrayRef> {
        Ok(match (to, self.offsets) {
            (Arrow::List(item), Some(offsets)) if self.children.len() == 1 => {
                Arc::new(ListArray::try_new(item.clone(), offsets, self.children.remove(0), self.nulls)?)
            }
            (Arrow::Map(entries, sorted), Some(offsets)) => {
                let pairs = Parts { children: self.children, offsets: None, nulls: None }.join(entries.data_type())?;
                Arc::new(MapArray::try_new(entries.clone(), offsets, pairs.as_struct().clone(), self.nulls, *sorted)?)
            }
            (Arrow::Struct(fields), None) => Arc::new(StructArray::try_new(fields.clone(), self.children, self.nulls)?),
            _ => return Err(err!(Invalid, "its values do not have the shape of {to}")),
        })
    }
}

/// The type with each leaf replaced by what `leaf` gives for it.
pub fn map_leaf_types(from: &Arrow, leaf: &impl Fn(&Arrow) -> Arrow) -> Arrow {
    let field =
        |field: &FieldRef| Arc::new(field.as_ref().clone().with_data_type(map_leaf_types(field.data_type(), leaf)));
    match from {
        Arrow::List(item) => Arrow::List(field(item)),
        Arrow::Map(entries, sorted) => Arrow::Map(field(entries), *sorted),
        Arrow::Struct(fields) => Arrow::Struct(fields.iter().map(field).collect()),
        other => leaf(other),
    }
}

/// Turns an array into type `to`, which differs only in its leaves, calling `leaf` on each that does.
pub fn map_leaves(array: &ArrayRef, to: &Arrow, leaf: &impl Fn(&ArrayRef) -> Result<ArrayRef>) -> Result<ArrayRef> {
    if array.data_type() == to {
        return Ok(array.clone());
    }
    let Some(parts) = Parts::of(array) else { return leaf(array) };
    let children =
        parts.children.iter().zip(child_fields(to)).map(|(child, to)| map_leaves(child, to.data_type(), leaf));
    Parts { children: children.collect::<Result<_>>()?, ..parts }.join(to)
}

/// The fields of [`Parts::children`].
pub fn child_fields(of: &Arrow) -> &[FieldRef] {
    match of {
        Arrow::List(item) => std::slice::from_ref(item),
        Arrow::Map(entries, _) => child_fields(entries.data_type()),
        Arrow::Struct(fields) => fields,
        _ => &[],
    }
}

/// Rows of the members, which must not be none.
pub fn struct_of(names: &[impl AsRef<str>], members: Vec<ArrayRef>, nulls: Option<NullBuffer>) -> Result<StructArray> {
    let fields =
        names.iter().zip(&members).map(|(name, array)| Field::new(name.as_ref(), array.data_type().clone(), true));
    Ok(StructArray::try_new(fields.collect(), members, nulls)?)
}

/// Lists of one child's items, or maps of two children's keys and values.
pub fn list_of(offsets: OffsetBuffer<i32>, children: Vec<ArrayRef>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let field = |name, array: &ArrayRef, nullable| Field::new(name, array.data_type().clone(), nullable);
    let to = match &children[..] {
        [items] => Arrow::List(Arc::new(field("item", items, true))),
        [keys, values] => {
            ensure!(keys.null_count() == 0, Unsupported, "a map has a NULL key, which Arrow cannot hold");
            let entry = vec![field("key", keys, false), field("value", values, true)];
            Arrow::Map(Arc::new(Field::new_struct("entries", entry, false)), false)
        }
        _ => return Err(err!(Corrupt, "a list has no type of items")),
    };
    Parts { children, offsets: Some(offsets), nulls }.join(&to)
}
