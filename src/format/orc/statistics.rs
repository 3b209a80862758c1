//! The bounds that a stripe's row index gives for a top-level scalar column.

use bigdecimal::{BigDecimal, ToPrimitive};
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{ColumnStatistics, Type};

use crate::expr::Bounds;
use crate::types::Datum;

pub fn bounds<'a>(statistics: &'a ColumnStatistics, of: &Type, rows: usize) -> Bounds<'a> {
    let nulls = statistics.number_of_values.map(|values| (rows as i64).wrapping_sub(values as i64));
    let (min, max) = range(statistics, of).unwrap_or((Datum::Null, Datum::Null));
    Bounds::new(min, max, nulls, Some(rows as i64))
}

/// The bounds of CHAR are padded, and those of timestamps are rounded and depend on the writer's zone.
fn range<'a>(statistics: &'a ColumnStatistics, of: &Type) -> Option<(Datum<'a>, Datum<'a>)> {
    let ints = |min: i128, max: i128| (Datum::Int(min), Datum::Int(max));
    Some(match of.kind() {
        Kind::Byte | Kind::Short | Kind::Int | Kind::Long => {
            let range = statistics.int_statistics.as_ref()?;
            ints(range.minimum?.into(), range.maximum?.into())
        }
        Kind::Date => {
            let range = statistics.date_statistics.as_ref()?;
            ints(range.minimum?.into(), range.maximum?.into())
        }
        Kind::Float | Kind::Double => {
            let range = statistics.double_statistics.as_ref()?;
            (Datum::Float(range.minimum?), Datum::Float(range.maximum?))
        }
        Kind::Decimal => {
            let range = statistics.decimal_statistics.as_ref()?;
            let unscaled = |text: &str| {
                let value = format!("{text}e{}", of.scale().min(38)).parse::<BigDecimal>().ok()?;
                value.to_i128()
            };
            ints(unscaled(range.minimum.as_ref()?)?, unscaled(range.maximum.as_ref()?)?)
        }
        Kind::String | Kind::Varchar => {
            let range = statistics.string_statistics.as_ref()?;
            let text = |text: &'a String| Datum::Bytes(text.as_bytes().into());
            (text(range.minimum.as_ref()?), text(range.maximum.as_ref()?))
        }
        _ => return None,
    })
}
