//! One data or changelog file in or out: its system columns, its statistics, and the schema it was written with.

mod ahead;
mod decoded;
mod external;
mod index;
mod read;
mod runs;
mod spill;
mod stats;
mod write;

pub use ahead::{Upcoming, in_turn};
pub use decoded::Decoded;
pub use read::{Column, FileScan, batch_rows, decoded_bytes};
pub use runs::{Bucket, Deleted, Purpose};
pub use stats::may_match;
pub use write::{DataWriter, Role, changes_format, check_writable};

use crate::types::{BUCKET_COLUMN, row_kind};

const KEY_PREFIX: &str = "_KEY_";
const SEQUENCE: &str = "_SEQUENCE_NUMBER";
const KIND: &str = "_VALUE_KIND";

/// Whether Paimon or Forebay uses this name for a column of its own.
pub fn is_reserved(name: &str) -> bool {
    name.starts_with(KEY_PREFIX)
        || [SEQUENCE, KIND, "_LEVEL", "_ROW_ID", "rowkind", row_kind::COLUMN, BUCKET_COLUMN].contains(&name)
}
