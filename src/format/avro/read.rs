//! Reads an Avro file as one group, decoding its blocks in parallel and passing over those with no selected row.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::Fields;
use bytes::Bytes;
use serde::de::DeserializeSeed;
use serde_avro_fast::Schema;
use serde_avro_fast::de::DeserializerState;
use serde_avro_fast::schema::{RecordField, RegularType, SchemaKey, SchemaMut};

use super::blocks::Header;
use super::decode::{Builder, non_null};
use super::schema::physical;
use crate::error::Result;
use crate::expr::Expr;
use crate::format::FileReader;
use crate::format::input::Sequential;
use crate::runtime::in_parallel;
use crate::storage::Source;
use crate::types::{Batch, Batches};

/// The size of the one group of a file whose rows are not known.
pub const UNKNOWN_ROWS: usize = usize::MAX;

pub struct Reader(Arc<File>);

struct File {
    /// From the first block on.
    blocks: Sequential,
    header: Header,
    schema: SchemaMut,
    physical: Schema,
    fields: Vec<RecordField>,
    rows: Option<usize>,
}

struct Block {
    rows: usize,
    stored: Bytes,
    selection: Option<BooleanBuffer>,
}

impl Reader {
    /// The file does not say how many `rows` it has. Reading it checks them, if they are known.
    pub fn open(source: Arc<dyn Source>, rows: Option<usize>) -> Result<Reader> {
        let mut blocks = Sequential::new(&source, 0..source.size());
        let header = Header::read(&mut blocks)?;
        let schema: SchemaMut = header.schema.parse()?;
        let RegularType::Record(record) = &non_null(&schema, SchemaKey::root()).type_ else {
            return Err(err!(Corrupt, "its rows are no records"));
        };
        let (fields, physical) = (record.fields.clone(), physical(&schema)?);
        Ok(Reader(Arc::new(File { blocks, header, schema, physical, fields, rows })))
    }
}

impl File {
    fn decode(&self, block: Block, columns: &[usize]) -> Result<Batch> {
        let member = |(index, field): (usize, &RecordField)| match columns.binary_search(&index) {
            Ok(_) => Builder::new(&self.schema, field.type_, 0),
            Err(_) => Ok(Builder::Skip),
        };
        let names = columns.iter().map(|column| self.fields[*column].name.clone()).collect();
        let mut wanted = Builder::record(names, self.fields.iter().enumerate().map(member).collect::<Result<_>>()?);
        let plain = self.header.decompress(&block.stored)?;
        let (mut state, mut skipped) = (DeserializerState::from_slice(&plain, &self.physical), Builder::Skip);
        for row in 0..block.rows {
            let selected = block.selection.as_ref().is_none_or(|selection| selection.value(row));
            (if selected { &mut wanted } else { &mut skipped }).deserialize(state.deserializer())?;
        }
        let columns = wanted.finish()?.map_or(Vec::new(), |rows| rows.as_struct().columns().to_vec());
        Ok(Batch { columns, rows: block.selection.map_or(block.rows, |selection| selection.count_set_bits()) })
    }
}

impl FileReader for Reader {
    fn fields(&self) -> Result<Fields> {
        let none = Builder::new(&self.0.schema, SchemaKey::root(), 0)?.finish()?;
        Ok(none.map_or(Fields::empty(), |rows| rows.as_struct().fields().clone()))
    }

    fn column(&self, name: &str) -> Option<usize> {
        self.0.fields.iter().position(|field| field.name == name)
    }

    fn groups(&self) -> Vec<usize> {
        vec![self.0.rows.unwrap_or(UNKNOWN_ROWS)]
    }

    fn candidates(&self, _: usize, _: &Expr, _: &dyn Fn(usize) -> Option<usize>) -> Result<Option<BooleanBuffer>> {
        Ok(None)
    }

    fn read(&self, _: usize, columns: &[usize], selection: Option<&BooleanBuffer>, step: usize) -> Result<Batches> {
        let (file, columns, selection) = (self.0.clone(), columns.to_vec(), selection.cloned());
        let (mut rest, mut passed) = (file.blocks.clone(), 0);
        let mut next = move || -> Result<Option<Batch>> {
            let (mut blocks, mut gathered) = (Vec::new(), 0);
            while gathered < step && rest.remaining() > 0 {
                let (rows, stored) = file.header.read_block(&mut rest)?;
                ensure!(rows <= file.rows.unwrap_or(UNKNOWN_ROWS) - passed, Corrupt, "it has more rows than it should");
                let selection = selection.as_ref().map(|selection| selection.slice(passed, rows));
                passed += rows;
                if selection.as_ref().map_or(rows, BooleanBuffer::count_set_bits) > 0 {
                    gathered += rows;
                    blocks.push(Block { rows, stored, selection });
                }
            }
            let whole = rest.remaining() > 0 || file.rows.is_none_or(|rows| rows == passed);
            ensure!(whole, Corrupt, "it ends after {passed} of its rows");
            let batches = in_parallel(blocks, |block| file.decode(block, &columns))?;
            (!batches.is_empty()).then(|| Batch::concat(&batches)).transpose()
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }
}
