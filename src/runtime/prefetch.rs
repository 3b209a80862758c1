//! Runs iterators ahead of their consumer on the pool, and yields their items in order.
//! A lane with a full buffer holds no thread, so a host that stops reading never blocks other work.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Runtime;
use crate::error::{Result, contain};

pub type Lane<T> = Box<dyn Iterator<Item = Result<T>> + Send>;

const LANE_BYTES: usize = 16 << 20;

pub struct Prefetch<T>(Arc<Shared<T>>);

struct Shared<T> {
    runtime: Arc<Runtime>,
    size_of: fn(&T) -> usize,
    state: Mutex<State<T>>,
    changed: Condvar,
}

struct State<T> {
    lanes: VecDeque<Slot<T>>,
    /// The number of lanes that were read to their end, which is the id of the first in `lanes`.
    finished: usize,
}

struct Slot<T> {
    /// Absent while a worker has it, and at its end.
    lane: Option<Lane<T>>,
    ended: bool,
    ready: VecDeque<(Result<T>, usize)>,
    bytes: usize,
}

impl<T: Send + 'static> Prefetch<T> {
    /// The lanes should do no work until their first item is asked for.
    pub fn new(runtime: Arc<Runtime>, lanes: Vec<Lane<T>>, size_of: fn(&T) -> usize) -> Prefetch<T> {
        let slot = |lane| Slot { lane: Some(lane), ended: false, ready: VecDeque::new(), bytes: 0 };
        let state = Mutex::new(State { lanes: lanes.into_iter().map(slot).collect(), finished: 0 });
        Prefetch(Arc::new(Shared { runtime, size_of, state, changed: Condvar::new() }))
    }
}

impl<T: Send + 'static> Shared<T> {
    fn start_lanes(self: &Arc<Self>, state: &mut State<T>) {
        let Some(pool) = &self.runtime.foreground else { return };
        let width = self.runtime.threads + 1;
        let limit = self.runtime.budget.for_task(width).min(LANE_BYTES);
        for (offset, slot) in state.lanes.iter_mut().take(width).enumerate() {
            if let Some(lane) = slot.lane.take_if(|_| slot.bytes < limit) {
                let (shared, id) = (self.clone(), state.finished + offset);
                pool.spawn(move || shared.step(id, lane));
            }
        }
    }

    fn step(self: Arc<Self>, id: usize, mut lane: Lane<T>) {
        let item = contain(|| lane.next().transpose()).transpose();
        let bytes = item.iter().flatten().map(self.size_of).sum::<usize>() + 1024;
        let lane = matches!(item, Some(Ok(_))).then_some(lane);
        let mut state = self.state.lock();
        let offset = id - state.finished;
        let Some(slot) = state.lanes.get_mut(offset) else { return };
        (slot.ended, slot.lane) = (lane.is_none(), lane);
        slot.bytes += bytes;
        slot.ready.extend(item.map(|item| (item, bytes)));
        self.start_lanes(&mut state);
        if offset == 0 {
            self.changed.notify_one();
        }
    }
}

impl<T: Send + 'static> Iterator for Prefetch<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        let mut state = self.0.state.lock();
        loop {
            let first = state.lanes.front_mut()?;
            if let Some((item, bytes)) = first.ready.pop_front() {
                first.bytes -= bytes;
                self.0.start_lanes(&mut state);
                return Some(item);
            } else if first.ended {
                state.lanes.pop_front();
                state.finished += 1;
            } else if let Some(lane) = first.lane.take_if(|_| self.0.runtime.foreground.is_none()) {
                let id = state.finished;
                MutexGuard::unlocked(&mut state, || self.0.clone().step(id, lane));
            } else {
                self.0.start_lanes(&mut state);
                self.0.changed.wait(&mut state);
            }
        }
    }
}

impl<T> Drop for Prefetch<T> {
    fn drop(&mut self) {
        self.0.state.lock().lanes.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_order_of_lanes_whose_buffers_fill() {
        let runtime = Runtime::new(&[("threads".into(), "3".into())].into()).unwrap();
        let lanes = (0..20usize).map(|lane| Box::new((lane * 50..lane * 50 + 50).map(Ok)) as Lane<usize>).collect();
        let items: Result<Vec<_>> = Prefetch::new(runtime, lanes, |_| LANE_BYTES / 3).collect();
        assert_eq!(items.unwrap(), (0..1000).collect::<Vec<_>>());
    }
}
