//! One caller's view of a store, in which requests overlap. The caller says what it is about to read, and new
//! files are finished behind it. Its own code stays a plain sequence of blocking calls.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::{Listed, Sink, Source, Store};
use crate::error::{Result, if_found};
use crate::runtime::{Ahead, Runtime};

const MOST_WRITES: usize = 128;

#[derive(Clone)]
pub struct Pipeline(Arc<Shared>);

struct Shared {
    runtime: Arc<Runtime>,
    store: Arc<dyn Store>,
    reads: Mutex<HashMap<String, Answer>>,
    /// The files that are not known to be stored, oldest first, with their sizes.
    writes: Mutex<VecDeque<(String, usize, Ahead<()>)>>,
}

/// What a caller is about to ask of a path.
pub enum Ask {
    Contents(String),
    Existence(String),
}

#[derive(Clone)]
enum Answer {
    Contents(Ahead<Option<Bytes>>),
    Existence(Ahead<bool>),
}

/// Until it is dropped, the answers that were fetched for it stand in for the store's.
#[derive(Default)]
pub struct Expected(Option<(Pipeline, Vec<String>)>);

impl Drop for Expected {
    fn drop(&mut self) {
        if let Some((pipeline, paths)) = &self.0 {
            let mut reads = pipeline.0.reads.lock();
            paths.iter().for_each(|path| drop(reads.remove(path)));
        }
    }
}

impl Pipeline {
    pub fn new(runtime: &Arc<Runtime>, store: &Arc<dyn Store>) -> Pipeline {
        let (runtime, store) = (runtime.clone(), store.clone());
        Pipeline(Arc::new(Shared { runtime, store, reads: Mutex::default(), writes: Mutex::default() }))
    }

    /// Starts the requests, all at once. Each answer is then true of some moment from now on, but they are in no order.
    pub fn expect(&self, asks: impl IntoIterator<Item = Ask>) -> Expected {
        let (network, mut started) = (&self.0.runtime.network, Vec::new());
        for ask in asks {
            let (Ask::Contents(path) | Ask::Existence(path)) = &ask;
            let (store, path) = (self.0.store.clone(), path.clone());
            if self.writing(&path).is_none() && !self.0.reads.lock().contains_key(&path) {
                let answer = match ask {
                    Ask::Contents(path) => Answer::Contents(network.ahead(move || if_found(store.get(&path)))),
                    Ask::Existence(path) => Answer::Existence(network.ahead(move || store.exists(&path))),
                };
                self.0.reads.lock().insert(path.clone(), answer);
                started.push(path);
            }
        }
        Expected(Some((self.clone(), started)))
    }

    /// Makes all that is read from now on fresh.
    pub fn forget(&self) {
        self.0.reads.lock().clear();
    }

    /// Waits until every finished file is stored, and fails if one could not be.
    pub fn settle(&self) -> Result<()> {
        let mut result = Ok(());
        while let Some((path, stored)) = self.oldest_if(|_, _| true) {
            result = result.and(stored.wait());
            self.written(&path);
        }
        result
    }

    /// The oldest write, if the count and the bytes of all of them pass a test.
    fn oldest_if(&self, test: impl FnOnce(usize, usize) -> bool) -> Option<(String, Ahead<()>)> {
        let writes = self.0.writes.lock();
        let oldest = writes.front().filter(|_| test(writes.len(), writes.iter().map(|(_, size, _)| size).sum()));
        oldest.map(|(path, _, stored)| (path.clone(), stored.clone()))
    }

    fn writing(&self, path: &str) -> Option<Ahead<()>> {
        self.0.writes.lock().iter().find(|(other, ..)| other == path).map(|(.., stored)| stored.clone())
    }

    fn written(&self, path: &str) {
        self.0.writes.lock().retain(|(other, ..)| other != path);
    }

    /// The store, once it has the file if that is being written.
    fn with(&self, path: &str) -> Result<&dyn Store> {
        self.writing(path).map_or(Ok(()), |stored| stored.wait()).map(|()| &*self.0.store)
    }

    /// The store, for a call after which older answers would mislead.
    fn fresh(&self) -> &dyn Store {
        self.forget();
        &*self.0.store
    }

    fn answer(&self, path: &str) -> Option<Answer> {
        self.0.reads.lock().get(path).cloned()
    }
}

