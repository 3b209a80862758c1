//! What a table stores about itself: schemas, snapshots, manifests, indexes and references, and the messages that
//! carry changes to them between processes.

mod avro;
mod bucket;
pub mod changelogs;
mod checksum;
pub mod consumers;
mod context;
pub mod deletions;
pub mod envelope;
mod file;
pub mod hash_index;
pub mod index;
mod lineage;
pub mod manifest;
mod manifest_writer;
mod message;
mod overlap;
mod partition;
mod paths;
mod placement;
mod records;
pub mod references;
mod schema;
mod shape;
pub mod snapshot;
mod view;

pub use bucket::{BucketId, BucketState, Compaction};
pub use context::{Context, Metastore};
pub use file::{DataFile, Files, Stats};
pub use index::IndexFile;
pub use lineage::{Ledger, Lineage, Progress};
pub use manifest::{Entry, Manifest};
pub use manifest_writer::ManifestWriter;
pub use message::{BucketChange, HashIndexChange, Message};
pub use partition::{Partition, escape};
pub use paths::{MAIN_BRANCH, Paths, check_name};
pub use placement::Placement;
pub use schema::Schema;
pub use shape::{Bucketing, Columns, Shape};
pub use snapshot::{CommitKind, Mark, Snapshot};
pub use view::View;
