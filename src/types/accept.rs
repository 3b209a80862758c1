//! Turns a host's column into the engine's layout for its declared type, or says why that would lose something.

use arrow::array::{Array, ArrayRef, AsArray, new_null_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType as Arrow, Decimal128Type};

use super::nested::Parts;
use super::text::last_digit;
use super::{Cells, DataType, Field, Kind, MAX_LENGTH, Values, nanos_per, relabel};
use crate::error::{Code, Result};

pub fn accept(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let array = convert(array, &to.kind).map_err(|error| error.with_code(Code::Invalid))?;
    ensure!(to.nullable || array.null_count() == 0, Invalid, "it holds NULL, but is {to}");
    Ok(array)
}

/// Fails for a value that does not fit, which Arrow would make NULL.
pub fn checked_cast(array: &dyn Array, to: &Arrow) -> Result<ArrayRef> {
    Ok(cast_with_options(array, to, &CastOptions { safe: false, ..Default::default() })?)
}

fn convert(array: &ArrayRef, to: &Kind) -> Result<ArrayRef> {
    match array.data_type() {
        Arrow::Null => Ok(new_null_array(&to.to_arrow(), array.len())),
        Arrow::Dictionary(_, values) => convert(&checked_cast(array, values)?, to),
        Arrow::RunEndEncoded(_, values) => convert(&checked_cast(array, values.data_type())?, to),
        Arrow::LargeList(item) | Arrow::ListView(item) | Arrow::LargeListView(item) | Arrow::FixedSizeList(item, _) => {
            convert(&checked_cast(array, &Arrow::List(item.clone()))?, to)
        }
        _ if to.is_nested() => convert_nested(array, to),
        _ => {
            let array = convert_scalar(array, to)?;
            check_fit(&array, to).map(|()| array)
        }
    }
}

fn mismatch<T>(array: &ArrayRef, to: &Kind) -> Result<T> {
    Err(err!(Invalid, "Arrow's {} cannot be written as {to}", array.data_type()))
}

fn convert_nested(array: &ArrayRef, to: &Kind) -> Result<ArrayRef> {
    let Some(parts) = Parts::of(array) else { return mismatch(array, to) };
    let children = match (array.data_type(), to, to.entry_types()) {
        (Arrow::List(_), Kind::Array(element), _) => vec![convert(&parts.children[0], &element.kind)?],
        (Arrow::Map(..), _, Some((key, value))) => {
            vec![convert(&parts.children[0], &key.kind)?, convert(&parts.children[1], &value.kind)?]
        }
        (Arrow::Struct(given), Kind::Row(fields), _) if given.len() == fields.len() => {
            let member = |field: &Field| match given.find(&field.name) {
                Some((index, _)) => convert(&parts.children[index], field.kind()),
                None => Err(err!(Invalid, "its member '{}' is missing", field.name)),
            };
            fields.iter().map(member).collect::<Result<_>>()?
        }
        _ => return mismatch(array, to),
    };
    Parts { children, ..parts }.join(&to.to_arrow())
}

fn convert_scalar(array: &ArrayRef, to: &Kind) -> Result<ArrayRef> {
    let (from, target) = (array.data_type(), to.to_arrow());
    match (from, &target) {
        _ if *from == target => Ok(array.clone()),
        (Arrow::LargeUtf8 | Arrow::Utf8View, Arrow::Utf8) => checked_cast(array, &target),
        (Arrow::LargeBinary | Arrow::BinaryView | Arrow::FixedSizeBinary(_), Arrow::Binary) => {
            checked_cast(array, &target)
        }
        (Arrow::Timestamp(from, zone), Arrow::Timestamp(unit, wanted)) if zone.is_some() == wanted.is_some() => {
            let instants = relabel(array, Arrow::Timestamp(*from, None))?;
            relabel(&lossless_cast(&instants, &Arrow::Timestamp(*unit, None), to)?, target)
        }
        (Arrow::Date64, Arrow::Date32) | (Arrow::Time32(_) | Arrow::Time64(_), Arrow::Time32(_)) => {
            lossless_cast(array, &target, to)
        }
        _ if from.is_numeric() && target.is_numeric() => lossless_cast(array, &target, to),
        _ => mismatch(array, to),
    }
}

fn lossless_cast(array: &ArrayRef, target: &Arrow, to: &Kind) -> Result<ArrayRef> {
    let cast = checked_cast(array, target)?;
    let same = checked_cast(&cast, array.data_type())? == array.clone();
    ensure!(same, Invalid, "a value of Arrow's {} would change if written as {to}", array.data_type());
    Ok(cast)
}

/// Checks the limits that a Paimon type has beyond those of its Arrow type.
fn check_fit(array: &ArrayRef, to: &Kind) -> Result<()> {
    let all = |fits: &dyn Fn(&Cells, usize) -> bool| {
        let cells = Cells::new(array);
        (0..array.len()).all(|row| array.is_null(row) || fits(&cells, row))
    };
    let fits = match (to, array.data_type()) {
        (Kind::Char(limit @ ..MAX_LENGTH) | Kind::VarChar(limit @ ..MAX_LENGTH), _) => {
            let limit = *limit as usize;
            array.as_string::<i32>().iter().flatten().all(|text| text.len() <= limit || text.chars().count() <= limit)
        }
        (Kind::Binary(limit @ ..MAX_LENGTH) | Kind::VarBinary(limit @ ..MAX_LENGTH), _) => {
            array.as_binary::<i32>().iter().flatten().all(|bytes| bytes.len() <= *limit as usize)
        }
        (Kind::Decimal(precision, _), _) => {
            array.as_primitive::<Decimal128Type>().validate_decimal_precision(*precision).is_ok()
        }
        (Kind::Time(_), _) => {
            all(&|cells, row| cells.get(row).int().is_some_and(|millis| (0..86_400_000).contains(&millis)))
        }
        (Kind::Timestamp(precision) | Kind::Instant(precision), Arrow::Timestamp(unit, _)) => {
            let step = last_digit(*precision) as i64 / nanos_per(*unit);
            step == 1 || all(&|cells, row| matches!(&cells.values, Values::I64(values, _) if values[row] % step == 0))
        }
        _ => true,
    };
    ensure!(fits, Invalid, "a value does not fit {to}");
    Ok(())
}
