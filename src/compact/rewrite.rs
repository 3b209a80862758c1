//! Merges sections window by window into data files, a changelog and deletion vectors.
//!
//! On a table that uses lookup, keys that are leaving level 0 are first joined with the older levels, so that the
//! merge sees each key's stored row.

use std::sync::Arc;

use super::{Job, Lifetime};
use crate::datafile::{DataWriter, Purpose, Role};
use crate::error::Result;
use crate::expr::Expr;
use crate::merge::changelog::{self, Changes};
use crate::merge::{Groups, Merger, Origin, Section, Versions, stored_version};
use crate::meta::{Context, Files};
use crate::options::{ChangelogProducer, MergeEngine};
use crate::read::Probe;
use crate::runtime::in_parallel;

pub struct Rules {
    pub merger: Merger,
    pub level: i32,
    pub lifetime: Lifetime,
    /// The files above the output level, newest level first.
    pub older: Files,
    pub drops_retractions: bool,
    /// Whether the difference from the old top level is the changelog.
    pub announces_top: bool,
}

impl Rules {
    pub fn looks_up(&self, table: &Context, level: i32) -> bool {
        level == 0 && table.options.uses_lookup()
    }
}

/// Gives the data files, unless only the changelog and the vectors are wanted.
pub fn rewrite(job: &mut Job<'_>, rules: &Rules, sections: &[Section], writes_data: bool) -> Result<Files> {
    let table = job.bucket.table.clone();
    let mut data = DataWriter::new(&table, &job.bucket.id, Role::Compaction(rules.level))?;
    let mut changelog = DataWriter::new(&table, &job.bucket.id, Role::Changelog)?;
    // A file that is promoted holds no version whose time has passed.
    let lasting = Arc::new(if writes_data { rules.lifetime.lasting.clone() } else { Expr::TRUE });
    for section in sections {
        let looks_up = section.files.iter().any(|file| rules.looks_up(&table, file.level));
        let mut windows = job.bucket.windows(section, &rules.merger, &lasting, Purpose::Versions)?;
        while let Some(mut versions) = windows.next_window()? {
            let (mut picks, changes) = merge(job, rules, &mut versions, looks_up, writes_data)?;
            if rules.drops_retractions {
                versions.drop_retractions(&mut picks);
            }
            let data = writes_data.then_some((&mut data, &picks, None));
            let changes = (&mut changelog, &changes.picks, Some(&changes.kinds[..]));
            in_parallel(data.into_iter().chain([changes]), |(writer, picks, kinds)| {
                writer.write_picks(&versions, picks, kinds)
            })?;
        }
    }
    job.result.changelog.extend(changelog.finish()?);
    data.finish()
}

/// One window's rows, and its changes.
fn merge(
    job: &mut Job<'_>,
    rules: &Rules,
    versions: &mut Versions<'_>,
    looks_up: bool,
    writes_data: bool,
) -> Result<(Vec<u32>, Changes)> {
    let (table, merger) = (job.bucket.table.clone(), &rules.merger);
    let mut groups = merger.group(versions)?;
    let own = versions.len() as u32;
    if looks_up {
        groups = join_older(job, rules, versions, groups)?;
    }
    // A promoted file keeps its rows as they are, and so must their changelog.
    let mut picks = merger.merge(versions, &groups, looks_up && writes_data)?;
    let first_row = table.options.merge_engine == MergeEngine::FirstRow;
    let merged = groups.iter().zip(picks.iter().copied());
    let changes = if looks_up && table.options.changelog_producer == ChangelogProducer::Lookup {
        let changed = merged.filter(|(group, _)| group.iter().any(|row| versions.origin(*row).level == 0));
        let pairs = changed.map(|(group, after)| (stored_version(versions, group), Some(after)));
        changelog::diff(&table, versions, pairs.filter(|(before, _)| !first_row || before.is_none()))?
    } else if rules.announces_top {
        let on_top = |group: &[u32]| group.iter().copied().find(|row| versions.origin(*row).level == rules.level);
        let changed = merged.filter(|(group, _)| group.len() > 1 || on_top(group).is_none());
        changelog::diff(&table, versions, changed.map(|(group, after)| (on_top(group), Some(after))))?
    } else {
        Changes::default()
    };
    if first_row {
        // A key that an older level has keeps the row there.
        picks = groups
            .iter()
            .zip(picks)
            .filter(|(group, _)| group.iter().all(|row| *row < own))
            .map(|(_, pick)| pick)
            .collect();
    }
    Ok((picks, changes))
}

/// Adds to each group that has no stored version the one from the newest older level that has its key, and marks
/// that as deleted if the table keeps deletion vectors.
fn join_older(job: &mut Job<'_>, rules: &Rules, versions: &mut Versions<'_>, groups: Groups) -> Result<Groups> {
    let (table, merger) = (job.bucket.table.clone(), &rules.merger);
    let options = &table.options;
    let lacking = groups.iter().enumerate().filter(|(_, group)| stored_version(versions, group).is_none());
    let (group_of, rows): (Vec<usize>, Vec<u32>) = lacking.map(|(index, group)| (index, group[0])).unzip();
    let needs_values = options.changelog_producer == ChangelogProducer::Lookup || !merger.newest_wins();
    if rows.is_empty() || rules.older.is_empty() || !(needs_values || options.deletion_vectors) {
        return Ok(groups);
    }
    let keys = versions.take(&merger.keys, &rows)?.columns;
    let fields = if needs_values { merger.fields.clone() } else { Merger::new(&table, [])?.fields };
    let probe = Probe { bucket: &job.bucket, fields: &fields };
    let (mut wanted, mut joined) = (Vec::from_iter(0..rows.len() as u32), vec![None; groups.len()]);
    for level in rules.older.chunk_by(|a, b| a.level == b.level) {
        let found = in_parallel(level, |file| probe.find(file, &keys, &wanted))?;
        let mut is_found = vec![false; rows.len()];
        for (file, found) in
            level.iter().zip(found).flat_map(|(file, found)| found.into_iter().map(move |found| (file, found)))
        {
            found.matches.iter().for_each(|(key, _)| is_found[*key as usize] = true);
            if options.deletion_vectors && options.merge_engine != MergeEngine::FirstRow {
                job.vectors
                    .entry(file.name.clone())
                    .or_default()
                    .extend(found.matches.iter().map(|(_, position)| *position));
                job.vectors_changed = true;
            }
            if needs_values {
                found
                    .matches
                    .iter()
                    .zip(versions.len() as u32..)
                    .for_each(|((key, _), row)| joined[group_of[*key as usize]] = Some(row));
                versions.add_stored(found.rows, Origin { level: file.level, file: 0 });
            }
        }
        wanted.retain(|key| !is_found[*key as usize]);
    }
    let mut groups = groups.rebuild(|index, group, rows| rows.extend(joined[index].iter().chain(group)));
    merger.order(versions, &mut groups).map(|()| groups)
}
