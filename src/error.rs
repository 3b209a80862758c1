//! The one error type. Its code names the remedy and its message names the cause.

use std::cell::Cell;
use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// What a caller can do about an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    /// The input is wrong.
    Invalid,
    /// A database, table, snapshot or file is missing.
    NotFound,
    /// The name is taken.
    Exists,
    /// The table or call needs a feature that Forebay lacks.
    Unsupported,
    /// Another writer changed the same data first.
    Conflict,
    /// The store failed, and may work later.
    Unavailable,
    /// The store refused access.
    Denied,
    /// A stored file does not parse.
    Corrupt,
    /// A batch holds 2 GiB of strings, or a sort has 2^31 rows. Use smaller batches.
    OverBudget,
    /// The host cancelled the work.
    Cancelled,
    /// A commit may or may not have landed. Repeating it settles it.
    CommitUnknown,
    /// A bug in Forebay.
    Internal,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub code: Code,
    pub message: String,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Says what was being worked on.
    pub fn within(self, subject: impl Display) -> Error {
        Error { code: self.code, message: format!("{subject}: {}", self.message) }
    }

    pub fn with_code(self, code: Code) -> Error {
        Error { code, ..self }
    }

    /// Blames a file for a failure to decode it. Failures of the store keep their code.
    pub fn in_file(self, path: &str) -> Error {
        match self.code {
            Code::Invalid | Code::Internal | Code::Corrupt => err!(Corrupt, "{path} is corrupt: {}", self.message),
            Code::Unsupported => self.within(path),
            _ => self,
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Finds an [`Error`] of ours that a library has wrapped, so that a store's failure is not taken for corruption.
fn unwrap_library_error(error: &(dyn std::error::Error + 'static)) -> Error {
    let ours = std::iter::successors(Some(error), |error| error.source()).find_map(|cause| {
        let wrapped = cause.downcast_ref::<std::io::Error>().and_then(|io| io.get_ref()?.downcast_ref::<Error>());
        wrapped.or_else(|| cause.downcast_ref::<Error>())
    });
    ours.cloned().unwrap_or_else(|| err!(Internal, "{error}"))
}

macro_rules! from_library {
    ($($error:ty),*) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Error {
                unwrap_library_error(&error)
            }
        }
    )*};
}

from_library!(
    std::io::Error,
    arrow::error::ArrowError,
    parquet::errors::ParquetError,
    prost::DecodeError,
    serde_json::Error,
    serde_avro_fast::de::DeError,
    serde_avro_fast::ser::SerError,
    serde_avro_fast::schema::SchemaError,
    serde_avro_fast::object_container_file_encoding::FailedToInitializeReader
);

thread_local! {
    static CONTAINED: Cell<bool> = const { Cell::new(false) };
}

/// Keeps the panics that become errors off stderr: those inside [`contain`], and those on an engine's threads. The
/// shared library has a panic hook of its own. Where a Rust host shares it, the host's hook still gets all other panics.
pub fn quieten_contained_panics() {
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !CONTAINED.get() && !std::thread::current().name().is_some_and(|name| name.starts_with("forebay-")) {
            hook(panic);
        }
    }));
}

/// Runs `work`, turning a panic into an internal error.
pub fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let outer = CONTAINED.replace(true);
    let result = catch_unwind(AssertUnwindSafe(work));
    CONTAINED.set(outer);
    result.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(err!(Internal, "panic: {}", text.unwrap_or("no message")))
    })
}

/// Turns "not found" into `None`.
pub fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code == Code::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Runs `work` again for as long as it misses a different file each time. It reads the table's state anew, and another
/// job's expiry may take that from under it. A file that is missed twice in a row is really lost.
pub fn despite_expiry<T>(mut work: impl FnMut() -> Result<T>) -> Result<T> {
    let mut missed = None;
    loop {
        match work() {
            Err(error) if error.code == Code::NotFound && missed.as_ref() != Some(&error.message) => {
                missed = Some(error.message)
            }
            result => return result,
        }
    }
}

/// The end of a message about an unknown name: the closest known one, if any is close.
pub fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let likeness = |other: &str| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
    let closest = known.into_iter().map(|other| (likeness(other), other)).max_by(|a, b| a.0.total_cmp(&b.0));
    closest.filter(|(score, _)| *score > 0.8).map_or(String::new(), |(_, other)| format!("; did you mean '{other}'?"))
}
