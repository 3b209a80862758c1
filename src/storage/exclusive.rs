//! The test of whether a distant store has create-if-absent. Some servers ignore the request's condition, and so does
//! OSS once versioning has been turned on: two committers would then both succeed, and one commit vanish.

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use super::{Store, location};
use crate::error::{Code, Error, Result};
use crate::options::{self, Options};
use crate::runtime::Runtime;

pub const SINGLE_WRITER: &str = "single-writer";
/// How many writers race for the probe's file.
const RACERS: u8 = 3;

pub trait CreateOnly: Store + Clone + 'static {
    /// Asks the store to make the file unless it exists. It is `Unsupported` if the store shows that it cannot.
    fn create_only(&self, path: &str, bytes: Bytes) -> Result<bool>;
}

#[derive(Clone)]
pub struct Exclusion {
    runtime: Arc<Runtime>,
    /// Names the bucket among all that the engine uses.
    address: String,
    /// Set if the user has declared that no one else writes. The threads of this one take turns.
    single_writer: Option<Arc<Mutex<()>>>,
}

/// In the engine's cache under a bucket's address, once it has passed the test.
struct Excludes;

impl Exclusion {
    pub fn new(runtime: &Arc<Runtime>, address: &str, options: &Options) -> Result<Exclusion> {
        let single_writer = options::is_on(options, SINGLE_WRITER)?.then(Arc::default);
        Ok(Exclusion { runtime: runtime.clone(), address: address.into(), single_writer })
    }

    pub fn check(&self, store: &impl CreateOnly, dir: &str) -> Result<()> {
        let probe = || {
            // The removal of orphans takes such a file, if it is left behind.
            let path = format!("{dir}/.{}.tmp", self.runtime.env.new_id());
            let (racer, file) = (store.clone(), path.clone());
            let won = self.runtime.network.overlap(0..RACERS, move |id| racer.create_only(&file, vec![id].into()));
            let _ = store.delete(&path);
            let winners = won?.into_iter().filter(|won| *won).count();
            ensure!(winners == 1, Unsupported, "{winners} of {RACERS} writers could create the same file");
            Ok((Excludes, 0))
        };
        match self.single_writer {
            Some(_) => Ok(()),
            None => self.runtime.cache.get_or_load(&self.address, probe).map(drop).map_err(|it| self.refusal(dir, it)),
        }
    }

    pub fn put_if_absent(&self, store: &impl CreateOnly, path: &str, bytes: &[u8]) -> Result<bool> {
        if let Some(turn) = &self.single_writer {
            let _turn = turn.lock();
            return if store.exists(path)? { Ok(false) } else { store.replace(path, bytes, true).map(|()| true) };
        }
        self.check(store, location::parent(path))?;
        store.create_only(path, Bytes::copy_from_slice(bytes)).map_err(|error| self.refusal(path, error))
    }

    fn refusal(&self, path: &str, error: Error) -> Error {
        if error.code != Code::Unsupported {
            return error;
        }
        self.runtime.cache.remove::<Excludes>(&self.address);
        err!(
            Unsupported,
            "bucket '{}' cannot exclude a second writer, so commits could be lost: {error}. Use another bucket, or set \
             '{SINGLE_WRITER}' = 'true' if only one process ever writes to each table",
            location::parts(path).1
        )
    }
}
