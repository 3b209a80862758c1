//! Text in aligned columns, for people.

use std::io::Write;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use forebay::Result;
use unicode_width::UnicodeWidthStr;

/// Rows wait until there are this many, so that the columns can be made to fit them.
const WAITING_ROWS: usize = 10_000;

/// Columns only ever widen, so that a stream of any length stays readable.
#[derive(Default)]
pub struct Aligned {
    to_the_right: Vec<bool>,
    widths: Vec<usize>,
    waiting: Vec<Vec<String>>,
}

/// A table's text must not move the cursor, or drive the terminal.
pub fn printable(text: &str) -> String {
    let plain = |c: char| !c.is_control();
    match text.chars().all(plain) {
        true => text.into(),
        false => text.chars().map(|c| if plain(c) { c.into() } else { c.escape_default().to_string() }).collect(),
    }
}

impl Aligned {
    pub fn new(to_the_right: impl IntoIterator<Item = bool>) -> Aligned {
        let to_the_right = Vec::from_iter(to_the_right);
        Aligned { widths: vec![0; to_the_right.len()], to_the_right, waiting: Vec::new() }
    }

    /// Starts with the columns' names.
    pub fn of(schema: &Schema) -> Aligned {
        let mut aligned = Aligned::new(schema.fields().iter().map(|field| field.data_type().is_numeric()));
        aligned.push(schema.fields().iter().map(|field| field.name()));
        aligned
    }

    pub fn push(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        let row = Vec::from_iter(cells.into_iter().map(|cell| printable(cell.as_ref())));
        self.widths.iter_mut().zip(&row).for_each(|(width, cell)| *width = cell.width().max(*width));
        self.waiting.push(row);
    }

    pub fn write(&mut self, batch: &RecordBatch, out: &mut impl Write) -> Result<()> {
        let options = FormatOptions::new().with_null("NULL").with_timestamp_format(Some("%F %T%.f"));
        let columns = batch.columns().iter().map(|column| ArrayFormatter::try_new(column, &options));
        let columns = columns.collect::<Result<Vec<_>, _>>()?;
        for row in 0..batch.num_rows() {
            self.push(columns.iter().map(|column| column.value(row).to_string()));
            if self.waiting.len() >= WAITING_ROWS {
                self.flush(out)?;
            }
        }
        Ok(())
    }

    pub fn flush(&mut self, out: &mut impl Write) -> Result<()> {
        Ok(out.write_all(self.take().as_bytes())?)
    }

    /// The lines of the rows that have waited.
    pub fn take(&mut self) -> String {
        let mut text = String::new();
        for row in self.waiting.drain(..) {
            let cells = row.iter().zip(&self.widths).zip(&self.to_the_right).map(|((cell, width), to_the_right)| {
                let padding = " ".repeat(width - cell.width());
                if *to_the_right { padding + cell } else { format!("{cell}{padding}") }
            });
            text += Vec::from_iter(cells).join("  ").trim_end_matches(' ');
            text.push('\n');
        }
        text
    }
}
