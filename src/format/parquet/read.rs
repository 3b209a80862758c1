//! Reads a Parquet file, decoding the columns of a large row group in parallel.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, BooleanBufferBuilder};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{FieldRef, Fields};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowSelection,
};
use parquet::basic::Type as Physical;
use parquet::file::metadata::PageIndexPolicy;
use parquet::schema::types::SchemaDescriptor;

use super::flat::{self, PageCache};
use super::source::{Chunks, ranges_of};
use super::{int96, statistics};
use crate::error::Result;
use crate::expr::{Expr, Test};
use crate::format::FileReader;
use crate::runtime::{Cache, in_parallel};
use crate::storage::Source;
use crate::types::{Batch, Batches};

/// Below this many decoded bytes, one thread is quicker than several.
const SMALL_READ: i64 = 256 << 10;
const MOST_TASKS: usize = 32;
/// A read that pruning has cut to a few stretches of a group is likely to come again, so its pages are cached.
const FEW_STRETCHES: usize = 4;
const STRETCH_ROWS: usize = 8 << 10;

pub struct Reader {
    chunks: Chunks,
    footer: Arc<Footer>,
    cached: Option<PageCache>,
}

struct Footer {
    metadata: ArrowReaderMetadata,
    /// The first leaf of each top-level column.
    first_leaves: Vec<usize>,
    /// The top-level columns that hold INT96, since others may have 12 plain bytes of their own.
    with_int96: Vec<usize>,
}

impl Footer {
    fn load(chunks: &Chunks) -> Result<(Footer, usize)> {
        let options =
            ArrowReaderOptions::new().with_skip_arrow_metadata(true).with_page_index_policy(PageIndexPolicy::Optional);
        let mut metadata = ArrowReaderMetadata::load(chunks, options.clone())?;
        let stored = metadata.parquet_schema();
        let leaves = (0..stored.num_columns()).filter(|leaf| stored.column(*leaf).physical_type() == Physical::INT96);
        let with_int96 = Vec::from_iter(leaves.map(|leaf| stored.get_column_root_idx(leaf)));
        if !with_int96.is_empty() {
            let disguised = SchemaDescriptor::new(int96::disguise(&metadata.parquet_schema().root_schema_ptr())?);
            metadata = ArrowReaderMetadata::load(chunks, options.with_parquet_schema(Arc::new(disguised)))?;
        }
        let schema = metadata.parquet_schema();
        let roots: Vec<usize> = (0..schema.num_columns()).map(|leaf| schema.get_column_root_idx(leaf)).collect();
        let first_leaves =
            (0..metadata.schema().fields().len()).map(|root| roots.partition_point(|other| *other < root)).collect();
        let bytes = metadata.metadata().memory_size() + 512 * roots.len();
        Ok((Footer { metadata, first_leaves, with_int96 }, bytes))
    }
}

impl Reader {
    /// `cached` is where the footer and pages of a file that never changes are kept.
    pub fn open(source: Arc<dyn Source>, cached: Option<PageCache>) -> Result<Reader> {
        let chunks = Chunks(source);
        let footer = match &cached {
            Some((cache, key)) => cache.get_or_load(key, || Footer::load(&chunks))?,
            None => Arc::new(Footer::load(&chunks)?.0),
        };
        Ok(Reader { footer, chunks, cached })
    }

    pub fn forget(cache: &Cache, key: &str) {
        cache.remove::<Footer>(key);
    }

    fn rows_in(&self, group: usize) -> usize {
        self.footer.metadata.metadata().row_group(group).num_rows() as usize
    }

