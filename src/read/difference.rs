//! Reads the rows in which a bucket differs from an earlier state of it.

use std::sync::Arc;

use super::{Query, Split};
use crate::datafile::{Bucket, Purpose};
use crate::error::Result;
use crate::expr::Expr;
use crate::merge::{Merger, Origin, Run, Section, Windows, changelog, sections};
use crate::meta::Context;
use crate::types::row_kind::{DELETE, is_retraction};
use crate::types::{Batches, deferred};

const BEFORE: usize = 0;
const AFTER: usize = 1;
const WINDOW_ROWS: usize = 8 << 10;

/// A key that is new or has changed gives its later row, and one that has gone its earlier row, as -D.
pub fn read(table: &Arc<Context>, query: Query, split: Split) -> Result<Batches> {
    let (merger, key_filter) = (Arc::new(Merger::whole(table)?), query.filter.split(&table.shape.key.indexes).0.into());
    let states = split.before.as_deref().into_iter().zip([BEFORE]).chain([(&split, AFTER)]);
    let runs = states.map(|(state, side)| merged(table, &merger, &key_filter, state, side));
    let mut windows = Windows::new(
        runs.collect::<Result<_>>()?,
        &merger,
        WINDOW_ROWS,
        table.runtime.budget.for_task(table.runtime.threads),
    );
    let mut next = move || {
        let Some(mut versions) = windows.next_window()? else { return Ok(None) };
        let side = |group: &[u32], side| group.iter().copied().find(|row| versions.origin(*row).file == side);
        let groups = merger.group(&versions)?;
        let pairs = Vec::from_iter(groups.iter().map(|group| (side(group, BEFORE), side(group, AFTER))));
        let mut differs = changelog::differences(&versions, &pairs, &merger.fields)?.into_iter();
        let mut picks = Vec::new();
        for pair in pairs {
            let retracts = |row: u32| is_retraction(versions.kinds[row as usize]);
            match pair {
                (Some(before), Some(after)) => {
                    picks.extend((differs.next() == Some(true) || retracts(before) != retracts(after)).then_some(after))
                }
                (Some(before), None) if !retracts(before) => {
                    versions.kinds[before as usize] = DELETE;
                    picks.push(before);
                }
                (_, after) => picks.extend(after),
            }
        }
        query.answer(&merger, &versions, &mut picks).map(Some)
    };
    Ok(Box::new(std::iter::from_fn(move || next().transpose())))
}

/// One row for each key of a state, retractions included.
fn merged(
    table: &Arc<Context>,
    merger: &Arc<Merger>,
    key_filter: &Arc<Expr>,
    state: &Split,
    side: usize,
) -> Result<Run> {
    let bucket = Arc::new(Bucket::new(table, &state.bucket, state.vectors.clone()));
    let (merger, key_filter) = (merger.clone(), key_filter.clone());
    let rows = move |section: Section| {
        let (bucket, merger, key_filter) = (bucket.clone(), merger.clone(), key_filter.clone());
        deferred(move || {
            let mut windows = bucket.windows(&section, &merger, &key_filter, Purpose::Rows)?;
            let mut next = move || {
                let Some(mut versions) = windows.next_window()? else { return Ok(None) };
                let groups = merger.group(&versions)?;
                let picks = merger.merge(&mut versions, &groups, false)?;
                Ok(Some((versions.gather(&picks)?, Origin { level: 0, file: side })))
            };
            Ok(Box::new(std::iter::from_fn(move || next().transpose())))
        })
    };
    Ok(Box::new(sections(table, &state.files)?.into_iter().flat_map(rows)))
}
