//! The casts that Java Paimon applies to old files after a column's type has changed.
//!
//! Integers wrap, a decimal that does not fit is NULL, text that does not parse is an error, and instants meet clock
//! times in the process's time zone.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray};
use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive};

use super::accept::checked_cast;
use super::nested::Parts;
use super::text::{NANOS_PER_DAY, NANOS_PER_MILLI, NANOS_PER_SECOND, last_digit, sql_string};
use super::{Cells, Datum, Kind, Zone, from_text, keeps_order, to_array};
use crate::error::Result;

/// Whether Java Paimon and Forebay both read files that hold `from` once the column is of type `to`.
pub fn can_cast(from: &Kind, to: &Kind) -> bool {
    use Kind::*;
    match (from, to) {
        _ if from == to => true,
        (Array(from), Array(to)) => can_cast(&from.kind, &to.kind),
        (Map(from_key, from), Map(to_key, to)) => from_key == to_key && can_cast(&from.kind, &to.kind),
        (Row(from), Row(to)) => {
            to.iter().all(|now| from.iter().all(|then| then.id != now.id || can_cast(then.kind(), now.kind())))
        }
        (Multiset(_), _) => false,
        (Array(_) | Map(..) | Row(_), _) => {
            to.is_string() && from.members().into_iter().all(|member| can_cast(member, &Kind::STRING))
        }
        _ if to.is_nested() => false,
        _ if from.is_string() => true,
        (Date | Time(_) | Timestamp(_) | Instant(_), Char(_) | VarChar(_)) => *to == Kind::STRING,
        (_, Char(_) | VarChar(_)) => true,
        (_, Binary(_) | VarBinary(_)) => from.is_binary(),
        (_, Boolean) => from.is_integer(),
        (Timestamp(_) | Instant(_), Int | BigInt | Date | Time(_)) => true,
        (Int | BigInt | Date | Time(_) | Timestamp(_) | Instant(_), Timestamp(_) | Instant(_)) => true,
        _ => to.is_numeric() && (from.is_numeric() || *from == Boolean),
    }
}

/// `array` has the layout of `from`, and `to` is a scalar type.
pub fn cast(array: &ArrayRef, from: &Kind, to: &Kind) -> Result<ArrayRef> {
    if from == to {
        return Ok(array.clone());
    }
    if keeps_order(from, to) && from.timestamp_precision().is_none() {
        return checked_cast(array, &to.to_arrow());
    }
    ensure!(can_cast(from, to), Unsupported, "Forebay cannot read a column whose type changed from {from} to {to}");
    if let Some(parts) = Parts::of(array) {
        return spell_nested(array, parts, from);
    }
    let cells = Cells::new(array);
    let cast_row = |row| match cells.get(row) {
        Datum::Null => Ok(Datum::Null),
        value => cast_value(value, from, to).ok_or_else(|| {
            let text = sql_string(&cells.get(row), from).unwrap_or_default();
            err!(Unsupported, "a column's type changed from {from} to {to}, which cannot hold its value '{text:.100}'")
        }),
    };
    to_array(to, (0..array.len()).map(cast_row).collect::<Result<Vec<_>>>()?.into_iter())
}

/// `[1, null]`, `{a -> 1}` or `{1, a}`.
fn spell_nested(array: &ArrayRef, parts: Parts, from: &Kind) -> Result<ArrayRef> {
    let spell = |(child, kind)| cast(child, kind, &Kind::STRING);
    let children = parts.children.iter().zip(from.members()).map(spell).collect::<Result<Vec<_>>>()?;
    let item = |index: usize, separator: &str| {
        let texts = children.iter().map(|child| child.as_string::<i32>());
        Vec::from_iter(texts.map(|texts| if texts.is_valid(index) { texts.value(index) } else { "null" }))
            .join(separator)
    };
    let (open, close) = if matches!(from, Kind::Array(_)) { ('[', ']') } else { ('{', '}') };
    let spell_row = |row: usize| {
        let inside = parts.offsets.as_ref().map_or_else(
            || item(row, ", "),
            |offsets| Vec::from_iter((offsets[row]..offsets[row + 1]).map(|at| item(at as usize, " -> "))).join(", "),
        );
        format!("{open}{inside}{close}")
    };
    Ok(Arc::new(StringArray::from_iter((0..array.len()).map(|row| array.is_valid(row).then(|| spell_row(row))))))
}

