//! An open table: all that the modules above need to reach its files.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::{BucketId, DataFile, Partition, Paths, Schema, Shape};
use crate::error::Result;
use crate::options::{Access, Options, TableOptions, refuse_missing_features};
use crate::runtime::{Cancel, Counter, Runtime};
use crate::storage::{Pipeline, Store, path_of};

/// A catalog's service that must hear of a table's partitions.
pub trait Metastore: Send + Sync {
    /// With `catch_up`, it also adds those that earlier commits failed to.
    fn add_partitions(&self, table: &Context, partitions: &[Partition], catch_up: bool) -> Result<()>;
}

#[derive(Clone)]
pub struct Context {
    pub runtime: Arc<Runtime>,
    pub store: Arc<dyn Store>,
    pub paths: Paths,
    pub schema: Arc<Schema>,
    /// The schema's options, under those that the table was opened with.
    pub options: TableOptions,
    pub shape: Shape,
    pub cancel: Cancel,
    pub metastore: Option<Arc<dyn Metastore>>,
    /// The store as what it is, if it is one.
    pub(super) pipeline: Option<Pipeline>,
    overrides: Options,
    pub(super) schemas: Arc<Mutex<HashMap<i64, Arc<Schema>>>>,
}

impl Context {
    pub fn new(
        runtime: Arc<Runtime>,
        store: Arc<dyn Store>,
        paths: Paths,
        schema: Arc<Schema>,
        overrides: Options,
    ) -> Result<Context> {
        let all: Options = schema.options.clone().into_iter().chain(overrides.clone()).collect();
        refuse_missing_features(&all, Access::Read)?;
        let options = TableOptions::parse(all)?;
        let shape = Shape::new(&schema, &options)?;
        Ok(Context {
            runtime,
            store,
            paths,
            schema,
            options,
            shape,
            cancel: Cancel::default(),
            metastore: None,
            pipeline: None,
            overrides,
            schemas: Arc::default(),
        })
    }

    /// The same table under another of its schemas, with more options over those it was opened with.
    pub fn derive(&self, schema: Arc<Schema>, options: &Options) -> Result<Context> {
        let overrides = self.overrides.clone().into_iter().chain(options.clone()).collect();
        let derived = Context::new(self.runtime.clone(), self.store.clone(), self.paths.clone(), schema, overrides)?;
        Ok(Context {
            cancel: self.cancel.clone(),
            metastore: self.metastore.clone(),
            pipeline: self.pipeline.clone(),
            schemas: self.schemas.clone(),
            ..derived
        })
    }

    pub fn with_latest_schema(&self) -> Result<Context> {
        self.derive(Schema::latest(&*self.store, &self.paths)?.map_or(self.schema.clone(), Arc::new), &Options::new())
    }

    pub fn schema_by_id(&self, id: i64) -> Result<Arc<Schema>> {
        if id == self.schema.id {
            return Ok(self.schema.clone());
        }
        if let Some(schema) = self.schemas.lock().get(&id) {
            return Ok(schema.clone());
        }
        let schema = Arc::new(Schema::read(&*self.store, &self.paths, id)?);
        self.schemas.lock().insert(id, schema.clone());
        Ok(schema)
    }

    /// Fails if the table has been dropped, renamed or made anew since it was opened.
    pub fn check_exists(&self) -> Result<()> {
        let stored = crate::error::if_found(Schema::read(&*self.store, &self.paths, self.schema.id))?;
        let same = stored.is_some_and(|stored| stored == *self.schema);
        ensure!(
            same,
            NotFound,
            "the table at {} was dropped, renamed or replaced after it was opened",
            self.paths.branch_root()
        );
        Ok(())
    }

    /// Whether the hash of a row's bucket key tells its bucket.
    pub fn hashes_to_fixed_buckets(&self) -> bool {
        let function = self.options.all.get("bucket-function.type");
        matches!(self.shape.bucketing, super::Bucketing::Fixed(_))
            && function.is_none_or(|name| name.eq_ignore_ascii_case("default"))
    }

    pub fn now(&self) -> i64 {
        self.runtime.env.now_millis()
    }

    /// A file name that no other writer will choose.
    pub fn new_name(&self, prefix: &str) -> String {
        format!("{prefix}{}-0", self.runtime.env.new_id())
    }

    pub fn partition_dir(&self, partition: &Partition) -> Result<String> {
        let parts =
            [self.paths.root.as_str(), self.options.data_directory.as_deref().unwrap_or(""), &partition.name(self)?];
        Ok(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/"))
    }

    pub fn bucket_dir(&self, bucket: &BucketId) -> Result<String> {
        Ok(format!("{}/bucket-{}", self.partition_dir(&bucket.partition)?, bucket.bucket))
    }

    pub fn file_path(&self, bucket: &BucketId, file: &DataFile) -> Result<String> {
        match &file.external_path {
            Some(url) => path_of(url),
            None => Ok(format!("{}/{}", self.bucket_dir(bucket)?, file.name)),
        }
    }

    /// The paths of a data file and of the index files beside it.
    pub fn file_paths(&self, bucket: &BucketId, file: &DataFile) -> Result<Vec<String>> {
        let path = self.file_path(bucket, file)?;
        let dir = path.rsplit_once('/').map_or("", |(dir, _)| dir);
        Ok(file.extra_files.iter().map(|extra| format!("{dir}/{extra}")).chain([path.clone()]).collect())
    }

    /// Deletes files that no snapshot has referred to. What cannot be deleted is left as an orphan.
    pub fn discard(&self, paths: impl IntoIterator<Item = Result<String>>) {
        for path in paths.into_iter().flatten() {
            self.tolerate("deleting an unused file", self.store.delete(&path));
        }
    }

    /// For work whose failure must not fail the call that it is part of.
    pub fn tolerate<T>(&self, work: &str, result: Result<T>) {
        if let Err(error) = result {
            self.runtime.counters.add(Counter::UpkeepFailures, 1);
            log!(self.runtime, Warn, "{}: {work} failed: {error}", self.paths.branch_root());
        }
    }
}
