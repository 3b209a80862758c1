//! What an engine has done and holds, for a host's metrics.

use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

macro_rules! counters {
    (levels { $($level:ident $level_name:literal,)* } totals { $($total:ident $total_name:literal,)* }) => {
        /// `docs/monitoring.md` says what each one means.
        #[derive(Clone, Copy)]
        pub enum Counter { $($level,)* $($total,)* }

        const ALL: &[(&CStr, bool)] = &[$(($level_name, true),)* $(($total_name, false),)*];
    };
}

counters! {
    levels {
        MemoryBudget c"memory_budget_bytes",
        MemoryBuffered c"memory_buffered_bytes",
        MemoryCached c"memory_cached_bytes",
        CompactionBacklog c"compaction_backlog",
        CompactionBacklogBytes c"compaction_backlog_bytes",
    }
    totals {
        RowsWritten c"rows_written",
        RowsRead c"rows_read",
        RowsCompacted c"rows_compacted",
        FilesWritten c"files_written",
        FilesRead c"files_read",
        FilesDeleted c"files_deleted",
        BytesWritten c"bytes_written",
        BytesRead c"bytes_read",
        Requests c"requests",
        RequestFailures c"request_failures",
        Commits c"commits",
        CommitRetries c"commit_retries",
        CommitFailures c"commit_failures",
        Compactions c"compactions",
        UpkeepFailures c"upkeep_failures",
    }
}

/// One counter's value.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub name: &'static CStr,
    pub value: i64,
    /// Whether it is a present level, which can fall, and not a total since the engine started.
    pub is_gauge: bool,
}

#[derive(Clone, Default)]
pub struct Counters(Arc<[AtomicI64; ALL.len()]>);

impl Counters {
    pub fn add(&self, counter: Counter, amount: impl TryInto<i64>) {
        self.0[counter as usize].fetch_add(amount.try_into().unwrap_or(0), Relaxed);
    }

    pub fn set(&self, counter: Counter, value: usize) {
        self.0[counter as usize].store(value as i64, Relaxed);
    }

    /// Raises a level until the result is dropped.
    pub fn raise(&self, counter: Counter, amount: i64) -> Raised {
        self.add(counter, amount);
        Raised(self.clone(), counter, amount)
    }

    pub fn read(&self) -> Vec<Reading> {
        let values = self.0.iter().map(|value| value.load(Relaxed));
        ALL.iter().zip(values).map(|(&(name, is_gauge), value)| Reading { name, value, is_gauge }).collect()
    }
}

pub struct Raised(Counters, Counter, i64);

impl Drop for Raised {
    fn drop(&mut self) {
        self.0.add(self.1, -self.2);
    }
}
