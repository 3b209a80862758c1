//! What an engine owns: threads, the memory budget, the cache, the log, the counters, the clock and the source of ids.

mod background;
mod budget;
mod cache;
mod counters;
mod heap;
mod log;
mod network;
mod prefetch;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

pub use background::Task;
pub use budget::{Budget, Reservation};
pub use cache::Cache;
pub use counters::{Counter, Counters, Reading};
pub use log::{Level, Listener, Log};
pub use network::{Ahead, CredentialSource, Credentials, Network};
use parking_lot::Mutex;
pub use prefetch::{Lane, Prefetch};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use uuid::Uuid;

use crate::error::Result;
use crate::options::{self, Options, Size};

/// Time and chance. A test replaces it to replay a run.
pub trait Environment: Send + Sync {
    fn now_millis(&self) -> i64;
    fn new_id(&self) -> Uuid;
    fn sleep(&self, duration: Duration);

    /// Without threads, all work runs inside the host's calls, in an order that depends only on the ids.
    fn has_threads(&self) -> bool {
        true
    }
}

struct System;

impl Environment for System {
    fn now_millis(&self) -> i64 {
        SystemTime::UNIX_EPOCH.elapsed().map_or(0, millis)
    }

    fn new_id(&self) -> Uuid {
        Uuid::new_v4()
    }

    fn sleep(&self, duration: Duration) {
        std::thread::sleep(duration);
    }
}

pub fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

/// An engine. Work that a host waits for and compaction have a pool each, so that a long compaction never holds up
/// a checkpoint or a scan.
pub struct Runtime {
    pub(crate) threads: usize,
    pub(crate) budget: Budget,
    pub(crate) cache: Arc<Cache>,
    pub(crate) env: Arc<dyn Environment>,
    pub(crate) heap: heap::Heap,
    pub(crate) counters: Counters,
    pub log: Arc<Log>,
    pub(crate) network: Network,
    foreground: Option<ThreadPool>,
    background: OnceLock<Result<Arc<background::Queue>>>,
}

const MAX_THREADS: usize = 1024;
const MIN_MEMORY: usize = 1 << 20;
const DEFAULT_MEMORY: usize = 1 << 30;

impl Runtime {
    pub fn new(options: &Options) -> Result<Arc<Runtime>> {
        Runtime::with_environment(options, Arc::new(System))
    }

    pub fn with_environment(options: &Options, env: Arc<dyn Environment>) -> Result<Arc<Runtime>> {
        options::allow_only(options, &["threads", "memory"])?;
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = options::get(options, "threads")?.unwrap_or_else(cores);
        ensure!((1..=MAX_THREADS).contains(&threads), Invalid, "option 'threads' must be from 1 to {MAX_THREADS}");
        let memory = options::get(options, "memory")?.map_or(DEFAULT_MEMORY, |Size(bytes)| bytes);
        ensure!(memory >= MIN_MEMORY, Invalid, "option 'memory' must be at least 1 mb");
        let budget = Budget::new(memory);
        let cache = Arc::new(Cache::new(budget.for_cache()));
        let network = Network::new(threads, budget.for_task(1));
        let foreground = env.has_threads().then(|| new_pool("forebay", threads)).transpose()?;
        let (counters, log) = (Counters::default(), Arc::default());
        counters.set(Counter::MemoryBudget, memory);
        Ok(Arc::new(Runtime {
            threads,
            budget,
            cache,
            env,
            heap: heap::Heap::new(memory),
            counters,
            log,
            network,
            foreground,
            background: OnceLock::new(),
        }))
    }

    /// Sets what supplies the credentials that options do not.
    pub fn set_credentials(&self, source: Option<CredentialSource>) {
        // The old one is released outside the lock.
        let _old = std::mem::replace(&mut *self.network.credentials.write(), source);
    }

    pub fn counters(&self) -> Vec<Reading> {
        self.counters.set(Counter::MemoryBuffered, self.budget.buffered());
        self.counters.set(Counter::MemoryCached, self.cache.bytes());
        self.counters.read()
    }

    /// Runs `work` on the foreground pool, where [`in_parallel`] fans out, and waits for it.
    pub(crate) fn enter<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.foreground {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }

    /// Queues `work` for the background pool. Only a host's thread may wait for the task.
    pub(crate) fn spawn<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<Task<T>> {
        if self.foreground.is_none() {
            return Ok(Task::deferred(work, self.env.clone()));
        }
        let start = || Ok(background::Queue::new(new_pool("forebay-bg", self.threads)?));
        Ok(self.background.get_or_init(start).clone()?.push(work))
    }
}

fn new_pool(name: &'static str, threads: usize) -> Result<ThreadPool> {
    // A worker that waits for a forked job runs other jobs on top of its stack.
    let builder = ThreadPoolBuilder::new().num_threads(threads).stack_size(16 << 20);
    let pool = builder.thread_name(move |index| format!("{name}-{index}")).build();
    pool.map_err(|error| err!(Unavailable, "cannot start {threads} threads: {error}"))
}

/// Maps `items` in order: across the pool on a worker thread, and one by one on a host's thread.
/// `work` must not wait for other jobs, or hold a lock while it forks.
pub fn in_parallel<I: Send, O: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<O> + Send + Sync,
) -> Result<Vec<O>> {
    let items: Vec<I> = items.into_iter().collect();
    if items.len() > 1 && rayon::current_thread_index().is_some() {
        let slots = Vec::from_iter(items.into_iter().map(|item| Mutex::new((Some(item), None))));
        fan_out(slots.len(), &|index| {
            let item = slots[index].lock().0.take();
            let done = item.map(&work).transpose()?;
            slots[index].lock().1 = done;
            Ok(())
        })?;
        Ok(slots.into_iter().filter_map(|slot| slot.into_inner().1).collect())
    } else {
        items.into_iter().map(work).collect()
    }
}

/// It is not generic, so that the pool's machinery is compiled once.
fn fan_out(count: usize, work: &(dyn Fn(usize) -> Result<()> + Sync)) -> Result<()> {
    (0..count).into_par_iter().with_max_len(1).try_for_each(work)
}

/// [`in_parallel`] for the columns of a batch, unless it has too few rows to pay for waking a thread.
pub fn by_column<I: Send, O: Send>(
    rows: usize,
    columns: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<O> + Send + Sync,
) -> Result<Vec<O>> {
    if rows < 1024 { columns.into_iter().map(work).collect() } else { in_parallel(columns, work) }
}

/// Asks work to stop. It is checked between batches and between retries.
#[derive(Clone, Default)]
pub struct Cancel {
    flag: Arc<AtomicBool>,
    parent: Option<Arc<Cancel>>,
}

impl Cancel {
    pub fn trigger(&self) {
        self.flag.store(true, Ordering::Relaxed);
    }

    /// A token that this one cancels too.
    pub(crate) fn child(&self) -> Cancel {
        Cancel { flag: Arc::default(), parent: Some(Arc::new(self.clone())) }
    }

    pub(crate) fn check(&self) -> Result<()> {
        ensure!(!self.flag.load(Ordering::Relaxed), Cancelled, "the work was cancelled");
        self.parent.as_ref().map_or(Ok(()), |parent| parent.check())
    }
}
