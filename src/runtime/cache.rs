//! Decoded forms of immutable files, keyed by path and evicted least recently used first.
//! Only files with unique names belong here: snapshot and schema ids get reused.

use std::any::{Any, TypeId};
use std::sync::Arc;

use hashlink::LinkedHashMap;
use parking_lot::Mutex;

use crate::error::Result;

type Entry = (Arc<dyn Any + Send + Sync>, usize);

pub struct Cache {
    capacity: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    entries: LinkedHashMap<(TypeId, String), Entry>,
    bytes: usize,
}

impl Cache {
    pub fn new(capacity: usize) -> Cache {
        Cache { capacity, state: Mutex::default() }
    }

    pub fn bytes(&self) -> usize {
        self.state.lock().bytes
    }

    /// Whether an entry of this size is worth the others that it would evict.
    pub fn admits(&self, bytes: usize) -> bool {
        bytes <= self.capacity / 4
    }

    pub fn get<T: Any + Send + Sync>(&self, key: &str) -> Option<Arc<T>> {
        let mut state = self.state.lock();
        state.entries.to_back(&(TypeId::of::<T>(), key.into()))?.0.clone().downcast().ok()
    }

    pub fn put<T: Any + Send + Sync>(&self, key: &str, value: Arc<T>, bytes: usize) {
        let bytes = bytes + key.len() + 128;
        if !self.admits(bytes) {
            return;
        }
        let mut state = self.state.lock();
        state.bytes += bytes;
        let mut evicted = state.entries.insert((TypeId::of::<T>(), key.into()), (value, bytes));
        loop {
            state.bytes -= evicted.map_or(0, |(_, bytes)| bytes);
            if state.bytes <= self.capacity {
                return;
            }
            evicted = state.entries.pop_front().map(|(_, entry)| entry);
        }
    }

    pub fn remove<T: Any>(&self, key: &str) {
        let mut state = self.state.lock();
        let removed = state.entries.remove(&(TypeId::of::<T>(), key.into()));
        state.bytes -= removed.map_or(0, |(_, bytes)| bytes);
    }

    /// `load` gives the value and its size.
    pub fn get_or_load<T: Any + Send + Sync>(
        &self,
        key: &str,
        load: impl FnOnce() -> Result<(T, usize)>,
    ) -> Result<Arc<T>> {
        if let Some(value) = self.get(key) {
            return Ok(value);
        }
        let (value, bytes) = load()?;
        let value = Arc::new(value);
        self.put(key, value.clone(), bytes);
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evicts_the_least_recently_used() {
        let cache = Cache::new(4000);
        for key in ["a", "b", "c", "d"] {
            cache.put(key, Arc::new(1), 800);
        }
        cache.get::<i32>("a");
        cache.put("e", Arc::new(1), 800);
        let held: Vec<_> =
            ["a", "b", "c", "d", "e"].into_iter().filter(|key| cache.get::<i32>(key).is_some()).collect();
        assert_eq!(held, ["a", "c", "d", "e"]);
    }
}
