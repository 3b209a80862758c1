//! Reads from the table how far a commit user has come.

use crate::error::Result;
use crate::meta::{Context, Ledger, Progress, Snapshot, snapshot};

/// Follows one user. It looks at each snapshot once at most.
#[derive(Default)]
pub struct UserHistory {
    searched: Option<Snapshot>,
    /// As of `searched`.
    pub ledger: Ledger,
    pub last: Option<Progress>,
    /// Whether the user's name was made up just now, so that it has no past.
    pub is_new: bool,
}

impl UserHistory {
    pub fn advance(&mut self, table: &Context, user: &str, latest: Option<&Snapshot>) -> Result<()> {
        let ledger = self.ledger_at(table, latest.cloned())?;
        let (mut last, mut horizon) = (ledger.users.get(user).copied(), ledger.horizon);
        let searched = self.searched.as_ref().filter(|searched| Some(searched.id) <= latest.map(|latest| latest.id));
        let known_until = searched.map_or(0, |searched| searched.id);
        while last.is_none() && horizon > known_until && !self.is_new {
            let Some(older) = snapshot::get(table, horizon)? else { break };
            let older = self.ledger_at(table, Some(older))?;
            (last, horizon) = (older.users.get(user).copied(), older.horizon.min(horizon - 1));
        }
        // What was found in snapshots that have since expired still holds, unless a rollback has removed it.
        self.last = last.or(self.last.filter(|last| last.snapshot <= ledger.horizon && searched.is_some()));
        (self.ledger, self.searched) = (ledger, latest.cloned());
        Ok(())
    }

    /// The nearest stored ledger, with the snapshots that other engines have made since.
    fn ledger_at(&self, table: &Context, newest: Option<Snapshot>) -> Result<Ledger> {
        let (mut since, mut found) = (Vec::new(), None);
        for snapshot in snapshot::backwards(table, newest) {
            let snapshot = snapshot?;
            let known = self.searched.as_ref().filter(|searched| searched.is_same(&snapshot)).map(|_| &self.ledger);
            found = known.or(snapshot.lineage.as_ref().map(|lineage| &lineage.ledger)).cloned();
            if found.is_some() {
                break;
            }
            since.push(snapshot);
        }
        let expired = since.last().map_or(0, |oldest| oldest.id - 1);
        let mut ledger = found.unwrap_or(Ledger { horizon: expired, ..Ledger::default() });
        since.iter().rev().for_each(|snapshot| ledger.record(snapshot, None));
        Ok(ledger)
    }
}