#[deny(clippy::missing_trait_methods, reason = "a default would hide the store's own method")]
impl Store for Pipeline {
    /// It never goes by an earlier "not found": the caller may since have learnt that the file must be there.
    fn get(&self, path: &str) -> Result<Bytes> {
        let known = if let Some(Answer::Contents(bytes)) = self.answer(path) { bytes.wait()? } else { None };
        known.map_or_else(|| self.with(path)?.get(path), Ok)
    }

    fn exists(&self, path: &str) -> Result<bool> {
        match self.answer(path) {
            Some(Answer::Contents(bytes)) => Ok(bytes.wait()?.is_some()),
            Some(Answer::Existence(found)) => found.wait(),
            None => self.with(path)?.exists(path),
        }
    }

    fn open(&self, path: &str) -> Result<Arc<dyn Source>> {
        self.with(path)?.open(path)
    }

    fn open_immutable(&self, path: &str, size: u64) -> Result<Arc<dyn Source>> {
        self.with(path)?.open_immutable(path, size)
    }

    fn list(&self, dir: &str) -> Result<Vec<Listed>> {
        self.fresh().list(dir)
    }

    fn has_dir(&self, dir: &str) -> Result<bool> {
        self.0.store.has_dir(dir)
    }

    fn create(&self, path: &str) -> Result<Box<dyn Sink>> {
        Ok(Box::new(Behind { sink: self.0.store.create(path)?, pipeline: self.clone(), path: path.into(), size: 0 }))
    }

    fn put(&self, path: &str, bytes: &[u8]) -> Result<()> {
        let mut sink = self.create(path)?;
        sink.write_all(bytes).map_err(Into::into).and_then(|()| sink.finish())
    }

    fn check_exclusive(&self, dir: &str) -> Result<()> {
        self.0.store.check_exclusive(dir)
    }

    /// Such a file may name those that were finished before it.
    fn put_if_absent(&self, path: &str, bytes: &[u8]) -> Result<bool> {
        self.settle().and_then(|()| self.fresh().put_if_absent(path, bytes))
    }

    fn replace(&self, path: &str, bytes: &[u8], durable: bool) -> Result<()> {
        self.0.reads.lock().remove(path);
        self.0.store.replace(path, bytes, durable)
    }

    /// Whether the file could be stored no longer matters.
    fn delete(&self, path: &str) -> Result<()> {
        drop(self.with(path));
        self.written(path);
        self.0.reads.lock().remove(path);
        self.0.store.delete(path)
    }

    fn make_dir(&self, dir: &str) -> Result<()> {
        self.0.store.make_dir(dir)
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.settle().and_then(|()| self.fresh().rename(from, to))
    }

    fn rename_dir(&self, from: &str, to: &str) -> Result<()> {
        self.settle().and_then(|()| self.fresh().rename_dir(from, to))
    }

    fn delete_dir(&self, dir: &str) -> Result<()> {
        self.settle().and_then(|()| self.fresh().delete_dir(dir))
    }

    fn delete_empty_dir(&self, dir: &str) -> Result<()> {
        self.0.store.delete_empty_dir(dir)
    }

    fn cache_key(&self, path: &str) -> Result<String> {
        self.0.store.cache_key(path)
    }
}

/// A file that counts as durable only once its pipeline has settled.
struct Behind {
    sink: Box<dyn Sink>,
    pipeline: Pipeline,
    path: String,
    size: usize,
}

impl Write for Behind {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink.write(bytes).inspect(|count| self.size += count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

impl Sink for Behind {
    fn finish(self: Box<Self>) -> Result<()> {
        let Behind { sink, pipeline, path, size } = *self;
        if !super::is_remote(&path) && !sink.finishes_slowly() {
            return sink.finish();
        }
        let network = &pipeline.0.runtime.network;
        // A large file holds only its last parts in memory.
        let (room, size) = (network.block_bytes / 2, size.min(network.block_bytes / 4));
        // A failure stays in the list, for whoever settles.
        while let Some((oldest, stored)) =
            pipeline.oldest_if(|count, bytes| count >= MOST_WRITES || bytes + size > room)
        {
            stored.wait().map(|()| pipeline.written(&oldest))?;
        }
        pipeline.0.writes.lock().push_back((path, size, network.ahead(move || sink.finish())));
        Ok(())
    }
}
