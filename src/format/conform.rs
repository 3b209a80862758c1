//! Turns a column of a plain file into its declared type, or says which value would change. Members of rows match by
//! name.

use arrow::array::{Array, ArrayRef, AsArray, new_null_array};
use arrow::datatypes::DataType as Arrow;
use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{Datelike, NaiveDate};
use foldhash::HashMap;

use crate::error::Result;
use crate::expr::Literal;
use crate::types::nested::Parts;
use crate::types::{Cells, Datum, Field, Kind, Zone, accept, checked_cast, nanos_per, relabel, to_array};

#[derive(Clone, Copy)]
pub struct Conform {
    /// Whether a string that fills a column of bytes is their Base64.
    pub base64: bool,
    /// Whether text that does not parse is NULL.
    pub lenient: bool,
    /// Where an instant is read off the clock, to fill a TIMESTAMP.
    pub zone: Zone,
}

/// The names of a file's columns, or of a row's members.
pub struct Names {
    exact: HashMap<String, usize>,
    /// `None` where several are alike.
    alike: HashMap<String, Option<usize>>,
}

fn plain(name: &str) -> String {
    name.to_lowercase().replace(|c: char| c.is_whitespace() || c == '_' || c == '-', "")
}

impl Names {
    pub fn new(names: impl IntoIterator<Item = impl AsRef<str>>) -> Names {
        let (mut exact, mut alike) = (HashMap::default(), HashMap::default());
        for (index, name) in names.into_iter().enumerate() {
            exact.entry(name.as_ref().to_string()).or_insert(index);
            alike.entry(plain(name.as_ref())).and_modify(|only| *only = None).or_insert(Some(index));
        }
        Names { exact, alike }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.exact.contains_key(name)
    }

    /// The one that stands for a column: its own, or else the only one that differs just in case, spaces, `_` and `-`.
    pub fn find(&self, column: &str) -> Option<usize> {
        self.exact.get(column).copied().or_else(|| *self.alike.get(&plain(column))?)
    }
}

impl Conform {
    pub fn column(&self, array: &ArrayRef, to: &Field) -> Result<ArrayRef> {
        let converted = self.convert(array, to.kind()).and_then(|array| accept(&array, &to.data_type));
        converted.map_err(|error| err!(Invalid, "column '{}': {error}", to.name))
    }

    /// Leaves to [`accept`] what a host's batch may hold too.
    fn convert(&self, array: &ArrayRef, to: &Kind) -> Result<ArrayRef> {
        let cast = || checked_cast(array, &to.to_arrow());
        match (array.data_type(), to, Parts::of(array)) {
            (_, _, Some(parts)) if to.is_nested() => self.nested(array, parts, to),
            (Arrow::Utf8, ..) if to.is_binary() && !self.base64 => cast(),
            (Arrow::Utf8, ..) if !to.is_string() && !to.is_nested() => {
                let value = |text: Option<&str>| match text.map(|text| parse(text, to)) {
                    Some(Err(_)) if self.lenient => Ok(Datum::Null),
                    parsed => parsed.unwrap_or(Ok(Datum::Null)),
                };
                to_array(to, array.as_string::<i32>().iter().map(value).collect::<Result<Vec<_>>>()?.into_iter())
            }
            (Arrow::Binary, ..) if to.is_string() => cast(),
            (Arrow::Int32, Kind::Date | Kind::Time(_), _) => relabel(array, to.to_arrow()),
            (Arrow::Timestamp(unit, None), Kind::Instant(_), _) => {
                relabel(array, Arrow::Timestamp(*unit, Some("UTC".into())))
            }
            (Arrow::Timestamp(_, Some(_)), Kind::Timestamp(_), _) => {
                shift(array, |instant| self.zone.clock_at(instant))
            }
            _ => accept(array, &to.clone().nullable()),
        }
    }

