//! Processes race on one table while their store calls fail, stall and crash, and the table must always hold what a
//! plain model does. One seed decides everything, so a run can be replayed:
//!
//! `FOREBAY_SEEDS=17..18 FOREBAY_TRACE=1 cargo test --test rust simulation::seeds -- --nocapture`

mod actors;
mod scheduler;

use std::hash::Hasher;
use std::ops::Range;
use std::panic::catch_unwind;
use std::rc::Rc;

use actors::{Shared, Stage};
use forebay::Options;
use scheduler::Scheduler;

use crate::world::{Host, LAYOUTS, Merge, World, options, retain};

/// Some of `all`, or with `FOREBAY_THOROUGH` set, every one.
pub fn sample<T>(all: &'static [T], some: &'static [usize]) -> impl Iterator<Item = &'static T> {
    let thorough = std::env::var_os("FOREBAY_THOROUGH").is_some();
    all.iter().enumerate().filter(move |(index, _)| thorough || some.contains(index)).map(|(_, item)| item)
}

/// Gives a digest of all that happened, and the number of snapshots.
fn run(seed: u64) -> (u64, i64) {
    let layout = &LAYOUTS[seed as usize % LAYOUTS.len()];
    let mut rng = fastrand::Rng::with_seed(seed);
    let kept = rng.usize(1..5);
    let retention = retain(if rng.bool() { kept } else { 1000 });
    let mut more = Vec::from_iter(retention.iter().map(|(key, value)| (&**key, &**value)));
    more.extend(rng.bool().then_some(("write-buffer-size", "200 b")));
    // Files of this size are promoted, and not rewritten.
    more.extend((rng.u8(..3) == 0).then_some(("target-file-size", "1 kb")));
    let world = World::new(rng.u64(..), layout, &more);
    let observer = Host::reliable(&world);

    let overwrites = rng.u8(..5) == 0;
    let consumer = !overwrites && rng.bool();
    let fault_one_in = [usize::MAX, 600, 150][rng.usize(..3)];
    let stage = Rc::new(Stage { world: world.clone(), kept, consumer, fault_one_in, shared: Default::default() });
    let mut scheduler = Scheduler::new(&world);
    let writers = rng.usize(2..5);
    for index in 0..writers {
        let shares_keys = layout.merge == Merge::Append || rng.u8(..3) == 0;
        let keys = Vec::from_iter((0..8).map(|key| if shares_keys { key } else { 10 + key * 5 + index as i32 }));
        let overwrites = overwrites && index == 0;
        stage.cast(&mut scheduler, move |stage| actors::write(stage, &format!("writer-{index}"), &keys, overwrites));
    }
    stage.shared.borrow_mut().writers = writers;
    if consumer {
        observer.table(&[]).unwrap().reset_consumer("follower", 1).unwrap();
    }
    if !overwrites {
        stage.cast(&mut scheduler, actors::follow);
    }
    for (name, task) in actors::CHORES.into_iter().filter(|_| rng.bool()) {
        stage.cast(&mut scheduler, move |stage| actors::repeat(stage, name, task));
    }

    let mut checked = 0;
    scheduler.run(|| {
        let head = world.state().model.head();
        if std::mem::replace(&mut checked, head) != head {
            observer.check(head, None);
        }
    });
    check_the_end(&observer, &stage.shared.borrow(), kept, overwrites);
    let state = world.state();
    (state.trace.finish(), state.model.head())
}

fn check_the_end(observer: &Host, shared: &Shared, kept: usize, overwrites: bool) {
    let (world, table) = (observer.world(), observer.table(&[]).unwrap());
    let check_all = || {
        let head = world.state().model.head();
        observer.check_latest();
        (head + 1 - kept as i64..=head).for_each(|id| observer.check(id, None));
        shared.tags.iter().for_each(|(name, id)| observer.check(*id, Some(name)));
    };
    check_all();
    if !overwrites {
        let mut replica = shared.replica.clone();
        // Without a consumer, what it has yet to read may have expired.
        if replica.position.is_some_and(|next| next < world.state().model.head() + 1 - kept as i64)
            && table.consumers().unwrap().is_empty()
        {
            replica = Default::default();
        }
        replica.check_catches_up(observer);
    }
    table.consumers().unwrap().iter().for_each(|id| table.delete_consumer(id).unwrap());
    table.compact(&Options::new()).unwrap();
    table.expire(&retain(kept)).unwrap();
    table.remove_orphans(&options(&[("older-than", "0 s")])).unwrap();
    check_all();
    assert!(world.snapshots().len() <= kept, "snapshots {:?} are left", world.snapshots());
}

/// The first `count` seeds, or those in `FOREBAY_SEEDS`.
pub fn seeds(count: u64) -> Range<u64> {
    let Ok(text) = std::env::var("FOREBAY_SEEDS") else { return 0..count };
    let (first, end) = text.split_once("..").expect("FOREBAY_SEEDS is a range such as 0..10000");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn seeds_keep_the_promise() {
    let (mut failed, mut snapshots) = (Vec::new(), 0);
    for seed in seeds(300) {
        match catch_unwind(|| run(seed)) {
            Ok((_, made)) => snapshots += made,
            Err(_) => {
                println!("seed {seed} failed");
                failed.push(seed);
            }
        }
    }
    println!("seeds {:?} made {snapshots} snapshots", seeds(300));
    assert!(failed.is_empty(), "{} seeds failed: {failed:?}", failed.len());
}

#[test]
fn a_seed_replays_exactly() {
    (0..10).for_each(|seed| assert_eq!(run(seed), run(seed), "seed {seed}"));
}
