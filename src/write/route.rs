//! Works out each row's partition and bucket from its columns, and which of N assigners or writers it belongs to.

use arrow::array::RecordBatch;
use foldhash::HashMap;

use super::input::{Input, UNASSIGNED};
use crate::error::Result;
use crate::meta::{BucketId, Bucketing, Context, Partition};
use crate::types::BUCKET_COLUMN;
use crate::types::binary_row::{self, bucket_of, hash_columns};

pub(super) struct Routes {
    pub partitions: Vec<Partition>,
    /// For each row, its index in `partitions`.
    pub partition_of: Vec<u32>,
    /// For each row, the hash of its bucket key. Empty if the table has none.
    pub hashes: Vec<i32>,
    /// For each row, its bucket, or [`UNASSIGNED`].
    pub buckets: Vec<i32>,
}

impl Routes {
    pub fn new(table: &Context, input: &Input) -> Routes {
        let (shape, rows) = (&table.shape, input.batch.rows);
        let (partitions, partition_of) =
            Partition::of_rows(&shape.partition.kinds, &input.select(&shape.partition), rows);
        let hashes = match shape.bucketing {
            Bucketing::Fixed(2..) | Bucketing::Dynamic => {
                hash_columns(&shape.bucket_key.kinds, &input.select(&shape.bucket_key), rows)
            }
            _ => Vec::new(),
        };
        let buckets = match shape.bucketing {
            Bucketing::Fixed(count @ 2..) => hashes.iter().map(|hash| bucket_of(*hash, count)).collect(),
            Bucketing::Dynamic | Bucketing::CrossPartition => input.buckets().to_vec(),
            _ => vec![0; rows],
        };
        Routes { partitions, partition_of, hashes, buckets }
    }

    /// The rows of each bucket, in order.
    pub fn by_bucket(&self) -> impl Iterator<Item = (BucketId, Vec<u32>)> {
        let mut rows: HashMap<(u32, i32), Vec<u32>> = HashMap::default();
        for ((partition, bucket), row) in self.partition_of.iter().zip(&self.buckets).zip(0..) {
            rows.entry((*partition, *bucket)).or_default().push(row);
        }
        rows.into_iter().map(|((partition, bucket), rows)| {
            (BucketId { partition: self.partitions[partition as usize].clone(), bucket }, rows)
        })
    }

    /// Deals rows out to `count` targets by a number each, starting from a place that their partition sets.
    fn deal(&self, count: u32, numbers: &[i32]) -> Vec<u32> {
        let starts = Vec::from_iter(self.partitions.iter().map(partition_hash));
        self.partition_of
            .iter()
            .zip(numbers)
            .map(|(partition, number)| target(starts[*partition as usize], *number, count))
            .collect()
    }
}

pub(super) fn partition_hash(partition: &Partition) -> i32 {
    binary_row::hash(&partition.0[4..])
}

pub(super) fn target(partition_hash: i32, number: i32, count: u32) -> u32 {
    ((u64::from(partition_hash.unsigned_abs()) + u64::from(number.unsigned_abs())) % u64::from(count)) as u32
}

fn routes(table: &Context, batch: &RecordBatch, count: u32) -> Result<Routes> {
    ensure!(count > 0, Invalid, "rows cannot be routed to 0 targets");
    Ok(Routes::new(table, &Input::new(table, batch)?))
}

/// For each row, which of `count` assigners knows its key.
pub fn to_assigners(table: &Context, batch: &RecordBatch, count: u32) -> Result<Vec<u32>> {
    ensure!(table.shape.bucketing == Bucketing::Dynamic, Invalid, "only a table with dynamic buckets has assigners");
    routes(table, batch, count).map(|routes| routes.deal(count, &routes.hashes))
}

/// For each row, which of `count` writers owns its bucket.
pub fn to_writers(table: &Context, batch: &RecordBatch, count: u32) -> Result<Vec<u32>> {
    let routes = routes(table, batch, count)?;
    match table.shape.bucketing {
        // Any writer will do, so each gets a stretch of the batch.
        Bucketing::None => {
            let (rows, first) = (batch.num_rows() as u64, table.runtime.env.new_id().as_u64_pair().1 >> 32);
            Ok((0..rows).map(|row| ((first + row * u64::from(count) / rows) % u64::from(count)) as u32).collect())
        }
        // One writer holds the index of all keys.
        Bucketing::CrossPartition => Ok(vec![0; batch.num_rows()]),
        _ => {
            let assigned = count == 1 || !routes.buckets.contains(&UNASSIGNED);
            ensure!(
                assigned,
                Invalid,
                "the batch lacks column '{BUCKET_COLUMN}': dynamic buckets go through an assigner first"
            );
            Ok(routes.deal(count, &routes.buckets))
        }
    }
}
