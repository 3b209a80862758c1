//! A bitmap index: for NULL and for each distinct value, the rows that hold it.
//!
//! Each has an offset into the bitmaps at the end, or -1 minus its row if it has only one. Version 1 lists the values
//! in no order. Version 2 sorts them into blocks, after a list of each block's first value.

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;
use roaring::RoaringBitmap;

use crate::error::Result;
use crate::expr::{Bounds, Test};
use crate::format::Input;
use crate::types::{Datum, Kind};

/// With more distinct values than this, a test that may pass most of them is quicker on the column itself.
const FEW_VALUES: u64 = 4096;

pub fn candidates(index: &[u8], of: &Kind, test: &Test, rows: usize) -> Result<Option<BooleanBuffer>> {
    let mut input = Input(index);
    let (version, indexed_rows, distinct) = (input.byte()?, input.unsigned(4)?, input.unsigned(4)?);
    let narrow = matches!(test, Test::IsNull) || test.listed_values().is_some();
    if !(1..=2).contains(&version) || indexed_rows != rows as u64 || distinct > FEW_VALUES && !narrow {
        return Ok(None);
    }
    let offset =
        |input: &mut Input<'_>| input.signed(4).and_then(|at| input.take(if version == 2 { 4 } else { 0 }).map(|_| at));
    let nulls = (input.byte()? != 0).then(|| offset(&mut input)).transpose()?;
    let mut offsets = Vec::from_iter(nulls.filter(|_| matches!(test, Test::IsNull)));
    let mut search = |input: &mut Input<'_>, count: u64| -> Result<()> {
        for _ in 0..count {
            let (value, at) = (value(input, of)?, offset(input)?);
            offsets.extend(may_pass(test, of, &value, &value).then_some(at));
        }
        Ok(())
    };
    if version == 1 {
        search(&mut input, distinct)?;
    } else {
        let blocks = (0..input.unsigned(4)?).map(|_| Ok((value(&mut input, of)?, input.unsigned(4)?)));
        let blocks = blocks.collect::<Result<Vec<_>>>()?;
        let lists = input.unsigned(4).and_then(|length| input.take(length as usize))?;
        for (number, (first, at)) in blocks.iter().enumerate() {
            if may_pass(test, of, first, blocks.get(number + 1).map_or(&Datum::Null, |(next, _)| next)) {
                let mut list = skip(lists, *at)?;
                list.unsigned(4).and_then(|count| search(&mut list, count))?;
            }
        }
    }
    rows_at(&offsets, input.0, rows).map(Some)
}

fn skip(bytes: &[u8], count: u64) -> Result<Input<'_>> {
    let mut input = Input(bytes);
    input.take(count as usize).map(|_| input)
}

fn rows_at(offsets: &[i64], bitmaps: &[u8], rows: usize) -> Result<BooleanBuffer> {
    let mut found = BooleanBufferBuilder::new(rows);
    found.append_n(rows, false);
    for offset in offsets {
        let bitmap = match u64::try_from(*offset) {
            Ok(offset) => RoaringBitmap::deserialize_from(skip(bitmaps, offset)?.0)?,
            Err(_) => RoaringBitmap::from([!offset as u32]),
        };
        ensure!(
            bitmap.max().is_none_or(|last| (last as usize) < rows),
            Corrupt,
            "a bitmap has a row that the file lacks"
        );
        bitmap.iter().for_each(|row| found.set_bit(row as usize, true));
    }
    Ok(found.finish())
}

fn may_pass(test: &Test, of: &Kind, first: &Datum<'_>, last: &Datum<'_>) -> bool {
    let last = match last {
        // The index drops a timestamp's nanoseconds.
        Datum::Int(nanos) if of.timestamp_precision() > Some(6) => Datum::Int(nanos + 999),
        other => other.clone(),
    };
    test.may_match(&Bounds::new(first.clone(), last, Some(0), None))
}

fn value<'a>(input: &mut Input<'a>, of: &Kind) -> Result<Datum<'a>> {
    Ok(match of {
        Kind::Char(_) | Kind::VarChar(_) => {
            Datum::Bytes(input.unsigned(4).and_then(|length| input.take(length as usize))?.into())
        }
        Kind::Float => Datum::Float(f32::from_bits(input.unsigned(4)? as u32).into()),
        Kind::Double => Datum::Float(f64::from_bits(input.unsigned(8)?)),
        Kind::Boolean => Datum::Int(input.byte()?.into()),
        _ => {
            let width = of.to_arrow().primitive_width().filter(|width| *width <= 8);
            let width = width.ok_or_else(|| err!(Corrupt, "a column of {of} has a bitmap index"))?;
            Datum::Int(i128::from(input.signed(width)?) * super::unit(of))
        }
    })
}
