//! Splits a bucket's files into sections whose keys do not overlap, and each section into the fewest sorted runs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use crate::error::Result;
use crate::meta::{Context, DataFile, Files};
use crate::types::Row;

pub struct Section {
    /// Oldest first.
    pub files: Files,
    /// Each run's files in key order, as indexes into `files`.
    pub runs: Vec<Vec<usize>>,
}

impl Section {
    /// Whether a newer file's version of a key always has the greater sequence number.
    pub fn is_in_sequence(&self) -> bool {
        let runs = self.files.chunk_by(|a, b| a.level == b.level && a.level > 0);
        let ends = runs.map(|run| {
            (run.iter().map(|file| file.min_sequence).min(), run.iter().map(|file| file.max_sequence).max())
        });
        ends.is_sorted_by(|older, newer| older.1 < newer.0)
    }

    pub fn rows(&self) -> i64 {
        self.files.iter().map(|file| file.rows).sum()
    }
}

struct Ranged<'a> {
    min: Row,
    max: Row,
    file: &'a Arc<DataFile>,
}

/// The sections in key order.
pub fn sections(table: &Context, files: &[Arc<DataFile>]) -> Result<Vec<Section>> {
    let ranged = |file| DataFile::key_range(Arc::as_ref(file), table).map(|(min, max)| Ranged { min, max, file });
    let mut files = files.iter().map(ranged).collect::<Result<Vec<_>>>()?;
    files.sort_by(|a, b| (&a.min, &a.max).cmp(&(&b.min, &b.max)));
    let (mut sections, mut rest) = (Vec::new(), &files[..]);
    while let Some(first) = rest.first() {
        let mut end = &first.max;
        let mut length = 1;
        while let Some(next) = rest.get(length).filter(|next| next.min <= *end) {
            end = end.max(&next.max);
            length += 1;
        }
        sections.push(section(&rest[..length]));
        rest = &rest[length..];
    }
    Ok(sections)
}

fn section(by_key: &[Ranged<'_>]) -> Section {
    let mut by_age = Vec::from_iter(0..by_key.len());
    by_age.sort_by_key(|index| by_key[*index].file.age());
    let mut ages = vec![0; by_key.len()];
    by_age.iter().enumerate().for_each(|(age, index)| ages[*index] = age);

    let mut runs: Vec<Vec<usize>> = Vec::new();
    let mut ends: BinaryHeap<Reverse<(&Row, usize)>> = BinaryHeap::new();
    for (file, age) in by_key.iter().zip(ages) {
        let free = ends.peek().is_some_and(|Reverse((end, _))| **end < file.min).then(|| ends.pop()).flatten();
        let run = free.map_or(runs.len(), |Reverse((_, run))| run);
        runs.resize(runs.len().max(run + 1), Vec::new());
        runs[run].push(age);
        ends.push(Reverse((&file.max, run)));
    }
    Section { files: by_age.iter().map(|index| by_key[*index].file.clone()).collect(), runs }
}
