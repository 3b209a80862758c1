//! A table's rules for merging: which columns a merge needs, how the versions of a key are ordered, and which wins.

use std::collections::BTreeSet;

use arrow::array::{Array, ArrayRef, AsArray, DynComparator, make_comparator};
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType as Arrow, Float32Type, Float64Type};

use super::fold::{self, Rules};
use super::{Groups, Versions, sort};
use crate::error::Result;
use crate::meta::Context;
use crate::options::{MergeEngine, SortOrder};
use crate::types::find_column;
use crate::types::row_kind::is_retraction;

pub struct Merger {
    /// The table's columns that batches must hold, in order. Other indexes here are into this list.
    pub fields: Vec<usize>,
    pub keys: Vec<usize>,
    sequence_fields: Vec<usize>,
    descending: bool,
    engine: Engine,
    ignore_delete: bool,
    uses_lookup: bool,
}

enum Engine {
    Last,
    First,
    Fold(Rules),
}

impl Merger {
    /// A merger of whole rows.
    pub fn whole(table: &Context) -> Result<Merger> {
        Merger::new(table, 0..table.schema.fields.len())
    }

    /// A merger that yields the `wanted` columns, and those that it needs itself.
    pub fn new(table: &Context, wanted: impl IntoIterator<Item = usize>) -> Result<Merger> {
        let options = &table.options;
        let named =
            |name: &String| find_column(&table.schema.fields, name).map_err(|error| error.within("'sequence.field'"));
        let sequence_fields = options.sequence_fields.0.iter().map(named).collect::<Result<Vec<_>>>()?;
        let keys = &table.shape.key.indexes;
        let mut fields: BTreeSet<_> = wanted.into_iter().chain(keys.clone()).chain(sequence_fields.clone()).collect();
        let engine = match options.merge_engine {
            MergeEngine::Deduplicate => Engine::Last,
            MergeEngine::FirstRow => Engine::First,
            MergeEngine::PartialUpdate | MergeEngine::Aggregation => {
                Engine::Fold(Rules::new(table)?.project(&mut fields))
            }
        };
        let fields = Vec::from_iter(fields);
        let positions =
            |columns: &[usize]| columns.iter().map(|column| fields.partition_point(|field| field < column)).collect();
        Ok(Merger {
            keys: positions(keys),
            sequence_fields: positions(&sequence_fields),
            descending: options.sequence_order == SortOrder::Descending,
            engine,
            ignore_delete: options.ignore_delete,
            uses_lookup: options.uses_lookup(),
            fields,
        })
    }

    /// Refuses a new table whose engine and options do not go together.
    pub fn validate(table: &Context) -> Result<()> {
        match Merger::whole(table)?.engine {
            Engine::Fold(rules) => rules.validate(table),
            _ => Ok(()),
        }
    }

    /// Refuses new rows that could never be merged. `values` are the columns of [`Merger::fields`].
    pub fn admit(&self, values: &[ArrayRef], kinds: &[i8]) -> Result<()> {
        match &self.engine {
            Engine::Fold(rules) => rules.admit(values, kinds),
            Engine::First if kinds.iter().any(|kind| is_retraction(*kind)) => Err(err!(
                Invalid,
                "a table with 'merge-engine' = 'first-row' takes no -U or -D rows; set 'ignore-delete' = 'true' to drop them"
            )),
            _ => Ok(()),
        }
    }

    /// Where a batch holds the table's column.
    pub fn position(&self, column: usize) -> usize {
        self.fields.partition_point(|field| *field < column)
    }

    /// Whether a key's row is always one of its versions, unchanged.
    pub fn picks_one(&self) -> bool {
        matches!(self.engine, Engine::Last | Engine::First)
    }

    /// Whether a key's newest version decides its row, whatever the older ones are.
    pub fn newest_wins(&self) -> bool {
        matches!(self.engine, Engine::Last) && self.sequence_fields.is_empty()
    }

