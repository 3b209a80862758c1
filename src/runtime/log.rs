//! An engine's log. Any thread may add a line, and the lines wait until one of the host's threads hands them over, so
//! that no worker ever runs a host's code.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt::Arguments;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use parking_lot::{Mutex, ReentrantMutex};

/// How many lines may wait. Later ones are only counted.
const WAITING_LINES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// A bug in Forebay.
    Error = 1,
    /// A failure that no call reports, or that a call got past.
    Warn,
    /// A change to a table.
    Info,
    /// A step of the work.
    Debug,
}

pub type Listener = Arc<dyn Fn(Level, &str) + Send + Sync>;

#[derive(Default)]
pub struct Log {
    /// The most detailed level that is wanted, or 0.
    wanted: AtomicU8,
    waiting: Mutex<Waiting>,
    /// Locked while it is being called. The listener may itself call the engine.
    listener: ReentrantMutex<RefCell<Option<Listener>>>,
}

#[derive(Default)]
struct Waiting {
    lines: VecDeque<(Level, String)>,
    dropped: usize,
}

impl Log {
    /// Once it returns, the earlier listener is running on no other thread, and is never called again.
    pub fn listen(&self, listener: Option<(Level, Listener)>) {
        let held = self.listener.lock();
        self.deliver();
        self.wanted.store(listener.as_ref().map_or(0, |(level, _)| *level as u8), Relaxed);
        held.replace(listener.map(|(_, listener)| listener));
    }

    pub fn add(&self, level: Level, text: Arguments<'_>) {
        if level as u8 <= self.wanted.load(Relaxed) {
            let (line, mut waiting) = (text.to_string(), self.waiting.lock());
            if waiting.lines.len() < WAITING_LINES {
                waiting.lines.push_back((level, line))
            } else {
                waiting.dropped += 1
            }
        }
    }

    /// Hands the waiting lines to the listener on this thread, unless another is doing so.
    pub fn deliver(&self) {
        let Some(held) = (self.wanted.load(Relaxed) > 0).then(|| self.listener.try_lock()).flatten() else { return };
        let Waiting { lines, dropped } = std::mem::take(&mut *self.waiting.lock());
        let gap = (dropped > 0).then(|| (Level::Warn, format!("{dropped} lines of the log were dropped")));
        for (level, line) in lines.into_iter().chain(gap) {
            let listener = held.borrow().clone();
            listener.inspect(|listener| listener(level, &line));
        }
    }
}
