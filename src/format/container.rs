//! Files of records that map to Rust structs, as manifests do. They are written as Avro, and may be ORC.

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_avro_fast::Schema;
use serde_avro_fast::object_container_file_encoding::{Compression, CompressionLevel, Reader, WriterBuilder};
use serde_avro_fast::ser::SerializerConfig;

use super::orc;
use crate::error::Result;

/// `marker` ends each block, and must be random.
pub fn encode<T: Serialize>(schema: &Schema, records: &[T], marker: [u8; 16]) -> Result<Vec<u8>> {
    // A few records are smaller than the schema in the header, and not worth a compression context.
    let compression =
        if records.len() < 32 { Compression::Null } else { Compression::Zstandard { level: CompressionLevel::new(1) } };
    let mut config = SerializerConfig::new(schema);
    let mut writer = WriterBuilder::new(&mut config).compression(compression).sync_marker(marker).build(Vec::new())?;
    writer.serialize_all(records)?;
    Ok(writer.into_inner()?)
}

/// Decodes by the schema in the file: fields match by name, and those that the struct lacks are skipped.
pub fn decode<T: DeserializeOwned>(bytes: &Bytes, visit: &mut dyn FnMut(T) -> Result<()>) -> Result<()> {
    if bytes.starts_with(b"ORC") {
        return orc::records(bytes.clone(), visit);
    }
    let mut reader = Reader::from_slice(bytes)?;
    while let Some(record) = reader.deserialize_next()? {
        visit(record)?;
    }
    Ok(())
}
