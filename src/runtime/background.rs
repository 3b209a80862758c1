//! A queue of long jobs. No more run at once than there are threads, which bounds their memory: a rayon worker that
//! waits for a forked job would otherwise start the next one.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use rayon::ThreadPool;

use crate::error::{Result, contain};

type Job = Box<dyn FnOnce() + Send>;

pub struct Queue {
    pool: ThreadPool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Job>,
    running: usize,
}

impl Queue {
    pub fn new(pool: ThreadPool) -> Arc<Queue> {
        Arc::new(Queue { pool, state: Mutex::default() })
    }

    pub fn push<T: Send + 'static>(self: Arc<Self>, work: impl FnOnce() -> Result<T> + Send + 'static) -> Task<T> {
        let slot = Arc::new((Mutex::new(None), Condvar::new()));
        let task = Task(slot.clone());
        let mut state = self.state.lock();
        state.waiting.push_back(Box::new(move || {
            let result = contain(work);
            *slot.0.lock() = Some(result);
            slot.1.notify_all();
        }));
        if state.running < self.pool.current_num_threads() {
            state.running += 1;
            let queue = self.clone();
            self.pool.spawn(move || queue.drain());
        }
        task
    }

    fn drain(&self) {
        loop {
            let mut state = self.state.lock();
            let Some(job) = state.waiting.pop_front() else {
                state.running -= 1;
                return;
            };
            drop(state);
            job();
        }
    }
}

/// The result of a background job.
pub struct Task<T>(Arc<(Mutex<Option<Result<T>>>, Condvar)>);

impl<T> Task<T> {
    pub fn is_done(&self) -> bool {
        self.0.0.lock().is_some()
    }

    pub fn wait(self) -> Result<T> {
        let mut slot = self.0.0.lock();
        loop {
            match slot.take() {
                Some(result) => return result,
                None => self.0.1.wait(&mut slot),
            }
        }
    }
}
