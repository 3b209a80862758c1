//! Writes a text file as Flink's formats spell it, encoding slices of a batch in parallel.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, StringArray};
use arrow::csv::QuoteStyle;
use arrow::datatypes::FieldRef;
use arrow::error::ArrowError;
use arrow::json::writer::{Encoder, EncoderFactory, EncoderOptions, LineDelimited, NullableEncoder};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::error::Result;
use crate::format::{FileWriter, Written};
use crate::options::{FileOptions, PlainFormat, TimestampFormat};
use crate::runtime::in_parallel;
use crate::storage::Sink;
use crate::types::nested::{Parts, child_fields, list_of, struct_of};
use crate::types::text::{java_string, sql_string};
use crate::types::{Batch, Cells, Field, Kind};

const SLICE_ROWS: usize = 4096;

pub struct Writer {
    sink: Box<dyn Sink>,
    encoding: Encoding,
    size: usize,
}

struct Encoding {
    options: Arc<FileOptions>,
    fields: Vec<Field>,
}

/// Fails for options under which a file would not read back as it was written.
pub fn check_writable(options: &FileOptions) -> Result<()> {
    let read_only = [
        (options.csv_unquoted, "csv.disable-quote-character"),
        (options.csv_escape.is_some(), "csv.escape-character"),
        (options.csv_skipped > 0, "csv.skip-rows"),
    ];
    match read_only.iter().find(|(set, _)| *set && options.format == Some(PlainFormat::Csv)) {
        Some((_, key)) => Err(err!(Unsupported, "Forebay cannot write CSV with '{key}'")),
        None => Ok(()),
    }
}

/// Fails for a value that would not read back as one raw line.
pub fn check_lines(values: &ArrayRef) -> Result<()> {
    let cells = Cells::new(values);
    let is_line = |row| cells.get(row).bytes().is_some_and(|line| !line.contains(&b'\n') && !line.ends_with(b"\r"));
    ensure!((0..values.len()).all(is_line), Invalid, "'format' = 'raw' cannot hold NULL or a line break");
    Ok(())
}

impl Writer {
    pub fn new(sink: Box<dyn Sink>, options: Arc<FileOptions>, fields: Vec<Field>) -> Writer {
        Writer { sink, encoding: Encoding { options, fields }, size: 0 }
    }
}

impl FileWriter for Writer {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        let (encoding, is_new) = (&self.encoding, self.size == 0);
        let encode =
            |start| encoding.encode(&batch.slice(start, SLICE_ROWS.min(batch.rows - start)), is_new && start == 0);
        for text in in_parallel((0..batch.rows.max(1)).step_by(SLICE_ROWS), encode)? {
            self.sink.write_all(&text)?;
            self.size += text.len();
        }
        Ok(())
    }

    fn size(&self) -> usize {
        self.size
    }

    fn finish(self: Box<Self>) -> Result<Written> {
        let written = Written { size: self.size, bounds: Vec::new(), tallies: Vec::new() };
        self.sink.finish().map(|()| written)
    }
}

impl Encoding {
    fn encode(&self, batch: &Batch, is_first: bool) -> Result<Vec<u8>> {
        let (options, mut text) = (&self.options, Vec::new());
        match options.format {
            Some(PlainFormat::Csv) => arrow::csv::WriterBuilder::new()
                .with_header(is_first && options.csv_header == Some(true))
                .with_delimiter(options.delimiter())
                .with_quote(options.csv_quote.0)
                .with_quote_style(if options.csv_comments { QuoteStyle::Always } else { QuoteStyle::Necessary })
                .with_null(options.csv_null.clone().unwrap_or_default())
                .build(&mut text)
                .write(&self.spelt(batch)?)?,
            Some(PlainFormat::Json) => arrow::json::WriterBuilder::new()
                .with_explicit_nulls(!options.json_omits_nulls)
                .with_encoder_factory(Arc::new(NamedFloats))
                .build::<_, LineDelimited>(&mut text)
                .write(&self.spelt(batch)?)?,
            _ => {
                let cells = Cells::new(&batch.columns[0]);
                (0..batch.rows)
                    .for_each(|row| text.extend(cells.get(row).bytes().unwrap_or_default().iter().chain(b"\n")));
            }
        }
        Ok(text)
    }

