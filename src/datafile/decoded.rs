//! A whole file's rows in the cache, for tables that look keys up at every checkpoint.

use std::sync::Arc;

use crate::format;
use crate::meta::Context;
use crate::types::Batch;

/// Stored batches of some of the table's columns.
pub struct Decoded {
    schema_id: i64,
    pub fields: Vec<usize>,
    pub batches: Vec<Batch>,
}

impl Decoded {
    /// The file's rows, if they are cached with all of `fields`.
    pub fn get(table: &Context, path: &str, mut fields: impl Iterator<Item = usize>) -> Option<Arc<Decoded>> {
        let decoded = table
            .runtime
            .cache
            .get::<Decoded>(&table.store.cache_key(path).ok()?)
            .filter(|decoded| decoded.schema_id == table.schema.id)?;
        fields.all(|field| decoded.fields.binary_search(&field).is_ok()).then_some(decoded)
    }

    pub fn put(table: &Context, path: &str, fields: Vec<usize>, batches: Vec<Batch>) -> Arc<Decoded> {
        let bytes = batches.iter().map(Batch::bytes).sum();
        let decoded = Arc::new(Decoded { schema_id: table.schema.id, fields, batches });
        table.store.cache_key(path).into_iter().for_each(|key| table.runtime.cache.put(&key, decoded.clone(), bytes));
        decoded
    }

    /// Drops the rows and the footer of a file that has been replaced.
    pub fn forget(table: &Context, path: &str) {
        let Ok(key) = table.store.cache_key(path) else { return };
        table.runtime.cache.remove::<Decoded>(&key);
        format::forget(&table.runtime, &key);
    }

    /// Where the batches hold the table's column.
    pub fn position(&self, field: usize) -> usize {
        self.fields.partition_point(|other| *other < field)
    }
}
