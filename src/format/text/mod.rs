//! CSV, JSON and raw lines. A file is cut into records here, so that pieces of it decode side by side and a fault has a
//! line. Arrow's readers turn the records into columns of text, which are then parsed without loss.

mod csv;
mod header;
mod json;
mod read;
mod records;
mod write;

pub use read::Reader;
pub use write::{Writer, check_lines, check_writable};
