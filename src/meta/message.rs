//! What a writer hands to a committer at a checkpoint.

use serde::{Deserialize, Serialize};

use super::envelope::Sealed;
use super::{BucketId, Compaction, Context, Files, IndexFile, Mark};
use crate::error::Result;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub checkpoint: i64,
    /// A snapshot that existed before the message did. If the message has been committed, it is in a later one,
    /// unless the table was rolled back to before this one.
    pub base_snapshot: Mark,
    /// Whether the writer ignored the stored rows, which makes its files fit only to replace them.
    pub overwrite: bool,
    pub changes: Vec<BucketChange>,
    /// Only with cross-partition upsert.
    pub placement: Option<super::Placement>,
}

impl Sealed for Message {
    const TAG: [u8; 4] = *b"FBCM";
    const NAME: &str = "commit message";
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BucketChange {
    pub bucket: BucketId,
    pub total_buckets: i32,
    pub files: Files,
    pub changelog: Files,
    pub hash_index: Option<HashIndexChange>,
    pub compaction: Option<Compaction>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HashIndexChange {
    pub file: IndexFile,
    /// The name of the index that it extends, which is its own if no key was new.
    pub previous: Option<String>,
}

impl HashIndexChange {
    /// Whether the file was written for this change.
    pub fn is_new(&self) -> bool {
        self.previous.as_ref() != Some(&self.file.name)
    }
}

impl Message {
    /// A file by which the message's rows can be recognised. They are committed together or not at all.
    pub fn marker(&self) -> Option<(&BucketId, &super::DataFile)> {
        self.changes.iter().find_map(|change| Some((&change.bucket, &**change.files.first()?)))
    }
}

impl BucketChange {
    pub fn new(bucket: BucketId, total_buckets: i32) -> BucketChange {
        BucketChange {
            bucket,
            total_buckets,
            files: Vec::new(),
            changelog: Vec::new(),
            hash_index: None,
            compaction: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.compaction.is_none()
    }

    /// The paths of all files that were written for it.
    pub fn written(&self, table: &Context) -> Vec<Result<String>> {
        let files = self.files.iter().chain(&self.changelog).map(|file| table.file_path(&self.bucket, file));
        let index = self.hash_index.iter().filter(|index| index.is_new()).map(|index| index.file.path(table));
        files
            .chain(index)
            .chain(self.compaction.iter().flat_map(|compaction| compaction.written(table, &self.bucket)))
            .collect()
    }
}
