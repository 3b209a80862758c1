//! The engines that combine a key's versions: `partial-update` and `aggregation`.
//!
//! Kinds and sequence groups are looked at once, and become [`Steps`]. Each column then takes those steps by itself.

mod aggregate;
mod bitmap64;
mod bitmaps;
mod collections;
mod function;
mod listagg;
mod numbers;
mod picks;
mod rules;
mod steps;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int8Array, Int64Array};
use arrow::compute::is_null;
use arrow::compute::kernels::zip::zip;

use super::{Groups, Origin, Versions};
use crate::error::Result;
use crate::runtime::by_column;
use crate::types::Batch;
use crate::types::row_kind::INSERT;
use function::{Column, Function};
pub use rules::Rules;
use steps::{Plan, Steps};

/// Versions that are copied out to be folded are taken about this much at a time.
const CHUNK_BYTES: usize = 4 << 20;

/// The version that stands for each group. Those that had to be made are added to `versions`.
pub fn fold(rules: &Rules, versions: &mut Versions<'_>, groups: &Groups, folds_singles: bool) -> Result<Vec<u32>> {
    let changes_inserts = rules.changes_lone_inserts();
    let folds = |kinds: &[i8], group: &[u32]| {
        group.len() > 1 || folds_singles && (changes_inserts || kinds[group[0] as usize] != INSERT)
    };
    let count = groups.iter().filter(|group| folds(&versions.kinds, group)).count();
    if versions.is_stored() && count > groups.len() / 4 {
        // With the rest in the same batch, whoever gathers the result finds it in one piece.
        let rows = build(rules, versions, &Plan::new(rules, versions, groups.iter(), folds_singles)?)?;
        return Ok(append(versions, rows).collect());
    }
    let mut picks = Vec::from_iter(groups.iter().map(|group| group[0]));
    let due = Vec::from_iter(groups.iter().enumerate().filter(|(_, group)| folds(&versions.kinds, group)));
    let (mut due, most) = (&due[..], CHUNK_BYTES / versions.row_bytes());
    while !due.is_empty() {
        let mut members = Vec::new();
        let full = due.iter().position(|(_, group)| {
            members.extend_from_slice(group);
            members.len() >= most
        });
        let chunk;
        (chunk, due) = due.split_at(full.map_or(due.len(), |last| last + 1));
        let mut copy = Versions::new(rules.columns.len(), members.len());
        copy.add_stored(versions.gather(&members)?, Origin::default());
        let numbers = Vec::from_iter(0..members.len() as u32);
        let mut numbers = &numbers[..];
        let renumbered = chunk.iter().filter_map(|(_, group)| numbers.split_off(..group.len()));
        let rows = build(rules, &copy, &Plan::new(rules, &copy, renumbered, true)?)?;
        chunk.iter().zip(append(versions, rows)).for_each(|((index, _), version)| picks[*index] = version);
    }
    Ok(picks)
}

fn append(versions: &mut Versions<'_>, rows: Batch) -> std::ops::Range<u32> {
    let start = versions.len() as u32;
    versions.add_stored(rows, Origin::default());
    start..versions.len() as u32
}

/// A stored batch with a row for each group of the plan.
fn build(rules: &Rules, versions: &Versions<'_>, plan: &Plan) -> Result<Batch> {
    let mut columns = by_column(versions.len(), rules.columns.iter().enumerate(), |(index, column)| {
        let source = Source { versions, index, column, steps: plan.steps(column.group), newest: &plan.newest };
        source.fold().map_err(|error| error.within(format_args!("column '{}'", column.field.name)))
    })?;
    let sequences = plan.newest.iter().map(|version| versions.sequences[*version as usize]);
    columns.push(Arc::new(Int64Array::from_iter_values(sequences)));
    columns.push(Arc::new(Int8Array::from(plan.kinds.clone())));
    Ok(Batch { columns, rows: plan.newest.len() })
}

/// One column's part in a fold.
struct Source<'a> {
    versions: &'a Versions<'a>,
    index: usize,
    column: &'a Column,
    steps: &'a Steps,
    newest: &'a [u32],
}

impl Source<'_> {
    fn fold(&self) -> Result<ArrayRef> {
        let folded = match &self.column.function {
            Function::Pick(pick) => picks::fold(self, *pick),
            Function::Extreme(order) => picks::extreme(self, *order),
            Function::Arithmetic(operation) => numbers::fold(self, *operation),
            Function::Listagg(options) => listagg::fold(self, options),
            Function::Collection(options) => collections::fold(self, options),
            Function::Bitmap(width) => bitmaps::fold(self, *width),
        }?;
        if self.column.field.data_type.nullable || folded.null_count() == 0 {
            return Ok(folded);
        }
        // No file could hold a NULL here, so the column keeps the value that was written last.
        Ok(zip(&is_null(&folded)?, &self.take(self.newest)?, &folded)?)
    }

    fn values(&self) -> Result<ArrayRef> {
        self.versions.column(self.index)
    }

    fn take(&self, picks: &[u32]) -> Result<ArrayRef> {
        Ok(self.versions.take(&[self.index], picks)?.columns.remove(0))
    }
}
