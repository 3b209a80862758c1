//! The processes of a simulation. Each keeps what a real one would store, and starts again from that after a crash.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use forebay::{Code, Committer, Options, Result, Writer};

use super::scheduler::{Scheduler, pause};
use crate::world::{Call, Fault, Host, Prepared, Replica, World, options, retain};

const CHECKPOINTS: i64 = 6;

pub struct Stage {
    pub world: World,
    /// The fewest snapshots that any expiry leaves.
    pub kept: usize,
    /// Whether the follower holds expiry back.
    pub consumer: bool,
    pub fault_one_in: usize,
    pub shared: RefCell<Shared>,
}

#[derive(Default)]
pub struct Shared {
    /// How many are still at work.
    pub writers: usize,
    /// The tags that were acknowledged, and whose deletion has not begun.
    pub tags: BTreeMap<String, i64>,
    pub replica: Replica,
    /// The messages that a commit has acknowledged, with their users.
    acknowledged: Vec<(String, Prepared)>,
    /// For each process that writes files, a time before any that it may still commit.
    busy_since: BTreeMap<String, i64>,
}

impl Stage {
    pub fn cast(self: &Rc<Self>, scheduler: &mut Scheduler, actor: impl FnOnce(&Stage) + 'static) {
        let stage = self.clone();
        scheduler.add(move || actor(&stage));
    }

    fn start(&self, name: &str) -> Host {
        let (world, one_in) = (self.world.clone(), self.fault_one_in);
        let fate = move |call| {
            pause(call);
            let odds = if call == Call::Publish { one_in / 30 } else { one_in };
            world.one_in(odds).then(|| Fault::ALL[world.below(Fault::ALL.len())])
        };
        Host::start(&self.world, name, Arc::new(fate))
    }

    fn is_running(&self) -> bool {
        self.shared.borrow().writers > 0
    }

    fn note_busy(&self, name: &str) {
        self.shared.borrow_mut().busy_since.insert(name.into(), self.world.state().now);
    }

    fn head(&self) -> i64 {
        self.world.state().model.head()
    }

    /// Whether expiry has been free to take the snapshot.
    fn may_have_expired(&self, id: i64) -> bool {
        id <= self.head() - self.kept as i64
    }
}

/// A streaming job. Its messages are stored before they are committed, and may wait for later checkpoints.
struct Job<'a> {
    stage: &'a Stage,
    user: &'a str,
    host: Host,
    writer: Option<Writer>,
    committer: Option<Committer>,
    pending: Vec<Prepared>,
}

pub fn write(stage: &Stage, user: &str, keys: &[i32], overwrites: bool) {
    let mut job = Job { stage, user, host: stage.start(user), writer: None, committer: None, pending: Vec::new() };
    for checkpoint in 1..=CHECKPOINTS {
        let prepared = job.prepare(checkpoint, keys, overwrites && stage.world.one_in(2));
        if prepared.is_none_or(|overwrite| overwrite) || job.host.is_dead() || stage.world.one_in(8) {
            job.writer = None;
        }
        if job.writer.is_none() || overwrites || checkpoint == CHECKPOINTS || !stage.world.one_in(3) {
            job.settle();
        }
        job.writer.take_if(|_| overwrites);
    }
    drop(job);
    let mut shared = stage.shared.borrow_mut();
    shared.busy_since.remove(user);
    shared.writers -= 1;
}

