//! The file indexes that Java Paimon writes, in the manifest or in an `.index` file beside the data file.
//!
//! An index starts with a directory: for each column, by its name in the file's schema, the kinds of index and where
//! each lies. Kinds other than `bloom-filter` and `bitmap` are passed over, which costs only speed.

mod bitmap;
mod bloom;

use std::ops::Range;
use std::sync::Arc;

use arrow::buffer::BooleanBuffer;

use super::stats::is_altered_by_format;
use crate::error::{Error, Result};
use crate::expr::{Expr, Test};
use crate::format::Input;
use crate::meta::{Context, DataFile};
use crate::storage::Source;
use crate::types::text::NANOS_PER_MILLI;
use crate::types::{Kind, keeps_order};

const MAGIC: u64 = 1_493_475_289_347_502;
const VERSION: u64 = 1;
/// The magic number, the version, and the length of these with the directory.
const PREFIX: u64 = 16;

/// The rows that a file's index does not rule out, or `None` for all. Without the file's `path`, only an index in the
/// manifest is used.
pub fn candidates(
    table: &Context,
    file: &DataFile,
    path: Option<&str>,
    filter: &Expr,
) -> Result<Option<BooleanBuffer>> {
    if filter.is_true() || !table.options.use_file_index {
        return Ok(None);
    }
    let beside =
        path.and_then(|path| path.rsplit_once('/')).zip(file.extra_files.iter().find(|name| name.ends_with(".index")));
    let (source, name): (Arc<dyn Source>, _) = match (&file.embedded_index, beside) {
        (Some(bytes), _) => (Arc::new(bytes.clone()), &file.name),
        (_, Some(((dir, _), name))) => (table.store.open(&format!("{dir}/{name}"))?, name),
        _ => return Ok(None),
    };
    let in_index = |error: Error| error.in_file(&format!("the index of {name}"));
    let (index, schema) = (Index::open(source).map_err(in_index)?, table.schema_by_id(file.schema_id)?);
    let rows = u32::try_from(file.rows).map_err(|_| err!(Corrupt, "{} has {} rows", file.name, file.rows))? as usize;
    filter.candidates(rows, &|column, test| {
        let now = &table.schema.fields[column];
        let then = schema.fields.iter().find(|then| then.id == now.id);
        let usable =
            then.filter(|then| keeps_order(then.kind(), now.kind()) && !is_altered_by_format(file, then.kind()));
        usable.map_or(Ok(None), |then| index.candidates(&then.name, then.kind(), test, rows).map_err(in_index))
    })
}

struct Index {
    source: Arc<dyn Source>,
    entries: Vec<Entry>,
}

struct Entry {
    column: Vec<u8>,
    kind: Vec<u8>,
    range: Range<u64>,
}

impl Index {
    fn open(source: Arc<dyn Source>) -> Result<Index> {
        let prefix = source.read(0..PREFIX)?;
        let (mut input, mut entries) = (Input(&prefix), Vec::new());
        ensure!(input.unsigned(8)? == MAGIC, Corrupt, "it does not start as a file index does");
        if input.unsigned(4)? != VERSION {
            return Ok(Index { source, entries });
        }
        let directory = source.read(PREFIX..input.unsigned(4)?)?;
        let mut input = Input(&directory);
        let name =
            |input: &mut Input<'_>| input.unsigned(2).and_then(|length| Ok(input.take(length as usize)?.to_vec()));
        for _ in 0..input.unsigned(4)? {
            let column = name(&mut input)?;
            for _ in 0..input.unsigned(4)? {
                let (kind, start, length) = (name(&mut input)?, input.signed(4)?, input.unsigned(4)?);
                // An index to which nothing was written starts at -1.
                let entry = |start| Entry { column: column.clone(), kind, range: start..start + length };
                entries.extend(u64::try_from(start).ok().map(entry));
            }
        }
        Ok(Index { source, entries })
    }

    fn candidates(&self, column: &str, of: &Kind, test: &Test, rows: usize) -> Result<Option<BooleanBuffer>> {
        let read = |kind: &[u8]| {
            let entry = self.entries.iter().find(|entry| entry.column == column.as_bytes() && entry.kind == kind);
            entry.map(|entry| self.source.read(entry.range.clone())).transpose()
        };
        if let Some(index) = read(b"bitmap")? {
            return bitmap::candidates(&index, of, test, rows);
        }
        let Some(values) = test.listed_values() else { return Ok(None) };
        let absent = read(b"bloom-filter")?.map(|index| bloom::holds_none(&index, of, values)).transpose()?;
        Ok((absent == Some(true)).then(|| BooleanBuffer::new_unset(rows)))
    }
}

/// How many of a datum's units one of the index's has. Timestamps are indexed as milliseconds or microseconds.
fn unit(of: &Kind) -> i128 {
    of.timestamp_precision().map_or(1, |precision| if precision <= 3 { NANOS_PER_MILLI } else { 1000 })
}
