//! Reads a Parquet file, decoding the columns of a large row group in parallel.

use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, BooleanArray, BooleanBufferBuilder};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{FilterBuilder, FilterPredicate, cast};
use arrow::datatypes::{DataType as Arrow, FieldRef, Fields, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowSelection,
};
use parquet::basic::Type as Physical;
use parquet::file::metadata::PageIndexPolicy;
use parquet::schema::types::SchemaDescriptor;

use super::source::{Chunks, ranges_of};
use super::{int96, statistics};
use crate::error::Result;
use crate::expr::{Expr, Test};
use crate::format::FileReader;
use crate::runtime::{Cache, in_parallel};
use crate::storage::Source;
use crate::types::{Batch, Batches};

/// Below this many decoded bytes, one decoder is quicker than several.
const SMALL_READ: i64 = 256 << 10;
const MOST_DECODERS: usize = 32;

pub struct Reader {
    chunks: Chunks,
    footer: Arc<Footer>,
}

struct Footer {
    metadata: ArrowReaderMetadata,
    /// The first leaf of each top-level column.
    first_leaves: Vec<usize>,
    has_int96: bool,
    with_views: OnceLock<Result<ArrowReaderMetadata>>,
}

impl Footer {
    fn load(chunks: &Chunks) -> Result<(Footer, usize)> {
        let options =
            ArrowReaderOptions::new().with_skip_arrow_metadata(true).with_page_index_policy(PageIndexPolicy::Optional);
        let mut metadata = ArrowReaderMetadata::load(chunks, options.clone())?;
        let has_int96 = metadata.parquet_schema().columns().iter().any(|leaf| leaf.physical_type() == Physical::INT96);
        if has_int96 {
            let disguised = SchemaDescriptor::new(int96::disguise(&metadata.parquet_schema().root_schema_ptr())?);
            metadata = ArrowReaderMetadata::load(chunks, options.with_parquet_schema(Arc::new(disguised)))?;
        }
        let schema = metadata.parquet_schema();
        let roots: Vec<usize> = (0..schema.num_columns()).map(|leaf| schema.get_column_root_idx(leaf)).collect();
        let first_leaves =
            (0..metadata.schema().fields().len()).map(|root| roots.partition_point(|other| *other < root)).collect();
        let bytes = metadata.metadata().memory_size() + 512 * roots.len();
        Ok((Footer { metadata, first_leaves, has_int96, with_views: OnceLock::new() }, bytes))
    }

    /// The same, with top-level strings decoded as views.
    fn with_views(&self) -> Result<&ArrowReaderMetadata> {
        let viewed = |field: &FieldRef| match field.data_type() {
            Arrow::Utf8 => Arc::new(field.as_ref().clone().with_data_type(Arrow::Utf8View)),
            _ => field.clone(),
        };
        let load = || {
            let schema = Schema::new(Vec::from_iter(self.metadata.schema().fields().iter().map(viewed)));
            let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
            Ok(ArrowReaderMetadata::try_new(self.metadata.metadata().clone(), options)?)
        };
        self.with_views.get_or_init(load).as_ref().map_err(Clone::clone)
    }
}

impl Reader {
    /// `cached` is where the footer of a file that never changes is kept.
    pub fn open(source: Arc<dyn Source>, cached: Option<(&Cache, String)>) -> Result<Reader> {
        let chunks = Chunks(source);
        let footer = match cached {
            Some((cache, key)) => cache.get_or_load(&key, || Footer::load(&chunks))?,
            None => Arc::new(Footer::load(&chunks)?.0),
        };
        Ok(Reader { footer, chunks })
    }

    fn rows_in(&self, group: usize) -> usize {
        self.footer.metadata.metadata().row_group(group).num_rows() as usize
    }

    fn test_candidates(&self, group: usize, column: usize, test: &Test) -> Result<Option<BooleanBuffer>> {
        let (footer, field) = (self.footer.metadata.metadata(), self.footer.metadata.schema().field(column));
        let leaf = self.footer.first_leaves[column];
        if field.data_type().is_nested() {
            return Ok(None);
        }
        if !test.may_match(&statistics::of_groups(footer, group..group + 1, leaf, field)?.bounds(0)) {
            return Ok(Some(BooleanBuffer::new_unset(self.rows_in(group))));
        }
        Ok(statistics::of_pages(footer, group, leaf, field)?.map(|pages| {
            let mut rows = BooleanBufferBuilder::new(self.rows_in(group));
            pages
                .rows
                .iter()
                .enumerate()
                .for_each(|(page, count)| rows.append_n(*count, test.may_match(&pages.bounds(page))));
            rows.finish()
        }))
    }
}

impl FileReader for Reader {
    fn fields(&self) -> Result<Fields> {
        let decoded = |field: &FieldRef| {
            let of = if self.footer.has_int96 {
                int96::decoded_type(field.data_type(), 9)
            } else {
                field.data_type().clone()
            };
            field.as_ref().clone().with_data_type(of)
        };
        Ok(self.footer.metadata.schema().fields().iter().map(decoded).collect())
    }

