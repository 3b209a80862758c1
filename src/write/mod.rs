//! Takes a host's batches, routes their rows to buckets, and flushes them as files.

mod assign;
mod bucket;
mod buffer;
mod input;
mod key_index;
mod places;
pub mod route;
mod writer;

pub use assign::Assigner;
pub use buffer::Buffer;
pub use input::{Input, default_of};
pub use writer::Writer;
