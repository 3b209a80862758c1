//! The one merge kernel, which serves flushes, scans, compactions and changelogs. Arrow in, Arrow out, no I/O.
//!
//! It sorts row numbers by key, looking only at keys, sequence numbers and kinds, and yields the row that stands for
//! each key. Values are then gathered a column at a time.

pub mod changelog;
mod fold;
mod groups;
mod merger;
mod sections;
mod sort;
mod versions;
mod windows;

pub use groups::Groups;
pub use merger::{Merger, stored_version};
pub use sections::{Section, sections};
pub use sort::sort;
pub use versions::{Origin, Versions};
pub use windows::{Run, Windows};
