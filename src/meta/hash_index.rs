//! A dynamic bucket's index: the hashes of the keys that belong to it, as big-endian integers.

use std::sync::Arc;

use super::{BucketId, Context, IndexFile, checksum, index};
use crate::error::Result;

/// Sorted, without repeats.
#[derive(Default)]
pub struct Hashes(Vec<i32>);

impl Hashes {
    pub fn new(mut hashes: Vec<i32>) -> Hashes {
        hashes.sort_unstable();
        hashes.dedup();
        Hashes(hashes)
    }

    pub fn as_slice(&self) -> &[i32] {
        &self.0
    }

    pub fn union(&self, other: &Hashes) -> Hashes {
        let mut all = [self.as_slice(), other.as_slice()].concat();
        // The stable sort finds the two runs and merges them.
        all.sort();
        all.dedup();
        Hashes(all)
    }

    /// The hashes that `other` has, or those that it lacks.
    pub fn filter_by(&self, other: &Hashes, present: bool) -> Hashes {
        let mut rest = other.as_slice().iter().peekable();
        let mut found = |hash: &i32| {
            while rest.next_if(|other| *other < hash).is_some() {}
            rest.peek() == Some(&hash)
        };
        Hashes(self.0.iter().copied().filter(|hash| found(hash) == present).collect())
    }
}

/// No file means no hashes.
pub fn read(table: &Context, file: Option<&IndexFile>) -> Result<Arc<Hashes>> {
    let Some(file) = file else { return Ok(Arc::default()) };
    let path = file.path(table)?;
    table.runtime.cache.get_or_load(&table.store.cache_key(&path)?, || {
        let bytes = table.store.get(&path)?;
        ensure!(
            bytes.len() as i64 == file.size,
            Corrupt,
            "{path} is corrupt: it has {} of its {} bytes",
            bytes.len(),
            file.size
        );
        checksum::verify(&path, &bytes)?;
        Ok((Hashes::new(bytes.as_chunks().0.iter().map(|hash| i32::from_be_bytes(*hash)).collect()), bytes.len()))
    })
}

pub fn write(table: &Context, bucket: &BucketId, hashes: Arc<Hashes>) -> Result<IndexFile> {
    let words: Vec<[u8; 4]> = hashes.0.iter().map(|hash| hash.to_be_bytes()).collect();
    let file = IndexFile::write(table, bucket, index::HASH, words.as_flattened(), words.len())?;
    table.runtime.cache.put(&table.store.cache_key(&file.path(table)?)?, hashes, 4 * words.len());
    Ok(file)
}
