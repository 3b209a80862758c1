//! Text as Java Paimon's casts parse it, which is laxer in some ways than a filter's constants and stricter in others.

use bigdecimal::BigDecimal;
use chrono::{NaiveDate, NaiveDateTime};

use super::text::{NANOS_PER_DAY, last_digit, nanos_of};
use super::{Datum, Kind, Zone};

/// `to` is a scalar type other than a string, bytes or a decimal.
pub fn parse(text: &str, to: &Kind) -> Option<Datum<'static>> {
    let counted = is_digits(text.strip_prefix('-').unwrap_or(text));
    Some(Datum::Int(match to {
        Kind::Boolean => match text.to_lowercase().as_str() {
            "t" | "true" | "y" | "yes" | "1" => 1,
            "f" | "false" | "n" | "no" | "0" => 0,
            _ => return None,
        },
        Kind::Float => return Some(Datum::Float(float_text(text)?.parse::<f32>().ok()?.into())),
        Kind::Double => return Some(Datum::Float(float_text(text)?.parse().ok()?)),
        Kind::Date | Kind::Time(_) if counted => integer(text, 32)?,
        Kind::Date => date(text)?,
        Kind::Time(_) => time(text)?,
        Kind::Timestamp(precision @ (0 | 3 | 6 | 9)) if counted => integer(text, 64)? * last_digit(*precision),
        Kind::Timestamp(precision) => timestamp(text, *precision)?,
        Kind::Instant(precision) => Zone::Local.instant_at(timestamp(text, *precision)?),
        _ => integer(text, 8 * to.to_arrow().primitive_width()?)?,
    }))
}

pub fn decimal(text: &str) -> Option<BigDecimal> {
    text.parse().ok().filter(|_| !text.contains('_'))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A fraction is dropped.
fn integer(text: &str, bits: usize) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let value = if matches!(whole, "" | "+" | "-") && whole != text { 0 } else { whole.parse().ok()? };
    let limit = 1 << (bits - 1);
    ((fraction.is_empty() || is_digits(fraction)) && (-limit..limit).contains(&value)).then_some(value)
}

/// Without the spaces and the suffix that Java allows.
fn float_text(text: &str) -> Option<&str> {
    let text = text.trim_matches(|c| c <= ' ');
    let number = text.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(text);
    let named = matches!(text.trim_start_matches(['+', '-']), "NaN" | "Infinity");
    (named || number.ends_with(|c: char| c.is_ascii_digit() || c == '.')).then_some(number)
}

/// Up to three numbers, of which those left out are `missing`.
fn three(text: &str, separator: char, missing: u32) -> Option<[u32; 3]> {
    let mut parts = text.splitn(3, separator).map(|part| part.trim().parse().ok());
    let mut next = || parts.next().unwrap_or(Some(missing));
    Some([next()?, next()?, next()?])
}

/// Anything after a space is dropped.
fn date(text: &str) -> Option<i128> {
    let date = text.split_once(' ').map(|(date, _)| date).filter(|date| !date.is_empty()).unwrap_or(text);
    let [year, month, day] = three(date, '-', 1).filter(|[year, ..]| *year <= 9999)?;
    Some(nanos_of(NaiveDate::from_ymd_opt(year as i32, month, day)?.into()) / NANOS_PER_DAY)
}

/// An offset, as in `10:00+02`, is added.
fn time(text: &str) -> Option<i128> {
    let millis =
        |text| three(text, ':', 0).map(|parts| parts.iter().fold(0, |all, part| 60 * all + i128::from(*part)) * 1000);
    let (clock, offset) = text.split_once(['-', '+']).unwrap_or((text, "0"));
    let (whole, fraction) = clock.split_once('.').unwrap_or((clock, ""));
    let tenths_of_millis: i128 = format!("{:0<4.4}", fraction.trim()).parse().ok()?;
    Some(millis(whole)? + (tenths_of_millis + 5) / 10 + millis(offset)? * if text.contains('-') { -1 } else { 1 })
}

fn timestamp(text: &str, precision: u8) -> Option<i128> {
    let whole = if text.contains(' ') { text } else { &format!("{text} 0:0:0") };
    let nanos = nanos_of(NaiveDateTime::parse_from_str(whole, "%Y-%m-%d %H:%M:%S%.f").ok()?);
    Some(nanos - nanos.rem_euclid(last_digit(precision)))
}