    fn spelt(&self, batch: &Batch) -> Result<RecordBatch> {
        let column = |(field, array): (&Field, _)| Ok((field.name.clone(), self.spell(array, field.kind(), false)?));
        Ok(RecordBatch::try_from_iter(self.fields.iter().zip(&batch.columns).map(column).collect::<Result<Vec<_>>>()?)?)
    }

    /// Turns into text the values that Arrow's writers would spell otherwise than Flink, and the keys of maps.
    fn spell(&self, array: &ArrayRef, kind: &Kind, is_key: bool) -> Result<ArrayRef> {
        let is_json = self.options.format == Some(PlainFormat::Json);
        if let Some(Parts { children, offsets, nulls }) = Parts::of(array) {
            let members = children.iter().zip(kind.members()).enumerate();
            let is_key = |index| index == 0 && kind.entry_types().is_some();
            let children =
                members.map(|(index, (child, of))| self.spell(child, of, is_key(index))).collect::<Result<_>>()?;
            return match (offsets, kind) {
                (Some(offsets), _) => list_of(offsets, children, nulls),
                (None, _) => {
                    let fields = child_fields(array.data_type());
                    Ok(Arc::new(struct_of(&Vec::from_iter(fields.iter().map(|field| field.name())), children, nulls)?))
                }
            };
        }
        let (cells, is_timestamp) = (Cells::new(array), kind.timestamp_precision().is_some());
        let unusual = kind.is_float() && !is_json && has_named_float(&cells, array.len());
        if !(is_timestamp || kind.is_binary() || unusual || is_key && !kind.is_string()) {
            return Ok(array.clone());
        }
        let separator = if is_json && self.options.json_timestamps == TimestampFormat::Iso { "T" } else { " " };
        let zone = if matches!(kind, Kind::Instant(_)) { "Z" } else { "" };
        let text = |row| {
            let value = cells.get(row);
            let text = value.bytes().map(|bytes| BASE64_STANDARD.encode(bytes)).or_else(|| sql_string(&value, kind));
            ensure!(text.is_some() || value.is_null(), Invalid, "a {kind} value is too large to be written as text");
            Ok(text.map(|text| if is_timestamp { text.replace(' ', separator) + zone } else { text }))
        };
        Ok(Arc::new((0..array.len()).map(text).collect::<Result<StringArray>>()?))
    }
}

fn has_named_float(cells: &Cells, rows: usize) -> bool {
    (0..rows).any(|row| cells.get(row).float().is_some_and(|float| !float.is_finite()))
}

/// Writes NaN and the infinities as strings, where Arrow would write null.
#[derive(Debug)]
struct NamedFloats;

struct Floats(Cells, Kind);

impl EncoderFactory for NamedFloats {
    fn make_default_encoder<'a>(
        &self,
        _: &'a FieldRef,
        array: &'a dyn Array,
        _: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        let Some(kind) = [Kind::Float, Kind::Double].into_iter().find(|kind| kind.to_arrow() == *array.data_type())
        else {
            return Ok(None);
        };
        let cells = Cells::new(&array.slice(0, array.len()));
        let named = has_named_float(&cells, array.len());
        Ok(named.then(|| NullableEncoder::new(Box::new(Floats(cells, kind)), array.nulls().cloned())))
    }
}

impl Encoder for Floats {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        let value = self.0.get(row);
        let quote = if value.float().is_some_and(f64::is_finite) { "" } else { "\"" };
        out.extend(format!("{quote}{}{quote}", java_string(&value, &self.1).unwrap_or_default()).bytes());
    }
}
