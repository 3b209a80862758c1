//! Runs processes as coroutines on one thread, switching between them at store calls as the seed says.

use std::cell::Cell;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};

use crate::world::{Call, World};

/// A run that takes more has a process that will never end.
const MOST_STEPS: usize = 1_000_000;

thread_local! {
    static RUNNING: Cell<*const Yielder<(), Call>> = const { Cell::new(std::ptr::null()) };
}

/// Lets other processes run before this one makes the call.
pub fn pause(call: Call) {
    if !std::thread::panicking() {
        let yielder = RUNNING.replace(std::ptr::null());
        // SAFETY: it is set only while its coroutine runs, and this is called on that coroutine's stack.
        unsafe { yielder.as_ref() }.expect("only a process pauses").suspend(call);
        RUNNING.set(yielder);
    }
}

struct Actor {
    coroutine: Coroutine<(), Call, ()>,
    /// The step until which it is stalled.
    wakes: usize,
}

pub struct Scheduler {
    world: World,
    actors: Vec<Actor>,
}

impl Scheduler {
    pub fn new(world: &World) -> Scheduler {
        Scheduler { world: world.clone(), actors: Vec::new() }
    }

    pub fn add(&mut self, body: impl FnOnce() + 'static) {
        let start = |yielder: &Yielder<(), Call>, ()| {
            RUNNING.set(yielder);
            body();
        };
        self.actors
            .push(Actor { coroutine: Coroutine::with_stack(DefaultStack::new(8 << 20).unwrap(), start), wakes: 0 });
    }

    /// Runs all to their ends, and `between` after each step.
    pub fn run(&mut self, mut between: impl FnMut()) {
        let world = &self.world;
        let (burst, stall_one_in) = ([2, 10, 60][world.below(3)], [10, 40, 1000][world.below(3)]);
        let mut current = None;
        for step in 0..MOST_STEPS {
            let Some(earliest) = self.actors.iter().map(|actor| actor.wakes).min() else { return };
            let awake =
                Vec::from_iter((0..self.actors.len()).filter(|at| self.actors[*at].wakes <= earliest.max(step)));
            let index = current.unwrap_or_else(|| awake[world.below(awake.len())]);
            current = match self.actors[index].coroutine.resume(()).as_yield() {
                None => {
                    self.actors.remove(index);
                    None
                }
                Some(Call::Sleep) => {
                    self.actors[index].wakes = step + world.below(150);
                    None
                }
                // Most harm is done by a write that was decided on long ago.
                Some(call) if world.one_in(stall_one_in * if call == Call::Publish { 1 } else { 20 }) => {
                    self.actors[index].wakes = step + world.below(1500);
                    None
                }
                Some(_) => Some(index).filter(|_| !world.one_in(burst)),
            };
            between();
        }
        panic!("the processes did not end");
    }
}

impl Drop for Scheduler {
    /// After a failure, unwinding the others would run their cleanup against a table that is already wrong.
    fn drop(&mut self) {
        std::mem::forget(std::mem::take(&mut self.actors));
    }
}
