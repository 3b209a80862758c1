//! A part of a plan that any process can read by itself.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::meta::deletions::VectorLocation;
use crate::meta::envelope::Sealed;
use crate::meta::{BucketId, Files};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Mode {
    /// The rows of each file in turn, without retractions.
    Rows,
    /// One row for each key, without retractions.
    Merged,
    /// The rows of each file in turn, with their kinds. A scan drops the retractions.
    Changes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Split {
    pub bucket: BucketId,
    pub mode: Mode,
    /// The kind that a follower gives every row, unless the mode keeps their own. `None` in a scan's split.
    pub kind: Option<i8>,
    /// In the `Merged` mode, all files that overlap any of them, so that the split is right under any filter.
    pub files: Files,
    /// By data file.
    pub vectors: BTreeMap<String, VectorLocation>,
    /// An earlier state of the bucket, if only the rows that differ from it are wanted.
    pub before: Option<Box<Split>>,
}

impl Sealed for Split {
    const TAG: [u8; 4] = *b"FBSP";
    const NAME: &str = "split";
}
