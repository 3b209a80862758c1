//! Sends each path to the store that it lies on, so that a table's files may lie on several.

use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::location::{is_remote, parts};
use super::{Listed, Local, Sink, Source, Store, jindo, object};
use crate::error::Result;
use crate::options::Options;
use crate::runtime::Runtime;

pub struct Router {
    runtime: Arc<Runtime>,
    options: Options,
    /// By scheme and host.
    remote: Mutex<HashMap<(String, String), Arc<dyn Store>>>,
}

impl Router {
    pub fn new(runtime: &Arc<Runtime>, options: &Options) -> Router {
        Router { runtime: runtime.clone(), options: options.clone(), remote: Mutex::default() }
    }

    /// Makes no request, but fails if the options for the path's store are wrong.
    pub fn with<T>(&self, path: &str, work: impl FnOnce(&dyn Store) -> Result<T>) -> Result<T> {
        if !is_remote(path) {
            return work(&Local);
        }
        let (scheme, host, _) = parts(path);
        let (mut remote, key) = (self.remote.lock(), (scheme.into(), host.into()));
        if !remote.contains_key(&key) {
            remote.insert(key.clone(), self.connect(scheme, host)?);
        }
        let store = remote[&key].clone();
        drop(remote);
        work(&*store)
    }

    fn connect(&self, scheme: &str, host: &str) -> Result<Arc<dyn Store>> {
        if scheme == "oss" && jindo::serves(host, &self.options)? {
            return Ok(Arc::new(jindo::Hdfs::connect(&self.runtime, host, &self.options)?));
        }
        Ok(Arc::new(object::Bucket::connect(&self.runtime, scheme, host, &self.options)?))
    }
}

macro_rules! by_path {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, path: &str, $($argument: $type),*) -> Result<$result> {
            self.with(path, |store| store.$name(path, $($argument),*))
        }
    )*};
}

impl Store for Router {
    by_path! {
        fn get() -> Bytes;
        fn open() -> Arc<dyn Source>;
        fn open_immutable(size: u64) -> Arc<dyn Source>;
        fn exists() -> bool;
        fn has_dir() -> bool;
        fn list() -> Vec<Listed>;
        fn create() -> Box<dyn Sink>;
        fn check_exclusive() -> ();
        fn put_if_absent(bytes: &[u8]) -> bool;
        fn replace(bytes: &[u8], durable: bool) -> ();
        fn delete() -> ();
        fn make_dir() -> ();
        fn rename(to: &str) -> ();
        fn rename_dir(to: &str) -> ();
        fn delete_dir() -> ();
        fn delete_empty_dir() -> ();
        fn cache_key() -> String;
    }
}
