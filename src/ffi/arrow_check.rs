//! Checks what a host passes through the Arrow C Data Interface, before arrow-rs trusts it.
//!
//! arrow-rs's own full validation reads whole buffers, which would make writing a table slice by slice quadratic.
//! These checks read only what the rows use.

use std::ops::Range;

use arrow::array::{ArrayData, OffsetSizeTrait, layout};
use arrow::datatypes::DataType;

use super::args::{slice, text};
use super::arrow_in::{ArrowArray, ArrowSchema};
use crate::error::Result;
use crate::types::MAX_DEPTH;

const MAX_ROWS: i64 = i32::MAX as i64;

unsafe fn children<'a, T>(pointers: *mut *mut T, count: i64) -> Result<Vec<&'a T>> {
    let count = usize::try_from(count).map_err(|_| err!(Invalid, "it has {count} children"))?;
    let pointers = unsafe { slice(pointers.cast_const(), count, "children")? };
    pointers.iter().map(|child| unsafe { child.as_ref() }.ok_or_else(|| err!(Invalid, "a child is NULL"))).collect()
}

/// Also spells it out, in bytes that differ for schemas that differ in more than their metadata.
pub unsafe fn schema(schema: &ArrowSchema, depth: usize, spelling: &mut Vec<u8>) -> Result<()> {
    // A map takes two levels.
    ensure!(depth <= 2 * MAX_DEPTH + 2, Invalid, "its types nest more than {MAX_DEPTH} deep");
    unsafe {
        let format = text(schema.format, "format")?;
        let name = if schema.name.is_null() { "" } else { text(schema.name, "a column's name")? };
        for number in [format.len() as i64, name.len() as i64, schema.flags, schema.n_children, depth as i64] {
            spelling.extend_from_slice(&number.to_le_bytes());
        }
        spelling.extend_from_slice(format.as_bytes());
        spelling.extend_from_slice(name.as_bytes());
        let mut inner = children(schema.children, schema.n_children)?.into_iter().chain(schema.dictionary.as_ref());
        inner.try_for_each(|inner| self::schema(inner, depth + 1, spelling))
    }
}

fn child_types(data_type: &DataType) -> Vec<&DataType> {
    use DataType::*;
    match data_type {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) | Map(item, _) => {
            vec![item.data_type()]
        }
        Struct(fields) => fields.iter().map(|field| field.data_type()).collect(),
        Union(fields, _) => fields.iter().map(|(_, field)| field.data_type()).collect(),
        RunEndEncoded(ends, values) => vec![ends.data_type(), values.data_type()],
        _ => Vec::new(),
    }
}

/// Checks that the array has the buffers and children of its type.
pub unsafe fn structure(array: &ArrowArray, data_type: &DataType) -> Result<()> {
    let ArrowArray { length, offset, n_buffers, .. } = *array;
    ensure!(
        (0..=MAX_ROWS).contains(&length) && (0..=i64::MAX >> 8).contains(&offset),
        Invalid,
        "an array has length {length} at offset {offset}"
    );
    let layout = layout(data_type);
    let wanted = layout.buffers.len() + usize::from(layout.can_contain_null_mask) + usize::from(layout.variadic);
    let counted = n_buffers == wanted as i64
        || layout.variadic && n_buffers > wanted as i64
        || *data_type == DataType::Null && n_buffers == 1;
    ensure!(counted, Invalid, "an array of {data_type} has {n_buffers} buffers");
    let buffers = unsafe { slice(array.buffers.cast_const(), n_buffers as usize, "buffers")? };
    let first_data = buffers.get(usize::from(layout.can_contain_null_mask)).filter(|_| !layout.buffers.is_empty());
    ensure!(
        length == 0 || first_data.is_none_or(|data| !data.is_null()),
        Invalid,
        "an array of {data_type} has a NULL buffer"
    );
    let unmasked = layout.can_contain_null_mask && array.null_count > 0 && buffers[0].is_null();
    ensure!(!unmasked, Invalid, "an array counts NULLs, but has no validity buffer");
    let (types, children) = (child_types(data_type), unsafe { children(array.children, array.n_children)? });
    ensure!(
        types.len() == children.len(),
        Invalid,
        "an array has {} children, and its schema {}",
        children.len(),
        types.len()
    );
    let dictionary = match (data_type, unsafe { array.dictionary.as_ref() }) {
        (DataType::Dictionary(_, values), Some(dictionary)) => Some((dictionary, &**values)),
        _ => None,
    };
    children
        .into_iter()
        .zip(types)
        .chain(dictionary)
        .try_for_each(|(child, data_type)| unsafe { structure(child, data_type) })
}

/// Checks offsets, dictionary keys and UTF-8.
pub fn contents(data: &ArrayData) -> Result<()> {
    data.validate()?;
    rows(data, 0..data.len())
}

fn rows(data: &ArrayData, range: Range<usize>) -> Result<()> {
    if range.is_empty() {
        return Ok(());
    }
    let child = |range| rows(&data.child_data()[0], range);
    match data.data_type() {
        DataType::Utf8 => strings::<i32>(data, range),
        DataType::LargeUtf8 => strings::<i64>(data, range),
        DataType::Binary => span::<i32>(data, range).map(drop),
        DataType::LargeBinary => span::<i64>(data, range).map(drop),
        DataType::List(_) | DataType::Map(..) => child(span::<i32>(data, range)?.1),
        DataType::LargeList(_) => child(span::<i64>(data, range)?.1),
        DataType::FixedSizeList(_, size) => {
            child((data.offset() + range.start) * *size as usize..(data.offset() + range.end) * *size as usize)
        }
        DataType::Struct(fields) => fields.iter().zip(data.child_data()).try_for_each(|(field, member)| {
            let shifted = data.offset() + range.start..data.offset() + range.end;
            ensure!(shifted.end <= member.len(), Invalid, "column '{}' is too short", field.name());
            rows(member, shifted).map_err(|error| error.within(format_args!("column '{}'", field.name())))
        }),
        plain if plain.is_primitive() => Ok(()),
        _ => {
            data.slice(range.start, range.len()).validate_values()?;
            data.child_data().iter().try_for_each(|child| rows(child, 0..child.len()))
        }
    }
}

/// The offsets of some rows, and the values that they cover.
fn span<O: OffsetSizeTrait>(data: &ArrayData, range: Range<usize>) -> Result<(&[O], Range<usize>)> {
    let all = &data.buffer::<O>(0)[..=data.len()];
    let offsets = &all[range.start..=range.end];
    let sorted = offsets.iter().zip(&offsets[1..]).fold(true, |sorted, (start, end)| sorted & (start <= end));
    ensure!(
        sorted && all[0] <= offsets[0] && offsets[range.len()] <= all[data.len()],
        Invalid,
        "its offsets are out of order"
    );
    Ok((offsets, offsets[0].as_usize()..offsets[range.len()].as_usize()))
}

fn strings<O: OffsetSizeTrait>(data: &ArrayData, range: Range<usize>) -> Result<()> {
    let (offsets, span) = span::<O>(data, range)?;
    let bytes = &data.buffers()[1][span.clone()];
    let splits_well = |text: &str| offsets.iter().all(|offset| text.is_char_boundary(offset.as_usize() - span.start));
    ensure!(
        bytes.is_ascii() || simdutf8::basic::from_utf8(bytes).is_ok_and(splits_well),
        Invalid,
        "a string is not UTF-8"
    );
    Ok(())
}
