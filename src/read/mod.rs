//! Plans, splits and their readers, the follower, and key lookup.

mod follower;
mod lookup;
mod plan;
mod reader;
mod split;
mod start;

pub use follower::{Follower, Progress};
pub use lookup::Lookup;
pub use plan::{Planner, Selector};
pub use reader::{Query, read};
pub use split::{Mode, Split};
pub use start::{pinned_snapshot, scan_splits};
