//! What `load` reads: each file or directory, as a plain file table.

use std::fs::File;
use std::io::{self, stdin};
use std::path::Path;

use arrow::array::{AsArray, StringArray};
use arrow::datatypes::Schema;
use clap::{Args, ValueEnum};
use forebay::{Code, Error, Options, Result, Scan, Table};
use tempfile::TempDir;

use crate::app::{App, schema_of};
use crate::failure;
use crate::output::complain;
use crate::settings::{flag, given};

const COMPRESSIONS: [&str; 5] = ["gz", "gzip", "bz2", "zst", "deflate"];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    #[value(aliases = ["pq", "parq"])]
    Parquet,
    Csv,
    Tsv,
    #[value(aliases = ["jsonl", "ndjson"])]
    Json,
    Orc,
    Avro,
}

#[derive(Args)]
pub struct Layout {
    /// [default: by each file's extension]
    #[arg(short, long, ignore_case = true)]
    format: Option<Format>,
    /// What separates the fields of CSV, if it is not a comma, a semicolon, a tab or |
    #[arg(short, long, value_name = "CHARACTER")]
    delimiter: Option<String>,
    /// Passes over this many rows at the start of CSV, such as a title
    #[arg(long, value_name = "ROWS")]
    skip_rows: Option<usize>,
    /// CSV has no header, and its fields are the table's columns in order
    #[arg(long)]
    no_header: bool,
    /// Leaves out the files' columns that the table lacks
    #[arg(long)]
    ignore_extra_columns: bool,
}

pub struct Input<'a> {
    app: &'a App,
    name: &'a str,
    options: Options,
    /// Holds the copy of a pipe, which can be read only once and not at an offset.
    spool: Option<TempDir>,
}

fn format_of(name: &str) -> Result<Format> {
    let lower = name.to_lowercase();
    let extension = lower.rsplit('.').find(|part| !COMPRESSIONS.contains(part)).filter(|_| lower.contains('.'));
    let format = extension.and_then(|extension| Format::from_str(extension, true).ok());
    format.ok_or_else(|| failure(Code::Invalid, format!("'{name}' names no format: add --format")))
}

/// The copy keeps the name, which may say how it is compressed.
fn spool(name: &str) -> io::Result<(TempDir, String)> {
    let directory = TempDir::new()?;
    let path = directory.path().join(Path::new(name).file_name().unwrap_or_default());
    let mut copy = File::create(&path)?;
    if name == "-" { io::copy(&mut stdin(), &mut copy) } else { io::copy(&mut File::open(name)?, &mut copy) }?;
    Ok((directory, path.display().to_string()))
}

/// The value that best shows why texts that are mostly numbers or dates are none. Digits alone are codes, like 0150.
fn odd_spelling(texts: &StringArray) -> Option<&str> {
    let is_figure = |text: &&str| {
        let is_number = |c: char| c.is_numeric() || c == '-';
        text.starts_with(is_number)
            && text.ends_with(char::is_numeric)
            && text.chars().filter(|c| c.is_alphabetic()).count() < 2
    };
    let (figures, others): (Vec<&str>, Vec<&str>) = texts.iter().flatten().partition(is_figure);
    let spelt =
        figures.iter().filter(|text| !text.bytes().all(|byte| byte.is_ascii_digit())).max_by_key(|text| text.len());
    others.first().or(spelt).copied().filter(|_| figures.len() >= others.len())
}

impl<'a> Input<'a> {
    pub fn new(app: &'a App, name: &'a str, layout: &Layout) -> Result<Input<'a>> {
        let format = layout.format.map_or_else(|| format_of(name), Ok)?;
        let local = Path::new(name).metadata().ok();
        let is_pipe = name == "-" || local.as_ref().is_some_and(|it| !it.is_file() && !it.is_dir());
        let unreadable =
            |error| failure(Code::Unavailable, format!("cannot copy '{name}' to a temporary file: {error}"));
        let (spool, path) = is_pipe.then(|| spool(name)).transpose().map_err(unreadable)?.unzip();
        let stored = if format == Format::Tsv { Format::Csv } else { format };
        let mut options = app.file_options(given([
            ("path", path.or(Some(name.into()))),
            ("format", stored.to_possible_value().map(|value| value.get_name().into())),
            ("csv.field-delimiter", layout.delimiter.clone().or((format == Format::Tsv).then(|| "\t".into()))),
            ("csv.skip-rows", layout.skip_rows.map(|rows| rows.to_string())),
            ("csv.include-header", layout.no_header.then(|| "false".into())),
            ("csv.detect-header", flag(true)),
            ("source.fail-on-extra-column", flag(!layout.ignore_extra_columns)),
            ("source.fail-on-missing-column", flag(true)),
        ]));
        // These are the table's, and say nothing of the files.
        options.retain(|key, _| !["primary-key", "partition"].contains(&key.as_str()) && !key.starts_with("sink."));
        Ok(Input { app, name, options, spool })
    }

    fn open(&self, columns: Option<&Schema>, options: &Options) -> Result<Table> {
        Table::open_files(self.app.runtime.clone(), columns, options).map_err(|error| self.blame(error))
    }

    /// Those of its first file. It warns of each that is text only because of how some values are spelt.
    pub fn columns(&self) -> Result<Schema> {
        let files = self.open(None, &self.options)?;
        if !self.app.quiet && ["csv", "json"].contains(&&*self.options["format"]) {
            // A fault shows when the files are loaded.
            let first = files.scan().read().ok().and_then(|mut batches| batches.next()?.ok());
            for (field, column) in
                first.iter().flat_map(|batch| batch.schema_ref().fields().iter().zip(batch.columns()))
            {
                if let Some(value) = column.as_string_opt().and_then(odd_spelling) {
                    let name = field.name();
                    complain(&format!(
                        "column '{name}' is a STRING, since it holds '{value:.40}'; --columns declares another type"
                    ));
                }
            }
        }
        Ok(files.schema())
    }

    pub fn scan(&self, columns: &Schema) -> Result<Scan> {
        let mut options = self.options.clone();
        // A directory may have some columns in its paths, as in `dt=20240108`. A fault shows when the files are read.
        if let Some(files) = (!Path::new(&options["path"]).is_file()).then(|| self.open(None, &options).ok()).flatten()
        {
            let schema = schema_of(&files)?;
            let keys = schema["partitionKeys"].as_array().into_iter().flatten().filter_map(|key| key.as_str());
            options
                .insert("partition".into(), Vec::from_iter(keys.filter(|key| columns.index_of(key).is_ok())).join(","));
        }
        self.open(Some(columns), &options).map(|files| files.scan())
    }

    /// A damaged file here is bad input, not a damaged table. The message gets the names that the user knows.
    pub fn blame(&self, error: Error) -> Error {
        let code = if error.code == Code::Corrupt { Code::Invalid } else { error.code };
        let mut message = error
            .message
            .replace("set 'csv.field-delimiter'", "set --delimiter")
            .replace("'csv.skip-rows'", "--skip-rows");
        if message.ends_with("that the table lacks") {
            message += "; --ignore-extra-columns leaves it out";
        }
        if self.spool.is_some() {
            message =
                message.replace(&self.options["path"], if self.name == "-" { "the standard input" } else { self.name });
        }
        failure(code, message)
    }
}