fn cast_value<'a>(value: Datum<'a>, from: &Kind, to: &Kind) -> Option<Datum<'a>> {
    Some(match (value, to) {
        (Datum::Bytes(bytes), Kind::Binary(length) | Kind::VarBinary(length)) => {
            let (mut bytes, length) = (bytes.into_owned(), *length as usize);
            bytes.resize(if matches!(to, Kind::Binary(_)) { length } else { length.min(bytes.len()) }, 0);
            Datum::Bytes(bytes.into())
        }
        (Datum::Bytes(bytes), _) if from.is_binary() => Datum::text(String::from_utf8_lossy(&bytes)),
        (value, Kind::Char(length) | Kind::VarChar(length)) => {
            let value = match (value, from) {
                (Datum::Int(instant), Kind::Instant(_)) => Datum::Int(Zone::Local.clock_at(instant)),
                (value, _) => value,
            };
            let padding = std::iter::repeat(' ').take_while(|_| matches!(to, Kind::Char(_)));
            let text: String = sql_string(&value, from)?.chars().chain(padding).take(*length as usize).collect();
            Datum::text(text)
        }
        (Datum::Bytes(text), Kind::Decimal(precision, scale)) => {
            to_decimal(from_text::decimal(str::from_utf8(&text).ok()?)?, *precision, *scale)
        }
        (Datum::Bytes(text), _) => from_text::parse(str::from_utf8(&text).ok()?, to)?,
        (Datum::Int(int), _) if from.is_numeric() && to.is_numeric() || *from == Kind::Boolean => {
            cast_exact(int, from, to)?
        }
        (Datum::Int(int), Kind::Boolean) => Datum::Int(int),
        (Datum::Int(int), _) => Datum::Int(cast_time(int, from, to)),
        (Datum::Float(float), Kind::Decimal(precision, scale)) => {
            to_decimal(from_text::decimal(&format!("{float:e}"))?, *precision, *scale)
        }
        (Datum::Float(float), Kind::BigInt) => Datum::Int((float as i64).into()),
        (Datum::Float(float), _) if to.is_integer() => Datum::Int((float as i32).into()),
        (value, _) => value,
    })
}

/// From a boolean, an integer or a decimal to a number.
fn cast_exact(unscaled: i128, from: &Kind, to: &Kind) -> Option<Datum<'static>> {
    let (precision, scale) = if let Kind::Decimal(precision, scale) = from { (*precision, *scale) } else { (0, 0) };
    let one = 10i128.pow(scale.into());
    Some(match to {
        Kind::Decimal(precision, to_scale) => {
            to_decimal(BigDecimal::new(unscaled.into(), scale.into()), *precision, *to_scale)
        }
        Kind::Float if from.is_integer() => Datum::Float((unscaled as f32).into()),
        // Java divides a decimal that fits a long, and rounds a wider one once.
        Kind::Float | Kind::Double if precision <= 18 => Datum::Float(unscaled as f64 / one as f64),
        Kind::Float | Kind::Double => Datum::Float(format!("{unscaled}e-{scale}").parse().ok()?),
        _ => Datum::Int(unscaled / one),
    })
}

fn to_decimal(value: BigDecimal, precision: u8, scale: u8) -> Datum<'static> {
    // Rescaling by a huge exponent would take all memory.
    match (value.digits() as i64).saturating_sub(value.fractional_digit_count()) {
        _ if value == 0 => Datum::Int(0),
        ..-40 => Datum::Int(0),
        40.. => Datum::Null,
        _ => {
            let unscaled = value.with_scale_round(scale.into(), RoundingMode::HalfUp).into_bigint_and_scale().0;
            let fits = |unscaled: &i128| unscaled.unsigned_abs() < 10u128.pow(precision.into());
            unscaled.to_i128().filter(fits).map_or(Datum::Null, Datum::Int)
        }
    }
}

/// Among dates, times, timestamps and seconds since the epoch. Digits are dropped by rounding down, as Java does from 2.1.
fn cast_time(value: i128, from: &Kind, to: &Kind) -> i128 {
    let nanos = match from {
        Kind::Date => value * NANOS_PER_DAY,
        Kind::Time(_) => value * NANOS_PER_MILLI,
        Kind::Int | Kind::BigInt => i128::from((value as i64).wrapping_mul(1000)) * NANOS_PER_MILLI,
        _ => value,
    };
    let nanos = match (from, to) {
        (Kind::Int | Kind::BigInt, Kind::Instant(_))
        | (Kind::Instant(_), Kind::Date | Kind::Time(_) | Kind::Timestamp(_)) => Zone::Local.clock_at(nanos),
        (Kind::Date | Kind::Time(_) | Kind::Timestamp(_), Kind::Instant(_)) => Zone::Local.instant_at(nanos),
        _ => nanos,
    };
    match (to, from.timestamp_precision().zip(to.timestamp_precision())) {
        (Kind::Int | Kind::BigInt, _) => nanos.div_euclid(NANOS_PER_SECOND),
        (Kind::Date, _) => nanos.div_euclid(NANOS_PER_DAY),
        (Kind::Time(_), _) => nanos.rem_euclid(NANOS_PER_DAY) / NANOS_PER_MILLI,
        (_, Some((then, now))) if now < then => nanos - nanos.rem_euclid(last_digit(now)),
        _ => nanos,
    }
}
