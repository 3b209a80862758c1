//! Finds the header of CSV that a person saved: the delimiter that splits it, and the title rows above it.

use std::io::{Cursor, Read};

use super::csv::{Dialect, count_named};
use super::records::BYTE_ORDER_MARK;
use crate::error::Result;
use crate::options::{FileOptions, Letter};
use crate::types::Field;

const DELIMITERS: [u8; 4] = *b",;\t|";
const START_BYTES: u64 = 256 << 10;
/// How far down a header is looked for.
pub const TITLE_ROWS: usize = 10;

/// Gives the whole input again, and sets the options that the user has not. If no row is clearly the header, they stay
/// as they are, and reading says what is wrong with the first.
pub fn detect(
    mut input: Box<dyn Read + Send>,
    options: &mut FileOptions,
    columns: Option<&[Field]>,
) -> Result<Box<dyn Read + Send>> {
    let mut start = Vec::new();
    input.by_ref().take(START_BYTES).read_to_end(&mut start)?;
    let text = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&start);
    let lines = text.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
    let lines = lines.filter(|line| !(options.csv_comments && line.starts_with(b"#")));
    let lines = Vec::from_iter(lines.skip(options.csv_skipped).take(TITLE_ROWS));

    let mut found = Vec::new();
    for delimiter in options.csv_delimiter.map_or(DELIMITERS.into(), |Letter(given)| vec![given]) {
        let dialect = Dialect::new(&FileOptions { csv_delimiter: Some(Letter(delimiter)), ..options.clone() })?;
        let rows = Vec::from_iter(lines.iter().map_while(|line| dialect.fields(line).ok()));
        found.extend(header_among(&rows, columns).map(|titles| (delimiter, titles)));
    }
    // A comma is the default, and the others must have no rival.
    if let [(delimiter @ b',', titles), ..] | [(delimiter, titles)] = found[..] {
        (options.csv_delimiter, options.csv_skipped) = (Some(Letter(delimiter)), options.csv_skipped + titles);
    }
    Ok(Box::new(Cursor::new(start).chain(input)))
}

/// The number of rows above the header.
fn header_among(rows: &[Vec<String>], columns: Option<&[Field]>) -> Option<usize> {
    let filled = |row: &[String]| row.iter().filter(|field| !field.is_empty()).count();
    match columns {
        Some(columns) => {
            // Most names are enough, so that a missing one is what gets reported.
            let header = rows.iter().position(|row| 2 * count_named(row, columns) > columns.len())?;
            rows[..header].iter().all(|title| filled(title) < columns.len()).then_some(header)
        }
        None => {
            // With no names to go by, only a spreadsheet's title is told from a header: one cell of a wide row.
            let header = rows.iter().position(|row| filled(row) > 1 || filled(row) == 1 && row.len() < 3)?;
            (filled(&rows[header]) > 1).then_some(header)
        }
    }
}
