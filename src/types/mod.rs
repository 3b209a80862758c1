//! Paimon's types, their Arrow forms, and single values of them.

mod accept;
mod arrow_type;
mod batch;
pub mod binary_row;
mod cast;
mod data_type;
mod datum;
mod evolve;
mod from_text;
mod json;
pub mod nested;
mod parse;
mod picked;
mod spill;
pub mod text;
mod zone;

pub use accept::{accept, checked_cast};
pub use arrow_type::fields_from_arrow;
pub use batch::{Batch, Batches, array_bytes, deferred, take_rows};
pub use cast::can_cast;
pub use data_type::{DataType, Field, Kind, MAX_DEPTH, MAX_LENGTH, check_members, find_column};
pub use datum::{Cells, Datum, Row, Values, nanos_per, relabel, to_array};
pub use evolve::{evolve, keeps_order};
pub use parse::parse_columns;
pub use picked::{Picked, Place};
pub use spill::spill;
pub use zone::Zone;

/// The column that holds each row's bucket in a host's batches.
pub const BUCKET_COLUMN: &str = "_BUCKET";

/// A row's part in a changelog, as Paimon stores it.
pub mod row_kind {
    pub const INSERT: i8 = 0;
    pub const UPDATE_BEFORE: i8 = 1;
    pub const UPDATE_AFTER: i8 = 2;
    pub const DELETE: i8 = 3;
    pub const NAMES: [&str; 4] = ["+I", "-U", "+U", "-D"];
    /// The column that holds it in a host's batches.
    pub const COLUMN: &str = "_ROW_KIND";

    pub fn is_retraction(kind: i8) -> bool {
        kind & 1 == 1
    }
}
