//! A world for tables to live in: a disk in memory, a clock, and chance from one seed. Processes reach the disk through
//! a store that can fail, and a model follows each snapshot as it lands.

mod host;
mod model;
mod process;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash};
use std::sync::Arc;

use bytes::Bytes;
use fastrand::Rng;
pub use host::{Host, Prepared, Replica, options, retain};
pub use model::{Change, LAYOUTS, Layout, Merge, Model, Row};
use parking_lot::{Mutex, MutexGuard};
pub use process::{Call, Fate, Fault};

pub const ROOT: &str = "/lake/default.db/t";

#[derive(Clone)]
pub struct World(Arc<Mutex<State>>);

#[derive(Clone)]
pub struct State {
    /// Each file's bytes, and when it was written.
    pub files: BTreeMap<String, (Bytes, i64)>,
    pub now: i64,
    pub rng: Rng,
    pub model: Model,
    /// A digest of all that has happened.
    pub trace: DefaultHasher,
    /// Requests that timed out, and may yet arrive.
    late: Vec<Put>,
    verbose: bool,
}

/// A request to make a file unless it exists.
#[derive(Clone)]
struct Put {
    path: String,
    bytes: Bytes,
    /// The batches that its process was committing.
    intent: Vec<usize>,
    arrives: i64,
}

impl World {
    /// A world with one empty table.
    pub fn new(seed: u64, layout: &'static Layout, more: &[(&str, &str)]) -> World {
        let world = World(Arc::new(Mutex::new(State {
            files: BTreeMap::new(),
            now: 1_700_000_000_000,
            rng: Rng::with_seed(seed),
            model: Model::new(layout),
            trace: DefaultHasher::new(),
            late: Vec::new(),
            verbose: std::env::var_os("FOREBAY_TRACE").is_some(),
        })));
        Host::reliable(&world).create(&options(&[layout.options, more].concat()));
        world
    }

    /// A copy, which goes its own way.
    pub fn fork(&self) -> World {
        World(Arc::new(Mutex::new(self.state().clone())))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }

    pub fn below(&self, limit: usize) -> usize {
        self.state().rng.usize(..limit)
    }

    pub fn one_in(&self, times: usize) -> bool {
        self.below(times) == 0
    }

    /// The ids of the snapshot files on the disk, in order.
    pub fn snapshots(&self) -> Vec<i64> {
        let mut ids = Vec::from_iter(self.state().files.keys().filter_map(|path| snapshot_id(path)));
        ids.sort_unstable();
        ids
    }
}

fn snapshot_id(path: &str) -> Option<i64> {
    path.strip_prefix(ROOT)?.strip_prefix("/snapshot/snapshot-")?.parse().ok()
}

impl State {
    pub fn note(&mut self, event: std::fmt::Arguments<'_>) {
        let event = event.to_string();
        if self.verbose {
            println!("{event}");
        }
        event.hash(&mut self.trace);
    }

    fn tick(&mut self) {
        self.now += 1;
        let now = self.now;
        for put in Vec::from_iter(self.late.extract_if(.., |put| put.arrives <= now)) {
            self.note(format_args!("{} arrives late", put.path));
            self.put_if_absent(put);
        }
    }

    fn put(&mut self, path: &str, bytes: Bytes) {
        self.files.insert(path.into(), (bytes, self.now));
    }

    fn put_if_absent(&mut self, put: Put) -> bool {
        if self.files.contains_key(&put.path) {
            return false;
        }
        if let Some(id) = snapshot_id(&put.path) {
            let snapshot: serde_json::Value = serde_json::from_slice(&put.bytes).unwrap();
            self.note(format_args!("snapshot {id} is {} of {:?}", snapshot["commitKind"], put.intent));
            self.model.land(id, snapshot["commitKind"] != "COMPACT", &put.intent);
        }
        self.put(&put.path, put.bytes);
        true
    }

    fn delete(&mut self, path: &str) {
        if let Some(id) = self.files.remove(path).and(snapshot_id(path)) {
            self.model.remove(id);
        }
    }
}
