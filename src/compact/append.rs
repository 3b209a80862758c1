//! Compacts the small files of an append table. Only neighbours are joined, so a bucket's rows keep their order.

use std::sync::Arc;

use super::{Goal, Job, Unit, is_small};
use crate::datafile::{Column, DataWriter, Role};
use crate::error::Result;
use crate::expr::Expr;
use crate::meta::{BucketState, Bucketing, Context, DataFile, Files, deletions};

pub fn pick(table: &Context, state: &BucketState, goal: Goal) -> Option<Unit> {
    let deleted = deletions::locate(state.deletions.iter().filter(|_| goal == Goal::Full));
    let wanted = |file: &Arc<DataFile>| is_small(table, file.size) || deleted.contains_key(&file.name);
    let mut files = state.files.clone();
    if table.shape.bucketing == Bucketing::None {
        files.retain(wanted);
    } else {
        files.sort_by_key(|file| file.min_sequence);
    }
    let neighbours = files.split(|file| !wanted(file));
    let groups: Vec<Files> = match goal {
        Goal::Full => neighbours
            .filter(|files| files.len() > 1 || files.iter().any(|file| deleted.contains_key(&file.name)))
            .map(<[_]>::to_vec)
            .collect(),
        Goal::Routine => neighbours.filter_map(|files| due(table, files)).collect(),
    };
    (!groups.is_empty()).then_some(Unit { groups, level: 0 })
}

/// The newest files, from the first that does not outweigh those after it. Each rewrite of a row then at least
/// doubles the size of its file.
fn due(table: &Context, files: &[Arc<DataFile>]) -> Option<Files> {
    let mut newer: i64 = files.iter().map(|file| file.size).sum();
    let start = files.iter().position(|file| {
        newer -= file.size;
        file.size <= newer
    })?;
    (files.len() - start >= table.options.min_small_files.max(2)).then(|| files[start..].to_vec())
}

pub fn compact(job: &mut Job<'_>, files: Files) -> Result<()> {
    let table = job.bucket.table.clone();
    let mut writer = DataWriter::new(&table, &job.bucket.id, Role::Compaction(0))?;
    writer.next_sequence = files.iter().map(|file| file.min_sequence).min().unwrap_or(0);
    let columns = Vec::from_iter((0..table.schema.fields.len()).map(Column::Field));
    for file in &files {
        job.bucket
            .scan(file, columns.clone(), &Arc::new(Expr::TRUE))?
            .batches()
            .try_for_each(|batch| writer.write(&batch?))?;
    }
    job.replace(files, writer.finish()?)
}
