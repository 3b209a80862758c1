//! Forebay: an embeddable storage engine for Apache Paimon tables.
//!
//! Hosts use the C ABI in `include/forebay.h`. `docs/architecture.md` explains the modules, which are listed here
//! from the bottom up: each imports only those before it.

#![deny(unsafe_code)]

/// Makes an [`Error`] from a code's name and a format string.
macro_rules! err {
    ($code:ident, $($format:tt)*) => {
        $crate::error::Error { code: $crate::error::Code::$code, message: format!($($format)*) }
    };
}

/// Returns the error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)*) => {
        if !$condition {
            return Err(err!($($error)*));
        }
    };
}

/// Adds a line to an engine's log, from a level's name and a format string.
macro_rules! log {
    ($runtime:expr, $level:ident, $($format:tt)*) => {
        $runtime.log.add($crate::runtime::Level::$level, format_args!($($format)*))
    };
}

mod error;

mod options;

mod runtime;

mod storage;

mod types;

mod expr;

mod format;

mod meta;

mod merge;

mod datafile;

mod read;

mod commit;

mod compact;

mod write;

mod maintain;

mod files;

mod table;

mod catalog;

#[allow(unsafe_code)]
mod ffi;

pub use catalog::{Catalog, Change, ColumnChange};
pub use commit::{CommitOptions, Outcome};
pub use error::{Code, Error, Result};
pub use expr::{Filter, Literal, Op};
pub use files::FileEncoder;
pub use maintain::Checked;
pub use options::{Options, reference as options_reference, refused_reference};
pub use runtime::{Cancel, CredentialSource, Credentials, Environment, Level, Listener, Log, Reading, Runtime};
pub use storage::{Listed, Rehearsal, Sink, Source, Store};
pub use table::{Committer, Follower, Layout, Lookup, Next, Plan, Scan, Stream, Table, Writer};
pub use types::{parse_columns, row_kind};
pub use write::Assigner;
