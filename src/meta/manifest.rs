//! Manifests, which add and delete files, and the lists of them that a snapshot names.

use std::sync::Arc;

use hashlink::LinkedHashMap;
use serde::{Deserialize, Serialize};

use super::records::{read_cached, read_records, write_cached};
use super::{BucketId, Context, DataFile, Partition, Snapshot, Stats, avro};
use crate::error::Result;
use crate::expr::{Bounds, Expr};

pub(super) const VERSION: i32 = 2;
const ADD: i32 = 0;
const DELETE: i32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    #[serde(rename = "_VERSION")]
    version: i32,
    #[serde(rename = "_KIND")]
    kind: i32,
    #[serde(rename = "_PARTITION")]
    pub partition: Partition,
    #[serde(rename = "_BUCKET")]
    pub bucket: i32,
    #[serde(rename = "_TOTAL_BUCKETS")]
    pub total_buckets: i32,
    #[serde(rename = "_FILE")]
    pub file: Arc<DataFile>,
}

/// What a deletion must share with an addition to undo it.
#[derive(Clone)]
pub struct EntryKey(Entry);

impl EntryKey {
    fn parts(&self) -> impl std::hash::Hash + Eq {
        let Entry { partition, bucket, file, .. } = &self.0;
        (file.identity(), partition, bucket, &file.extra_files, &file.embedded_index, &file.external_path)
    }
}

impl std::hash::Hash for EntryKey {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.file.identity().hash(state);
    }
}

impl PartialEq for EntryKey {
    fn eq(&self, other: &EntryKey) -> bool {
        self.parts() == other.parts()
    }
}

impl Eq for EntryKey {}

impl Entry {
    pub fn add(bucket: &BucketId, total_buckets: i32, file: &Arc<DataFile>) -> Entry {
        Entry {
            version: VERSION,
            kind: ADD,
            partition: bucket.partition.clone(),
            bucket: bucket.bucket,
            total_buckets,
            file: file.clone(),
        }
    }

    pub fn into_delete(self) -> Entry {
        Entry { kind: DELETE, ..self }
    }

    pub fn is_add(&self) -> bool {
        self.kind == ADD
    }

    pub fn bucket_id(&self) -> BucketId {
        BucketId { partition: self.partition.clone(), bucket: self.bucket }
    }

    pub fn key(&self) -> EntryKey {
        EntryKey(self.clone())
    }

    pub(super) fn memory(&self) -> usize {
        size_of::<Entry>() + self.partition.0.len() + self.file.memory()
    }
}

/// A manifest list's line for one manifest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    #[serde(rename = "_VERSION")]
    pub version: i32,
    #[serde(rename = "_FILE_NAME")]
    pub name: String,
    #[serde(rename = "_FILE_SIZE")]
    pub size: i64,
    #[serde(rename = "_NUM_ADDED_FILES")]
    pub added: i64,
    #[serde(rename = "_NUM_DELETED_FILES")]
    pub deleted: i64,
    #[serde(rename = "_PARTITION_STATS")]
    pub partition_stats: Stats,
    #[serde(rename = "_SCHEMA_ID")]
    pub schema_id: i64,
    #[serde(rename = "_MIN_BUCKET")]
    pub min_bucket: Option<i32>,
    #[serde(rename = "_MAX_BUCKET")]
    pub max_bucket: Option<i32>,
    #[serde(rename = "_MIN_LEVEL")]
    pub min_level: Option<i32>,
    #[serde(rename = "_MAX_LEVEL")]
    pub max_level: Option<i32>,
    /// Indexes that Java keeps beside the manifest, and can do without.
    #[serde(rename = "_EXTRA_FILES", skip_serializing)]
    pub sidecars: Option<Vec<String>>,
}

