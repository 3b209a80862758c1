//! Every kind of fault at every store call of an operation, each followed by recovery and a check of the promise.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use forebay::{Code, Committer, Options, Result};

use crate::world::{Fault, Host, LAYOUTS, Layout, Prepared, Replica, World, options, retain};

const KEYS: [i32; 8] = [0, 1, 2, 3, 4, 5, 6, 7];
const RIVAL_KEYS: [i32; 2] = [100, 101];

/// A table with some history: a tag on a snapshot that is about to expire, a follower, and orphans.
#[derive(Clone)]
struct Scene {
    tagged: i64,
    /// The snapshot that a rollback goes to, and from which on a consumer keeps all from expiry.
    middle: i64,
    replica: Replica,
    /// The message that the job has stored and has yet to see acknowledged.
    pending: Option<Prepared>,
}

fn checkpoint(host: &Host, user: &str, checkpoint: i64, keys: &[i32]) -> Result<()> {
    let table = host.table(&[])?;
    let prepared = host.prepare(&mut table.writer(&Options::new())?, checkpoint, keys, false)?;
    host.commit(&mut table.committer(user, &Options::new())?, &[prepared])
}

fn stage(layout: &'static Layout) -> (World, Scene) {
    let world = World::new(1, layout, &[]);
    let host = Host::reliable(&world);
    let (table, mut replica) = (host.table(&[]).unwrap(), Replica::default());
    let mut follower = table.scan().follow(None).unwrap();
    let heads = [1, 2, 3, 4].map(|number| {
        checkpoint(&host, "job", number, &KEYS).unwrap();
        while number < 4 && replica.advance(&world, &mut follower).unwrap() {}
        world.state().model.head()
    });
    table.create_tag("kept", &options(&[("snapshot", &heads[0].to_string())])).unwrap();
    table.reset_consumer("slow", heads[2]).unwrap();
    host.prepare(&mut table.writer(&Options::new()).unwrap(), 9, &KEYS, false).unwrap();
    world.state().now += 3_600_000 / 2;
    (world, Scene { tagged: heads[0], middle: heads[2], replica, pending: None })
}

/// A host's handles, which it keeps after a failure and loses in a crash.
struct Session {
    host: Host,
    committer: Option<Committer>,
}

/// It is run again until it succeeds.
type Operation = fn(&mut Session, &mut Scene) -> Result<()>;

fn write_and_commit(session: &mut Session, scene: &mut Scene, overwrite: bool) -> Result<()> {
    let (host, table) = (&session.host, session.host.table(&[])?);
    if scene.pending.is_none() {
        let with = options(&[
            ("overwrite", &overwrite.to_string()),
            ("write-buffer-size", "200 b"),
            ("commit.force-compact", "true"),
        ]);
        scene.pending = Some(host.prepare(&mut table.writer(&with)?, 5, &KEYS, overwrite)?);
    }
    if session.committer.is_none() {
        session.committer = Some(table.committer("job", &Options::new())?);
    }
    let committed = host.commit(session.committer.as_mut().unwrap(), scene.pending.as_slice());
    committed.inspect_err(|error| drop(scene.pending.take_if(|_| error.code == Code::Conflict)))
}

/// Another process does all that it can to the table while the call waits.
fn stall(world: &World) {
    let rival = Host::start(world, "rival", Arc::new(|_| None));
    checkpoint(&rival, "rival", 1, &RIVAL_KEYS).unwrap();
    let table = rival.table(&[]).unwrap();
    table.compact(&Options::new()).unwrap();
    table.expire(&retain(1)).unwrap();
    table.remove_orphans(&options(&[("older-than", "10 min")])).unwrap();
}

fn check_whole(world: &World, scene: &Scene) {
    let (observer, head) = (Host::reliable(world), world.state().model.head());
    observer.check(scene.tagged, Some("kept"));
    (scene.middle..=head).for_each(|id| observer.check(id, None));
}

