//! Reads a text file, several pieces at a time.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, BinaryArray};
use uuid::Uuid;

use super::csv::{self, Dialect};
use super::header::{self, TITLE_ROWS};
use super::json;
use super::records::{Piece, Records, Syntax};
use crate::error::Result;
use crate::format::conform::{Conform, Names};
use crate::options::{FileOptions, PlainFormat};
use crate::runtime::in_parallel;
use crate::types::{Batch, Batches, Field, Kind, Zone};

const PIECES_AT_ONCE: usize = 4;
/// The keys of a JSON file are those of its first objects.
const KEYED_RECORDS: usize = 100;

pub struct Reader {
    records: Records,
    /// What has been cut and not yet read.
    ahead: Option<Piece>,
    decoder: Decoder,
}

struct Decoder {
    layout: Layout,
    names: Vec<String>,
    index: OnceLock<Names>,
    conform: Conform,
}

enum Layout {
    Csv {
        dialect: Dialect,
        skips_empty_rows: bool,
    },
    /// With the number of columns, if the objects may have no others.
    Json(Option<usize>),
    Raw,
}

impl Reader {
    /// `columns` are those that the table stores, unless they are being inferred. If `closed`, they are all that a
    /// file may have.
    pub fn open(
        input: Box<dyn Read + Send>,
        name: &str,
        options: &FileOptions,
        columns: Option<&[Field]>,
        closed: bool,
    ) -> Result<Reader> {
        let (mut input, mut options) = (input, Cow::Borrowed(options));
        if options.csv_detects && options.format == Some(PlainFormat::Csv) && options.csv_header != Some(false) {
            input = header::detect(input, options.to_mut(), columns)?;
        }
        let options = &*options;
        let declared = Vec::from_iter(columns.into_iter().flatten().map(|column| column.name.clone()));
        let (syntax, layout, lenient) = match options.format {
            Some(PlainFormat::Csv) => {
                let dialect = Dialect::new(options)?;
                (Syntax::Csv(dialect.clone()), Layout::Csv { dialect, skips_empty_rows: false }, options.csv_lenient)
            }
            Some(PlainFormat::Json) => {
                (Syntax::Json { in_array: false }, Layout::Json(closed.then_some(declared.len())), options.json_lenient)
            }
            _ => {
                let is_text = !columns.is_some_and(|columns| columns[0].kind().is_binary());
                (Syntax::Lines { is_text }, Layout::Raw, false)
            }
        };
        let mut records = Records::new(input, syntax, lenient)?;
        let decoder = Decoder {
            layout,
            names: declared,
            index: OnceLock::new(),
            conform: Conform { base64: true, lenient, zone: Zone::UTC },
        };
        let mut reader = Reader { ahead: records.next_piece()?, records, decoder };
        match (&reader.decoder.layout, &reader.ahead) {
            (Layout::Csv { dialect, .. }, _) => reader.take_header(dialect.clone(), options, columns, name)?,
            (Layout::Json(_), Some(piece)) => {
                reader.decoder.names = json::keys(piece.records.iter().take(KEYED_RECORDS).map(|at| piece.record(at)));
            }
            _ => {}
        }
        Ok(reader)
    }

    fn take_header(
        &mut self,
        dialect: Dialect,
        options: &FileOptions,
        columns: Option<&[Field]>,
        name: &str,
    ) -> Result<()> {
        let from_sink =
            name.strip_prefix("part-").and_then(|rest| rest.get(..36)).is_some_and(|id| Uuid::try_parse(id).is_ok());
        let mut skipped = options.csv_skipped;
        while let Some(piece) = self.ahead.as_mut().filter(|_| skipped > 0) {
            skipped -= piece.records.drain(..skipped.min(piece.records.len())).len();
            if piece.records.is_empty() {
                self.ahead = self.records.next_piece()?;
            }
        }
        let Some(piece) = self.ahead.as_mut().filter(|_| options.csv_header != Some(false) || columns.is_none()) else {
            return Ok(());
        };
        let index = piece.records.iter().position(|at| !dialect.is_blank(piece.record(at), true)).unwrap_or(0);
        let first = piece.records[index].clone();
        let names = dialect.fields(piece.record(&first)).map_err(|error| piece.fault(first.start, error))?;
        let detected = || columns.is_none_or(|columns| csv::is_header(&names, columns, from_sink));
        if options.csv_header.unwrap_or_else(|| options.csv_detects || detected()) {
            let (names, dialect) = if options.csv_detects { dialect.trailing_like(names) } else { (names, dialect) };
            csv::check_header(&names, columns, options).map_err(|error| piece.fault(first.start, error))?;
            piece.records.drain(..=index);
            // A spreadsheet saves an empty row as delimiters. A file that Forebay writes has a header only if the
            // option asks for one, and such a row in it is one of NULLs.
            let (dialect, skips_empty_rows) = (dialect.padded_like(piece.record(&first)), options.csv_header.is_none());
            self.decoder.layout = Layout::Csv { dialect, skips_empty_rows };
            self.decoder.names = names;
        } else if let Some(columns) = columns {
            let names_all = |at: &Range<usize>| {
                dialect.fields(piece.record(at)).is_ok_and(|fields| csv::count_named(&fields, columns) == columns.len())
            };
            let late = piece.records.iter().take(TITLE_ROWS).position(names_all);
            if let Some(rows) = late.filter(|_| !from_sink && columns.len() > 1) {
                let (set, rows) = ("set 'csv.skip-rows' to", rows + options.csv_skipped);
                return Err(piece.fault(first.start, format!("a title comes before the header; {set} {rows}")));
            }
        } else {
            self.decoder.names = (1..=names.len()).map(|number| format!("column_{number}")).collect();
        }
        Ok(())
    }

