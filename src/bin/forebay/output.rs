//! Where rows and messages go, and in which format.

use std::fmt::Display;
use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, IsTerminal, Write, stderr, stdout};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use forebay::{Code, Error, Result, Sink};
use tempfile::TempPath;

use crate::aligned::printable;
use crate::app::App;
use crate::encode::{Encoder, encoder};
use crate::failure;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    /// Aligned columns
    Table,
    /// With a header line
    Csv,
    /// JSON Lines: an object for each row
    #[value(aliases = ["jsonl", "ndjson"])]
    Json,
    Parquet,
    /// Arrow's IPC stream, or its file format for a name that ends in .arrow or .feather
    #[value(aliases = ["arrows", "feather"])]
    Arrow,
}

impl Format {
    /// Parses the formats that can be read before they end.
    pub fn streaming() -> impl TypedValueParser<Value = Format> {
        let formats = Format::value_variants().iter().filter(|format| **format != Format::Parquet);
        PossibleValuesParser::new(formats.filter_map(Format::to_possible_value))
            .try_map(|it| Format::from_str(&it, true))
    }
}

#[derive(Args)]
pub struct Destination {
    /// [default: by the output's extension; table on a terminal, else csv]
    #[arg(short, long, ignore_case = true)]
    pub format: Option<Format>,
    /// Writes to this file, which appears only once it is whole
    #[arg(short = 'O', long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

pub struct Output {
    encoder: Box<dyn Encoder>,
    /// The file being written, and the name that it will get.
    draft: Option<(TempPath, PathBuf)>,
}

impl Destination {
    pub fn write_scan(&self, app: &App, scan: &forebay::Scan) -> Result<()> {
        scan.read().and_then(|stream| self.write(app, stream.schema(), stream))
    }

    pub fn write(
        &self,
        app: &App,
        schema: SchemaRef,
        batches: impl IntoIterator<Item = Result<RecordBatch>>,
    ) -> Result<()> {
        let mut output = self.open(app, schema)?;
        batches.into_iter().try_for_each(|batch| output.write(&batch?))?;
        output.finish()
    }

    pub fn open(&self, app: &App, schema: SchemaRef) -> Result<Output> {
        let Some(path) = self.output.as_ref().filter(|path| *path != Path::new("-")) else {
            let format = self.format.unwrap_or(if stdout().is_terminal() { Format::Table } else { Format::Csv });
            if stdout().is_terminal() && matches!(format, Format::Parquet | Format::Arrow) {
                return Err(failure(Code::Invalid, "that format is not for a terminal: use --output, or a pipe"));
            }
            // Stdout itself would look for the ends of lines in all that passes.
            let file = File::from(stdout().as_fd().try_clone_to_owned()?);
            return Ok(Output {
                encoder: encoder(app, format, false, schema, Target(file, "the output".into()))?,
                draft: None,
            });
        };
        let (name, extension) = (path.display().to_string(), path.extension().unwrap_or_default().to_string_lossy());
        if name.contains("://") {
            return Err(failure(Code::Invalid, "--output must be a local file"));
        }
        let format = self.format.or_else(|| Format::from_str(&extension, true).ok());
        let format = format.ok_or_else(|| failure(Code::Invalid, format!("'{name}' names no format: add --format")))?;
        let (file, draft) = create(path).map_err(|error| unwritable(&name, error))?;
        let seekable = ["arrow", "feather"].contains(&&*extension.to_lowercase());
        let encoder = encoder(app, format, seekable, schema, Target(file, name))?;
        Ok(Output { encoder, draft: draft.map(|draft| (draft, path.clone())) })
    }
}

/// A device, a pipe or a link is written in place, since a rename would replace it.
fn create(path: &Path) -> io::Result<(File, Option<TempPath>)> {
    let existing = path.symlink_metadata().ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return Ok((File::create(path)?, None));
    }
    let mode = existing.map_or(Permissions::from_mode(0o666), |existing| existing.permissions());
    let draft =
        tempfile::Builder::new().permissions(mode).tempfile_in(std::path::absolute(path)?.with_file_name(""))?;
    let (file, draft) = draft.into_parts();
    Ok((file, Some(draft)))
}

fn unwritable(name: &str, error: io::Error) -> Error {
    let code = match error.kind() {
        ErrorKind::NotFound => Code::NotFound,
        ErrorKind::PermissionDenied => Code::Denied,
        _ => Code::Unavailable,
    };
    failure(code, format!("cannot write {name}: {error}"))
}

impl Output {
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.encoder.write(batch)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.encoder.flush()
    }

    pub fn finish(self) -> Result<()> {
        self.encoder.finish()?;
        let Some((draft, path)) = self.draft else { return Ok(()) };
        draft.persist(&path).map_err(|failed| unwritable(&path.to_string_lossy(), failed.error))
    }
}

/// An unbuffered file with its name.
pub struct Target(File, String);

impl Write for Target {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).map_err(|error| match error.kind() {
            // The reader has all that it wants, and nothing is left to do or to say.
            ErrorKind::BrokenPipe => std::process::exit(0),
            ErrorKind::Interrupted => error,
            _ => io::Error::other(unwritable(&self.1, error)),
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for Target {
    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

/// Prints a line of a report. A closed pipe does not stop the command, whose exit code still says how it went.
pub fn say(line: impl Display) -> Result<()> {
    match writeln!(stdout(), "{line}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(unwritable("the output", error)),
        _ => Ok(()),
    }
}

pub fn complain(message: &str) {
    let _ = writeln!(stderr(), "forebay: {}", printable(message));
}
