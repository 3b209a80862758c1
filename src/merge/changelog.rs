//! Turns each key's row before and after a merge into +I, -U, +U and -D rows.

use arrow::array::make_comparator;
use arrow::compute::SortOptions;

use super::Versions;
use crate::error::Result;
use crate::meta::Context;
use crate::runtime::by_column;
use crate::types::row_kind::{DELETE, INSERT, UPDATE_AFTER, UPDATE_BEFORE, is_retraction};

/// Versions to gather, and the kind that each gets.
#[derive(Default)]
pub struct Changes {
    pub picks: Vec<u32>,
    pub kinds: Vec<i8>,
}

/// The columns of which an update must change one to be in the changelog, if any must.
fn watched_columns(table: &Context) -> Option<Vec<usize>> {
    let (fields, ignored) = (&table.schema.fields, &table.options.row_deduplicate_ignores.0);
    table
        .options
        .row_deduplicate
        .then(|| (0..fields.len()).filter(|column| !ignored.contains(&fields[*column].name)).collect())
}

/// `pairs` holds each changed key's version before and after, either of which may be absent or a retraction.
pub fn diff(
    table: &Context,
    versions: &Versions<'_>,
    pairs: impl Iterator<Item = (Option<u32>, Option<u32>)>,
) -> Result<Changes> {
    let live = |version: Option<u32>| version.filter(|version| !is_retraction(versions.kinds[*version as usize]));
    let pairs: Vec<_> = pairs.map(|(before, after)| (live(before), live(after))).collect();
    let differs = watched_columns(table).map(|columns| differences(versions, &pairs, &columns)).transpose()?;
    let (mut differs, options) = (differs.into_iter().flatten(), &table.options);
    let mut changes = Changes::default();
    let mut push = |version, kind| {
        changes.picks.push(version);
        changes.kinds.push(kind);
    };
    for pair in pairs {
        match pair {
            (None, Some(after)) => push(after, INSERT),
            (Some(before), None) if !options.changelog_omits_delete => push(before, DELETE),
            (Some(before), Some(after)) if differs.next().unwrap_or(true) => {
                if !options.changelog_omits_before {
                    push(before, UPDATE_BEFORE);
                }
                push(after, UPDATE_AFTER);
            }
            _ => {}
        }
    }
    Ok(changes)
}

/// For each pair that has both versions, whether they differ in one of the columns.
pub fn differences(
    versions: &Versions<'_>,
    pairs: &[(Option<u32>, Option<u32>)],
    columns: &[usize],
) -> Result<Vec<bool>> {
    let (before, after): (Vec<u32>, Vec<u32>) = pairs.iter().filter_map(|(before, after)| before.zip(*after)).unzip();
    let (before, after) = (versions.take(columns, &before)?, versions.take(columns, &after)?);
    let comparators = by_column(before.rows, before.columns.iter().zip(&after.columns), |(before, after)| {
        Ok(make_comparator(before, after, SortOptions::default())?)
    })?;
    Ok((0..before.rows).map(|row| comparators.iter().any(|compare| compare(row, row).is_ne())).collect())
}
