//! Reads and writes the files of the manifest directory, each a sequence of records.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Context, checksum};
use crate::error::{Result, contain};
use crate::format::container;

/// `size` is checked where it is known, since Avro that is cut at the end of a block still parses.
pub(super) fn read_records<T: DeserializeOwned>(
    table: &Context,
    path: &str,
    size: Option<i64>,
    visit: &mut dyn FnMut(T) -> Result<()>,
) -> Result<()> {
    let bytes = table.store.get(path)?;
    let (found, size) = (bytes.len() as i64, size.unwrap_or(0));
    ensure!(found >= size, Corrupt, "{path} is corrupt: it has {found} of its {size} bytes");
    checksum::verify(path, &bytes)?;
    // A failure of `visit` is not the file's fault.
    let mut visited = Ok(());
    let mut keeping_failure = |record| {
        visited = visit(record);
        visited.clone()
    };
    let decoded = contain(|| container::decode(&bytes, &mut keeping_failure));
    visited.and(decoded.map_err(|error| error.in_file(path)))
}

/// Reads all records of a list or an index manifest, through the cache.
pub(super) fn read_cached<T: DeserializeOwned + Send + Sync + 'static>(
    table: &Context,
    name: &str,
    size: Option<i64>,
) -> Result<Arc<Vec<T>>> {
    let path = table.paths.manifest(name);
    table.runtime.cache.get_or_load(&table.store.cache_key(&path)?, || {
        let mut records = Vec::new();
        read_records(table, &path, size, &mut |record| {
            records.push(record);
            Ok(())
        })?;
        let bytes = records.len() * (size_of::<T>() + 256);
        Ok((records, bytes))
    })
}

/// Writes a new file of records, which stay in the cache, and gives its name and size.
pub(super) fn write_cached<T: Serialize + Send + Sync + 'static>(
    table: &Context,
    prefix: &str,
    schema: &serde_avro_fast::Schema,
    records: Vec<T>,
    memory: usize,
) -> Result<(String, i64)> {
    let bytes = container::encode(schema, &records, table.runtime.env.new_id().into_bytes())?;
    let name = checksum::new_name(table, prefix, &bytes);
    let path = table.paths.manifest(&name);
    table.store.put(&path, &bytes)?;
    table.runtime.cache.put(&table.store.cache_key(&path)?, Arc::new(records), memory);
    Ok((name, bytes.len() as i64))
}
