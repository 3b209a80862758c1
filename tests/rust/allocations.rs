//! The system's allocator, with a tally for each thread.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub largest: usize,
    pub total: usize,
}

thread_local! {
    static TALLY: Cell<Tally> = const { Cell::new(Tally { largest: 0, total: 0 }) };
}

/// What this thread has asked for since the last call.
pub fn take() -> Tally {
    TALLY.take()
}

fn note(bytes: usize) {
    let Tally { largest, total } = TALLY.get();
    TALLY.set(Tally { largest: largest.max(bytes), total: total.saturating_add(bytes) });
}

struct Tallying;

#[global_allocator]
static ALLOCATOR: Tallying = Tallying;

// SAFETY: every call is passed on unchanged.
unsafe impl GlobalAlloc for Tallying {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        note(layout.size());
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        note(layout.size());
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        note(size);
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}
