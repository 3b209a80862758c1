//! Upkeep that deletes files. Nothing that a snapshot, tag, branch or consumer needs is deleted, and if one of those
//! cannot be read, nothing is.

mod expire;
mod garbage;

pub use expire::expire;
