//! Reads a time from a partition's values, by the patterns of Java's `DateTimeFormatter`.
//!
//! It is as strict as Java about the number of digits, since a partition whose time is misread may be deleted.

use chrono::{NaiveDate, NaiveDateTime};

use crate::error::Result;
use crate::meta::{Context, Partition};
use crate::types::text::java_string;

/// The pattern letters in the order of their fields, from the year to the fraction of a second.
const LETTERS: &str = "yMdHmsS";
const DEFAULT_FORMATS: [&str; 3] = ["y-M-d", "y-M-d H:m:s", "y-M-d H:m:s.S"];

enum Token {
    Literal(char),
    /// An index into [`LETTERS`], and how often the letter is repeated.
    Field(usize, usize),
}

pub struct PartitionTime<'a> {
    table: &'a Context,
    formats: Vec<Vec<Token>>,
}

impl<'a> PartitionTime<'a> {
    pub fn new(table: &'a Context) -> Result<PartitionTime<'a>> {
        let formats = table.options.partition_formatter.as_deref().map_or(DEFAULT_FORMATS.into(), |own| vec![own]);
        Ok(PartitionTime { table, formats: formats.into_iter().map(tokens).collect::<Result<_>>()? })
    }

    /// `None` if a value is NULL, or they spell no date.
    pub fn of(&self, partition: &Partition) -> Result<Option<NaiveDateTime>> {
        let (table, values) = (self.table, partition.values(self.table)?);
        let mut texts = values.iter().zip(&table.shape.partition.kinds).map(|(value, kind)| java_string(value, kind));
        let text = match &table.options.partition_pattern {
            None => texts.next().flatten(),
            Some(pattern) => texts
                .zip(&table.schema.partition_keys)
                .try_fold(pattern.clone(), |text, (value, name)| Some(text.replace(&format!("${name}"), &value?))),
        };
        Ok(text.and_then(|text| self.formats.iter().find_map(|format| parse(format, &text))))
    }
}

fn tokens(format: &str) -> Result<Vec<Token>> {
    let (mut tokens, mut quoted) = (Vec::new(), false);
    for c in format.chars() {
        match (LETTERS.find(if c == 'u' { 'y' } else { c }), tokens.last_mut()) {
            _ if c == '\'' => quoted = !quoted,
            _ if quoted || !(c.is_ascii_alphabetic() || "[]".contains(c)) => tokens.push(Token::Literal(c)),
            (Some(field), Some(Token::Field(last, count))) if *last == field && (*count < 2 || "yuS".contains(c)) => {
                *count += 1
            }
            (Some(field), last) if !matches!(&last, Some(Token::Field(last, _)) if *last == field) => {
                tokens.push(Token::Field(field, 1))
            }
            _ => {
                return Err(err!(
                    Unsupported,
                    "Forebay cannot read '{c}' in 'partition.timestamp-formatter' = '{format}': it knows only the \
                     numbers y, M, d, H, m, s and S"
                ));
            }
        }
    }
    Ok(tokens)
}

fn parse(format: &[Token], mut text: &str) -> Option<NaiveDateTime> {
    let mut fields = [None; LETTERS.len()];
    for token in format {
        text = match *token {
            Token::Literal(c) => text.strip_prefix(c)?,
            Token::Field(field, count) => {
                let digits = text.bytes().take_while(u8::is_ascii_digit).count();
                let width = Some(if count == 1 { digits } else { count }).filter(|width| *width <= digits)?;
                let century = if (field, count) == (0, 2) { 2000 } else { 0 };
                fields[field] = Some(text[..width].parse::<u32>().ok()? + century);
                &text[width..]
            }
        };
    }
    let [year, month, day, hour, minute, second, _] = fields;
    let date = NaiveDate::from_ymd_opt(year?.try_into().ok()?, month?, day?).filter(|_| text.is_empty())?;
    date.and_hms_opt(hour.unwrap_or(0), minute.unwrap_or(0), second.unwrap_or(0))
}