impl Job<'_> {
    /// Gives whether the message is an overwrite, or `None` after a failure.
    fn prepare(&mut self, checkpoint: i64, keys: &[i32], overwrite: bool) -> Option<bool> {
        let Job { stage, user, host, writer, .. } = self;
        let prepared = host.attempt(&[], || {
            if writer.is_none() {
                stage.note_busy(user);
                *writer = Some(host.table(&[])?.writer(&options(&[("overwrite", &overwrite.to_string())]))?);
            }
            host.prepare(writer.as_mut().unwrap(), checkpoint, keys, overwrite)
        });
        self.pending.push(prepared.ok()?);
        Some(overwrite)
    }

    /// Commits the pending messages, singly or together, until each is known to be in or out.
    fn settle(&mut self) {
        let mut count = 0;
        loop {
            if self.host.is_dead() {
                (self.writer, self.committer, self.host) = (None, None, self.stage.start(self.user));
            }
            if self.pending.is_empty() {
                return;
            }
            if count == 0 {
                count = 1 + self.stage.world.below(self.pending.len());
            }
            match self.commit(count) {
                Ok(()) => {
                    let done = self.pending.drain(..count).map(|prepared| (self.user.into(), prepared));
                    self.stage.shared.borrow_mut().acknowledged.extend(done);
                }
                Err(Code::Conflict) => self.give_up(),
                Err(_) => continue,
            }
            count = 0;
        }
    }

    fn commit(&mut self, count: usize) -> Result<(), Code> {
        let Job { user, host, committer, pending, .. } = self;
        host.attempt(&[Code::Conflict, Code::CommitUnknown], || {
            if committer.is_none() {
                *committer = Some(host.table(&[])?.committer(user, &Options::new())?);
            }
            host.commit(committer.as_mut().unwrap(), &pending[..count])
        })
    }

    /// After a conflict, drops the writer and the messages that it built on one another.
    fn give_up(&mut self) {
        self.writer = None;
        let lost = std::mem::take(&mut self.pending);
        if self.stage.world.one_in(2) {
            let messages = Vec::from_iter(lost.iter().map(|prepared| &prepared.message[..]));
            let _ = self.host.attempt(&[], || self.committer.as_mut().unwrap().abort(&messages));
        }
    }
}

pub fn follow(stage: &Stage) {
    let mut host = stage.start("follower");
    let with = Vec::from_iter(stage.consumer.then_some(("consumer-id", "follower")));
    while stage.is_running() {
        let mut replica = stage.shared.borrow().replica.clone();
        let mut needed = replica.position.unwrap_or(stage.head());
        let outcome = host.attempt(if stage.consumer { &[] } else { &[Code::NotFound] }, || {
            let mut follower = host.table(&with)?.scan().follow(replica.position)?;
            while stage.is_running() && !stage.world.one_in(10) {
                let advanced = replica.advance(&stage.world, &mut follower)?;
                stage.shared.borrow_mut().replica = replica.clone();
                needed = replica.position.unwrap_or(needed);
                replica.position.filter(|_| stage.consumer).map_or(Ok(()), |next| follower.acknowledge(next))?;
                if !advanced {
                    pause(Call::Sleep);
                }
            }
            Ok(())
        });
        if outcome == Err(Code::NotFound) {
            assert!(stage.may_have_expired(needed), "the follower lost snapshot {needed}");
            stage.shared.borrow_mut().replica = Replica::default();
        }
        if host.is_dead() {
            host = stage.start("follower");
        }
    }
}

type Chore = fn(&Stage, &Host) -> Result<()>;

pub const CHORES: [(&str, Chore); 8] = [
    ("compactor", compact),
    ("expirer-1", expire),
    ("expirer-2", expire),
    ("tagger", tag),
    ("cleaner", clean),
    ("reader", read),
    ("zombie", replay),
    ("reuser", reuse),
];

pub fn repeat(stage: &Stage, name: &str, chore: Chore) {
    let mut host = stage.start(name);
    while stage.is_running() {
        let _ = host.attempt(&[], || chore(stage, &host));
        if host.is_dead() {
            host = stage.start(name);
        }
        (0..=stage.world.below(6)).for_each(|_| pause(Call::Sleep));
    }
}

/// Success, or an error that the caller has reason to expect.
fn or_expected(result: Result<()>, expected: impl FnOnce(Code) -> bool) -> Result<()> {
    result.or_else(|error| if expected(error.code) { Ok(()) } else { Err(error) })
}