    /// Groups the versions by key, oldest first within each group.
    pub fn group(&self, versions: &Versions<'_>) -> Result<Groups> {
        let keys = self.keys.iter().map(|key| versions.column(*key)).collect::<Result<Vec<_>>>()?;
        let mut groups = sort::sort(&keys)?;
        self.order(versions, &mut groups).map(|()| groups)
    }

    /// Orders each group by sequence fields, then by sequence number. Versions that tie keep the order of their
    /// files, which compaction never changes.
    pub fn order(&self, versions: &Versions<'_>, groups: &mut Groups) -> Result<()> {
        if groups.all_single() || self.sequence_fields.is_empty() && groups.are_ordered_by(&versions.sequences) {
            return Ok(());
        }
        let by_field = |column: &usize| comparator(&versions.column(*column)?, self.descending);
        let by_fields = self.sequence_fields.iter().map(by_field).collect::<Result<Vec<_>>>()?;
        let sequence = |row: &u32| versions.sequences[*row as usize];
        groups.ties_mut(|group| match &by_fields[..] {
            [] if group.is_sorted_by_key(sequence) => {}
            _ => group.sort_by(|a, b| {
                let by_field =
                    by_fields.iter().map(|compare| compare(*a as usize, *b as usize)).find(|order| order.is_ne());
                by_field.unwrap_or_else(|| sequence(a).cmp(&sequence(b)))
            }),
        });
        Ok(())
    }

    /// The version that stands for each group. It is a retraction if the key has no row. An engine that combines
    /// versions adds its results to `versions`. It leaves a key's only version as it is, unless `folds_singles`.
    pub fn merge(&self, versions: &mut Versions<'_>, groups: &Groups, folds_singles: bool) -> Result<Vec<u32>> {
        let narrowed;
        let mut groups = groups;
        if self.uses_lookup && !self.newest_wins() && !matches!(self.engine, Engine::First) && !groups.all_single() {
            // The lowest upper level already holds all that the higher ones contributed.
            narrowed = groups.rebuild(|_, group, rows| {
                let stored = stored_version(versions, group);
                rows.extend(group.iter().filter(|row| versions.origin(**row).level == 0 || Some(**row) == stored));
            });
            groups = &narrowed;
        }
        let counts = |row: &&u32| !(self.ignore_delete && is_retraction(versions.kinds[**row as usize]));
        Ok(match &self.engine {
            Engine::Last if !self.ignore_delete => groups.iter().map(|group| group[group.len() - 1]).collect(),
            Engine::Last => groups.iter().map(|group| *group.iter().rfind(counts).unwrap_or(&group[0])).collect(),
            Engine::First => groups.iter().map(|group| *group.iter().find(counts).unwrap_or(&group[0])).collect(),
            Engine::Fold(rules) => fold::fold(rules, versions, groups, folds_singles)?,
        })
    }
}

/// The version of a group from the lowest level above 0.
pub fn stored_version(versions: &Versions<'_>, group: &[u32]) -> Option<u32> {
    let upper = group.iter().map(|row| (versions.origin(*row).level, *row)).filter(|(level, _)| *level > 0);
    upper.min().map(|(_, row)| row)
}

/// Compares two rows of a column as Java does: NULL is first in either direction, and every NaN is above infinity.
pub(super) fn comparator(values: &ArrayRef, descending: bool) -> Result<DynComparator> {
    let values: &dyn Array = match values.data_type() {
        Arrow::Float32 => {
            &values.as_primitive::<Float32Type>().unary::<_, Float32Type>(|x| if x.is_nan() { f32::NAN } else { x })
        }
        Arrow::Float64 => {
            &values.as_primitive::<Float64Type>().unary::<_, Float64Type>(|x| if x.is_nan() { f64::NAN } else { x })
        }
        _ => values,
    };
    Ok(make_comparator(values, values, SortOptions { descending, nulls_first: true })?)
}
