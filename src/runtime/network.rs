//! What an engine needs to reach a distant store. Its threads start on first use, and only ever wait for I/O.

use std::future::Future;
use std::sync::{Arc, LazyLock, OnceLock};

use parking_lot::RwLock;
use rayon::ThreadPool;

use super::{Cache, new_pool};
use crate::error::{Result, contain};

/// How many requests an engine has in flight beside those that its own threads wait for.
const OVERLAP: usize = 64;

/// An access key. It has no `Debug`, so that it cannot end up in a message.
#[derive(Clone, PartialEq)]
pub struct Credentials {
    pub id: String,
    pub secret: String,
    pub token: Option<String>,
    /// Since the epoch.
    pub expires_millis: Option<i64>,
}

/// Gives the credentials for a resource such as `oss://bucket`, or `None` to leave it to the environment.
pub type CredentialSource = Arc<dyn Fn(&str) -> Result<Option<Credentials>> + Send + Sync>;

pub struct Network {
    /// Parts of files that have been fetched, or are on their way.
    pub(crate) blocks: Cache,
    pub(crate) block_bytes: usize,
    pub(crate) credentials: RwLock<Option<CredentialSource>>,
    sockets: OnceLock<Result<tokio::runtime::Runtime>>,
    waiters: OnceLock<Result<ThreadPool>>,
    threads: usize,
}

type Work<T> = Box<dyn FnOnce() -> Result<T> + Send>;

/// The result of I/O that was started before it was needed. Whoever waits for work that has not begun does it, so
/// such work may wait for other such work. Work that has not begun when its last handle goes is never done.
pub struct Ahead<T>(Arc<LazyLock<Result<T>, Work<T>>>);

impl<T> Clone for Ahead<T> {
    fn clone(&self) -> Ahead<T> {
        Ahead(self.0.clone())
    }
}

impl<T: Clone> Ahead<T> {
    pub fn wait(&self) -> Result<T> {
        LazyLock::force(&self.0).clone()
    }
}

impl Network {
    pub(super) fn new(threads: usize, block_bytes: usize) -> Network {
        Network {
            blocks: Cache::new(block_bytes),
            block_bytes,
            credentials: RwLock::default(),
            sockets: OnceLock::new(),
            waiters: OnceLock::new(),
            threads,
        }
    }

    /// How far ahead one reader may fetch. One more than there are threads run at once, each with the group of rows
    /// that it reads and the next, and others are about to start.
    pub(crate) fn stream_bytes(&self) -> u64 {
        (self.block_bytes / (2 * self.threads + 4)) as u64
    }

    pub(crate) fn block_on<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let start = || {
            let mut builder = tokio::runtime::Builder::new_multi_thread();
            let built =
                builder.worker_threads(self.threads.div_ceil(4)).thread_name("forebay-net").enable_all().build();
            built.map_err(|error| err!(Unavailable, "cannot start the network's threads: {error}"))
        };
        self.sockets.get_or_init(start).as_ref().map_err(Clone::clone)?.block_on(work)
    }

    pub(crate) fn ahead<T: Send + Sync + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Ahead<T> {
        let result = Arc::new(LazyLock::new(Box::new(move || contain(work)) as Work<T>));
        let wanted = Arc::downgrade(&result);
        self.spawn(move || Ok(wanted.upgrade().inspect(|result| _ = LazyLock::force(result))));
        Ahead(result)
    }

    /// Starts work that is only a hint: its result is dropped, and so is the work if there are no threads for it.
    pub(crate) fn spawn<T>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) {
        if let Ok(pool) = self.waiters.get_or_init(|| new_pool("forebay-io", OVERLAP)) {
            pool.spawn_fifo(move || drop(contain(work)));
        }
    }

    /// Maps `items` in order, with many in flight. After a failure no more are started.
    pub(crate) fn overlap<I: Send + 'static, O: Clone + Send + Sync + 'static>(
        &self,
        items: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> Result<O> + Send + Sync + 'static,
    ) -> Result<Vec<O>> {
        let (work, mut items, mut done) = (Arc::new(work), items.into_iter().peekable(), Vec::new());
        while items.peek().is_some() {
            let started = Vec::from_iter(items.by_ref().take(4 * OVERLAP).map(|item| {
                let work = work.clone();
                self.ahead(move || work(item))
            }));
            for result in Vec::from_iter(started.iter().map(Ahead::wait)) {
                done.push(result?);
            }
        }
        Ok(done)
    }
}

impl Drop for Network {
    /// The last user of an engine may be one of these threads, which cannot wait for itself.
    fn drop(&mut self) {
        self.sockets.take().into_iter().flatten().for_each(tokio::runtime::Runtime::shutdown_background);
    }
}
