//! What Forebay adds to the snapshots that it makes, so that expiry cannot make a table forget who has committed what,
//! or take a stray snapshot for part of its history. Other engines pass over the field.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{CommitKind, Snapshot};
use crate::error::Result;

/// How many running jobs a snapshot remembers, and how many finished ones.
const USERS: usize = 24;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lineage {
    /// The delta manifest list of the snapshot that this one was drafted against, which no other has.
    pub parent: Option<String>,
    pub ledger: Ledger,
    /// Of the snapshot's fields that decide which rows are read, and of those above.
    checksum: u32,
}

/// The last commits of the latest commit users.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    pub users: BTreeMap<String, Progress>,
    /// The users that it lacks made no snapshot after this one.
    pub horizon: i64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Progress {
    pub checkpoint: i64,
    pub snapshot: i64,
    /// A digest of the messages whose rows were committed under the checkpoint.
    pub receipt: Option<u32>,
}

impl Ledger {
    pub fn record(&mut self, snapshot: &Snapshot, receipt: Option<u32>) {
        let (user, checkpoint) = (&snapshot.commit_user, snapshot.commit_identifier);
        let earlier = self.users.get(user).filter(|earlier| earlier.checkpoint == checkpoint);
        // A job that only compacts has a new name each time, and nothing to repeat.
        if snapshot.commit_kind == CommitKind::Compact && checkpoint == i64::MAX && !self.users.contains_key(user) {
            return;
        }
        let receipt = receipt.or(earlier.and_then(|earlier| earlier.receipt));
        self.users.insert(user.clone(), Progress { checkpoint, snapshot: snapshot.id, receipt });
        // However many batch jobs come and go, they push out no streaming job.
        let alike =
            || self.users.iter().filter(|(_, other)| (other.checkpoint == i64::MAX) == (checkpoint == i64::MAX));
        if let Some((oldest, progress)) =
            alike().min_by_key(|(_, other)| other.snapshot).filter(|_| alike().count() > USERS)
        {
            self.horizon = self.horizon.max(progress.snapshot);
            self.users.remove(&oldest.clone());
        }
    }
}

impl Snapshot {
    pub fn with_lineage(self, parent: Option<&Snapshot>, ledger: Ledger) -> Result<Snapshot> {
        let mut lineage =
            Lineage { parent: parent.map(|parent| parent.delta_manifest_list.clone()), ledger, checksum: 0 };
        lineage.checksum = self.checksum(&lineage)?;
        Ok(Snapshot { lineage: Some(lineage), ..self })
    }

    fn checksum(&self, lineage: &Lineage) -> Result<u32> {
        let lists = (&self.base_manifest_list, &self.delta_manifest_list, &self.changelog_manifest_list);
        let state = (self.id, self.schema_id, self.commit_kind, &self.index_manifest, self.total_record_count);
        let sizes = (self.base_manifest_list_size, self.delta_manifest_list_size, self.changelog_manifest_list_size);
        Ok(crc32fast::hash(&serde_json::to_vec(&(state, lists, sizes, &lineage.parent, &lineage.ledger))?))
    }

    pub(super) fn verify(&self) -> Result<()> {
        let Some(lineage) = &self.lineage else { return Ok(()) };
        ensure!(lineage.checksum == self.checksum(lineage)?, Corrupt, "it fails the checksum in its field 'forebay'");
        Ok(())
    }

    /// Whether it was drafted against `other`. Unknown for the snapshots of other engines.
    pub fn is_child_of(&self, other: &Snapshot) -> Option<bool> {
        self.lineage.as_ref().map(|lineage| lineage.parent.as_ref() == Some(&other.delta_manifest_list))
    }
}
