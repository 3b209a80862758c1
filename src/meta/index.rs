//! The index manifest: a snapshot's whole list of hash indexes and deletion vectors.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::records::{read_cached, write_cached};
use super::{BucketId, Context, Partition, Snapshot, avro, checksum};
use crate::error::Result;
use crate::storage::path_of;

pub const HASH: &str = "HASH";
pub const DELETION_VECTORS: &str = "DELETION_VECTORS";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IndexFile {
    #[serde(rename = "_VERSION")]
    version: i32,
    /// Always 0, an addition.
    #[serde(rename = "_KIND")]
    kind: i32,
    #[serde(rename = "_PARTITION")]
    pub partition: Partition,
    #[serde(rename = "_BUCKET")]
    pub bucket: i32,
    #[serde(rename = "_INDEX_TYPE")]
    pub index_type: String,
    #[serde(rename = "_FILE_NAME")]
    pub name: String,
    #[serde(rename = "_FILE_SIZE")]
    pub size: i64,
    #[serde(rename = "_ROW_COUNT")]
    pub rows: i64,
    #[serde(rename = "_DELETIONS_VECTORS_RANGES")]
    pub ranges: Option<Vec<VectorRange>>,
    #[serde(rename = "_EXTERNAL_PATH")]
    pub external_path: Option<String>,
}

/// Where one data file's deletion vector lies in an index file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VectorRange {
    #[serde(rename = "f0")]
    pub data_file: String,
    #[serde(rename = "f1")]
    pub offset: i32,
    #[serde(rename = "f2")]
    pub length: i32,
    #[serde(rename = "_CARDINALITY")]
    pub deleted_rows: Option<i64>,
}

impl IndexFile {
    pub(super) fn write(
        table: &Context,
        bucket: &BucketId,
        index_type: &str,
        bytes: &[u8],
        rows: usize,
    ) -> Result<IndexFile> {
        let file = IndexFile {
            version: 1,
            kind: 0,
            partition: bucket.partition.clone(),
            bucket: bucket.bucket,
            index_type: index_type.into(),
            name: checksum::new_name(table, "index-", bytes),
            size: bytes.len() as i64,
            rows: rows as i64,
            ranges: None,
            external_path: None,
        };
        table.store.put(&file.path(table)?, bytes).map(|()| file)
    }

    pub fn is_known(&self) -> bool {
        [HASH, DELETION_VECTORS].contains(&&*self.index_type)
    }

    pub fn bucket_id(&self) -> BucketId {
        BucketId { partition: self.partition.clone(), bucket: self.bucket }
    }

    pub fn path(&self, table: &Context) -> Result<String> {
        Ok(match &self.external_path {
            Some(url) => path_of(url)?,
            None if table.options.index_beside_data => {
                format!("{}/{}", table.bucket_dir(&self.bucket_id())?, self.name)
            }
            None => format!("{}/index/{}", table.paths.root, self.name),
        })
    }
}

pub fn read(table: &Context, snapshot: Option<&Snapshot>) -> Result<Arc<Vec<IndexFile>>> {
    snapshot
        .and_then(|snapshot| snapshot.index_manifest.as_ref())
        .map_or(Ok(Arc::default()), |name| read_named(table, name))
}

pub fn read_named(table: &Context, name: &str) -> Result<Arc<Vec<IndexFile>>> {
    read_cached(table, name, None)
}

/// Gives the new manifest's name.
pub fn write(table: &Context, files: Vec<IndexFile>) -> Result<String> {
    // Other indexes have fields that a rewrite would lose.
    if let Some(other) = files.iter().find(|file| !file.is_known()) {
        return Err(err!(Unsupported, "Forebay cannot write a table with a '{}' index", other.index_type));
    }
    let memory =
        files.iter().map(|file| size_of::<IndexFile>() + 128 * (1 + file.ranges.as_ref().map_or(0, Vec::len))).sum();
    Ok(write_cached(table, "index-manifest-", &avro::INDEX_MANIFEST, files, memory)?.0)
}
