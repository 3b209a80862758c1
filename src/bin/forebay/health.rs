//! Sums up a table's `$files`: its levels, its small files and the skew of its buckets.

use std::collections::BTreeMap;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{Int32Type, Int64Type};
use forebay::{Layout, Result, Table};
use serde::Serialize;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Amount {
    pub files: u64,
    /// Before any are merged or deleted.
    pub rows: u64,
    pub bytes: u64,
}

#[derive(Default, Serialize)]
pub struct Health {
    pub total: Amount,
    pub partitions: usize,
    pub buckets: usize,
    pub levels: BTreeMap<i32, Amount>,
    /// Those that share their bucket with another small one, and so could be merged.
    pub small_files: u64,
    pub most_sorted_runs: Option<Worst<usize>>,
    /// A bucket's rows over its partition's mean, for the bucket that is the most rows above that.
    pub skew: Option<Worst<f64>>,
}

#[derive(Serialize)]
pub struct Worst<T> {
    pub value: T,
    pub partition: String,
    pub bucket: i32,
}

#[derive(Default)]
struct Bucket {
    levels: BTreeMap<i32, Amount>,
    small_files: u64,
}

type Partitions = BTreeMap<String, BTreeMap<i32, Bucket>>;

impl Amount {
    fn add(&mut self, other: Amount) {
        *self =
            Amount { files: self.files + other.files, rows: self.rows + other.rows, bytes: self.bytes + other.bytes };
    }
}

impl Bucket {
    fn rows(&self) -> u64 {
        self.levels.values().map(|level| level.rows).sum()
    }

    /// Each file on level 0 is a run, and so is each level above it.
    fn sorted_runs(&self) -> usize {
        self.levels.iter().map(|(level, amount)| if *level == 0 { amount.files as usize } else { 1 }).sum()
    }
}

fn add_files(partitions: &mut Partitions, batch: &RecordBatch, layout: &Layout) {
    let names = batch.column(0).as_string::<i32>();
    let [buckets, levels] = [1, 2].map(|index| batch.column(index).as_primitive::<Int32Type>().values());
    let [rows, bytes] = [3, 4].map(|index| batch.column(index).as_primitive::<Int64Type>().values());
    for file in 0..batch.num_rows() {
        let bucket = partitions.entry(names.value(file).into()).or_default().entry(buckets[file]).or_default();
        let amount = Amount { files: 1, rows: rows[file] as u64, bytes: bytes[file] as u64 };
        bucket.levels.entry(levels[file]).or_default().add(amount);
        bucket.small_files += u64::from(amount.bytes < layout.small_file_bytes);
    }
}

impl Health {
    pub fn of(files: &Table, layout: &Layout) -> Result<Health> {
        let (mut scan, mut partitions) = (files.scan(), Partitions::new());
        scan.select(&["partition", "bucket", "level", "record_count", "file_size_in_bytes"])?;
        scan.read()?.try_for_each(|batch| batch.map(|batch| add_files(&mut partitions, &batch, layout)))?;

        let (mut health, mut excess) = (Health { partitions: partitions.len(), ..Health::default() }, -1.0);
        for (partition, buckets) in &partitions {
            let count = buckets.len().max(layout.buckets);
            let mean = buckets.values().map(Bucket::rows).sum::<u64>() as f64 / count as f64;
            for (id, bucket) in buckets {
                health.add(bucket);
                let (runs, rows) = (bucket.sorted_runs(), bucket.rows() as f64);
                if layout.sorted_runs.is_some() && health.most_sorted_runs.as_ref().is_none_or(|most| runs > most.value)
                {
                    health.most_sorted_runs = Some(Worst { value: runs, partition: partition.clone(), bucket: *id });
                }
                if count > 1 && rows - mean > excess {
                    excess = rows - mean;
                    health.skew = Some(Worst { value: rows / mean, partition: partition.clone(), bucket: *id });
                }
            }
        }
        Ok(health)
    }

    fn add(&mut self, bucket: &Bucket) {
        self.buckets += 1;
        self.small_files += if bucket.small_files > 1 { bucket.small_files } else { 0 };
        for (level, amount) in &bucket.levels {
            self.total.add(*amount);
            self.levels.entry(*level).or_default().add(*amount);
        }
    }
}
