//! What surrounds each of a host's calls: no panic leaves it or prints, and the engine's log is handed over at its end.

use std::cell::{Cell, OnceCell};
use std::sync::{Arc, Once};

use crate::error::{Code, Result, contain, quieten_contained_panics};
use crate::runtime::{Level, Log};

/// The log of the first engine that a call has used.
type Slot = OnceCell<Arc<Log>>;

thread_local! {
    /// That of the innermost call on this thread, or NULL. A pointer needs no destructor, so a call works even while
    /// the thread or the process is ending.
    static CALL: Cell<*const Slot> = const { Cell::new(std::ptr::null()) };
}

fn with_slot<T>(work: impl FnOnce(&Slot) -> T) -> Option<T> {
    // SAFETY: `run` points it at its own slot, and restores it before that goes.
    unsafe { CALL.get().as_ref() }.map(work)
}

/// Notes that the call uses this log's engine.
pub fn uses(log: &Arc<Log>) {
    with_slot(|slot| drop(slot.set(log.clone())));
}

/// The log of the engine that the call has used.
pub fn log() -> Option<Arc<Log>> {
    with_slot(|slot| slot.get().cloned())?
}

pub fn run<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    static QUIET: Once = Once::new();
    QUIET.call_once(quieten_contained_panics);
    let slot = Slot::new();
    // A callback may make a call inside a call.
    let outer = CALL.replace(&slot);
    let result = contain(body);
    CALL.set(outer);
    if let Some(log) = slot.get() {
        let bug = result.as_ref().err().filter(|error| error.code == Code::Internal);
        bug.inspect(|error| log.add(Level::Error, format_args!("{error}")));
        log.deliver();
    }
    result
}
