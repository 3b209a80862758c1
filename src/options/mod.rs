//! Options as text, and their typed forms.

mod declare;
mod files;
mod refused;
mod table;
mod value;

use std::collections::BTreeMap;

pub use files::{FileOptions, Letter, PlainFormat, TimestampFormat};
pub use refused::{Access, reference as refused_reference, refuse_missing_features};
pub use table::{
    ChangelogProducer, ExternalStrategy, FileFormat, IncrementalMode, MergeEngine, Retention, ScanMode, SortOrder,
    TableOptions, TagCreation, TagFormat, TagPeriod,
};
pub use value::{Names, PerLevel, Size, StatsMode, Value};

use crate::error::{Result, suggestion};

pub type Options = BTreeMap<String, String>;

/// Every declared option, as Markdown.
pub fn reference() -> String {
    TableOptions::reference() + &FileOptions::reference()
}

/// Parses the option `key`, if it is set.
pub fn get<T: Value>(options: &Options, key: &str) -> Result<Option<T>> {
    options.get(key).map(|text| parse(key, text)).transpose()
}

/// Whether the option `key` is set to true.
pub fn is_on(options: &Options, key: &str) -> Result<bool> {
    Ok(get(options, key)? == Some(true))
}

fn parse<T: Value>(key: &str, text: &str) -> Result<T> {
    T::parse(if T::TRIMMED { text.trim() } else { text })
        .ok_or_else(|| err!(Invalid, "option '{key}' is '{text}', but must be {}", T::expected()))
}

/// Fails on an option outside `known`, where a name that ends in a dot stands for all that start with it.
pub fn allow_only(options: &Options, known: &[&str]) -> Result<()> {
    for key in options.keys() {
        let allowed = known.iter().any(|name| name == key || name.ends_with('.') && key.starts_with(name));
        ensure!(allowed, Invalid, "unknown option '{key}'{}", suggestion(key, known.iter().copied()));
    }
    Ok(())
}
