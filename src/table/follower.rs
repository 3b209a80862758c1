//! A host's follower: waits for the next snapshot with changes, and gives them as rows or as splits.

use std::time::Duration;

use super::{Kind, Plan, Scan, Stream};
use crate::error::Result;
use crate::meta::consumers;
use crate::read::{self, Progress, Split};
use crate::runtime::millis;

const LONGEST_PAUSE: Duration = Duration::from_millis(20);

pub struct Follower {
    scan: Scan,
    inner: read::Follower,
}

pub enum Next<T> {
    /// A snapshot's id, and its changes.
    Changes(i64, T),
    TimedOut,
    /// A bounded follower has given all that it will.
    End,
}

impl Follower {
    pub(super) fn new(scan: Scan, position: Option<i64>) -> Result<Follower> {
        ensure!(scan.limit.is_none(), Invalid, "a scan with a limit cannot be followed");
        ensure!(
            !matches!(scan.table.kind, Kind::System(_)),
            Invalid,
            "of the system tables, only audit_log can be followed"
        );
        let filter = scan.query(false).filter;
        Ok(Follower { inner: read::Follower::open(scan.table.context.clone(), filter, position)?, scan })
    }

    /// `None` waits without limit.
    pub fn next_changes(&mut self, timeout: Option<Duration>) -> Result<Next<Stream>> {
        self.wait(timeout, |scan, _, splits| scan.stream(splits, true, false))
    }

    pub fn next_plan(&mut self, timeout: Option<Duration>) -> Result<Next<Plan>> {
        self.wait(timeout, |scan, snapshot, splits| Plan::new(&scan.table.context, snapshot, &splits))
    }

    /// Where a later follower would go on from: the next snapshot's id. `None` until the initial state has been given.
    pub fn position(&self) -> Option<i64> {
        self.inner.position()
    }

    /// Stores a position under the table's `consumer-id`, once the host has made safe all that came before it.
    pub fn acknowledge(&self, position: i64) -> Result<()> {
        let table = &self.scan.table.context;
        let id = table
            .options
            .consumer
            .as_ref()
            .ok_or_else(|| err!(Invalid, "the table was opened without 'consumer-id'"))?;
        ensure!(
            position > 0 && Some(position) <= self.position(),
            Invalid,
            "the follower has not reached position {position}"
        );
        consumers::set(table, id, position)
    }

    fn wait<T>(
        &mut self,
        timeout: Option<Duration>,
        make: impl FnOnce(&Scan, i64, Vec<Split>) -> Result<T>,
    ) -> Result<Next<T>> {
        let table = self.scan.table.context.clone();
        let deadline = timeout.map_or(i64::MAX, |timeout| table.now().saturating_add(millis(timeout)));
        let mut pause = Duration::from_millis(1);
        loop {
            let mut moved = self.inner.clone();
            let progress = moved.poll()?;
            // It moves past changes only once they have been handed over.
            if !matches!(progress, Progress::Changes(..)) {
                std::mem::swap(&mut self.inner, &mut moved);
            }
            match progress {
                Progress::Changes(snapshot, splits) => {
                    let changes = make(&self.scan, snapshot, splits)?;
                    self.inner = moved;
                    return Ok(Next::Changes(snapshot, changes));
                }
                Progress::End => return Ok(Next::End),
                Progress::Waiting if table.now() >= deadline => return Ok(Next::TimedOut),
                Progress::Waiting => {
                    table.runtime.env.sleep(pause.min(Duration::from_millis((deadline - table.now()).max(0) as u64)))
                }
            }
            pause = (pause * 2).min(LONGEST_PAUSE).min(table.options.discovery_interval.max(pause));
        }
    }
}
