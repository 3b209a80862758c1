//! The read-only columns that describe a row's file.

use super::list::File;
use crate::error::{Result, suggestion};
use crate::storage::file_name;
use crate::types::text::NANOS_PER_MILLI;
use crate::types::{Datum, Field, Kind};

#[derive(Clone, Copy)]
pub enum Metadata {
    Path,
    Name,
    Size,
    Modified,
}

const KEYS: [(&str, Metadata, Kind); 4] = [
    ("file.path", Metadata::Path, Kind::STRING),
    ("file.name", Metadata::Name, Kind::STRING),
    ("file.size", Metadata::Size, Kind::BigInt),
    ("file.modification-time", Metadata::Modified, Kind::Instant(3)),
];

impl Metadata {
    pub fn is_key(name: &str) -> bool {
        KEYS.iter().any(|(key, ..)| *key == name)
    }

    /// The columns that entries of `KEY` or `COLUMN=KEY` name. Those that `columns` lacks are added to it.
    pub fn declare(entries: &[String], columns: &mut Vec<Field>) -> Result<Vec<(String, Metadata)>> {
        let declare = |entry: &String| {
            let (name, key) =
                entry.rsplit_once('=').map_or((&**entry, &**entry), |(name, key)| (name.trim(), key.trim()));
            let unknown = || {
                let hint = suggestion(key, KEYS.iter().map(|(key, ..)| *key));
                err!(Invalid, "option 'metadata-columns' has the unknown key '{key}'{hint}")
            };
            let (_, metadata, kind) = KEYS.into_iter().find(|(known, ..)| *known == key).ok_or_else(unknown)?;
            match columns.iter().find(|column| column.name == name) {
                Some(column) => ensure!(*column.kind() == kind, Invalid, "metadata column '{name}' must be {kind}"),
                None => columns.push(Field::new(0, name, kind.not_null())),
            }
            Ok((name.into(), metadata))
        };
        entries.iter().map(declare).collect()
    }

    pub fn of(self, root: &str, file: &File) -> Datum<'static> {
        match self {
            Metadata::Path => Datum::text(file.bare_path(root)),
            Metadata::Name => Datum::text(file_name(&file.path(root))),
            Metadata::Size => Datum::Int(file.size.into()),
            Metadata::Modified => Datum::Int(i128::from(file.modified_millis) * NANOS_PER_MILLI),
        }
    }
}
