//! Counts the calls on a store, and the files and bytes that they move.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::{Listed, Sink, Source, Store};
use crate::error::{Code, Result};
use crate::runtime::{Counter, Counters};

struct Metered<T> {
    inner: T,
    counters: Counters,
}

pub fn metered(store: Arc<dyn Store>, counters: &Counters) -> Arc<dyn Store> {
    Arc::new(Metered { inner: store, counters: counters.clone() })
}

impl<T> Metered<T> {
    fn request<R>(&self, result: Result<R>) -> Result<R> {
        request(&self.counters, result)
    }

    fn wrote(&self, bytes: &[u8]) {
        self.counters.add(Counter::FilesWritten, 1);
        self.counters.add(Counter::BytesWritten, bytes.len());
    }

    fn opened(&self, source: Result<Arc<dyn Source>>) -> Result<Arc<dyn Source>> {
        let source = self.request(source)?;
        self.counters.add(Counter::FilesRead, 1);
        Ok(Arc::new(self.over(source)))
    }

    fn over<U>(&self, inner: U) -> Metered<U> {
        Metered { inner, counters: self.counters.clone() }
    }
}

/// A missing file is an answer, not a failure.
fn request<R>(counters: &Counters, result: Result<R>) -> Result<R> {
    counters.add(Counter::Requests, 1);
    counters.add(Counter::RequestFailures, result.as_ref().is_err_and(|error| error.code != Code::NotFound));
    result
}

#[deny(clippy::missing_trait_methods, reason = "a default would hide the store's own method")]
impl Store for Metered<Arc<dyn Store>> {
    fn get(&self, path: &str) -> Result<Bytes> {
        self.request(self.inner.get(path)).inspect(|bytes| {
            self.counters.add(Counter::FilesRead, 1);
            self.counters.add(Counter::BytesRead, bytes.len());
        })
    }

    fn open(&self, path: &str) -> Result<Arc<dyn Source>> {
        self.opened(self.inner.open(path))
    }

    fn open_immutable(&self, path: &str, size: u64) -> Result<Arc<dyn Source>> {
        self.opened(self.inner.open_immutable(path, size))
    }

    fn has_dir(&self, dir: &str) -> Result<bool> {
        self.request(self.inner.has_dir(dir))
    }

    fn check_exclusive(&self, dir: &str) -> Result<()> {
        self.inner.check_exclusive(dir)
    }

    fn exists(&self, path: &str) -> Result<bool> {
        self.request(self.inner.exists(path))
    }

    fn list(&self, dir: &str) -> Result<Vec<Listed>> {
        self.request(self.inner.list(dir))
    }

    fn create(&self, path: &str) -> Result<Box<dyn Sink>> {
        let sink = self.inner.create(path).or_else(|error| self.request(Err(error)))?;
        Ok(Box::new(self.over(sink)))
    }

    fn put(&self, path: &str, bytes: &[u8]) -> Result<()> {
        self.request(self.inner.put(path, bytes)).map(|()| self.wrote(bytes))
    }

    fn put_if_absent(&self, path: &str, bytes: &[u8]) -> Result<bool> {
        let made = self.request(self.inner.put_if_absent(path, bytes))?;
        if made {
            self.wrote(bytes);
        }
        Ok(made)
    }

    fn replace(&self, path: &str, bytes: &[u8], durable: bool) -> Result<()> {
        self.request(self.inner.replace(path, bytes, durable)).map(|()| self.wrote(bytes))
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.request(self.inner.delete(path)).map(|()| self.counters.add(Counter::FilesDeleted, 1))
    }

    fn make_dir(&self, dir: &str) -> Result<()> {
        self.request(self.inner.make_dir(dir))
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.request(self.inner.rename(from, to))
    }

    fn rename_dir(&self, from: &str, to: &str) -> Result<()> {
        self.request(self.inner.rename_dir(from, to))
    }

    fn delete_dir(&self, dir: &str) -> Result<()> {
        self.request(self.inner.delete_dir(dir))
    }

    fn delete_empty_dir(&self, dir: &str) -> Result<()> {
        self.inner.delete_empty_dir(dir)
    }

    fn cache_key(&self, path: &str) -> Result<String> {
        self.inner.cache_key(path)
    }
}

#[deny(clippy::missing_trait_methods, reason = "a default would hide the source's own method")]
impl Source for Metered<Arc<dyn Source>> {
    fn size(&self) -> u64 {
        self.inner.size()
    }

    fn expect(&self, ranges: &[Range<u64>], room: u64) {
        self.inner.expect(ranges, room);
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        self.request(self.inner.read(range)).inspect(|bytes| self.counters.add(Counter::BytesRead, bytes.len()))
    }
}

impl Write for Metered<Box<dyn Sink>> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(bytes).inspect_err(|_| self.counters.add(Counter::RequestFailures, 1));
        written.inspect(|count| self.counters.add(Counter::BytesWritten, *count))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

impl Sink for Metered<Box<dyn Sink>> {
    fn finishes_slowly(&self) -> bool {
        self.inner.finishes_slowly()
    }

    fn finish(self: Box<Self>) -> Result<()> {
        request(&self.counters, self.inner.finish()).map(|()| self.counters.add(Counter::FilesWritten, 1))
    }
}
