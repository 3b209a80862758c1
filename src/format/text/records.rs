//! Cuts a stream of text into pieces of whole records.

use std::io::Read;
use std::ops::Range;

use bytes::Bytes;
use memchr::{memchr, memchr_iter};

use super::{csv, json};
use crate::error::{Error, Result};

pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const READ_BYTES: usize = 1 << 20;
const PIECE_RECORDS: usize = 8192;
const LONGEST_RECORD: usize = 128 << 20;

pub enum Syntax {
    Csv(csv::Dialect),
    Json { in_array: bool },
    Lines { is_text: bool },
}

/// What some text starts with.
pub enum Found {
    /// A record's length, and that of the line's end if it takes that too.
    Record(usize, usize),
    /// So many bytes that lie between records.
    Gap(usize),
    /// A record that is malformed, and why.
    Bad(String),
    /// More text is needed to tell.
    Unfinished,
}

pub struct Piece {
    text: Bytes,
    first_line: usize,
    pub records: Vec<Range<usize>>,
}

impl Piece {
    pub fn record(&self, range: &Range<usize>) -> &[u8] {
        &self.text[range.clone()]
    }

    fn line_at(&self, offset: usize) -> usize {
        let count = |end| memchr_iter(end, &self.text[..offset]).count();
        self.first_line + Some(count(b'\n')).filter(|lines| *lines > 0).unwrap_or_else(|| count(b'\r'))
    }

    /// A fault in the record that starts at `offset`.
    pub fn fault(&self, offset: usize, cause: impl std::fmt::Display) -> Error {
        err!(Corrupt, "line {}: {cause}", self.line_at(offset))
    }
}

pub struct Records {
    /// `None` once all has been read.
    input: Option<Box<dyn Read + Send>>,
    rest: Bytes,
    line: usize,
    syntax: Syntax,
    lenient: bool,
}

impl Records {
    pub fn new(input: Box<dyn Read + Send>, syntax: Syntax, lenient: bool) -> Result<Records> {
        let mut records = Records { input: Some(input), rest: Bytes::new(), line: 1, syntax, lenient };
        records.read_more()?;
        if !matches!(records.syntax, Syntax::Lines { is_text: false }) {
            let wide = records.rest.starts_with(b"\xff\xfe") || records.rest.starts_with(b"\xfe\xff");
            ensure!(!wide, Corrupt, "line 1: the text is UTF-16, and must be saved as UTF-8");
            if records.rest.starts_with(BYTE_ORDER_MARK) {
                records.rest = records.rest.slice(BYTE_ORDER_MARK.len()..);
            }
        }
        Ok(records)
    }

    /// At least doubles what is held, so that a long record is scanned few times.
    fn read_more(&mut self) -> Result<()> {
        let (line, wanted) = (self.line, READ_BYTES.max(self.rest.len()));
        ensure!(
            wanted < LONGEST_RECORD,
            Corrupt,
            "line {line}: a record has more than 128 MB, or lacks a closing quote"
        );
        let mut text = Vec::with_capacity(self.rest.len() + wanted);
        text.extend(&self.rest);
        let read = self.input.as_mut().map_or(Ok(0), |input| input.take(wanted as u64).read_to_end(&mut text))?;
        self.input.take_if(|_| read < wanted);
        self.rest = text.into();
        Ok(())
    }

    /// The next piece that has a record.
    pub fn next_piece(&mut self) -> Result<Option<Piece>> {
        loop {
            let piece = self.cut()?;
            if !piece.records.is_empty() {
                return Ok(Some(piece));
            } else if self.input.is_none() {
                let unclosed = matches!(self.syntax, Syntax::Json { in_array: true }) && !self.lenient;
                ensure!(!unclosed, Corrupt, "line {}: the file ends before its array does", self.line);
                return Ok(None);
            }
            self.read_more()?;
        }
    }

    fn cut(&mut self) -> Result<Piece> {
        let mut piece = Piece { text: self.rest.clone(), first_line: self.line, records: Vec::new() };
        let (at_end, mut at) = (self.input.is_none(), 0);
        while at < piece.text.len() && piece.records.len() < PIECE_RECORDS {
            let text = &piece.text[at..];
            let found = match &mut self.syntax {
                Syntax::Csv(dialect) => dialect.find(text, at_end),
                Syntax::Json { in_array } => json::find(text, at_end, in_array),
                Syntax::Lines { .. } => find_line(text, at_end),
            };
            at += match found {
                Found::Record(length, end) => {
                    piece.records.push(at..at + length);
                    length + end
                }
                Found::Gap(length) => length,
                Found::Bad(cause) if !self.lenient => return Err(piece.fault(at, cause)),
                Found::Bad(_) => match find_line(text, at_end) {
                    Found::Record(length, end) => length + end,
                    _ => break,
                },
                Found::Unfinished => break,
            };
        }
        (self.line, self.rest) = (piece.line_at(at), piece.text.slice(at..));
        Ok(piece)
    }
}

fn find_line(text: &[u8], at_end: bool) -> Found {
    match memchr(b'\n', text) {
        Some(end) if text[..end].ends_with(b"\r") => Found::Record(end - 1, 2),
        Some(end) => Found::Record(end, 1),
        None if at_end => Found::Record(text.len(), 0),
        None => Found::Unfinished,
    }
}
