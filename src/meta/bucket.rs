//! The files of one bucket, and the rule for when a compaction still applies to them. Writers and committers share
//! the rule, so a writer can tell what will become of a compaction that it has handed over.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::{Context, DataFile, Files, IndexFile, Partition};
use crate::error::Result;
use crate::types::{Row, binary_row};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BucketId {
    pub partition: Partition,
    pub bucket: i32,
}

#[derive(Clone, Debug, Default)]
pub struct BucketState {
    /// In the order in which they were added.
    pub files: Files,
    /// The bucket count that the files were written with.
    pub total_buckets: Option<i32>,
    pub hash_index: Option<IndexFile>,
    pub deletions: Vec<IndexFile>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Compaction {
    /// The [`BucketState::basis`] that it started from.
    pub basis: u64,
    pub before: Files,
    pub after: Files,
    pub changelog: Files,
    /// The bucket's whole list of deletion-vector files, if that changes.
    pub deletions: Option<Vec<IndexFile>>,
}

impl DataFile {
    /// The least and the greatest key.
    pub fn key_range(&self, table: &Context) -> Result<(Row, Row)> {
        let decode =
            |key| binary_row::deserialize(key, &table.shape.key.kinds).map_err(|error| error.within(&self.name));
        Ok((decode(&self.min_key)?, decode(&self.max_key)?))
    }

    pub fn overlaps(&self, other: &DataFile, table: &Context) -> Result<bool> {
        let (mine, theirs) = (self.key_range(table)?, other.key_range(table)?);
        Ok(mine.0 <= theirs.1 && theirs.0 <= mine.1)
    }
}

impl BucketState {
    pub fn next_sequence(&self) -> i64 {
        self.files.iter().map(|file| file.max_sequence + 1).max().unwrap_or(0)
    }

    /// A fingerprint of what a compaction may rely on without taking it as input: upper levels and deletion vectors.
    pub fn basis(&self) -> u64 {
        let upper = self.files.iter().filter(|file| file.level > 0).map(|file| file.identity());
        let named = upper.chain(self.deletions.iter().map(|file| (&*file.name, 0)));
        named
            .map(|(name, level)| u64::from(crc32fast::hash(name.as_bytes())) * (2 * u64::from(level as u16) + 1))
            .fold(0, u64::wrapping_add)
    }

    /// Applies the compaction, unless another writer has changed what it took or relied on.
    pub fn apply(&mut self, table: &Context, compaction: &Compaction) -> Result<bool> {
        let taken: HashSet<_> = compaction.before.iter().map(|file| file.identity()).collect();
        let rest: Files = self.files.iter().filter(|file| !taken.contains(&file.identity())).cloned().collect();
        if self.basis() != compaction.basis || rest.len() + taken.len() != self.files.len() {
            return Ok(false);
        }
        // Level 0 must stay newer than what leaves it.
        for left in rest.iter().filter(|file| file.level == 0 && table.shape.keyed()) {
            for moved in
                compaction.before.iter().filter(|file| file.level == 0 && file.max_sequence >= left.min_sequence)
            {
                if moved.overlaps(left, table)? {
                    return Ok(false);
                }
            }
        }
        self.files = rest.into_iter().chain(compaction.after.iter().cloned()).collect();
        if let Some(deletions) = &compaction.deletions {
            self.deletions.clone_from(deletions);
        }
        Ok(true)
    }
}

impl Compaction {
    /// The paths of the files that it wrote, which leaves out those that it only promoted.
    pub fn written(&self, table: &Context, bucket: &BucketId) -> Vec<Result<String>> {
        let taken: HashSet<_> = self.before.iter().map(|file| &file.name).collect();
        let files = self.after.iter().filter(|file| !taken.contains(&file.name)).chain(&self.changelog);
        let indexes = self.deletions.iter().flatten().map(|file| file.path(table));
        files.map(|file| table.file_path(bucket, file)).chain(indexes).collect()
    }

    /// Folds in the compaction that followed this one, and gives the paths of the files that only passed between them.
    pub fn extend(&mut self, next: Compaction, table: &Context, bucket: &BucketId) -> Vec<Result<String>> {
        let mut passed = Vec::new();
        for file in next.before {
            let Some(index) = self.after.iter().position(|mine| mine.identity() == file.identity()) else {
                self.before.push(file);
                continue;
            };
            self.after.remove(index);
            if !self.before.iter().chain(&next.after).any(|other| other.name == file.name) {
                passed.push(table.file_path(bucket, &file));
            }
        }
        self.after.extend(next.after);
        self.changelog.extend(next.changelog);
        if let Some(deletions) = next.deletions {
            passed.extend(self.deletions.replace(deletions).into_iter().flatten().map(|file| file.path(table)));
        }
        passed
    }
}