    pub fn names(&self) -> &[String] {
        &self.decoder.names
    }

    fn next_pieces(&mut self) -> Result<Vec<Piece>> {
        let rest = std::iter::from_fn(|| self.records.next_piece().transpose());
        let mut pieces =
            self.ahead.take().map(Ok).into_iter().chain(rest).take(PIECES_AT_ONCE).collect::<Result<Vec<_>>>()?;
        if let Layout::Csv { dialect, skips_empty_rows } = &self.decoder.layout {
            for piece in pieces.iter_mut().filter(|_| self.decoder.names.len() > 1) {
                let records = std::mem::take(&mut piece.records).into_iter();
                piece.records = records.filter(|at| !dialect.is_blank(piece.record(at), *skips_empty_rows)).collect();
            }
        }
        Ok(pieces)
    }

    /// The columns that the first records suggest. None if there are no records.
    pub fn infer(mut self) -> Result<Vec<Field>> {
        let (pieces, decoder) = (self.next_pieces()?, &self.decoder);
        let text = |name: &str| Field::new(0, name, Kind::STRING.nullable());
        match decoder.layout {
            Layout::Raw => Ok(vec![text("line")]),
            Layout::Json(_) => {
                json::infer(pieces.iter().flat_map(|piece| piece.records.iter().map(|at| piece.record(at))))
            }
            Layout::Csv { .. } => {
                let wanted = Vec::from_iter(decoder.names.iter().map(|name| (name.clone(), text(name))));
                let batches = decoder.batches(&pieces, &wanted)?;
                let kind =
                    |index: usize| csv::infer(&Vec::from_iter(batches.iter().map(|batch| &batch.columns[index])));
                Ok(decoder
                    .names
                    .iter()
                    .enumerate()
                    .map(|(index, name)| Field::new(0, name, kind(index).nullable()))
                    .collect())
            }
        }
    }

    /// Each wanted column is given by its name in the file and by what it is to become.
    pub fn read(mut self, wanted: Vec<(String, Field)>) -> Batches {
        let mut next = move || {
            let pieces = self.next_pieces()?;
            (!pieces.is_empty()).then(|| self.decoder.batches(&pieces, &wanted)).transpose()
        };
        Box::new(std::iter::from_fn(move || next().transpose()).flat_map(|batches| match batches {
            Ok(batches) => batches.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        }))
    }
}

impl Decoder {
    /// The first fault in the file's order, whichever thread meets one first.
    fn batches(&self, pieces: &[Piece], wanted: &[(String, Field)]) -> Result<Vec<Batch>> {
        let batch = |piece: &Piece| {
            let mut parts = Vec::new();
            self.decode_around_faults(piece, &piece.records, wanted, &mut parts)?;
            if parts.len() > 1 { Batch::concat(&parts).map(Some) } else { Ok(parts.pop()) }
        };
        in_parallel(pieces, |piece| Ok(batch(piece)))?.into_iter().filter_map(Result::transpose).collect()
    }

    /// Halves the records until one that fails stands alone.
    fn decode_around_faults(
        &self,
        piece: &Piece,
        records: &[Range<usize>],
        wanted: &[(String, Field)],
        parts: &mut Vec<Batch>,
    ) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        match (self.decode(&Vec::from_iter(records.iter().map(|at| piece.record(at))), wanted), records) {
            (Ok(columns), _) => parts.push(Batch { columns, rows: records.len() }),
            (Err(_), [_]) if self.conform.lenient => {}
            (Err(error), [record]) => return Err(piece.fault(record.start, error)),
            (Err(_), _) => {
                for half in records.chunks(records.len().div_ceil(2)) {
                    self.decode_around_faults(piece, half, wanted, parts)?;
                }
            }
        }
        Ok(())
    }

    fn decode(&self, records: &[&[u8]], wanted: &[(String, Field)]) -> Result<Vec<ArrayRef>> {
        let texts = match &self.layout {
            Layout::Csv { dialect, .. } => {
                let names = self.index.get_or_init(|| Names::new(&self.names));
                dialect.decode(
                    records,
                    self.names.len(),
                    &Vec::from_iter(wanted.iter().filter_map(|(name, _)| names.find(name))),
                )?
            }
            Layout::Json(width) => json::decode(records, wanted, *width == Some(wanted.len()))?,
            Layout::Raw => vec![Arc::new(BinaryArray::from_iter_values(records)) as ArrayRef],
        };
        texts.iter().zip(wanted).map(|(texts, (_, field))| self.conform.column(texts, field)).collect()
    }
}