    fn column(&self, name: &str) -> Option<usize> {
        self.footer.metadata.schema().fields().find(name).map(|(index, _)| index)
    }

    fn groups(&self) -> Vec<usize> {
        (0..self.footer.metadata.metadata().num_row_groups()).map(|group| self.rows_in(group)).collect()
    }

    fn candidates(
        &self,
        group: usize,
        filter: &Expr,
        stored: &dyn Fn(usize) -> Option<usize>,
    ) -> Result<Option<BooleanBuffer>> {
        filter.candidates(self.rows_in(group), &|column, test| {
            stored(column).map_or(Ok(None), |column| self.test_candidates(group, column, test))
        })
    }

    fn expect(&self, group: usize, columns: &[usize], selection: Option<&BooleanBuffer>, room: u64) {
        let (footer, schema) = (self.footer.metadata.metadata(), self.footer.metadata.parquet_schema());
        let leaves =
            (0..schema.num_columns()).filter(|leaf| columns.binary_search(&schema.get_column_root_idx(*leaf)).is_ok());
        let selection = selection.filter(|rows| !is_scattered(rows));
        self.chunks.0.expect(&Vec::from_iter(leaves.flat_map(|leaf| ranges_of(footer, group, leaf, selection))), room);
    }

    fn read(
        &self,
        group: usize,
        columns: &[usize],
        selection: Option<&BooleanBuffer>,
        batch_rows: usize,
    ) -> Result<Batches> {
        // Rows that are scattered over the whole group are cheaper to decode and then drop than to skip. Strings are
        // then decoded as views, so that only those that stay are copied.
        let mut scattered = selection.filter(|rows| is_scattered(rows)).cloned();
        let metadata = if scattered.is_some() { self.footer.with_views()? } else { &self.footer.metadata };
        let ranges = |rows: &BooleanBuffer| {
            RowSelection::from_consecutive_ranges(rows.set_slices().map(|(start, end)| start..end), rows.len())
        };
        let selection = selection.filter(|_| scattered.is_none()).map(ranges);
        let decoder = |columns: &[usize]| {
            let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(self.chunks.clone(), metadata.clone())
                .with_row_groups(vec![group])
                .with_batch_size(batch_rows)
                .with_projection(ProjectionMask::roots(metadata.parquet_schema(), columns.iter().copied()));
            Ok(selection.clone().into_iter().fold(builder, |builder, rows| builder.with_row_selection(rows)).build()?)
        };
        let small = metadata.metadata().row_group(group).total_byte_size() < SMALL_READ;
        let share = if small { columns.len() } else { columns.len().div_ceil(MOST_DECODERS) };
        let mut decoders: Vec<ParquetRecordBatchReader> = in_parallel(columns.chunks(share), decoder)?;
        let has_int96 = self.footer.has_int96;
        Ok(Box::new(std::iter::from_fn(move || {
            let keep = scattered.as_mut().map(|rest| {
                let keep = BooleanArray::new(rest.slice(0, batch_rows.min(rest.len())), None);
                *rest = rest.slice(keep.len(), rest.len() - keep.len());
                FilterBuilder::new(&keep).optimize().build()
            });
            next_batch(&mut decoders, keep.as_ref(), has_int96).transpose()
        })))
    }
}

/// Whether nearly every stretch of about a page has many selected rows.
fn is_scattered(rows: &BooleanBuffer) -> bool {
    const STRETCH: usize = 8192;
    let dense = |start: usize| rows.slice(start, STRETCH.min(rows.len() - start)).count_set_bits() >= STRETCH / 32;
    let stretches = (0..rows.len()).step_by(STRETCH);
    8 * stretches.clone().filter(|start| !dense(*start)).count() <= stretches.len()
}

fn next_batch(
    decoders: &mut [ParquetRecordBatchReader],
    keep: Option<&FilterPredicate>,
    has_int96: bool,
) -> Result<Option<Batch>> {
    let finish = |column: &ArrayRef| {
        let column = keep.map_or_else(|| Ok(column.clone()), |keep| keep.filter(column))?;
        match column.data_type() {
            Arrow::Utf8View => Ok(cast(&column, &Arrow::Utf8)?),
            _ if has_int96 => int96::decode(column),
            _ => Ok(column),
        }
    };
    let parts = in_parallel(decoders, |decoder| {
        let Some(decoded) = decoder.next().transpose()? else { return Ok(None) };
        let columns = decoded.columns().iter().map(finish).collect::<Result<Vec<_>>>()?;
        Ok(Some(Batch { rows: columns[0].len(), columns }))
    })?;
    let rows = parts[0].as_ref().map(|part| part.rows);
    ensure!(
        parts.iter().all(|part| part.as_ref().map(|part| part.rows) == rows),
        Corrupt,
        "its columns differ in length"
    );
    Ok(rows.map(|rows| Batch { columns: parts.into_iter().flatten().flat_map(|part| part.columns).collect(), rows }))
}