/// Runs the operation with the fault, or for `None` a stall, at the nth call that it fits. False if there is none.
fn trial(world: &World, scene: &Scene, operation: Operation, fault: Option<Fault>, nth: usize, follows: bool) -> bool {
    let (world, mut scene) = (world.fork(), scene.clone());
    let (calls, met) = (AtomicUsize::new(0), Arc::new(AtomicBool::new(false)));
    let fate = {
        let (world, met) = (world.clone(), met.clone());
        move |call| {
            let due = fault.is_none_or(|fault| fault.fits(call)) && calls.fetch_add(1, Relaxed) == nth;
            met.fetch_or(due, Relaxed);
            if due && fault.is_none() {
                stall(&world);
            }
            fault.filter(|_| due)
        }
    };
    let mut session = Session { host: Host::start(&world, "job", Arc::new(fate)), committer: None };
    let first = operation(&mut session, &mut scene);
    if !met.load(Relaxed) {
        return first.map(|()| false).unwrap();
    }
    let allowed = match fault {
        Some(Fault::Truncate) => &[Code::Corrupt, Code::Unavailable, Code::CommitUnknown][..],
        Some(_) => &[Code::Unavailable, Code::CommitUnknown],
        None => &[Code::Conflict],
    };
    assert!(first.as_ref().err().is_none_or(|error| allowed.contains(&error.code)), "{first:?}");
    check_whole(&world, &scene);

    let crashed = session.host.is_dead();
    if crashed {
        session = Session { host: Host::start(&world, "restarted", Arc::new(|_| None)), committer: None };
    }
    if crashed || first.is_err() {
        operation(&mut session, &mut scene).unwrap();
    }
    let observer = Host::reliable(&world);
    observer.check_latest();
    if follows {
        scene.replica.clone().check_catches_up(&observer);
    }
    checkpoint(&session.host, "job", 6, &KEYS).unwrap();
    observer.table(&[]).unwrap().remove_orphans(&options(&[("older-than", "0 s")])).unwrap();
    check_whole(&world, &scene);
    true
}

fn sweep(name: &str, operation: Operation) {
    let mut trials = 0;
    for layout in crate::simulation::sample(&LAYOUTS, &[0, 8]) {
        let (world, scene) = stage(layout);
        world.state().model.rolls_back = name == "rollback";
        // A rollback removes what others commit meanwhile, as it is meant to.
        for fault in Fault::ALL.map(Some).into_iter().chain((name != "rollback").then_some(None)) {
            for nth in 0.. {
                let run = || trial(&world, &scene, operation, fault, nth, name != "overwrite");
                let met = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run));
                if !met.unwrap_or_else(|_| panic!("{name} of '{}' with {fault:?} at call {nth}", layout.name)) {
                    break;
                }
                trials += 1;
            }
        }
    }
    println!("{name}: {trials} trials");
    assert!(trials > 50);
}

#[test]
fn write_and_commit_survive_any_fault() {
    sweep("commit", |session, scene| write_and_commit(session, scene, false));
}

#[test]
fn an_overwrite_survives_any_fault() {
    sweep("overwrite", |session, scene| write_and_commit(session, scene, true));
}

#[test]
fn compaction_survives_any_fault() {
    sweep("compaction", |session, _| session.host.table(&[])?.compact(&Options::new()));
}

#[test]
fn expiry_survives_any_fault() {
    sweep("expiry", |session, scene| {
        session.host.table(&[])?.expire(&retain(1))?;
        assert_eq!(session.host.world().snapshots()[0], scene.middle);
        Ok(())
    });
}

#[test]
fn a_rollback_survives_any_fault() {
    sweep("rollback", |session, scene| {
        session.host.table(&[])?.rollback(scene.middle)?;
        assert_eq!(session.host.world().state().model.head(), scene.middle);
        Ok(())
    });
}

#[test]
fn orphan_removal_survives_any_fault() {
    sweep("orphan removal", |session, _| {
        let old = options(&[("older-than", "10 min")]);
        session.host.table(&[])?.remove_orphans(&old)?;
        assert_eq!(Host::reliable(session.host.world()).table(&[])?.remove_orphans(&old)?, [""; 0]);
        Ok(())
    });
}
