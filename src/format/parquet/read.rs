//! Reads a Parquet file, decoding the columns of a large row group in parallel.

use std::sync::Arc;

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowSelection,
};
use parquet::basic::Type as Physical;
use parquet::file::metadata::PageIndexPolicy;
use parquet::schema::types::SchemaDescriptor;

use super::source::Chunks;
use super::{int96, statistics};
use crate::error::Result;
use crate::expr::{Expr, Test};
use crate::format::FileReader;
use crate::runtime::{Cache, in_parallel};
use crate::storage::Store;
use crate::types::{Batch, Batches};

/// A file up to this size is read in one call, and holds no descriptor open.
const SMALL_FILE: u64 = 256 << 10;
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
        Ok((Footer { metadata, first_leaves, has_int96 }, bytes))
    }
}

impl Reader {
    pub fn open(cache: &Cache, store: &dyn Store, path: &str) -> Result<Reader> {
        let file = store.open(path)?;
        let chunks = Chunks(if file.size() <= SMALL_FILE { Arc::new(file.read(0..file.size())?) } else { file });
        Ok(Reader { footer: cache.get_or_load(&store.cache_key(path)?, || Footer::load(&chunks))?, chunks })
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
        let each =
            |parts: &[Expr]| parts.iter().map(|part| self.candidates(group, part, stored)).collect::<Result<Vec<_>>>();
        match filter {
            Expr::And(parts) => Ok(each(parts)?.into_iter().flatten().reduce(|all, part| &all & &part)),
            Expr::Or(parts) => {
                parts.iter().try_fold(Some(BooleanBuffer::new_unset(self.rows_in(group))), |any, part| {
                    Ok(any.zip(self.candidates(group, part, stored)?).map(|(any, part)| &any | &part))
                })
            }
            Expr::Test(column, _, test) => {
                stored(*column).map_or(Ok(None), |column| self.test_candidates(group, column, test))
            }
            Expr::Columns(..) => Ok(None),
        }
    }

    fn read(
        &self,
        group: usize,
        columns: &[usize],
        selection: Option<&BooleanBuffer>,
        batch_rows: usize,
    ) -> Result<Batches> {
        let metadata = &self.footer.metadata;
        let selection = selection.map(|rows| RowSelection::from_boolean_buffer(rows.clone()));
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
        Ok(Box::new(std::iter::from_fn(move || next_batch(&mut decoders, has_int96).transpose())))
    }
}

fn next_batch(decoders: &mut [ParquetRecordBatchReader], has_int96: bool) -> Result<Option<Batch>> {
    let parts = in_parallel(decoders, |decoder| Ok(decoder.next().transpose()?))?;
    let rows = parts[0].as_ref().map(|part| part.num_rows());
    ensure!(
        parts.iter().all(|part| part.as_ref().map(|part| part.num_rows()) == rows),
        Corrupt,
        "its columns differ in length"
    );
    let columns = parts.into_iter().flatten().flat_map(|part| part.into_parts().1);
    let columns =
        columns.map(|column| if has_int96 { int96::decode(column) } else { Ok(column) }).collect::<Result<_>>()?;
    Ok(rows.map(|rows| Batch { columns, rows }))
}
