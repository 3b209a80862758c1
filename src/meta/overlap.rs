//! How work on a table saves round trips. On local disk none of this does anything.

use std::borrow::Cow;
use std::sync::Arc;

use super::Context;
use crate::error::Result;
use crate::storage::{self, Ask, Expected, Pipeline, Store};

impl Context {
    pub fn is_remote(&self) -> bool {
        storage::is_remote(&self.paths.root)
    }

    /// The table for one caller's own use, which can [`Context::expect`]. A file that is written through it is durable
    /// only after [`Context::settle`].
    pub fn into_pipelined(mut self) -> Context {
        if self.pipeline.is_none() {
            let pipeline = Pipeline::new(&self.runtime, &self.store);
            (self.store, self.pipeline) = (Arc::new(pipeline.clone()), Some(pipeline));
        }
        self
    }

    /// The same for a reader, which needs it only on a distant store.
    pub fn pipelined(&self) -> Cow<'_, Context> {
        let needed = self.is_remote() && self.pipeline.is_none();
        if needed { Cow::Owned(self.clone().into_pipelined()) } else { Cow::Borrowed(self) }
    }

    /// Starts the requests for what is about to be read.
    #[must_use = "the answers are dropped with it"]
    pub fn expect<I: IntoIterator<Item = Ask>>(&self, asks: impl FnOnce() -> I) -> Expected {
        let distant = self.pipeline.as_ref().filter(|_| self.is_remote());
        distant.map_or_else(Expected::default, |pipeline| pipeline.expect(asks()))
    }

    /// Drops the answers that were expected, before looking again at what may have changed.
    pub fn forget(&self) {
        self.pipeline.iter().for_each(Pipeline::forget);
    }

    pub fn settle(&self) -> Result<()> {
        self.pipeline.as_ref().map_or(Ok(()), Pipeline::settle)
    }

    /// What to ask for a file of the manifest directory, unless the cache has its records.
    pub(super) fn ask_records<T: Send + Sync + 'static>(&self, name: &str) -> Option<Ask> {
        let path = self.paths.manifest(name);
        let cached = self.runtime.cache.get::<Vec<T>>(&self.store.cache_key(&path).ok()?);
        cached.is_none().then_some(Ask::Contents(path))
    }

    /// Starts to read the last few schemas before this one, under which files may have been written.
    pub fn fetch_older_schemas(&self) {
        let ids = (0..self.schema.id).rev().take(if self.is_remote() { 8 } else { 0 });
        for id in ids.filter(|id| !self.schemas.lock().contains_key(id)) {
            let table = self.clone();
            self.runtime.network.spawn(move || table.schema_by_id(id));
        }
    }

    /// Maps `items` by requests that may run in any order.
    pub fn request_each<I: Send + 'static, O: Clone + Send + Sync + 'static>(
        &self,
        items: impl IntoIterator<Item = I>,
        request: fn(&dyn Store, I) -> Result<O>,
    ) -> Result<Vec<O>> {
        let store = self.store.clone();
        let work = move |item| request(&*store, item);
        if self.is_remote() { self.runtime.network.overlap(items, work) } else { items.into_iter().map(work).collect() }
    }

    /// Deletes files in no order.
    pub fn delete_all(&self, paths: &[String]) -> Result<()> {
        self.request_each(paths.iter().cloned(), |store, path| store.delete(&path)).map(drop)
    }
}
