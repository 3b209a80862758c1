//! A queue of long jobs. No more run at once than there are threads, which bounds their memory: a rayon worker that
//! waits for a forked job would otherwise start the next one.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use rayon::ThreadPool;

use super::Environment;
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
        let (task, job) = Task::new(work);
        let mut state = self.state.lock();
        state.waiting.push_back(job);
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
pub struct Task<T> {
    slot: Arc<(Mutex<Option<Result<T>>>, Condvar)>,
    /// Where there are no threads: the job, and the chance that decides at which look it has run.
    deferred: Option<Mutex<(Job, Arc<dyn Environment>)>>,
}

impl<T: Send + 'static> Task<T> {
    fn new(work: impl FnOnce() -> Result<T> + Send + 'static) -> (Task<T>, Job) {
        let slot = Arc::new((Mutex::new(None), Condvar::new()));
        let task = Task { slot: slot.clone(), deferred: None };
        let job = move || {
            let result = contain(work);
            *slot.0.lock() = Some(result);
            slot.1.notify_all();
        };
        (task, Box::new(job))
    }

    pub(super) fn deferred(work: impl FnOnce() -> Result<T> + Send + 'static, env: Arc<dyn Environment>) -> Task<T> {
        let (task, job) = Task::new(work);
        Task { deferred: Some(Mutex::new((job, env))), ..task }
    }

    fn run_deferred(&mut self, due: impl FnOnce(&dyn Environment) -> bool) {
        if let Some(deferred) = self.deferred.take_if(|deferred| due(&*deferred.get_mut().1)) {
            deferred.into_inner().0();
        }
    }

    pub fn is_done(&mut self) -> bool {
        self.run_deferred(|env| env.new_id().as_bytes()[0] < 128);
        self.slot.0.lock().is_some()
    }

    pub fn wait(mut self) -> Result<T> {
        self.run_deferred(|_| true);
        let mut slot = self.slot.0.lock();
        loop {
            match slot.take() {
                Some(result) => return result,
                None => self.slot.1.wait(&mut slot),
            }
        }
    }
}