impl Manifest {
    /// Its own name, and those of the files beside it.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.sidecars.iter().flatten().chain([&self.name])
    }

    pub fn entries(&self) -> i64 {
        self.added + self.deleted
    }

    pub fn may_match(&self, table: &Context, filter: &Expr) -> bool {
        let columns = &table.shape.partition;
        let bounds = |index: usize| self.partition_stats.bounds(index, &columns.kinds[index], None);
        filter.may_match(&|column| columns.position(column).map_or(Bounds::UNKNOWN, bounds))
    }

    /// Visits the entries in order. A manifest that is too large to cache is never whole in memory.
    pub fn visit(&self, table: &Context, visit: &mut dyn FnMut(&Entry) -> Result<()>) -> Result<()> {
        table.cancel.check()?;
        let (path, cache) = (table.paths.manifest(&self.name), &table.runtime.cache);
        let key = table.store.cache_key(&path)?;
        if let Some(entries) = cache.get::<Vec<Entry>>(&key) {
            return entries.iter().try_for_each(visit);
        }
        let (mut kept, mut bytes, mut count) = (Some(Vec::new()), 0, 0);
        read_records(table, &path, Some(self.size), &mut |entry: Entry| {
            ensure!(
                entry.version == VERSION,
                Unsupported,
                "{path} has version {}, which Forebay cannot read",
                entry.version
            );
            ensure!(
                [ADD, DELETE].contains(&entry.kind),
                Corrupt,
                "{path} is corrupt: an entry has kind {}",
                entry.kind
            );
            visit(&entry)?;
            (bytes, count) = (bytes + entry.memory(), count + 1);
            kept.take_if(|_| !cache.admits(bytes));
            kept.iter_mut().for_each(|kept| kept.push(entry.clone()));
            Ok(())
        })?;
        ensure!(
            count == self.entries(),
            Corrupt,
            "{path} is corrupt: it has {count} of its {} entries",
            self.entries()
        );
        kept.into_iter().for_each(|entries| cache.put(&key, Arc::new(entries), bytes));
        Ok(())
    }
}

/// Visits the entries of some manifests in order. Those on a distant store are fetched many at a time.
pub fn visit_all<'a>(
    table: &Context,
    manifests: impl IntoIterator<Item = &'a Manifest>,
    visit: &mut dyn FnMut(&Entry) -> Result<()>,
) -> Result<()> {
    let (table, manifests) = (&*table.pipelined(), Vec::from_iter(manifests));
    let largest = manifests.iter().map(|manifest| manifest.size as usize).fold(1, usize::max);
    manifests.chunks((table.runtime.network.block_bytes / 2 / largest).max(1)).try_for_each(|some| {
        let _fetched = table.expect(|| some.iter().filter_map(|manifest| table.ask_records::<Entry>(&manifest.name)));
        some.iter().try_for_each(|manifest| manifest.visit(table, visit))
    })
}

/// Visits the entries of a manifest that no list need name.
pub fn visit_named(table: &Context, name: &str, visit: &mut dyn FnMut(Entry) -> Result<()>) -> Result<()> {
    read_records(table, &table.paths.manifest(name), None, visit)
}

/// `size` is the size that a snapshot records for the list.
pub fn read_list(table: &Context, name: &str, size: Option<i64>) -> Result<Arc<Vec<Manifest>>> {
    read_cached(table, name, size)
}

pub fn write_list(table: &Context, manifests: Vec<Manifest>) -> Result<(String, i64)> {
    let memory = manifests.iter().map(|manifest| size_of::<Manifest>() + 128 + manifest.partition_stats.memory()).sum();
    write_cached(table, "manifest-list-", &avro::MANIFEST_LIST, manifests, memory)
}

/// The files of a snapshot that `keep` accepts, in the order in which they were added. `filter` prunes manifests by
/// their partitions. `keep` must not look at statistics, which a deletion may lack.
pub fn live_entries(
    table: &Context,
    snapshot: &Snapshot,
    filter: &Expr,
    keep: &mut dyn FnMut(&Entry) -> Result<bool>,
) -> Result<Vec<Entry>> {
    let mut live = LinkedHashMap::new();
    visit_all(
        table,
        snapshot.manifests(table)?.iter().filter(|manifest| manifest.may_match(table, filter)),
        &mut |entry| {
            if !entry.is_add() {
                live.remove(&entry.key());
            } else if keep(entry)? {
                live.insert(entry.key(), ());
            }
            Ok(())
        },
    )?;
    Ok(live.into_iter().map(|(EntryKey(entry), ())| entry).collect())
}

/// All entries of some manifests, in order.
pub fn all_entries(table: &Context, manifests: &[Manifest]) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    visit_all(table, manifests, &mut |entry| {
        entries.push(entry.clone());
        Ok(())
    })?;
    Ok(entries)
}
