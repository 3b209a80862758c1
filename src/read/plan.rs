//! Turns a snapshot into splits, leaving out the partitions, buckets and files that a filter rules out.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::{Mode, Split};
use crate::datafile::may_match;
use crate::error::Result;
use crate::expr::Expr;
use crate::merge::{Merger, sections};
use crate::meta::{
    BucketId, Bucketing, Context, DataFile, Entry, Files, Manifest, Partition, Snapshot, deletions, index, manifest,
};
use crate::options::{MergeEngine, TableOptions};
use crate::types::{Row, binary_row};

/// Beyond this many keys, a filter is taken to touch every bucket.
const MOST_BUCKET_KEYS: usize = 10_000;

/// Decides which entries lie in a partition and bucket that can hold a passing row.
pub struct Selector<'a> {
    table: &'a Context,
    filter: &'a Expr,
    partitions: HashMap<Partition, bool>,
    /// The hashes of the only bucket keys that pass, if the filter lists them.
    hashes: Option<Vec<i32>>,
    /// For each bucket count met, the buckets of those hashes.
    buckets: HashMap<i32, HashSet<i32>>,
}

impl<'a> Selector<'a> {
    pub fn new(table: &'a Context, filter: &'a Expr) -> Selector<'a> {
        Selector {
            table,
            filter,
            partitions: HashMap::default(),
            hashes: bucket_key_hashes(table, filter),
            buckets: HashMap::default(),
        }
    }

    pub fn keeps(&mut self, entry: &Entry) -> Result<bool> {
        if !self.partitions.contains_key(&entry.partition) {
            let possible = !entry.partition.narrow(self.table, self.filter)?.is_false();
            self.partitions.insert(entry.partition.clone(), possible);
        }
        let total = entry.total_buckets;
        let in_bucket = self.hashes.as_ref().filter(|_| total > 0).is_none_or(|hashes| {
            let buckets = || hashes.iter().map(|hash| binary_row::bucket_of(*hash, total)).collect();
            self.buckets.entry(total).or_insert_with(buckets).contains(&entry.bucket)
        });
        Ok(in_bucket && self.partitions[&entry.partition])
    }

    pub fn live(&mut self, snapshot: &Snapshot) -> Result<Vec<Entry>> {
        manifest::live_entries(self.table, snapshot, self.filter, &mut |entry| self.keeps(entry))
    }
}

fn bucket_key_hashes(table: &Context, filter: &Expr) -> Option<Vec<i32>> {
    let key = Some(&table.shape.bucket_key).filter(|_| table.hashes_to_fixed_buckets())?;
    let mut rows: Vec<Row> = vec![Vec::new()];
    for column in &key.indexes {
        let values = filter.values_of(*column).filter(|values| values.len() * rows.len() <= MOST_BUCKET_KEYS)?;
        rows = rows
            .iter()
            .flat_map(|row| values.iter().map(|value| [&row[..], std::slice::from_ref(value)].concat()))
            .collect();
    }
    let mut encoder = binary_row::Encoder::new(&key.kinds);
    Some(rows.into_iter().map(|row| binary_row::hash(encoder.encode(row.into_iter()))).collect())
}

pub struct Planner<'a> {
    pub table: &'a Context,
    pub filter: &'a Expr,
    /// The kind that a follower gives rows. `None` for a scan.
    pub kind: Option<i8>,
}

