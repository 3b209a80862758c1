//! Plans, splits and their readers, the follower, key lookup and system tables.

mod between;
mod difference;
mod finder;
mod follower;
mod newer;
mod plan;
mod probe;
mod reader;
mod split;
mod start;
mod system;

pub use finder::Finder;
pub use follower::{Follower, Progress};
pub use newer::check_newer_files;
pub use plan::{Planner, Selector, pack};
pub use probe::{Probe, join};
pub use reader::{Query, read};
pub use split::{Mode, Split};
pub use start::{check_start, first_announced_level, pinned_snapshot, scan_splits, scanned_snapshot};
pub use system::{SYSTEM_TABLES, SystemTable};
