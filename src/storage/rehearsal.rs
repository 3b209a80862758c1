//! A store for dry runs. It shows another as it would be after some changes, and passes none of them on.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use tempfile::TempDir;

use super::{Listed, Local, Sink, Source, Store};
use crate::error::{Result, if_found};

pub struct Rehearsal {
    real: Arc<dyn Store>,
    scratch: TempDir,
    /// By path: where a written file's stand-in lies, or `None` for a deleted file.
    changed: Mutex<BTreeMap<String, Option<String>>>,
}

impl Rehearsal {
    pub(crate) fn new(real: Arc<dyn Store>) -> Result<Rehearsal> {
        let scratch = TempDir::new().map_err(|error| err!(Unavailable, "a dry run needs a directory: {error}"))?;
        Ok(Rehearsal { real, scratch, changed: Mutex::default() })
    }

    /// The stored files that would be gone, in order, with their sizes.
    pub fn deleted(&self) -> Result<Vec<(String, u64)>> {
        let changed = self.changed.lock();
        let sized = |path: &String| Ok(if_found(self.real.open(path))?.map(|file| (path.clone(), file.size())));
        changed.iter().filter(|(_, now)| now.is_none()).filter_map(|(path, _)| sized(path).transpose()).collect()
    }

    fn reading<T>(&self, path: &str, read: impl FnOnce(&dyn Store, &str) -> Result<T>) -> Result<T> {
        let changed = self.changed.lock().get(path).cloned();
        match changed {
            None => read(&*self.real, path),
            Some(Some(stand_in)) => read(&Local, &stand_in),
            Some(None) => Err(err!(NotFound, "{path} does not exist")),
        }
    }

    fn stand_in(&self, path: &str) -> String {
        let stand_in = format!("{}/{}", self.scratch.path().display(), uuid::Uuid::new_v4());
        self.changed.lock().insert(path.into(), Some(stand_in.clone()));
        stand_in
    }
}

impl Store for Rehearsal {
    fn get(&self, path: &str) -> Result<Bytes> {
        self.reading(path, |store, path| store.get(path))
    }

    fn open(&self, path: &str) -> Result<Arc<dyn Source>> {
        self.reading(path, |store, path| store.open(path))
    }

    fn exists(&self, path: &str) -> Result<bool> {
        Ok(if_found(self.reading(path, |store, path| store.exists(path)))?.unwrap_or(false))
    }

    /// New files are listed, but not new directories.
    fn list(&self, dir: &str) -> Result<Vec<Listed>> {
        let (mut listed, prefix) = (self.real.list(dir)?, format!("{}/", dir.trim_end_matches('/')));
        let changed = self.changed.lock();
        listed.retain(|entry| !changed.contains_key(&format!("{prefix}{}", entry.name)));
        for (path, now) in changed.range(prefix.clone()..) {
            let Some(name) = path.strip_prefix(&prefix) else { break };
            if let Some(stand_in) = now.as_ref().filter(|_| !name.contains('/')) {
                let size = if_found(Local.open(stand_in))?.map_or(0, |file| file.size());
                listed.push(Listed { name: name.into(), is_dir: false, size, modified_millis: i64::MAX });
            }
        }
        Ok(listed)
    }

    fn create(&self, path: &str) -> Result<Box<dyn Sink>> {
        Local.create(&self.stand_in(path))
    }

    fn put_if_absent(&self, path: &str, bytes: &[u8]) -> Result<bool> {
        if self.exists(path)? { Ok(false) } else { self.replace(path, bytes, false).map(|()| true) }
    }

    fn replace(&self, path: &str, bytes: &[u8], _durable: bool) -> Result<()> {
        Local.replace(&self.stand_in(path), bytes, false)
    }

    fn delete(&self, path: &str) -> Result<()> {
        let before = self.changed.lock().insert(path.into(), None);
        before.flatten().map_or(Ok(()), |stand_in| Local.delete(&stand_in))
    }

    fn make_dir(&self, _dir: &str) -> Result<()> {
        Ok(())
    }

    fn rename_dir(&self, from: &str, _to: &str) -> Result<()> {
        Err(err!(Unsupported, "a dry run cannot rename {from}"))
    }

    fn delete_dir(&self, dir: &str) -> Result<()> {
        Err(err!(Unsupported, "a dry run cannot delete {dir}"))
    }
}
