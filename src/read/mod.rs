//! Plans, splits and their readers, the follower, and key lookup.

mod follower;
mod lookup;
mod newer;
mod plan;
mod reader;
mod split;
mod start;

pub use follower::{Follower, Progress};
pub use lookup::Lookup;
pub use newer::check_newer_files;
pub use plan::{Planner, Selector};
pub use reader::{Query, read};
pub use split::{Mode, Split};
pub use start::{first_announced_level, pinned_snapshot, scan_splits};
