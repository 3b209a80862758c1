//! The store and the environment of one process. It behaves as an object store does, and each call meets a fate.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use forebay::{Code, Environment, Error, Listed, Result, Sink, Source, Store};
use parking_lot::{Mutex, MutexGuard};
use uuid::Uuid;

use super::{Put, State, World};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The call has no effect, and fails.
    Fail,
    /// The call has its effect, and fails.
    LoseReply,
    /// A conditional write has its effect, and the client's retry is told that the file exists.
    Repeat,
    /// A conditional write times out, and has its effect a little later.
    Delay,
    /// A read gives only the start of its body.
    Truncate,
    /// The process dies before the call. No call of it has any effect from then on.
    Crash,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Read,
    Look,
    Write,
    Publish,
    Delete,
    Sleep,
}

impl Fault {
    pub const ALL: [Fault; 6] =
        [Fault::Fail, Fault::LoseReply, Fault::Repeat, Fault::Delay, Fault::Truncate, Fault::Crash];

    pub fn fits(self, call: Call) -> bool {
        match self {
            Fault::Fail | Fault::Crash => call != Call::Sleep,
            Fault::LoseReply => [Call::Write, Call::Publish, Call::Delete].contains(&call),
            Fault::Repeat | Fault::Delay => call == Call::Publish,
            Fault::Truncate => call == Call::Read,
        }
    }
}

/// Asked before each call. It stalls the call by letting other processes run before it answers.
pub type Fate = Arc<dyn Fn(Call) -> Option<Fault> + Send + Sync>;

#[derive(Clone)]
pub struct Process {
    pub world: World,
    pub name: String,
    /// `None` for an observer, whose calls take no time, leave no trace and never come from a cache.
    pub fate: Option<Fate>,
    pub life: Arc<Mutex<Life>>,
}

#[derive(Default)]
pub struct Life {
    pub dead: bool,
    /// Whether it has met a fault since this was last cleared.
    pub unlucky: bool,
    /// The batches that it is committing.
    pub intent: Vec<usize>,
    /// Whether a snapshot that it made, or sent and that may yet arrive, has any of them.
    pub published_rows: bool,
}

fn missing(path: &str) -> Error {
    Error { code: Code::NotFound, message: format!("{path} is missing") }
}

impl Process {
    fn call<T>(&self, call: Call, path: &str, apply: impl FnOnce(&mut State, Option<Fault>) -> Result<T>) -> Result<T> {
        let Some(fate) = &self.fate else { return apply(&mut self.world.state(), None) };
        let failed = || Err(Error { code: Code::Unavailable, message: format!("the store failed on {path}") });
        if self.life().dead {
            return failed();
        }
        let fault = fate(call).filter(|fault| fault.fits(call));
        self.life().unlucky |= fault.is_some();
        self.life().dead |= fault == Some(Fault::Crash);
        let mut state = self.world.state();
        state.tick();
        let found = state.files.contains_key(path);
        state.note(format_args!("{}: {call:?} {path} {found} {fault:?}", self.name));
        match fault {
            Some(Fault::Fail | Fault::Crash) => failed(),
            Some(Fault::LoseReply | Fault::Delay) => apply(&mut state, fault).and_then(|_| failed()),
            _ => apply(&mut state, fault),
        }
    }

    pub fn life(&self) -> MutexGuard<'_, Life> {
        self.life.lock()
    }

    fn read(&self, path: &str, range: Option<Range<u64>>) -> Result<Bytes> {
        self.call(Call::Read, path, |state, fault| {
            let (mut bytes, _) = state.files.get(path).cloned().ok_or_else(|| missing(path))?;
            bytes = range.map_or(Ok(bytes.clone()), |range| Source::read(&bytes, range))?;
            if fault == Some(Fault::Truncate) && !bytes.is_empty() {
                bytes.truncate(state.rng.usize(..bytes.len()));
            }
            Ok(bytes)
        })
    }

    fn write(&self, path: &str, bytes: &[u8]) -> Result<()> {
        self.call(Call::Write, path, |state, _| {
            state.put(path, Bytes::copy_from_slice(bytes));
            Ok(())
        })
    }
}

impl Store for Process {
    fn get(&self, path: &str) -> Result<Bytes> {
        self.read(path, None)
    }

