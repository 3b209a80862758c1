//! The records, the header and the fields of CSV.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::csv::ReaderBuilder;
use arrow::csv::reader::Format;
use arrow::datatypes::{DataType as Arrow, Field as ArrowField, Schema};
use foldhash::HashSet;
use memchr::{memchr2, memchr3};
use regex::Regex;

use super::records::Found;
use crate::error::Result;
use crate::format::conform::{Names, parse};
use crate::options::FileOptions;
use crate::types::{Field, Kind};

/// No UTF-8 holds this byte.
const NO_QUOTE: u8 = 0xff;
const ADVICE: &str = "set 'csv.field-delimiter' if it has another, or 'csv.skip-rows' to pass over a title";

#[derive(Clone)]
pub struct Dialect {
    delimiter: u8,
    quote: u8,
    escape: Option<u8>,
    comments: bool,
    padded: bool,
    /// How many delimiters end each row with no field after them.
    trailing: usize,
    format: Format,
}

impl Dialect {
    pub fn new(options: &FileOptions) -> Result<Dialect> {
        let (delimiter, escape) = (options.delimiter(), options.csv_escape.map(|letter| letter.0));
        let quote = if options.csv_unquoted { NO_QUOTE } else { options.csv_quote.0 };
        let format = Format::default().with_delimiter(delimiter).with_quote(quote);
        let mut format = escape.into_iter().fold(format, Format::with_escape);
        if let Some(null) = &options.csv_null {
            let pattern = Regex::new(&format!("^{}$", regex::escape(null)));
            format =
                format.with_null_regex(pattern.map_err(|error| err!(Invalid, "option 'csv.null-literal': {error}"))?);
        }
        Ok(Dialect { delimiter, quote, escape, comments: options.csv_comments, padded: false, trailing: 0, format })
    }

    pub fn find(&self, text: &[u8], at_end: bool) -> Found {
        if matches!(text[0], b'\n' | b'\r') {
            return Found::Gap(1);
        } else if self.comments && text[0] == b'#' {
            return memchr2(b'\n', b'\r', text).or(at_end.then_some(text.len())).map_or(Found::Unfinished, Found::Gap);
        }
        let mut at = 0;
        while let Some(found) = memchr3(b'\n', b'\r', self.quote, &text[at..]).map(|found| at + found) {
            if text[found] != self.quote {
                return Found::Record(found, 1);
            }
            at = found + 1;
            // A quote in the middle of a field is plain text.
            if found == 0 || text[found - 1] == self.delimiter {
                let Some(end) = self.end_of_quotes(text, at) else {
                    return if at_end { Found::Bad("a quote is never closed".into()) } else { Found::Unfinished };
                };
                if text.get(end).is_some_and(|next| ![self.delimiter, b'\n', b'\r', b' '].contains(next)) {
                    return Found::Bad("text follows a closing quote; a quote inside quotes must be doubled".into());
                }
                at = end;
            }
        }
        if at_end { Found::Record(text.len(), 0) } else { Found::Unfinished }
    }

    fn end_of_quotes(&self, text: &[u8], mut at: usize) -> Option<usize> {
        loop {
            at += memchr2(self.quote, self.escape.unwrap_or(self.quote), text.get(at..)?)?;
            if text[at] == self.quote && text.get(at + 1) != Some(&self.quote) {
                return Some(at + 1);
            }
            at += 2;
        }
    }

    /// Whether it has only white space, or with `delimited` only that and delimiters.
    pub fn is_blank(&self, record: &[u8], delimited: bool) -> bool {
        record.iter().all(|byte| if *byte == self.delimiter { delimited } else { matches!(byte, b' ' | b'\t') })
    }

    /// The record without the spaces that follow its delimiters.
    fn unpadded(&self, record: &[u8]) -> Vec<u8> {
        if self.delimiter == b' ' {
            return record.into();
        }
        let (mut quoted, mut at_start) = (false, false);
        let keep = |byte: &u8| {
            let padding = at_start && *byte == b' ';
            quoted ^= *byte == self.quote;
            at_start = padding || !quoted && *byte == self.delimiter;
            !padding
        };
        record.iter().copied().filter(keep).collect()
    }

    /// Takes a header such as `id, name` for a sign that the spaces are no part of the rows' values either.
    pub fn padded_like(self, header: &[u8]) -> Dialect {
        let mut later = header.split(|byte| *byte == self.delimiter).skip(1).peekable();
        Dialect { padded: later.peek().is_some() && later.all(|name| name.starts_with(b" ")), ..self }
    }

    /// Takes a header that ends in delimiters for a sign that the rows do too. Gives the names before those.
    pub fn trailing_like(self, mut names: Vec<String>) -> (Vec<String>, Dialect) {
        let trailing = names[1..].iter().rev().take_while(|name| name.is_empty()).count();
        names.truncate(names.len() - trailing);
        (names, Dialect { trailing, ..self })
    }

