//! Rows in each format of the output.

use std::io::{BufWriter, Write};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow::ipc::writer::{FileWriter, StreamWriter};
use forebay::{FileEncoder, Result};

use crate::aligned::Aligned;
use crate::app::App;
use crate::output::{Format, Target};
use crate::settings::given;

pub trait Encoder {
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;
    /// Passes on all rows so far.
    fn flush(&mut self) -> Result<()>;
    fn finish(self: Box<Self>) -> Result<()>;
}

/// `indexed` chooses Arrow's file format over its stream.
pub fn encoder(
    app: &App,
    format: Format,
    indexed: bool,
    schema: SchemaRef,
    target: Target,
) -> Result<Box<dyn Encoder>> {
    let plain = |name: &str, target| {
        let header = given([("csv.include-header", Some("true".into()))]);
        let options = header.into_iter().chain(app.file_options(given([("format", Some(name.into()))]))).collect();
        FileEncoder::new(app.runtime.clone(), &schema, &options, Box::new(target)).map(Box::new)
    };
    Ok(match format {
        Format::Csv => plain("csv", target)?,
        Format::Json => plain("json", target)?,
        Format::Parquet => plain("parquet", target)?,
        Format::Arrow if indexed => Box::new(FileWriter::try_new_buffered(target, &schema)?),
        Format::Arrow => Box::new(StreamWriter::try_new_buffered(target, &schema)?),
        Format::Table => Box::new((Aligned::of(&schema), target)),
    })
}

impl Encoder for FileEncoder {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        FileEncoder::write(self, batch)
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        FileEncoder::finish(*self)
    }
}

impl Encoder for (Aligned, Target) {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.0.write(batch, &mut self.1)
    }

    fn flush(&mut self) -> Result<()> {
        self.0.flush(&mut self.1)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.flush()
    }
}

macro_rules! arrow_encoder {
    ($($writer:ident),*) => {$(
        impl Encoder for $writer<BufWriter<Target>> {
            fn write(&mut self, batch: &RecordBatch) -> Result<()> {
                Ok($writer::write(self, batch)?)
            }

            fn flush(&mut self) -> Result<()> {
                Ok($writer::flush(self)?)
            }

            fn finish(self: Box<Self>) -> Result<()> {
                Ok(self.into_inner()?.flush()?)
            }
        }
    )*};
}

arrow_encoder!(FileWriter, StreamWriter);
