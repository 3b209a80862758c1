//! One memory budget, shared out between write buffers with the decoders of wide merges (half), the cache (a
//! quarter) and work in flight.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub struct Budget {
    total: usize,
    buffered: Arc<AtomicUsize>,
}

impl Budget {
    pub fn new(total: usize) -> Budget {
        Budget { total, buffered: Arc::default() }
    }

    /// What all reservations hold.
    pub fn buffered(&self) -> usize {
        self.buffered.load(Relaxed)
    }

    pub fn for_cache(&self) -> usize {
        self.total / 4
    }

    /// What one piece of work in flight may hold: a merge window, a row group being encoded, a scan's read-ahead.
    pub fn for_task(&self, threads: usize) -> usize {
        self.total / 8 / threads
    }

    /// An empty share of the half that is reserved as it is needed.
    pub fn reserve(&self) -> Reservation {
        Reservation { bytes: 0, limit: self.total / 2, all: self.buffered.clone() }
    }
}

pub struct Reservation {
    bytes: usize,
    limit: usize,
    all: Arc<AtomicUsize>,
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn grow(&mut self, bytes: usize) {
        self.bytes += bytes;
        self.all.fetch_add(bytes, Relaxed);
    }

    /// Grows only within the first half of the limit, so that writers keep the other.
    pub fn try_grow(&mut self, bytes: usize) -> bool {
        let fits = bytes == 0 || self.all.load(Relaxed) + bytes <= self.limit / 2;
        self.grow(if fits { bytes } else { 0 });
        fits
    }

    /// Whether the holder should flush. A small holder need not, or an idle writer with a full buffer would force
    /// the others to write a file for each batch.
    pub fn under_pressure(&self) -> bool {
        self.all.load(Relaxed) > self.limit && self.bytes > self.limit / 64
    }

    pub fn clear(&mut self) {
        self.all.fetch_sub(std::mem::take(&mut self.bytes), Relaxed);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.clear();
    }
}
