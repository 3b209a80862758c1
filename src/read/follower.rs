//! Follows a table from snapshot to snapshot, planning the changes of each.

use std::sync::Arc;

use super::start::{Start, first_announced_level, follower_start};
use super::{Planner, Split};
use crate::error::Result;
use crate::expr::Expr;
use crate::meta::{CommitKind, Context, DataFile, Snapshot, changelogs, consumers, snapshot};
use crate::options::ChangelogProducer;
use crate::runtime::millis;
use crate::types::row_kind::{DELETE, INSERT};

/// An idle follower of a distant table checks for a rollback or an expiry only once in this many polls.
const CHECK_EVERY: u64 = 16;

#[derive(Clone)]
pub struct Follower {
    table: Arc<Context>,
    filter: Arc<Expr>,
    next: Start,
    /// The snapshot before the next, unless it had expired or was yet to come.
    last: Option<Snapshot>,
    /// Whether it goes on from where another stopped, so that the snapshot before the next has existed.
    resumed: bool,
    /// How many polls in a row have found no snapshot.
    idle_polls: u64,
}

pub enum Progress {
    /// A snapshot's id, and its changes.
    Changes(i64, Vec<Split>),
    /// The next snapshot has not been made yet.
    Waiting,
    End,
}

impl Follower {
    /// The start is chosen now. `position` is one that an earlier follower gave.
    pub fn open(table: Arc<Context>, filter: Arc<Expr>, position: Option<i64>) -> Result<Follower> {
        let options = &table.options;
        let stored =
            options.consumer.as_ref().filter(|_| !options.ignore_progress).map(|id| consumers::get(&table, id));
        let position = position.or(stored.transpose()?.flatten());
        let next = position.map_or_else(|| follower_start(&table), |id| Ok(Start::Changes(id)))?;
        let last = if let Start::Changes(id) = next { changelogs::or_snapshot(&table, id - 1)? } else { None };
        Ok(Follower { table, filter, next, last, resumed: position.is_some(), idle_polls: 0 })
    }

    /// The next snapshot whose changes will be planned. `None` until the initial state has been.
    pub fn position(&self) -> Option<i64> {
        if let Start::Changes(id) = self.next { Some(id) } else { None }
    }

    /// Passes over snapshots with no changes. After an error the position is unchanged.
    pub fn poll(&mut self) -> Result<Progress> {
        let bound = self.table.options.bounded_watermark;
        let ends = |snapshot: &Snapshot| bound.is_some() && snapshot.watermark > bound;
        loop {
            self.table.cancel.check()?;
            let (snapshot, splits) = match &self.next {
                Start::State(snapshot, since) => (Snapshot::clone(snapshot), self.initial_state(snapshot, *since)?),
                _ if self.last.as_ref().is_some_and(ends) => return Ok(Progress::End),
                &Start::Changes(id) => match self.find(id)? {
                    None => return Ok(Progress::Waiting),
                    Some(snapshot) if ends(&snapshot) => return Ok(Progress::End),
                    Some(snapshot) if self.is_too_young(&snapshot) => return Ok(Progress::Waiting),
                    Some(snapshot) => self.changes(&snapshot).map(|splits| (snapshot, splits))?,
                },
            };
            let id = snapshot.id;
            (self.next, self.last) = (Start::Changes(id + 1), Some(snapshot));
            if !splits.is_empty() {
                return Ok(Progress::Changes(id, splits));
            }
        }
    }

    /// The snapshot, or `None` if it is yet to come. It is an error if it never will, or follows another history.
    fn find(&mut self, id: i64) -> Result<Option<Snapshot>> {
        let table = &*self.table.pipelined();
        let quick = table.is_remote() && self.idle_polls >= 2 && !self.idle_polls.is_multiple_of(CHECK_EVERY);
        let _next = table.expect(|| quick.then(|| snapshot::ask(table, id)));
        self.idle_polls += 1;
        if quick && !snapshot::exists(table, id)? {
            return Ok(None);
        }
        let _previous = table.expect(|| [snapshot::ask(table, id - 1)]);
        let found = self.check_and_find(table, id)?;
        if found.is_some() {
            self.idle_polls = 0;
        }
        Ok(found)
    }

    fn check_and_find(&self, table: &Context, id: i64) -> Result<Option<Snapshot>> {
        let (found, previous) = (changelogs::or_snapshot(table, id)?, changelogs::or_snapshot(table, id - 1)?);
        let rolled_back = || {
            err!(Conflict, "the table was rolled back to before snapshot {}, which this follower has passed", id - 1)
        };
        if self.last.as_ref().zip(previous.as_ref()).is_some_and(|(last, previous)| !last.is_same(previous)) {
            return Err(rolled_back());
        }
        if found.is_some() || previous.is_some() {
            return Ok(found);
        }
        match snapshot::latest(table)? {
            Some(latest) if latest.id >= id => changelogs::or_snapshot(table, id)?.map(Some).ok_or_else(|| {
                err!(
                    NotFound,
                    "snapshot {id} expired before this follower read it; set 'consumer-id', or keep snapshots longer"
                )
            }),
            _ if table.check_exists().map(|()| self.last.is_some() || self.resumed && id > 1)? => Err(rolled_back()),
            _ => Ok(None),
        }
    }

    fn is_too_young(&self, snapshot: &Snapshot) -> bool {
        self.table.options.follower_delay.is_some_and(|delay| self.table.now() - snapshot.time_millis < millis(delay))
    }

    fn planner(&self, kind: i8) -> Planner<'_> {
        Planner { table: &self.table, filter: &self.filter, kind: Some(kind) }
    }

    /// Leaves out the rows that the changelog has yet to announce.
    fn initial_state(&self, snapshot: &Snapshot, since: Option<i64>) -> Result<Vec<Split>> {
        let lowest = first_announced_level(&self.table);
        self.planner(INSERT).state(snapshot, &|file: &DataFile| {
            file.level >= lowest && since.is_none_or(|_| file.created_at() >= since)
        })
    }

    fn changes(&self, snapshot: &Snapshot) -> Result<Vec<Split>> {
        let (table, options) = (&self.table, &self.table.options);
        let follows_overwrites =
            if table.shape.keyed() { options.follow_overwrites } else { options.follow_append_overwrites };
        match snapshot.commit_kind {
            CommitKind::Overwrite if follows_overwrites => self.overwritten(snapshot),
            _ if options.changelog_producer != ChangelogProducer::None => {
                self.planner(INSERT).changes(&snapshot.changelog(table)?)
            }
            CommitKind::Append => self.planner(INSERT).changes(&snapshot.delta(table)?),
            _ => Ok(Vec::new()),
        }
    }

    /// The replaced rows as -D, where the table has a key, and then the new ones as +I.
    fn overwritten(&self, snapshot: &Snapshot) -> Result<Vec<Split>> {
        let (delta, mut splits) = (snapshot.delta(&self.table)?, Vec::new());
        let removed = if self.table.shape.keyed() { self.planner(DELETE).entries(&delta, false)? } else { Vec::new() };
        if !removed.is_empty() {
            splits = self.planner(DELETE).rows_of(removed, &snapshot::require(&self.table, snapshot.id - 1)?)?;
        }
        let planner = self.planner(INSERT);
        splits.extend(planner.rows_of(planner.entries(&delta, true)?, snapshot)?);
        Ok(splits)
    }
}
