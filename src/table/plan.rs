//! Splits as a host gets them: bytes that any process can read, and figures to schedule them by.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::files;
use crate::meta::Context;
use crate::meta::envelope::Sealed;
use crate::read::{Split, SystemTable};

/// A snapshot's splits.
pub struct Plan {
    /// 0 if the table has none.
    pub snapshot: i64,
    pub splits: Vec<PlannedSplit>,
}

#[derive(Default)]
pub struct PlannedSplit {
    /// What [`Scan::read_splits`] takes, in any process.
    pub bytes: Vec<u8>,
    /// Such as `dt=20240108`.
    pub partition: String,
    pub bucket: i32,
    pub files: usize,
    /// The rows in the files, before any are merged, deleted or filtered.
    pub rows: i64,
    pub file_bytes: i64,
}

impl Plan {
    pub(super) fn new(table: &Context, snapshot: i64, splits: &[Split]) -> Result<Plan> {
        let planned = |split: &Split| {
            Ok(PlannedSplit {
                bytes: split.to_bytes()?,
                partition: split.bucket.partition.name(table)?,
                bucket: split.bucket.bucket,
                files: split.files.len(),
                rows: split.files.iter().map(|file| file.rows).sum(),
                file_bytes: split.files.iter().map(|file| file.size).sum(),
            })
        };
        Ok(Plan { snapshot, splits: splits.iter().map(planned).collect::<Result<_>>()? })
    }

    pub(super) fn of_files(snapshot: i64, splits: &[files::Split]) -> Result<Plan> {
        let planned = |split: &files::Split| {
            Ok(PlannedSplit {
                bytes: split.to_bytes()?,
                partition: split.files[0].dir().into(),
                files: split.files.len(),
                file_bytes: split.files.iter().map(|file| file.size as i64).sum(),
                ..PlannedSplit::default()
            })
        };
        Ok(Plan { snapshot, splits: splits.iter().map(planned).collect::<Result<_>>()? })
    }

    pub(super) fn of_system(system: &SystemTable) -> Result<Plan> {
        let bytes = SystemSplit { name: system.name.into() }.to_bytes()?;
        Ok(Plan { snapshot: 0, splits: vec![PlannedSplit { bytes, ..PlannedSplit::default() }] })
    }
}

/// The one split of a system table, which its reader reads as it is then.
#[derive(Serialize, Deserialize)]
pub(super) struct SystemSplit {
    pub name: String,
}

impl Sealed for SystemSplit {
    const TAG: [u8; 4] = *b"FBSS";
    const NAME: &str = "split of a system table";
}
