//! Avro data files. serde_avro_fast encodes and decodes the rows. The blocks around them are handled here, so that
//! they can be skipped or worked on in parallel, and so that decimals keep all 38 digits.

mod blocks;
mod decode;
mod encode;
mod read;
mod schema;
mod write;

pub use blocks::codec;
pub use read::{Reader, UNKNOWN_ROWS};
pub use schema::record_schema;
pub use write::Writer;
