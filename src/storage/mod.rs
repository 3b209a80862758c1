//! Where bytes live. All I/O goes through [`Store`], whose calls block.

mod blocks;
mod exclusive;
pub mod http;
mod jindo;
pub mod keys;
mod local;
mod location;
mod metered;
mod object;
mod pipeline;
mod rehearsal;
mod router;
mod settings;

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
pub use local::Local;
pub use location::{file_name, is_remote, oss_host, path_of};
pub use metered::metered;
pub use object::oss_endpoint;
pub use pipeline::{Ask, Expected, Pipeline};
pub use rehearsal::Rehearsal;
pub use settings::{Scope, is_connection_option, without_connection_options};

use crate::error::Result;
use crate::options::Options;
use crate::runtime::Runtime;

/// Paths are absolute or URLs, with `/` between their parts. Parent directories come into being as needed.
pub trait Store: Send + Sync {
    fn get(&self, path: &str) -> Result<Bytes>;
    fn open(&self, path: &str) -> Result<Arc<dyn Source>>;
    fn exists(&self, path: &str) -> Result<bool>;
    /// The entries directly in `dir`, in no order. A missing directory has none.
    fn list(&self, dir: &str) -> Result<Vec<Listed>>;

    /// Starts a file whose name no other writer can choose.
    fn create(&self, path: &str) -> Result<Box<dyn Sink>>;
    /// Atomically and durably makes the file, unless it exists. After an error it may or may not have been made.
    fn put_if_absent(&self, path: &str, bytes: &[u8]) -> Result<bool>;
    /// Atomically makes or replaces the file.
    fn replace(&self, path: &str, bytes: &[u8], durable: bool) -> Result<()>;
    /// Succeeds if the file is already gone.
    fn delete(&self, path: &str) -> Result<()>;

    fn make_dir(&self, dir: &str) -> Result<()>;
    fn rename_dir(&self, from: &str, to: &str) -> Result<()>;
    /// Deletes `dir` with all that is in it.
    fn delete_dir(&self, dir: &str) -> Result<()>;

    /// [`Store::open`] for a file that never changes and whose size is known, which spares a distant store a request.
    /// If the file is missing, it may be the first read that fails.
    fn open_immutable(&self, path: &str, _size: u64) -> Result<Arc<dyn Source>> {
        self.open(path)
    }

    /// Durably moves a file to a name that no other writer can choose, where it appears whole. A store that copies may
    /// leave both after an error. By default, a file moves as a directory does.
    fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.rename_dir(from, to)
    }

    fn has_dir(&self, dir: &str) -> Result<bool> {
        self.exists(dir)
    }

    /// Fails if [`Store::put_if_absent`] would, because two writers could both succeed in `dir`.
    fn check_exclusive(&self, _dir: &str) -> Result<()> {
        Ok(())
    }

    /// Deletes `dir` only if nothing is in it. A store without directories has none to delete.
    fn delete_empty_dir(&self, _dir: &str) -> Result<()> {
        Ok(())
    }

    /// The key under which to cache an immutable file. A store that can cheaply tell when one has been damaged or
    /// removed after all makes that a miss, so that a warm cache hides no fault.
    fn cache_key(&self, path: &str) -> Result<String> {
        Ok(path.into())
    }

    /// Durably writes a whole file whose name no other writer can choose.
    fn put(&self, path: &str, bytes: &[u8]) -> Result<()> {
        let mut sink = self.create(path)?;
        sink.write_all(bytes)?;
        sink.finish()
    }
}

/// An open file.
pub trait Source: Send + Sync {
    fn size(&self) -> u64;
    /// The range must lie within the file.
    fn read(&self, range: Range<u64>) -> Result<Bytes>;
    /// A hint that each of these ranges will soon be read from its start. A distant store begins to fetch them, and
    /// keeps about `room` bytes ahead of their readers.
    fn expect(&self, _ranges: &[Range<u64>], _room: u64) {}
}

impl Source for Bytes {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        check_range(&range, self.size())?;
        Ok(self.slice(range.start as usize..range.end as usize))
    }
}

fn check_range(range: &Range<u64>, size: u64) -> Result<()> {
    ensure!(range.start <= range.end && range.end <= size, Corrupt, "bytes {range:?} lie outside its {size} bytes");
    Ok(())
}

/// A file being written. Dropping it unfinished removes it.
pub trait Sink: Write + Send {
    /// Makes the file durable.
    fn finish(self: Box<Self>) -> Result<()>;

    /// Whether finishing takes long enough to be worth another thread.
    fn finishes_slowly(&self) -> bool {
        false
    }
}

#[derive(Clone)]
pub struct Listed {
    pub name: String,
    pub is_dir: bool,
    pub size: u64,
    pub modified_millis: i64,
}

/// The path of a directory or URL, and a store that reaches it and any other path that `options` give access to.
/// It makes no request.
pub fn resolve(runtime: &Arc<Runtime>, location: &str, options: &Options) -> Result<(Arc<dyn Store>, String)> {
    let (router, path) = (router::Router::new(runtime, options), path_of(location)?);
    router.with(&format!("{path}/"), |_| Ok(()))?;
    Ok((Arc::new(router), path))
}
