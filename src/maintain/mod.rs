//! Upkeep that deletes files. Nothing that a snapshot, tag, branch or consumer needs is deleted, and if one of those
//! cannot be read, nothing is.

mod auto_tags;
pub mod branches;
mod check;
mod expire;
mod external;
mod garbage;
mod orphans;
mod partition_time;
pub mod partitions;
mod rollback;
pub mod tags;

pub use auto_tags::AutoTags;
pub use check::{CheckProgress, Checked, check};
pub use expire::expire;
pub use external::delete_external_files;
pub use orphans::remove_orphans;
pub use rollback::rollback;
