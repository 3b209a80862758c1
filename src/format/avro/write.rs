//! Writes an Avro file, encoding the blocks of a batch in parallel.

use arrow::array::ArrayRef;
use serde_avro_fast::Schema;
use serde_avro_fast::ser::SerializerConfig;

use super::blocks::{Header, codec};
use super::encode::{Cell, Column};
use super::schema::{physical, record_schema};
use crate::error::Result;
use crate::format::{FileWriter, Tally, WriteOptions, Written};
use crate::runtime::{by_column, in_parallel};
use crate::storage::Sink;
use crate::types::{Batch, Cells, Datum, Field};

const BLOCK_BYTES: usize = 128 << 10;

pub struct Writer {
    sink: Box<dyn Sink>,
    header: Header,
    schema: Schema,
    columns: Vec<(Field, usize)>,
    zstd_level: i32,
    written: Written,
}

impl Writer {
    pub fn new(mut sink: Box<dyn Sink>, options: &WriteOptions) -> Result<Writer> {
        let schema = record_schema(options)?;
        let header = Header::new(schema, codec(&options.compression)?);
        let start = header.encode()?;
        sink.write_all(&start)?;
        let width = if options.plain { 0 } else { options.sources().len() };
        Ok(Writer {
            sink,
            schema: physical(&header.schema.parse()?)?,
            header,
            columns: options.columns.clone(),
            zstd_level: options.zstd_level,
            written: Written {
                size: start.len(),
                bounds: vec![(Datum::Null, Datum::Null); width],
                tallies: vec![Tally::default(); width],
            },
        })
    }
}

fn widen((least, greatest): &mut (Datum<'static>, Datum<'static>), array: &ArrayRef) {
    let cells = Cells::new(array);
    for value in (0..array.len()).map(|row| cells.get(row)).filter(|value| !value.is_null()) {
        if least.is_null() || value < *least {
            *least = value.clone().into_owned();
        }
        if value > *greatest {
            *greatest = value.into_owned();
        }
    }
}

impl FileWriter for Writer {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        let members = self.columns.iter();
        let members = members.map(|(field, source)| (&*field.name, Column::new(&batch.columns[*source], field.kind())));
        let rows = Column::record(members.collect());
        let step = batch.rows.div_ceil(batch.bytes() / BLOCK_BYTES + 1).max(1);
        let (header, schema, zstd_level) = (&self.header, &self.schema, self.zstd_level);
        let blocks = in_parallel((0..batch.rows).step_by(step), |start| {
            let (mut config, mut plain, end) =
                (SerializerConfig::new(schema), Vec::new(), batch.rows.min(start + step));
            for row in start..end {
                serde_avro_fast::to_datum(&Cell(&rows, row), &mut plain, &mut config)?;
            }
            header.encode_block(end - start, &plain, zstd_level)
        })?;
        for block in blocks {
            self.sink.write_all(&block)?;
            self.written.size += block.len();
        }
        self.written.tallies.iter_mut().zip(&batch.columns).for_each(|(tally, column)| tally.add(column));
        let columns = self.written.bounds.iter_mut().zip(&batch.columns);
        by_column(batch.rows, columns, |(bounds, array)| {
            widen(bounds, array);
            Ok(())
        })
        .map(drop)
    }

    fn size(&self) -> usize {
        self.written.size
    }

    fn finish(self: Box<Self>) -> Result<Written> {
        let Writer { sink, written, .. } = *self;
        sink.finish().map(|()| written)
    }
}