fn compact(stage: &Stage, host: &Host) -> Result<()> {
    stage.note_busy("compactor");
    let compacted = host.table(&[]).and_then(|table| table.compact(&Options::new()));
    // A snapshot of its own may be on its way still.
    if compacted.is_ok() {
        stage.shared.borrow_mut().busy_since.remove("compactor");
    }
    or_expected(compacted, |code| code == Code::CommitUnknown)
}

fn expire(stage: &Stage, host: &Host) -> Result<()> {
    host.table(&[])?.expire(&retain(stage.kept + stage.world.below(3))).map(drop)
}

fn tag(stage: &Stage, host: &Host) -> Result<()> {
    let table = host.table(&[])?;
    let doomed = stage.world.one_in(3).then(|| stage.shared.borrow_mut().tags.pop_first()).flatten();
    if let Some((name, id)) = doomed {
        Host::reliable(&stage.world).check(id, Some(&name));
        return table.delete_tag(&name);
    }
    let (id, name) = ((stage.head() - stage.world.below(3) as i64).max(1), format!("t{}", stage.world.below(1 << 30)));
    let unborn = id > stage.head();
    let made = table.create_tag(&name, &options(&[("snapshot", &id.to_string())]));
    let made = made.map(|()| stage.shared.borrow_mut().tags.extend([(name, id)]));
    or_expected(made, |code| code == Code::NotFound && (unborn || stage.may_have_expired(id)))
}

/// Removes orphans with the least age that is safe.
fn clean(stage: &Stage, host: &Host) -> Result<()> {
    let table = host.table(&[])?;
    let now = stage.world.state().now;
    let oldest = stage.shared.borrow().busy_since.values().copied().fold(now, i64::min);
    table.remove_orphans(&options(&[("older-than", &format!("{} ms", now - oldest + STALL_MILLIS))])).map(drop)
}

/// More than any one call is stalled for.
const STALL_MILLIS: i64 = 3000;

fn read(stage: &Stage, host: &Host) -> Result<()> {
    let id = stage.head();
    let check = |rows| assert_eq!(rows, stage.world.state().model.states[id as usize], "snapshot {id}");
    let read = if id > 0 { host.read(id, None).map(check) } else { Ok(()) };
    or_expected(read, |code| code == Code::NotFound && stage.may_have_expired(id))
}

fn some_acknowledged(stage: &Stage) -> Option<(String, Prepared)> {
    let acknowledged = &stage.shared.borrow().acknowledged;
    acknowledged.get(stage.world.below(acknowledged.len().max(1))).cloned()
}

/// A job that is restored from an old checkpoint, while the one that replaced it goes on.
fn replay(stage: &Stage, host: &Host) -> Result<()> {
    let Some((user, prepared)) = some_acknowledged(stage) else { return Ok(()) };
    stage.note_busy("zombie");
    let landed_in = stage.world.state().model.landed_in(prepared.batch).unwrap();
    let replayed = host.commit(&mut host.table(&[])?.committer(&user, &Options::new())?, &[prepared]);
    // It is refused if no trace of its commit is left but a file that a crash kept from being deleted.
    or_expected(replayed, |code| {
        code == Code::CommitUnknown || code == Code::Invalid && stage.may_have_expired(landed_in)
    })
}

/// A job that has lost its state, and sends new rows under a checkpoint that its user has passed.
fn reuse(stage: &Stage, host: &Host) -> Result<()> {
    let Some((user, old)) = some_acknowledged(stage) else { return Ok(()) };
    stage.note_busy("reuser");
    let table = host.table(&[])?;
    let prepared = host.prepare(&mut table.writer(&Options::new())?, old.checkpoint, &[999], false)?;
    let refusal = host.commit(&mut table.committer(&user, &Options::new())?, &[prepared]);
    or_expected(Err(refusal.expect_err("a checkpoint was used twice")), |code| code == Code::Invalid)
}
