//! Reads an ORC file a stripe at a time, decoding its columns in parallel.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::Fields;
use orc_rust::proto::stream::Kind as Part;
use orc_rust::proto::{Footer, PostScript, StripeFooter};
use prost::Message;

use super::column::{Column, Stripe};
use super::stream::Streams;
use super::{statistics, types};
use crate::error::Result;
use crate::expr::{Expr, Test};
use crate::format::FileReader;
use crate::format::input::cut_short;
use crate::runtime::by_column;
use crate::storage::Source;
use crate::types::{Batch, Batches};

/// The postscript's length is the file's last byte.
const LONGEST_TAIL: u64 = 256;

pub struct Reader {
    streams: Streams,
    footer: Footer,
    legacy_instants: bool,
}

impl Reader {
    pub fn open(source: Arc<dyn Source>, legacy_instants: bool) -> Result<Reader> {
        let size = source.size();
        let tail = source.read(size.saturating_sub(LONGEST_TAIL)..size)?;
        let (length, tail) = tail.split_last().ok_or_else(cut_short)?;
        let postscript = PostScript::decode(&tail[tail.len().checked_sub((*length).into()).ok_or_else(cut_short)?..])?;
        ensure!(postscript.magic() == "ORC", Corrupt, "it does not end as an ORC file does");
        let end = size - 1 - u64::from(*length);
        let streams = Streams::new(source, &postscript)?;
        let footer: Footer =
            streams.message(end.checked_sub(postscript.footer_length()).ok_or_else(cut_short)?..end)?;
        ensure!(footer.encryption.is_none(), Unsupported, "Forebay cannot read ORC with 'orc.encrypt'");
        let named = footer.types.first().is_some_and(|root| root.field_names.len() == root.subtypes.len());
        ensure!(named, Corrupt, "its columns lack names");
        Ok(Reader { streams, footer, legacy_instants })
    }

    fn id_of(&self, column: usize) -> u32 {
        self.footer.types[0].subtypes[column]
    }

    fn rows_in(&self, group: usize) -> usize {
        self.footer.stripes[group].number_of_rows() as usize
    }

    fn stripe(&self, group: usize) -> Result<Stripe<'_>> {
        let stripe = &self.footer.stripes[group];
        let start = stripe.offset().saturating_add(stripe.index_length()).saturating_add(stripe.data_length());
        let footer: StripeFooter = self.streams.message(start..start.saturating_add(stripe.footer_length()))?;
        let ranges = footer.streams.iter().scan(stripe.offset(), |offset, stream| {
            let start = std::mem::replace(offset, offset.saturating_add(stream.length()));
            Some(((stream.column(), stream.kind.unwrap_or(0)), start..*offset))
        });
        let (streams, types) = (&self.streams, &self.footer.types);
        Ok(Stripe { streams, types, ranges: ranges.collect(), footer, legacy_instants: self.legacy_instants })
    }

    fn test_candidates(&self, stripe: &Stripe<'_>, rows: usize, id: u32, test: &Test) -> Result<Option<BooleanBuffer>> {
        let stride = self.footer.row_index_stride() as usize;
        let Some(of) = self.footer.types.get(id as usize).filter(|_| stride > 0) else { return Ok(None) };
        let index = stripe.row_index(id)?;
        if index.entry.len() != rows.div_ceil(stride) {
            return Ok(None);
        }
        let mut candidates = BooleanBufferBuilder::new(rows);
        for entry in &index.entry {
            let count = stride.min(rows - candidates.len());
            let may_match = |known| test.may_match(&statistics::bounds(known, of, count));
            candidates.append_n(count, entry.statistics.as_ref().is_none_or(may_match));
        }
        Ok(Some(candidates.finish()))
    }
}

impl FileReader for Reader {
    fn fields(&self) -> Result<Fields> {
        types::fields(&self.footer.types, &self.footer.types[0], 0)
    }

    fn column(&self, name: &str) -> Option<usize> {
        self.footer.types[0].field_names.iter().position(|other| other == name)
    }

    fn groups(&self) -> Vec<usize> {
        (0..self.footer.stripes.len()).map(|group| self.rows_in(group)).collect()
    }

    fn candidates(
        &self,
        group: usize,
        filter: &Expr,
        stored: &dyn Fn(usize) -> Option<usize>,
    ) -> Result<Option<BooleanBuffer>> {
        if filter.is_true() {
            return Ok(None);
        }
        let (stripe, rows) = (self.stripe(group)?, self.rows_in(group));
        filter.candidates(rows, &|column, test| {
            stored(column).map_or(Ok(None), |column| self.test_candidates(&stripe, rows, self.id_of(column), test))
        })
    }

    fn expect(&self, group: usize, columns: &[usize], selection: Option<&BooleanBuffer>, room: u64) {
        // Types are numbered depth first, so a column's own lie before the next column's.
        let top = |id: u32| self.footer.types[0].subtypes.partition_point(|first| *first <= id).checked_sub(1);
        let dense = selection.is_none_or(|rows| 4 * rows.count_set_bits() >= rows.len());
        for stripe in dense.then(|| self.stripe(group)).into_iter().flatten() {
            let wanted = stripe.ranges.iter().filter(|((id, _), _)| top(*id).is_some_and(|it| columns.contains(&it)));
            self.streams.source.expect(&Vec::from_iter(wanted.map(|(_, range)| range.clone())), room);
        }
    }

    fn read(
        &self,
        group: usize,
        columns: &[usize],
        selection: Option<&BooleanBuffer>,
        batch_rows: usize,
    ) -> Result<Batches> {
        let (stripe, rows, selection) = (self.stripe(group)?, self.rows_in(group), selection.cloned());
        let stride = match self.footer.row_index_stride() as usize {
            stride @ 1.. if stripe.range(self.id_of(columns[0]), Part::RowIndex).is_some() => stride,
            _ => rows.max(1),
        };
        let ranges = selection.as_ref().map_or(Vec::from_iter(Some(0..rows)), |rows| strides_with(rows, stride));
        let seeks = ranges.iter().any(|range| range.start > 0);
        let mut columns = by_column(rows, columns, |column| Column::new(&stripe, self.id_of(*column), seeks, 0))?;
        let steps = ranges.into_iter().flat_map(move |range| {
            let step = move |start: usize| (start, batch_rows.min(range.end - start), start == range.start);
            range.step_by(batch_rows).map(step)
        });
        let batches = steps.map(move |(start, rows, jumps)| {
            let wanted = selection.as_ref().map(|all| Vec::from_iter(all.slice(start, rows).set_indices_u32()));
            let wanted = wanted.as_deref().filter(|wanted| wanted.len() < rows);
            let columns = by_column(rows, &mut columns, |column| {
                if jumps && start > 0 {
                    column.seek(start / stride)?;
                }
                column.read(rows, wanted)
            })?;
            Ok(Batch { columns, rows: wanted.map_or(rows, <[u32]>::len) })
        });
        Ok(Box::new(batches.filter(|batch| !matches!(batch, Ok(Batch { rows: 0, .. })))))
    }
}

/// The runs of strides that hold a selected row, each up to its last one.
fn strides_with(selection: &BooleanBuffer, stride: usize) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for start in (0..selection.len()).step_by(stride) {
        let rows = selection.slice(start, stride.min(selection.len() - start));
        let Some(last) = rows.has_true().then(|| rows.iter().rposition(|selected| selected)).flatten() else {
            continue;
        };
        match ranges.last_mut() {
            Some(range) if range.end + stride > start => range.end = start + last + 1,
            _ => ranges.push(start..start + last + 1),
        }
    }
    ranges
}
