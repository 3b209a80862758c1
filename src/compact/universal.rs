//! Universal compaction: merge the newest sorted runs while they are of similar size, and all of them once the newer
//! ones outweigh the oldest.

use std::cmp::Reverse;
use std::sync::Arc;

use super::{Goal, Lifetime, Unit};
use crate::meta::{BucketState, Context, DataFile, Files};
use crate::runtime::millis;

pub struct SortedRun {
    level: i32,
    size: u128,
    files: Files,
}

/// Newest first: each file of level 0, and then each upper level.
pub fn sorted_runs(state: &BucketState) -> Vec<SortedRun> {
    let mut files = state.files.clone();
    files.sort_by_key(|file| (file.level, Reverse(file.max_sequence)));
    let runs = files.chunk_by(|a, b| a.level == b.level && a.level > 0);
    runs.map(|files| SortedRun {
        level: files[0].level,
        size: files.iter().map(|file| file.size as u128).sum(),
        files: files.to_vec(),
    })
    .collect()
}

/// The highest level, which another job's options may have put above this one's.
pub fn top_level(table: &Context, state: &BucketState) -> i32 {
    state.files.iter().map(|file| file.level).fold(table.options.top_level().max(1), i32::max)
}

pub fn pick(table: &Context, state: &BucketState, goal: Goal) -> Option<Unit> {
    let (runs, top) = (sorted_runs(state), top_level(table, state));
    let mut count =
        if goal == Goal::Full || is_full_due(table, &runs, top) { runs.len() } else { routine_count(table, &runs)? };
    // The output goes just above the newest run that is left, and never to level 0.
    while runs.get(count).is_some_and(|left| left.level <= 1) {
        count += 1;
    }
    let level = runs.get(count).map_or(top, |left| left.level - 1);
    let files: Files = runs[..count].iter().flat_map(|run| run.files.clone()).collect();
    let has_dead_rows = |file: &Arc<DataFile>| {
        file.retractions > Some(0) || Lifetime::new(table).is_ok_and(|lifetime| lifetime.may_have_passed(table, file))
    };
    let purges = goal == Goal::Full && (!state.deletions.is_empty() || files.iter().any(has_dead_rows));
    (purges && count > 0 || files.iter().any(|file| file.level != level)).then(|| Unit { groups: vec![files], level })
}

/// Whether the options that keep the top level fresh call for merging all runs.
fn is_full_due(table: &Context, runs: &[SortedRun], top: i32) -> bool {
    let options = &table.options;
    let size = |below: i32| runs.iter().filter(|run| run.level < below).map(|run| run.size).sum::<u128>();
    let is_stale = |interval| {
        let on_top = runs.iter().filter(|run| run.level == top).flat_map(|run| &run.files);
        on_top.filter_map(|file| file.created_at()).max() < Some(table.now().saturating_sub(millis(interval)))
    };
    runs.len() > 1
        && (options.optimization_interval.is_some_and(is_stale)
            || options.total_size_threshold.is_some_and(|least| size(i32::MAX) < least.0 as u128)
            || options.incremental_size_threshold.is_some_and(|most| size(top) > most.0 as u128))
}

/// How many of the newest runs to merge.
fn routine_count(table: &Context, runs: &[SortedRun]) -> Option<usize> {
    let options = &table.options;
    let size = |count: usize| runs[..count].iter().map(|run| run.size).sum::<u128>();
    let with_similar = |mut count: usize| {
        let mut total = size(count);
        while let Some(next) =
            runs.get(count).filter(|next| total * (100 + options.size_ratio as u128) >= 100 * next.size)
        {
            (total, count) = (total + next.size, count + 1);
        }
        count
    };
    let trigger = options.compaction_trigger.max(1);
    if runs.len() >= trigger.max(2) {
        if 100 * size(runs.len() - 1) > options.size_amplification as u128 * runs[runs.len() - 1].size {
            return Some(runs.len());
        } else if with_similar(1) > 1 {
            return Some(with_similar(1));
        } else if runs.len() > trigger {
            return Some(with_similar(runs.len() - trigger + 1));
        }
    }
    let forced = runs.first().is_some_and(|run| run.level == 0) && (options.uses_lookup() || options.force_up_level_0);
    forced.then(|| with_similar(runs.partition_point(|run| run.level <= 1)))
}