    /// Each without the white space around it.
    pub fn fields(&self, record: &[u8]) -> Result<Vec<String>> {
        ensure!(str::from_utf8(record).is_ok(), Corrupt, "the text is not UTF-8");
        let (schema, _) = self.format.clone().with_header(true).infer_schema(&self.unpadded(record)[..], Some(0))?;
        Ok(schema.fields().iter().map(|field| field.name().trim().into()).collect())
    }

    /// Some of the `width` fields of each record, as text.
    pub fn decode(&self, records: &[&[u8]], width: usize, wanted: &[usize]) -> Result<Vec<ArrayRef>> {
        let (end, width) = (vec![self.delimiter; self.trailing], width + self.trailing);
        let is_named =
            |record: &&[u8]| end.is_empty() || record.ends_with(&end) || record.trim_ascii_end().ends_with(&end);
        ensure!(records.iter().all(is_named), Corrupt, "the row does not end in delimiters as the header does");
        let schema = Schema::new(vec![ArrowField::new("", Arrow::Utf8, true); width]);
        let builder = ReaderBuilder::new(Arc::new(schema)).with_format(self.format.clone());
        let mut decoder = builder.with_projection(wanted.into()).with_batch_size(records.len()).build_decoder();
        let unpadded = || Vec::from_iter(records.iter().map(|record| self.unpadded(record))).join(&b'\n');
        let mut text = if self.padded { unpadded() } else { records.join(&b'\n') };
        text.push(b'\n');
        let batch = decoder.decode(&text).and_then(|_| decoder.flush()).ok().flatten();
        let Some(batch) = batch.filter(|batch| batch.num_rows() == records.len()) else {
            return Err(err!(Corrupt, "the row has {} fields, not {width}; {ADVICE}", self.fields(records[0])?.len()));
        };
        Ok(batch.columns().to_vec())
    }
}

/// How many of the columns a row's fields name.
pub fn count_named(fields: &[String], columns: &[Field]) -> usize {
    let names = Names::new(fields);
    columns.iter().filter(|column| names.find(&column.name).is_some()).count()
}

/// Whether a first row is a header, where no option says. Most of its fields must be names. In a file that a sink
/// wrote, it must not be possible as a row of values.
pub fn is_header(fields: &[String], columns: &[Field], from_sink: bool) -> bool {
    let named = count_named(fields, columns);
    if from_sink {
        return named == columns.len() && columns.iter().any(|column| !column.kind().is_string());
    }
    2 * named > columns.len().min(fields.len())
}

/// Fails for a header that is more likely a title, or split by the wrong delimiter.
pub fn check_header(names: &[String], columns: Option<&[Field]>, options: &FileOptions) -> Result<()> {
    let (mut seen, found) = (HashSet::default(), Names::new(names));
    if let Some(twice) = names.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
        return Err(err!(Corrupt, "the header has '{twice:.100}' twice"));
    }
    if let Some(missing) = columns.into_iter().flatten().find(|column| found.find(&column.name).is_none()) {
        return Err(err!(
            Corrupt,
            "the header {:.200} lacks the column '{}'; {ADVICE}",
            format!("{names:?}"),
            missing.name
        ));
    }
    let unsplit = options.csv_delimiter.is_none() && matches!(names, [name] if name.contains([';', '\t', '|']));
    let odd = columns.is_none() && (unsplit || names.iter().any(String::is_empty));
    ensure!(!odd, Corrupt, "the header {:.200} does not name each column; {ADVICE}", format!("{names:?}"));
    Ok(())
}

/// The narrowest type that keeps all that the texts say.
pub fn infer(texts: &[&ArrayRef]) -> Kind {
    let values = || {
        texts.iter().flat_map(|texts| texts.as_string::<i32>()).flatten().map(str::trim).filter(|text| !text.is_empty())
    };
    let fits = |text: &str, kind: &Kind| {
        let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
        // Such as a postcode or a telephone number.
        let is_code = matches!(digits, [b'0', b'0'..=b'9', ..] | [b'+', ..]);
        let whole = digits.iter().all(u8::is_ascii_digit);
        let likely = match kind {
            Kind::Boolean => !whole,
            Kind::BigInt => whole && !is_code,
            Kind::Date => !text.contains(':'),
            Kind::Double => !(is_code || whole && digits.len() > 15),
            _ => true,
        };
        likely && parse(text, kind).is_ok()
    };
    let kinds = [Kind::Boolean, Kind::BigInt, Kind::Double, Kind::Date, Kind::Timestamp(6), Kind::Instant(6)];
    let found = kinds.into_iter().find(|kind| values().next().is_some() && values().all(|text| fits(text, kind)));
    found.unwrap_or(Kind::STRING)
}