    fn test_candidates(&self, group: usize, column: usize, test: &Test) -> Result<Option<BooleanBuffer>> {
        let (footer, field) = (self.footer.metadata.metadata(), self.footer.metadata.schema().field(column));
        let leaf = self.footer.first_leaves[column];
        if field.data_type().is_nested() || statistics::are_misordered(footer.row_group(group).column(leaf), field) {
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
        let decoded = |(column, field): (usize, &FieldRef)| {
            let of = if self.footer.with_int96.contains(&column) {
                int96::decoded_type(field.data_type(), 9)
            } else {
                field.data_type().clone()
            };
            field.as_ref().clone().with_data_type(of)
        };
        Ok(self.footer.metadata.schema().fields().iter().enumerate().map(decoded).collect())
    }

    fn column(&self, name: &str) -> Option<usize> {
        self.footer.metadata.schema().fields().find(name).map(|(index, _)| index)
    }

    fn groups(&self) -> Vec<usize> {
        (0..self.footer.metadata.metadata().num_row_groups()).map(|group| self.rows_in(group)).collect()
    }

    fn row_bytes(&self, group: usize, columns: &[usize]) -> Option<usize> {
        let (group, first_leaves) = (self.footer.metadata.metadata().row_group(group), &self.footer.first_leaves);
        let leaves = |column: &usize| {
            first_leaves[*column]..first_leaves.get(column + 1).copied().unwrap_or(group.num_columns())
        };
        let sizes = columns
            .iter()
            .flat_map(leaves)
            .map(|leaf| group.column(leaf))
            .map(|chunk| chunk.unencoded_byte_array_data_bytes().unwrap_or(0).max(chunk.uncompressed_size()));
        sizes.fold(0, i64::saturating_add).checked_div(group.num_rows())?.try_into().ok()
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

        self.chunks.0.expect(&Vec::from_iter(leaves.flat_map(|leaf| ranges_of(footer, group, leaf, selection))), room);
    }

    fn read(
        &self,
        group: usize,
        columns: &[usize],
        selection: Option<&BooleanBuffer>,
        batch_rows: usize,
    ) -> Result<Batches> {
        let (metadata, rows) = (&self.footer.metadata, self.rows_in(group));
        ensure!(rows <= u32::MAX as usize, Unsupported, "Forebay cannot read a row group of {rows} rows");
        let selected = selection.map_or(rows, BooleanBuffer::count_set_bits);
        let cache = self.cached.as_ref().filter(|_| selected < rows / 8 && selection.is_some_and(is_narrow));
        let decoder = |column: &usize| {
            let (chunk, field) =
                ((&**metadata.metadata(), group, self.footer.first_leaves[*column]), metadata.schema().field(*column));
            if let Some(flat) = flat::Decoder::new(&self.chunks, chunk, field.data_type(), cache)? {
                return Ok(Decoder::Flat(flat));
            }
            let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(self.chunks.clone(), metadata.clone())
                .with_row_groups(vec![group])
                .with_batch_size(batch_rows)
                .with_projection(ProjectionMask::roots(metadata.parquet_schema(), [*column]));
            let ranges = |rows: &BooleanBuffer| RowSelection::from_filters(&[BooleanArray::new(rows.clone(), None)]);
            let builder =
                selection.map(ranges).into_iter().fold(builder, |builder, rows| builder.with_row_selection(rows));
            Ok(Decoder::General { reader: builder.build()?, has_int96: self.footer.with_int96.contains(column) })
        };
        let mut decoders = columns.iter().map(decoder).collect::<Result<Vec<_>>>()?;
        let small = metadata.metadata().row_group(group).total_byte_size() < SMALL_READ;
        let share = if small { columns.len() } else { columns.len().div_ceil(MOST_TASKS) };
        let (selection, mut start) = (selection.cloned(), 0);
        let mut next = move || {
            let chosen: Vec<u32> = match &selection {
                Some(selection) => {
                    let mut chosen = Vec::with_capacity(batch_rows.min(selected));
                    let rest = selection.slice(start, rows - start);
                    chosen.extend(rest.set_indices_u32().take(batch_rows).map(|row| row + start as u32));
                    chosen
                }
                None => (start as u32..rows.min(start + batch_rows) as u32).collect(),
            };
            let Some(last) = chosen.last() else { return Ok(None) };
            start = *last as usize + 1;
            let read = |decoders: &mut [Decoder]| -> Result<Vec<_>> {
                decoders.iter_mut().map(|decoder| decoder.read(&chosen)).collect()
            };
            Ok(Some(Batch { columns: in_parallel(decoders.chunks_mut(share), read)?.concat(), rows: chosen.len() }))
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }
}

fn is_narrow(rows: &BooleanBuffer) -> bool {
    let is_touched = |start: &usize| rows.slice(*start, STRETCH_ROWS.min(rows.len() - start)).has_true();
    (0..rows.len()).step_by(STRETCH_ROWS).filter(is_touched).count() <= FEW_STRETCHES
}

#[allow(clippy::large_enum_variant, reason = "the large one is the usual one")]
enum Decoder {
    Flat(flat::Decoder),
    General { reader: ParquetRecordBatchReader, has_int96: bool },
}

impl Decoder {
    /// The next batch, which has these rows of the group.
    fn read(&mut self, rows: &[u32]) -> Result<ArrayRef> {
        let (general, has_int96) = match self {
            Decoder::Flat(flat) => return flat.read(rows),
            Decoder::General { reader, has_int96 } => (reader, *has_int96),
        };
        let batch = general.next().transpose()?.filter(|batch| batch.num_rows() == rows.len());
        let column = batch.ok_or_else(|| err!(Corrupt, "its columns differ in length"))?.column(0).clone();
        if has_int96 { int96::decode(column) } else { Ok(column) }
    }
}
