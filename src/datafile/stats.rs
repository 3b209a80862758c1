//! A file's statistics in the manifest: making them, and testing a filter against them.

use super::index;
use crate::error::Result;
use crate::expr::{Bounds, Expr};
use crate::format::{Tally, shorten};
use crate::meta::{Context, DataFile, Stats};
use crate::options::StatsMode;
use crate::types::{Datum, Kind, keeps_order};

/// False only if no row of the file can pass.
pub fn may_match(table: &Context, file: &DataFile, filter: &Expr) -> Result<bool> {
    if filter.is_true() {
        return Ok(true);
    }
    let schema = table.schema_by_id(file.schema_id)?;
    let by_statistics = filter.may_match(&|column| {
        let now = &table.schema.fields[column];
        let Some(index) = schema.fields.iter().position(|then| then.id == now.id) else { return Bounds::ALL_NULL };
        let (then, rows) = (&schema.fields[index], Some(file.rows));
        if now.kind().is_nested() || is_altered_by_format(file, then.kind()) || !keeps_order(then.kind(), now.kind()) {
            return Bounds::UNKNOWN;
        }
        if let Some(position) = table.shape.key.position(column) {
            return file.key_stats.bounds(position, then.kind(), rows);
        }
        let position = file.stats_position(&schema, index);
        position.map_or(Bounds::UNKNOWN, |position| file.value_stats.bounds(position, then.kind(), rows))
    });
    Ok(by_statistics && index::candidates(table, file, None, filter)?.is_none_or(|rows| rows.has_true()))
}

/// Whether the values that are read may differ from those that statistics and indexes were made of. In ORC, a
/// timestamp's may be cut to milliseconds or shifted by the writer's time zone, and CHAR is padded and trimmed.
pub(super) fn is_altered_by_format(file: &DataFile, kind: &Kind) -> bool {
    (kind.timestamp_precision().is_some() || matches!(kind, Kind::Char(_))) && file.name.ends_with(".orc")
}

pub type Range = (Datum<'static>, Datum<'static>);

/// The statistics of some of the table's columns.
pub fn collect(
    table: &Context,
    columns: &[usize],
    bounds: &[Range],
    tallies: &[Tally],
    are_keys: bool,
) -> Result<Stats> {
    let (mut kinds, mut mins, mut maxes, mut nulls) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for column in columns {
        let (field, tally) = (&table.schema.fields[*column], &tallies[*column]);
        let mode = table.options.of_column(&field.name, "stats-mode")?.unwrap_or(table.options.stats_mode);
        let mode = if are_keys { StatsMode::Bounds(128) } else { mode };
        let range = match mode {
            StatsMode::Bounds(length) if !tally.has_nan => truncate(&bounds[*column], field.kind(), length),
            _ => None,
        };
        let (min, max) = range.unwrap_or((Datum::Null, Datum::Null));
        kinds.push(field.kind().clone());
        mins.push(min);
        maxes.push(max);
        nulls.push((mode != StatsMode::None && !field.kind().is_nested()).then_some(tally.nulls as i64));
    }
    Ok(Stats::new(&kinds, &mins, &maxes, nulls))
}

/// Bounds of at most `length` characters. Bytes get none, as Java's versions disagree on how they compare.
fn truncate((min, max): &Range, kind: &Kind, length: usize) -> Option<Range> {
    if !kind.is_string() {
        return (!kind.is_binary()).then(|| (min.clone(), max.clone()));
    }
    shorten(min.bytes()?, max.bytes()?, length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncated_bounds_still_bound() {
        let cut = |text: &str| truncate(&(Datum::text(text), Datum::text(text)), &Kind::STRING, 2);
        assert_eq!(cut("ab"), Some((Datum::text("ab"), Datum::text("ab"))));
        assert_eq!(cut("aéz"), Some((Datum::text("aé"), Datum::text("aê"))));
        assert_eq!(cut("a\u{10ffff}z"), Some((Datum::text("a\u{10ffff}"), Datum::text("b"))));
        assert_eq!(cut("\u{10ffff}\u{10ffff}z"), None);
    }
}
