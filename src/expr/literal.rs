//! Constants, and where each falls among the values of a column's type.

use std::cmp::Ordering;

use arrow::datatypes::DataType as Arrow;
use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive};

use crate::error::{Error, Result};
use crate::types::text::{NANOS_PER_DAY, NANOS_PER_MILLI, parse_time, parse_timestamp};
use crate::types::{Datum, Kind, nanos_per};

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    /// An exact number, as SQL spells it.
    Number(String),
    Double(f64),
    /// Text, which is read as the type of the column that it meets.
    Text(String),
    Binary(Vec<u8>),
}

/// A constant's place among the values of a type.
pub(super) enum Place {
    Null,
    At(Datum<'static>),
    /// Between this value and the next.
    JustAbove(Datum<'static>),
    /// All values compare like this with the constant.
    Outside(Ordering),
}

pub(super) fn parse_number(text: &str) -> Option<BigDecimal> {
    // Rescaling takes time and memory in proportion to the exponent.
    (text.len() <= 1100)
        .then(|| text.trim().parse::<BigDecimal>().ok())?
        .filter(|number| number.fractional_digit_count().abs() <= 1100)
}

/// One representative of floats that SQL holds equal: zeros of either sign, and all NaNs, which sort last.
pub(super) fn canonical(float: f64) -> f64 {
    if float.is_nan() { f64::NAN.abs() } else { float + 0.0 }
}

impl Literal {
    /// The value of type `kind` that this constant is exactly.
    pub(crate) fn to_datum(&self, kind: &Kind) -> Result<Datum<'static>> {
        match self.place(kind)? {
            Place::Null => Ok(Datum::Null),
            Place::At(datum) => Ok(datum),
            _ => Err(self.mismatch(kind)),
        }
    }

    fn mismatch(&self, kind: &Kind) -> Error {
        match self {
            Literal::Number(text) => err!(Invalid, "the number {text:.100} is no {kind}"),
            Literal::Text(text) => err!(Invalid, "'{text:.100}' is no {kind}"),
            Literal::Double(number) => err!(Invalid, "the number {number} is no {kind}"),
            Literal::Bool(value) => err!(Invalid, "{value} is no {kind}"),
            _ => err!(Invalid, "a binary value is no {kind}"),
        }
    }

    pub(super) fn place(&self, kind: &Kind) -> Result<Place> {
        let float = |float: f64| Place::At(Datum::Float(canonical(float)));
        let place = match (self, kind) {
            (Literal::Null, _) => Some(Place::Null),
            (Literal::Bool(value), Kind::Boolean) => Some(Place::At(Datum::Int((*value).into()))),
            (Literal::Text(text), Kind::Boolean) => {
                text.to_lowercase().parse().ok().map(|value: bool| Place::At(Datum::Int(value.into())))
            }
            (Literal::Text(text), _) if kind.is_string() || kind.is_binary() => Some(Place::At(Datum::text(text))),
            (Literal::Binary(bytes), _) if kind.is_binary() => Some(Place::At(Datum::Bytes(bytes.clone().into()))),
            (Literal::Double(value), Kind::Float | Kind::Double) => Some(float(*value)),
            (Literal::Number(text) | Literal::Text(text), Kind::Float) => {
                text.trim().parse().ok().map(|value: f32| float(value.into()))
            }
            (Literal::Number(text) | Literal::Text(text), Kind::Double) => text.trim().parse().ok().map(float),
            (Literal::Double(value), _) if kind.is_numeric() => match parse_number(&format!("{value:e}")) {
                Some(number) => Some(place_number(&number, kind)),
                None => Some(Place::Outside(if *value < 0.0 { Ordering::Greater } else { Ordering::Less })),
            },
            (Literal::Number(text) | Literal::Text(text), _) if kind.is_numeric() => {
                parse_number(text).map(|number| place_number(&number, kind))
            }
            (Literal::Text(text), _) => place_time(text, kind),
            _ => None,
        };
        place.ok_or_else(|| self.mismatch(kind))
    }
}

/// Places a number whose floor is `floor` steps, in a type that has `-limit..limit` steps of `unit`.
fn place_steps(floor: i128, exact: bool, limit: i128, unit: i128) -> Place {
    match floor {
        _ if floor >= limit => Place::Outside(Ordering::Less),
        _ if floor < -limit => Place::Outside(Ordering::Greater),
        _ if exact => Place::At(Datum::Int(floor * unit)),
        _ => Place::JustAbove(Datum::Int(floor * unit)),
    }
}

fn place_number(number: &BigDecimal, kind: &Kind) -> Place {
    let (scale, limit) = match kind {
        Kind::Decimal(precision, scale) => (*scale, 10i128.pow((*precision).into())),
        _ => (0, 1 << (8 * kind.to_arrow().primitive_width().unwrap_or(8) - 1)),
    };
    let floor = number.with_scale_round(scale.into(), RoundingMode::Floor);
    let beyond = if bigdecimal::Signed::is_negative(number) { i128::MIN } else { i128::MAX };
    place_steps(floor.as_bigint_and_exponent().0.to_i128().unwrap_or(beyond), floor == *number, limit, 1)
}

fn place_time(text: &str, kind: &Kind) -> Option<Place> {
    let local = || {
        parse_timestamp(text).filter(|(_, zoned)| !zoned || matches!(kind, Kind::Instant(_))).map(|(nanos, _)| nanos)
    };
    let (nanos, step, limit, unit) = match kind.to_arrow() {
        Arrow::Date32 => (local()?, NANOS_PER_DAY, 1 << 31, 1),
        Arrow::Time32(_) => (parse_time(text)?, NANOS_PER_MILLI, 1 << 31, 1),
        Arrow::Timestamp(unit, _) => (local()?, nanos_per(unit).into(), 1 << 63, nanos_per(unit).into()),
        _ => return None,
    };
    Some(place_steps(nanos.div_euclid(step), nanos % step == 0, limit, unit))
}
