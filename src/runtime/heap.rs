//! Has glibc keep enough freed memory for the next batches, and hand the rest back to the system. It keeps what is
//! freed between blocks that live on, so a process that holds little can stay at several times the budget. Its settings
//! are the host's, and are left alone.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

const BETWEEN_LOOKS: Duration = Duration::from_millis(10);
/// glibc learns from no block of 32 MiB or more.
const LARGEST_BLOCK: usize = 16 << 20;

pub struct Heap {
    budget: usize,
    /// When it last looked, and the least that has been resident since the last trim.
    last: Mutex<(Instant, usize)>,
}

impl Heap {
    pub fn new(budget: usize) -> Heap {
        // An arena keeps twice the largest block that the process has freed. In a process that has freed only small
        // ones, each batch would take its pages from the kernel anew, which is an eighth of a scan's time.
        drop(std::hint::black_box(Vec::<u8>::with_capacity((budget / 64).min(LARGEST_BLOCK))));
        Heap { budget, last: Mutex::new((Instant::now(), 0)) }
    }

    /// Trims once the process is above the budget, each time that it has grown by a sixteenth of that.
    pub fn tidy(&self) {
        let Some(mut last) = self.last.try_lock().filter(|last| last.0.elapsed() >= BETWEEN_LOOKS) else { return };
        let now = resident_bytes();
        let due = now > self.budget && now > last.1 + self.budget / 16;
        if due {
            trim();
        }
        *last = (Instant::now(), if due { resident_bytes() } else { last.1.min(now) });
    }
}

/// 0 where the system does not say.
fn resident_bytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kilobytes = status.split_once("VmRSS:").and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
    kilobytes.unwrap_or(0usize) << 10
}

#[allow(unsafe_code)]
fn trim() {
    // SAFETY: it has no preconditions, and touches no block that is in use.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
