//! Parquet, in the encodings that every Java Paimon reads: plain and dictionary, in version 1 pages.

mod dictionary;
mod flat;
mod general;
mod int96;
mod read;
mod schema;
mod source;
mod splice;
mod statistics;
mod write;

pub use read::Reader;
pub use write::{Writer, compression};
