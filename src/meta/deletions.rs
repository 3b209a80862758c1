//! Deletion vectors: for each data file, the positions of its rows that no longer count.
//!
//! An index file is a version byte and then, for each vector, its length, a magic number with a bitmap, and their CRC.

use std::collections::BTreeMap;

use roaring::{RoaringBitmap, RoaringTreemap};
use serde::{Deserialize, Serialize};

use super::index::{self, VectorRange};
use super::{BucketId, Context, IndexFile};
use crate::error::Result;

const VERSION: u8 = 1;
const MAGIC_32: [u8; 4] = 1_581_511_376u32.to_be_bytes();
const MAGIC_64: [u8; 4] = 1_681_511_377u32.to_le_bytes();

/// The vectors of a bucket, by data file.
pub type Vectors = BTreeMap<String, RoaringTreemap>;

/// Where to find one data file's vector.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VectorLocation {
    /// The index file, without its other ranges.
    file: IndexFile,
    pub range: VectorRange,
}

/// The vectors in some index files, by data file.
pub fn locate<'a>(files: impl IntoIterator<Item = &'a IndexFile>) -> BTreeMap<String, VectorLocation> {
    let mut locations = BTreeMap::new();
    for mut file in files.into_iter().cloned() {
        for range in file.ranges.take().into_iter().flatten() {
            locations.insert(range.data_file.clone(), VectorLocation { file: file.clone(), range });
        }
    }
    locations
}

impl VectorLocation {
    pub fn read(&self, table: &Context) -> Result<RoaringTreemap> {
        let path = self.file.path(table)?;
        let (source, start) =
            (table.store.open_immutable(&path, self.file.size as u64)?, u64::from(self.range.offset as u32));
        // A 32-bit vector's length leaves out the 8 bytes around it, and a 64-bit one's does not.
        let end = source.size().min(start + u64::from(self.range.length as u32) + 8);
        source.read(start..end).and_then(|bytes| decode(&bytes)).map_err(|error| error.in_file(&path))
    }
}

fn decode(bytes: &[u8]) -> Result<RoaringTreemap> {
    let frame = || {
        let (length, rest) = bytes.split_first_chunk()?;
        let (body, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        (crc32fast::hash(body).to_be_bytes() == *rest.first_chunk()?).then(|| body.split_first_chunk())?
    };
    match frame() {
        Some((&MAGIC_32, bitmap)) => Ok(RoaringTreemap::from_bitmaps([(0, RoaringBitmap::deserialize_from(bitmap)?)])),
        Some((&MAGIC_64, bitmap)) => Ok(RoaringTreemap::deserialize_from(bitmap)?),
        _ => Err(err!(Corrupt, "a deletion vector is cut short, or fails its checksum")),
    }
}

pub fn read_all(table: &Context, files: &[IndexFile]) -> Result<Vectors> {
    locate(files).into_iter().map(|(name, location)| Ok((name, location.read(table)?))).collect()
}

/// Writes one index file, or none if there are no vectors.
pub fn write(table: &Context, bucket: &BucketId, vectors: &Vectors) -> Result<Option<IndexFile>> {
    if vectors.is_empty() {
        return Ok(None);
    }
    let (mut bytes, mut ranges) = (vec![VERSION], Vec::new());
    let wide = table.options.deletion_vectors_64;
    for (name, vector) in vectors {
        let mut body = if wide { MAGIC_64 } else { MAGIC_32 }.to_vec();
        match vector.bitmaps().collect::<Vec<_>>()[..] {
            _ if wide => vector.serialize_into(&mut body)?,
            [(0, bitmap)] => bitmap.serialize_into(&mut body)?,
            _ => return Err(err!(Invalid, "{name} has too many rows for 'deletion-vectors.bitmap64' = 'false'")),
        }
        let (offset, length) = (bytes.len() as i32, body.len() as i32 + if wide { 8 } else { 0 });
        ranges.push(VectorRange { data_file: name.clone(), offset, length, deleted_rows: Some(vector.len() as i64) });
        bytes.extend([&(body.len() as u32).to_be_bytes()[..], &body, &crc32fast::hash(&body).to_be_bytes()].concat());
    }
    let mut file = IndexFile::write(table, bucket, index::DELETION_VECTORS, &bytes, ranges.len())?;
    file.ranges = Some(ranges);
    Ok(Some(file))
}
