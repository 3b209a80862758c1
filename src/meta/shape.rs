//! What a schema and its options imply: which columns partition, order and bucket the rows.

use super::Schema;
use crate::error::Result;
use crate::options::TableOptions;
use crate::types::{Kind, find_column};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bucketing {
    /// By the hash of the bucket key, into this many.
    Fixed(i32),
    /// By an index of key hashes in each partition.
    Dynamic,
    /// A key may move between partitions, so an index of whole keys is built from the data.
    CrossPartition,
    /// An append table with everything in bucket 0.
    None,
}

/// Some of a table's columns.
#[derive(Clone, Debug, Default)]
pub struct Columns {
    pub indexes: Vec<usize>,
    pub kinds: Vec<Kind>,
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub partition: Columns,
    /// The primary key without the partition columns: the order of rows in a bucket. Empty for an append table.
    pub key: Columns,
    pub bucket_key: Columns,
    pub bucketing: Bucketing,
}

impl Columns {
    fn find(schema: &Schema, what: &str, names: &[String]) -> Result<Columns> {
        let mut columns = Columns::default();
        for name in names {
            let index = find_column(&schema.fields, name).map_err(|error| error.within(what))?;
            let kind = schema.fields[index].kind();
            ensure!(!columns.indexes.contains(&index), Invalid, "{what} names column '{name}' twice");
            ensure!(!kind.is_nested(), Invalid, "{what} cannot hold column '{name}' of type {kind}");
            columns.indexes.push(index);
            columns.kinds.push(kind.clone());
        }
        Ok(columns)
    }

    /// Where the table's column is among these.
    pub fn position(&self, column: usize) -> Option<usize> {
        self.indexes.iter().position(|index| *index == column)
    }
}

impl Shape {
    pub fn new(schema: &Schema, options: &TableOptions) -> Result<Shape> {
        let (primary, partition) = (&schema.primary_keys, &schema.partition_keys);
        let trimmed: Vec<String> = primary.iter().filter(|name| !partition.contains(name)).cloned().collect();
        ensure!(
            primary.is_empty() == trimmed.is_empty(),
            Invalid,
            "'primary-key' needs a column that is not in 'partition'"
        );
        let bucket_key = if options.bucket_key.0.is_empty() { &trimmed } else { &options.bucket_key.0 };
        let bucketing = match options.bucket {
            -1 if primary.is_empty() => Bucketing::None,
            -1 if partition.iter().all(|name| primary.contains(name)) => Bucketing::Dynamic,
            -1 => Bucketing::CrossPartition,
            buckets @ 1.. => Bucketing::Fixed(buckets),
            other => return Err(err!(Invalid, "option 'bucket' is {other}, but must be -1 or above 0")),
        };
        Ok(Shape {
            partition: Columns::find(schema, "'partition'", partition)?,
            key: Columns::find(schema, "'primary-key'", &trimmed)?,
            bucket_key: Columns::find(schema, "'bucket-key'", bucket_key)?,
            bucketing,
        })
    }

    pub fn keyed(&self) -> bool {
        !self.key.indexes.is_empty()
    }
}