impl Planner<'_> {
    /// The rows of a snapshot, from the files that `include` accepts.
    pub fn state(&self, snapshot: &Snapshot, include: &dyn Fn(&DataFile) -> bool) -> Result<Vec<Split>> {
        let mut entries = Selector::new(self.table, self.filter).live(snapshot)?;
        entries.retain(|entry| include(&entry.file));
        self.rows_of(entries, snapshot)
    }

    /// The rows that some files hold together, under the deletion vectors of `snapshot`.
    pub fn rows_of(&self, entries: Vec<Entry>, snapshot: &Snapshot) -> Result<Vec<Split>> {
        let (table, options) = (self.table, &self.table.options);
        let indexes = index::read(table, Some(snapshot))?;
        let mut by_bucket: HashMap<BucketId, Vec<_>> = HashMap::default();
        indexes
            .iter()
            .filter(|file| file.ranges.is_some())
            .for_each(|file| by_bucket.entry(file.bucket_id()).or_default().push(file));
        let picks_one = table.shape.keyed() && Merger::new(table, [])?.picks_one();
        // These tables keep each key in one file at most above level 0.
        let disjoint = options.deletion_vectors || options.merge_engine == MergeEngine::FirstRow;

        let mut splits = Vec::new();
        for (bucket, files) in self.by_bucket(entries)? {
            let filter = bucket.partition.narrow(table, self.filter)?;
            let merged = table.shape.keyed() && !(disjoint && files.iter().all(|file| file.level > 0));
            let mut units: Vec<Files> = Vec::new();
            if merged {
                let key_filter = filter.split(&table.shape.key.indexes).0;
                for section in sections(table, &files)? {
                    // Where versions are combined, a row can pass a test that none of them passes.
                    let filter = if picks_one || section.files.len() == 1 { &filter } else { &key_filter };
                    units.extend((!self.matching(section.files.clone(), filter)?.is_empty()).then_some(section.files));
                }
            } else {
                units.extend(self.matching(files, &filter)?.into_iter().map(|file| vec![file]));
            }
            let mut vectors = deletions::locate(by_bucket.remove(&bucket).unwrap_or_default());
            for files in pack(options, units, |file| file.size as usize) {
                let vectors = files.iter().filter_map(|file| vectors.remove_entry(&file.name)).collect();
                let mode = if merged { Mode::Merged } else { Mode::Rows };
                splits.push(Split { bucket: bucket.clone(), mode, kind: self.kind, files, vectors, before: None });
            }
        }
        Ok(splits)
    }

    /// The rows of the files that some manifests add, with their kinds. A bucket's stay in one split, in order.
    pub fn changes(&self, manifests: &[Manifest]) -> Result<Vec<Split>> {
        let mut splits = Vec::new();
        for (bucket, files) in self.by_bucket(self.entries(manifests, true)?)? {
            let files = self.matching(files, self.filter)?;
            let packed = match self.table.shape.bucketing {
                Bucketing::None => {
                    pack(&self.table.options, files.into_iter().map(|file| vec![file]), |file| file.size as usize)
                }
                _ => Vec::from_iter((!files.is_empty()).then_some(files)),
            };
            let split = |files| Split {
                bucket: bucket.clone(),
                mode: Mode::Changes,
                kind: self.kind,
                files,
                vectors: BTreeMap::new(),
                before: None,
            };
            splits.extend(packed.into_iter().map(split));
        }
        Ok(splits)
    }

    /// The additions, or the deletions, of some manifests.
    pub fn entries(&self, manifests: &[Manifest], additions: bool) -> Result<Vec<Entry>> {
        let (mut selector, mut entries) = (Selector::new(self.table, self.filter), Vec::new());
        manifest::visit_all(
            self.table,
            manifests.iter().filter(|manifest| manifest.may_match(self.table, self.filter)),
            &mut |entry| {
                entries.extend((entry.is_add() == additions && selector.keeps(entry)?).then(|| entry.clone()));
                Ok(())
            },
        )?;
        Ok(entries)
    }

    fn matching(&self, files: Files, filter: &Expr) -> Result<Files> {
        files
            .into_iter()
            .filter_map(|file| may_match(self.table, &file, filter).map(|may| may.then_some(file)).transpose())
            .collect()
    }

    /// Buckets in the order of their partitions' values, and the files of each in the order of writing.
    pub(super) fn by_bucket(&self, entries: Vec<Entry>) -> Result<Vec<(BucketId, Files)>> {
        let mut buckets: HashMap<BucketId, Files> = HashMap::default();
        entries.into_iter().for_each(|entry| buckets.entry(entry.bucket_id()).or_default().push(entry.file));
        let mut ordered = BTreeMap::new();
        for (bucket, mut files) in buckets {
            if !self.table.shape.keyed() && self.table.shape.bucketing != Bucketing::None {
                files.sort_by_key(|file| file.min_sequence);
            }
            ordered.insert((bucket.partition.values(self.table)?, bucket), files);
        }
        Ok(ordered.into_iter().map(|((_, bucket), files)| (bucket, files)).collect())
    }
}

/// Fills splits with whole units of files, in order.
pub fn pack<T>(
    options: &TableOptions,
    units: impl IntoIterator<Item = Vec<T>>,
    size_of: fn(&T) -> usize,
) -> Vec<Vec<T>> {
    let (mut packed, mut size) = (Vec::<Vec<T>>::new(), 0);
    for unit in units {
        let weight = unit.iter().map(size_of).sum::<usize>().max(options.open_file_cost.0);
        size += weight;
        match packed.last_mut() {
            Some(split) if size <= options.split_size.0 => split.extend(unit),
            _ => {
                packed.push(unit);
                size = weight;
            }
        }
    }
    packed
}
