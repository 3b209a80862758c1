//! Encodes a column of any type with the parquet crate, a row group at a time.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{Field as ArrowField, Schema};
use bytes::Bytes;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::Type as Physical;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::SchemaDescriptor;

use super::flat::Settings;
use super::{dictionary, int96, schema, splice};
use crate::error::Result;
use crate::format::Tally;
use crate::types::{Field, Picked};

/// Rows are copied together so many at a time.
const GATHER_ROWS: usize = 16 << 10;

pub struct Encoder {
    field: Field,
    settings: Settings,
    /// Empty between row groups.
    leaves: Vec<ArrowColumnWriter>,
}

/// The column as the encoder sees it.
pub fn encoded_field(field: &Field) -> ArrowField {
    ArrowField::new(&field.name, int96::encoded_type(&field.kind().to_arrow()), field.data_type.nullable)
}

impl Encoder {
    pub fn new(field: &Field, settings: Settings) -> Encoder {
        Encoder { field: field.clone(), settings, leaves: Vec::new() }
    }

    pub fn size(&self) -> usize {
        self.leaves.iter().map(ArrowColumnWriter::get_estimated_total_bytes).sum()
    }

    pub fn write(&mut self, column: &Picked<'_>, tally: &mut Tally) -> Result<()> {
        let (field, rows) = (encoded_field(&self.field), column.places.len());
        for start in (0..rows).step_by(GATHER_ROWS) {
            let array = column.slice(start..rows.min(start + GATHER_ROWS)).to_array()?;
            tally.add(&array);
            if self.leaves.is_empty() {
                self.leaves = self.start(&field, &array)?;
            }
            let values = compute_leaves(&field, &int96::encode(&array, field.data_type())?)?;
            self.leaves.iter_mut().zip(&values).try_for_each(|(leaf, values)| leaf.write(values))?;
        }
        Ok(())
    }

    fn start(&self, field: &ArrowField, sample: &ArrayRef) -> Result<Vec<ArrowColumnWriter>> {
        let (stored, mut dictionaries) =
            (SchemaDescriptor::new(schema::message([&self.field].into_iter())?), Vec::new());
        dictionary::choose(sample, &mut dictionaries);
        let mut properties = WriterProperties::builder()
            .set_compression(self.settings.compression)
            .set_dictionary_enabled(false)
            .set_data_page_row_count_limit(self.settings.page_rows)
            .set_data_page_size_limit(self.settings.page_bytes)
            .set_write_batch_size(self.settings.page_rows.min(4000))
            .set_statistics_truncate_length(Some(512));
        for (leaf, dictionary) in stored.columns().iter().zip(dictionaries) {
            if leaf.physical_type() == Physical::INT96 {
                properties = properties.set_column_statistics_enabled(leaf.path().clone(), EnabledStatistics::None);
            } else if dictionary {
                properties = properties.set_column_dictionary_enabled(leaf.path().clone(), true);
            }
        }
        let disguised = int96::disguise(&stored.root_schema_ptr())?;
        let template = SerializedFileWriter::new(std::io::sink(), disguised, Arc::new(properties.build()))?;
        let factory = ArrowRowGroupWriterFactory::new(&template, Arc::new(Schema::new(vec![field.clone()])));
        Ok(factory.create_column_writers(0)?)
    }

    /// The bytes of each leaf's chunk, and their description.
    pub fn close(&mut self) -> Result<Vec<(Bytes, ColumnCloseResult)>> {
        let chunks = self.leaves.drain(..).map(|leaf| Ok(leaf.close()?)).collect::<Result<Vec<_>>>()?;
        splice::detach(chunks, int96::disguise(&schema::message([&self.field].into_iter())?)?)
    }
}
