//! Compacts files of a table with a primary key into one level. A file that overlaps nothing and owes nothing is
//! promoted: it changes level without being rewritten.

use std::sync::Arc;

use super::rewrite::{Rules, rewrite};
use super::{Job, Lifetime, is_small, universal};
use crate::datafile::changes_format;
use crate::error::Result;
use crate::merge::{Merger, Section, sections};
use crate::meta::{DataFile, Files};
use crate::options::ChangelogProducer;

pub fn compact(job: &mut Job<'_>, files: &Files, level: i32) -> Result<()> {
    let table = job.bucket.table.clone();
    let at_top = level == universal::top_level(&table, job.state);
    let mut older = Vec::from_iter(job.state.files.iter().filter(|file| file.level > level).cloned());
    older.sort_by_key(|file| file.level);
    let rules = Rules {
        merger: Merger::whole(&table)?,
        level,
        lifetime: Lifetime::new(&table)?,
        drops_retractions: older.is_empty() || table.options.deletion_vectors,
        announces_top: at_top && table.options.changelog_producer == ChangelogProducer::FullCompaction,
        older,
    };
    let mut small = Vec::new();
    for section in sections(&table, files)? {
        if matches!(&section.files[..], [file] if !is_small(&table, file.size)) {
            finish(job, &rules, std::mem::take(&mut small))?;
            finish(job, &rules, vec![section])?;
        } else {
            small.push(section);
        }
    }
    finish(job, &rules, small)
}

/// Rewrites neighbouring sections together, unless they are one file that can be promoted.
fn finish(job: &mut Job<'_>, rules: &Rules, sections: Vec<Section>) -> Result<()> {
    let files: Files = sections.iter().flat_map(|section| section.files.clone()).collect();
    match &files[..] {
        [] => {}
        [file] if !must_rewrite(job, rules, file) => {
            if file.level != rules.level {
                if rules.announces_top || rules.looks_up(&job.bucket.table, file.level) {
                    rewrite(job, rules, &sections, false)?;
                }
                job.result.before.push(file.clone());
                job.result.after.push(Arc::new(DataFile { level: rules.level, ..DataFile::clone(file) }));
            }
        }
        _ => {
            let after = rewrite(job, rules, &sections, true)?;
            job.replace(files, after)?;
        }
    }
    Ok(())
}

fn must_rewrite(job: &Job<'_>, rules: &Rules, file: &DataFile) -> bool {
    let has_dead_rows = rules.drops_retractions && file.may_hold_retractions()
        || rules.older.is_empty() && job.vectors.contains_key(&file.name);
    let takes_in_older =
        rules.looks_up(&job.bucket.table, file.level) && !rules.merger.newest_wins() && !rules.older.is_empty();
    has_dead_rows
        || takes_in_older
        || rules.lifetime.may_have_passed(&job.bucket.table, file)
        || changes_format(&job.bucket.table, file.level, rules.level)
}
