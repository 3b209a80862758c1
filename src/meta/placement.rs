//! What a writer knew of the table's keys when it placed rows across partitions. Its message may be committed only
//! on top of exactly that, or a key could end up in two partitions.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{CommitKind, Context, DataFile, Mark, Partition, Snapshot, snapshot};
use crate::error::{Result, if_found};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Placement {
    pub base: Mark,
    /// The fingerprint of the files of the writer's own earlier messages that are not in `base`.
    pub follows: u64,
    /// For an overwrite, the partitions that hold keys of it, and so must be among those that it replaces.
    pub displaces: Vec<Partition>,
}

pub struct Commit {
    pub mark: Mark,
    /// The fingerprint of its new rows' files.
    pub added: u64,
    pub overwrites: bool,
}

impl Placement {
    /// That of two sets of files together is the wrapping sum of theirs.
    pub fn fingerprint<'a>(files: impl Iterator<Item = &'a Arc<DataFile>>) -> u64 {
        files.map(|file| twox_hash::XxHash64::oneshot(0, file.name.as_bytes())).fold(0, u64::wrapping_add)
    }

    /// The snapshots after `base`, oldest first. `None` if some have expired, or `base` was rolled back.
    pub fn commits_since(table: &Context, base: &Mark, latest: Option<Snapshot>) -> Result<Option<Vec<Commit>>> {
        let (mut commits, mut next) = (Vec::new(), latest.as_ref().map_or(0, |latest| latest.id));
        for snapshot in snapshot::backwards(table, latest) {
            let snapshot = snapshot?;
            let (mark, overwrites) = (Mark::of(Some(&snapshot)), snapshot.commit_kind == CommitKind::Overwrite);
            if mark.id <= base.id {
                next = if mark == *base { mark.id } else { -1 };
                break;
            }
            let delta = match snapshot.commit_kind {
                CommitKind::Compact | CommitKind::Analyze => Ok(Vec::new()),
                _ => snapshot.delta_entries(table),
            };
            let Some(entries) = if_found(delta)? else { break };
            let added = Placement::fingerprint(entries.iter().filter(|entry| entry.is_add()).map(|entry| &entry.file));
            next = mark.id - 1;
            commits.push(Commit { mark, added, overwrites });
        }
        commits.reverse();
        Ok((next == base.id).then_some(commits))
    }
}
