//! Reads ORC. orc-rust gives the footers' messages. Streams are decoded here, because its reader fetches values one by
//! one, takes one column at a time, cannot jump by the row index, and cannot undo Paimon's shift of instants.

mod column;
mod read;
mod records;
mod runs;
mod statistics;
mod stream;
mod timestamps;
mod types;
mod values;

pub use read::Reader;
pub use records::records;
