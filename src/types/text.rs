//! Values as text, spelt as Java spells them, and dates and times from text.

use bigdecimal::BigDecimal;
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

use super::{Datum, Kind};

pub const NANOS_PER_MILLI: i128 = 1_000_000;
pub const NANOS_PER_SECOND: i128 = 1_000_000_000;
pub const NANOS_PER_DAY: i128 = 86_400 * NANOS_PER_SECOND;

/// The nanoseconds in the last digit of a timestamp of this precision.
pub fn last_digit(precision: u8) -> i128 {
    NANOS_PER_SECOND / 10i128.pow(precision.into())
}

pub fn date_time(nanos: i128) -> Option<NaiveDateTime> {
    let seconds = nanos.div_euclid(NANOS_PER_SECOND).try_into().ok()?;
    Some(DateTime::from_timestamp(seconds, nanos.rem_euclid(NANOS_PER_SECOND) as u32)?.naive_utc())
}

pub fn nanos_of(time: NaiveDateTime) -> i128 {
    i128::from(time.and_utc().timestamp()) * NANOS_PER_SECOND + i128::from(time.nanosecond())
}

/// What the clocks of the process's time zone show at a time.
pub fn local_time(millis: i64) -> Option<NaiveDateTime> {
    Some(DateTime::from_timestamp_millis(millis)?.with_timezone(&chrono::Local).naive_local())
}

/// The first time at which they show this. `None` if they skip it.
pub fn millis_of_local(time: NaiveDateTime) -> Option<i64> {
    Some(time.and_local_timezone(chrono::Local).earliest()?.timestamp_millis())
}

/// What `toString` gives for the object that holds the value in Java. `None` for NULL, or a year out of range.
pub fn java_string(value: &Datum<'_>, kind: &Kind) -> Option<String> {
    Some(match (value, kind) {
        (Datum::Null, _) => return None,
        (Datum::Int(int), Kind::Boolean) => (*int != 0).to_string(),
        (Datum::Int(int), Kind::Decimal(_, scale)) => BigDecimal::new((*int).into(), (*scale).into()).to_plain_string(),
        (Datum::Int(nanos), Kind::Timestamp(_) | Kind::Instant(_)) => {
            let whole_minute = nanos % (60 * NANOS_PER_SECOND) == 0;
            date_time(*nanos)?.format(if whole_minute { "%Y-%m-%dT%H:%M" } else { "%Y-%m-%dT%H:%M:%S%.f" }).to_string()
        }
        (Datum::Int(int), _) => int.to_string(),
        (Datum::Float(float), Kind::Float) => {
            java_float(*float, format!("{:?}", *float as f32), format!("{:E}", *float as f32))
        }
        (Datum::Float(float), _) => java_float(*float, format!("{float:?}"), format!("{float:E}")),
        (Datum::Bytes(bytes), _) => String::from_utf8_lossy(bytes).into(),
    })
}

fn java_float(value: f64, plain: String, scientific: String) -> String {
    match value.abs() {
        f64::INFINITY => plain.replace("inf", "Infinity"),
        size if size == 0.0 || size.is_nan() || (1e-3..1e7).contains(&size) => plain,
        _ if scientific.contains('.') => scientific,
        _ => scientific.replace('E', ".0E"),
    }
}

/// What Java Paimon's cast to STRING gives, with instants in UTC.
pub fn sql_string(value: &Datum<'_>, kind: &Kind) -> Option<String> {
    let with_fraction = |time: NaiveDateTime, format: &str, digits: usize| {
        let fraction = format!(".{:09}", time.nanosecond());
        let digits = digits.max(fraction.trim_end_matches('0').len() - 1);
        format!("{}{}", time.format(format), &fraction[..if digits == 0 { 0 } else { digits + 1 }])
    };
    Some(match kind {
        Kind::Date => date_time(value.int()? * NANOS_PER_DAY)?.date().to_string(),
        Kind::Time(precision) => {
            let mut text = with_fraction(date_time(value.int()? * NANOS_PER_MILLI)?, "%H:%M:%S", 1);
            text.truncate(if *precision == 0 { 8 } else { 9 + usize::from(*precision) });
            text
        }
        Kind::Timestamp(precision) | Kind::Instant(precision) => {
            with_fraction(date_time(value.int()?)?, "%Y-%m-%d %H:%M:%S", (*precision).into())
        }
        _ => java_string(value, kind)?,
    })
}

/// By Java's idea of white space, which leaves out the spaces that do not break.
pub fn is_blank(text: &str) -> bool {
    text.chars().all(|c| match c {
        '\u{1c}'..='\u{1f}' => true,
        '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}' => false,
        other => other.is_whitespace(),
    })
}

/// Nanoseconds since midnight.
pub fn parse_time(text: &str) -> Option<i128> {
    let time: NaiveTime = text.trim().parse().ok()?;
    Some(i128::from(time.num_seconds_from_midnight()) * NANOS_PER_SECOND + i128::from(time.nanosecond()))
}

/// Nanoseconds since the epoch of a date, with a time if it has one, and whether it named its offset from UTC.
pub fn parse_timestamp(text: &str) -> Option<(i128, bool)> {
    let text = text.trim();
    if let Ok(zoned) = text.parse::<DateTime<chrono::FixedOffset>>() {
        return Some((nanos_of(zoned.naive_utc()), true));
    }
    let (date, time) = text.split_once([' ', 'T']).unwrap_or((text, "00:00"));
    Some((nanos_of(date.parse::<NaiveDate>().ok()?.into()) + parse_time(time)?, false))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_spelt_as_java_spells_them() {
        let noon = parse_timestamp("2026-01-01 12:00").unwrap().0;
        for (value, kind, text) in [
            (Datum::Float(1e10), Kind::Double, "1.0E10"),
            (Datum::Float(0.1f32.into()), Kind::Float, "0.1"),
            (Datum::Float(-0.00012), Kind::Double, "-1.2E-4"),
            (Datum::Float(f64::NEG_INFINITY), Kind::Double, "-Infinity"),
            (Datum::Int(-5), Kind::Decimal(9, 8), "-0.00000005"),
            (Datum::Int(noon), Kind::Timestamp(3), "2026-01-01T12:00"),
            (Datum::Int(noon + 120_000_000), Kind::Timestamp(6), "2026-01-01T12:00:00.120"),
        ] {
            assert_eq!(java_string(&value, &kind).as_deref(), Some(text));
        }
    }
}