    fn nested(&self, array: &ArrayRef, parts: Parts, to: &Kind) -> Result<ArrayRef> {
        let convert = |child: &ArrayRef, to: &Kind| accept(&self.convert(child, to)?, &to.clone().nullable());
        // Avro stores a map whose keys are not strings as a list of pairs.
        let pairs = Parts::of(&parts.children[0]).filter(|_| parts.children.len() == 1 && to.entry_types().is_some());
        let children = match (array.data_type(), to, to.entry_types(), &pairs.as_ref().unwrap_or(&parts).children[..]) {
            (Arrow::List(_), Kind::Array(element), _, [items]) => vec![convert(items, &element.kind)?],
            (Arrow::Map(..) | Arrow::List(_), _, Some((key, value)), [keys, values]) => {
                vec![convert(keys, &key.kind)?, convert(values, &value.kind)?]
            }
            (Arrow::Struct(stored), Kind::Row(fields), _, members) => {
                let names = Names::new(stored.iter().map(|field| field.name()));
                let declared = Names::new(fields.iter().map(|field| &field.name));
                let fits = |index: usize, field: &Field| {
                    *stored[index].name() == field.name || !declared.contains(stored[index].name())
                };
                let member = |field: &Field| match names.find(&field.name).filter(|index| fits(*index, field)) {
                    Some(index) => convert(&members[index], field.kind()),
                    None => Ok(new_null_array(&field.kind().to_arrow(), array.len())),
                };
                fields.iter().map(member).collect::<Result<_>>()?
            }
            (from, ..) => return Err(err!(Invalid, "{from} cannot be read as {to}")),
        };
        Parts { children, ..parts }.join(&to.to_arrow())
    }
}

/// Timestamps in the same unit and of no zone, each moved by a function of its nanoseconds.
pub fn shift(array: &ArrayRef, by: impl Fn(i128) -> i128) -> Result<ArrayRef> {
    let Arrow::Timestamp(unit, _) = array.data_type() else { return Ok(array.clone()) };
    let (cells, digits) = (Cells::new(array), 9 - nanos_per(*unit).ilog10() as u8);
    let moved = (0..array.len()).map(|row| cells.get(row).int().map_or(Datum::Null, |nanos| Datum::Int(by(nanos))));
    to_array(&Kind::Timestamp(digits), moved)
}

/// The value that a text is exactly. Blank text is NULL, unless `to` is a string or bytes.
pub fn parse(text: &str, to: &Kind) -> Result<Datum<'static>> {
    let trimmed = text.trim();
    let common = match to {
        Kind::Char(_) | Kind::VarChar(_) => Some(Datum::text(text)),
        Kind::Binary(_) | Kind::VarBinary(_) => {
            let bytes = BASE64_STANDARD.decode(trimmed).map_err(|_| err!(Invalid, "'{text:.100}' is not Base64"))?;
            Some(Datum::Bytes(bytes.into()))
        }
        _ if trimmed.is_empty() => Some(Datum::Null),
        Kind::Boolean => ["0", "1"].iter().position(|digit| *digit == trimmed).map(|bit| Datum::Int(bit as i128)),
        Kind::Int => trimmed.parse().ok().map(|int: i32| Datum::Int(int.into())),
        Kind::BigInt => trimmed.parse().ok().map(|int: i64| Datum::Int(int.into())),
        Kind::Float => trimmed.parse().ok().map(|float: f32| Datum::Float(float.into())),
        Kind::Double => trimmed.parse().ok().map(Datum::Float),
        _ => None,
    };
    if let Some(value) = common {
        return Ok(value);
    }
    // To some, 1.000 is a thousand.
    ensure!(!(to.is_integer() && trimmed.ends_with(".000")), Invalid, "'{trimmed:.100}' is no {to}");
    let is_dated = *to == Kind::Date || to.timestamp_precision().is_some();
    let respelt = is_dated.then(|| iso_date(trimmed)).flatten();
    Literal::Text(respelt.unwrap_or_else(|| trimmed.into())).to_datum(to).map_err(|error| {
        let form = match to {
            Kind::Date => ", which is written as 2024-01-31",
            Kind::Timestamp(_) => {
                ", which is written as 2024-01-31 23:59:00, with no zone and no more digits than it has"
            }
            Kind::Instant(_) => ", which is written as 2024-01-31 23:59:00Z, with no more digits than it has",
            _ => "",
        };
        err!(Invalid, "{error}{form}")
    })
}

/// Respells the date that a text starts with, if it is in another form that can mean only one day.
fn iso_date(text: &str) -> Option<String> {
    const FORMS: [&str; 6] = ["%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%Y年%m月%d日"];
    let parsed = |form: &&str| NaiveDate::parse_and_remainder(text, form).ok().filter(|(date, _)| date.year() > 999);
    let (date, time) = FORMS.iter().filter(|_| text.find('-') != Some(4)).find_map(parsed)?;
    Some(format!("{date}{time}"))
}
