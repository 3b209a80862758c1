//! A host's follower: waits for the next snapshot with changes, and gives them as rows or as splits.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Either, Kind, Plan, Scan, Stream};
use crate::error::{Error, Result};
use crate::files;
use crate::meta::consumers;
use crate::meta::envelope::Sealed;
use crate::read::{self, Progress, Split};
use crate::runtime::millis;

const LONGEST_PAUSE: Duration = Duration::from_millis(20);
/// Each poll of a distant store is paid for, so its pauses grow from twice the first of these to the second.
const REMOTE_PAUSES: (Duration, Duration) = (Duration::from_millis(5), Duration::from_millis(500));

pub struct Follower {
    scan: Scan,
    inner: Either<read::Follower, files::Follower>,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    position: Option<i64>,
}

impl Sealed for Saved {
    const TAG: [u8; 4] = *b"FBFP";
    const NAME: &str = "saved follower of a Paimon table";
}

/// The splits of a result.
type Splits = Either<Vec<Split>, Vec<files::Split>>;

fn has_no_position() -> Error {
    err!(Invalid, "a follower of plain files has no numeric position: save it and resume it instead")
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
        let inner = match (&scan.table.kind, position) {
            (Kind::Files(_), None) => Either::Files(files::Follower::default()),
            (Kind::Files(_), Some(_)) => return Err(has_no_position()),
            _ => Either::Paimon(read::Follower::open(scan.table.context.clone(), scan.query(false).filter, position)?),
        };
        Ok(Follower { scan, inner })
    }

    pub(super) fn resume(scan: Scan, saved: &[u8]) -> Result<Follower> {
        match scan.table.kind {
            Kind::Files(_) => {
                Ok(Follower { inner: Either::Files(Sealed::from_bytes(saved)?), ..Follower::new(scan, None)? })
            }
            _ => Follower::new(scan, Saved::from_bytes(saved)?.position),
        }
    }

    /// `None` waits without limit.
    pub fn next_changes(&mut self, timeout: Option<Duration>) -> Result<Next<Stream>> {
        self.wait(timeout, |scan, _, splits| match (splits, &scan.table.kind) {
            (Either::Paimon(splits), _) => scan.stream(splits, true, false),
            (Either::Files(splits), kind) => scan.stream_files(kind.directory()?, splits),
        })
    }

    pub fn next_plan(&mut self, timeout: Option<Duration>) -> Result<Next<Plan>> {
        self.wait(timeout, |scan, snapshot, splits| match splits {
            Either::Paimon(splits) => Plan::new(&scan.table.context, snapshot, &splits),
            Either::Files(splits) => Plan::of_files(snapshot, &splits),
        })
    }

    /// Where a later follower would go on from: the next snapshot's id. `None` until the initial state has been given.
    pub fn position(&self) -> Result<Option<i64>> {
        if let Either::Paimon(follower) = &self.inner { Ok(follower.position()) } else { Err(has_no_position()) }
    }

    /// Where a later follower would go on from, for a table of any kind.
    pub fn save(&self) -> Result<Vec<u8>> {
        match &self.inner {
            Either::Paimon(follower) => Saved { position: follower.position() }.to_bytes(),
            Either::Files(follower) => follower.to_bytes(),
        }
    }

    /// Stores a position under the table's `consumer-id`, once the host has made safe all that came before it.
    pub fn acknowledge(&self, position: i64) -> Result<()> {
        let (table, reached) = (&self.scan.table.context, self.position()?);
        let id = table
            .options
            .consumer
            .as_ref()
            .ok_or_else(|| err!(Invalid, "the table was opened without 'consumer-id'"))?;
        ensure!(position > 0 && Some(position) <= reached, Invalid, "the follower has not reached position {position}");
        consumers::set(table, id, position)
    }

    /// It moves past changes only once `make` has taken them.
    fn poll<T>(&mut self, make: &impl Fn(&Scan, i64, Splits) -> Result<T>) -> Result<Next<T>> {
        let scan = &self.scan;
        match &mut self.inner {
            Either::Paimon(follower) => {
                let mut moved = follower.clone();
                let next = match moved.poll()? {
                    Progress::Changes(snapshot, splits) => {
                        Next::Changes(snapshot, make(scan, snapshot, Either::Paimon(splits))?)
                    }
                    Progress::Waiting => Next::TimedOut,
                    Progress::End => Next::End,
                };
                *follower = moved;
                Ok(next)
            }
            Either::Files(follower) => {
                let take = |round, splits| make(scan, round, Either::Files(splits));
                let found = follower.poll(&scan.table.context, scan.table.kind.directory()?, &scan.filter, take)?;
                Ok(found.map_or(Next::TimedOut, |(round, changes)| Next::Changes(round, changes)))
            }
        }
    }

    fn wait<T>(
        &mut self,
        timeout: Option<Duration>,
        make: impl Fn(&Scan, i64, Splits) -> Result<T>,
    ) -> Result<Next<T>> {
        let table = self.scan.table.context.clone();
        let deadline = timeout.map_or(i64::MAX, |timeout| table.now().saturating_add(millis(timeout)));
        let (mut pause, longest) = match &self.scan.table.kind {
            Kind::Files(directory) => (directory.options.monitor_interval, directory.options.monitor_interval),
            _ if table.is_remote() => (REMOTE_PAUSES.0, REMOTE_PAUSES.1.min(table.options.discovery_interval)),
            _ => (Duration::ZERO, LONGEST_PAUSE.min(table.options.discovery_interval)),
        };
        loop {
            match self.poll(&make)? {
                Next::TimedOut if table.now() < deadline => {}
                next => return Ok(next),
            }
            pause = pause.saturating_mul(2).min(longest).max(Duration::from_millis(1));
            // A long pause is taken in steps, so that it can be cancelled.
            let mut left = pause.min(Duration::from_millis((deadline - table.now()).max(0) as u64));
            while !left.is_zero() {
                table.cancel.check()?;
                table.runtime.env.sleep(left.min(LONGEST_PAUSE));
                left = left.saturating_sub(LONGEST_PAUSE);
            }
        }
    }
}
