//! Avro container files of records that map to Rust structs, as manifests do.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_avro_fast::Schema;
use serde_avro_fast::object_container_file_encoding::{Compression, CompressionLevel, Reader, write_all};

use crate::error::Result;

pub fn encode<T: Serialize>(schema: &Schema, records: &[T]) -> Result<Vec<u8>> {
    // A few records are smaller than the schema in the header, and not worth a compression context.
    let compression =
        if records.len() < 32 { Compression::Null } else { Compression::Zstandard { level: CompressionLevel::new(1) } };
    Ok(write_all(schema, compression, Vec::new(), records)?)
}

/// Decodes by the schema in the file: fields match by name, and those that the struct lacks are skipped.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<impl Iterator<Item = Result<T>>> {
    let mut reader = Reader::from_slice(bytes)?;
    Ok(std::iter::from_fn(move || reader.deserialize_next().map_err(Into::into).transpose()))
}