    fn open(&self, path: &str) -> Result<Arc<dyn Source>> {
        let size = |state: &mut State, _| Ok(state.files.get(path).ok_or_else(|| missing(path))?.0.len() as u64);
        Ok(Arc::new(Opened { size: self.call(Call::Look, path, size)?, process: self.clone(), path: path.into() }))
    }

    fn exists(&self, path: &str) -> Result<bool> {
        self.call(Call::Look, path, |state, _| Ok(state.files.contains_key(path)))
    }

    fn list(&self, dir: &str) -> Result<Vec<Listed>> {
        let dir = format!("{}/", dir.trim_end_matches('/'));
        self.call(Call::Look, &dir, |state, _| {
            let inside =
                state.files.range(dir.clone()..).map_while(|(path, file)| Some((path.strip_prefix(&dir)?, file)));
            let mut listed = Vec::from_iter(inside.map(|(rest, (bytes, written))| {
                let (name, is_dir) = rest.split_once('/').map_or((rest, false), |(name, _)| (name, true));
                Listed { name: name.into(), is_dir, size: bytes.len() as u64, modified_millis: *written }
            }));
            listed.dedup_by(|a, b| a.name == b.name);
            Ok(listed)
        })
    }

    fn create(&self, path: &str) -> Result<Box<dyn Sink>> {
        Ok(Box::new(Upload { process: self.clone(), path: path.into(), bytes: Vec::new() }))
    }

    fn put_if_absent(&self, path: &str, bytes: &[u8]) -> Result<bool> {
        self.call(Call::Publish, path, |state, fault| {
            let (intent, arrives) = (self.life().intent.clone(), state.now + state.rng.i64(1..40));
            let landed = |state: &State| intent.iter().filter(|batch| state.model.has_landed(**batch)).count();
            let put = Put { path: path.into(), bytes: Bytes::copy_from_slice(bytes), intent: intent.clone(), arrives };
            let before = landed(state);
            let made = if fault == Some(Fault::Delay) {
                state.late.push(put);
                false
            } else {
                state.put_if_absent(put)
            };
            self.life().published_rows |= landed(state) > before || fault == Some(Fault::Delay);
            Ok(made && fault != Some(Fault::Repeat))
        })
    }

    fn replace(&self, path: &str, bytes: &[u8], _durable: bool) -> Result<()> {
        self.write(path, bytes)
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.call(Call::Delete, path, |state, _| {
            state.delete(path);
            Ok(())
        })
    }

    fn make_dir(&self, _dir: &str) -> Result<()> {
        Ok(())
    }

    fn rename_dir(&self, from: &str, _to: &str) -> Result<()> {
        Err(Error { code: Code::Unsupported, message: format!("an object store cannot rename {from}") })
    }

    fn delete_dir(&self, dir: &str) -> Result<()> {
        self.list(dir)?.iter().try_for_each(|entry| {
            let path = format!("{dir}/{}", entry.name);
            if entry.is_dir { self.delete_dir(&path) } else { self.delete(&path) }
        })
    }

    fn cache_key(&self, path: &str) -> Result<String> {
        match self.fate.is_none().then(|| self.world.state().files.contains_key(path)) {
            Some(false) => Err(missing(path)),
            _ => Ok(path.into()),
        }
    }
}

impl Environment for Process {
    fn now_millis(&self) -> i64 {
        self.world.state().now
    }

    fn new_id(&self) -> Uuid {
        Uuid::from_u128(self.world.state().rng.u128(..))
    }

    fn sleep(&self, duration: Duration) {
        self.world.state().now += duration.as_millis() as i64;
        self.fate.iter().for_each(|fate| _ = fate(Call::Sleep));
    }

    fn has_threads(&self) -> bool {
        false
    }
}

struct Opened {
    process: Process,
    path: String,
    size: u64,
}

impl Source for Opened {
    fn size(&self) -> u64 {
        self.size
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        self.process.read(&self.path, Some(range))
    }
}

struct Upload {
    process: Process,
    path: String,
    bytes: Vec<u8>,
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for Upload {
    fn finish(self: Box<Self>) -> Result<()> {
        self.process.write(&self.path, &self.bytes)
    }
}
