//! Hive's directories, such as `dt=20240108/hour=3`.

use percent_encoding::percent_decode_str;

use crate::error::Result;
use crate::format::conform::parse;
use crate::meta::{Context, escape};
use crate::types::text::{java_string, sql_string};
use crate::types::{Datum, Field, Kind};

/// The keys and values in a path below the table.
pub fn pairs(dir: &str) -> impl Iterator<Item = (String, String)> {
    let plain = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    dir.split('/').filter_map(|part| part.split_once('=')).map(move |(key, value)| (plain(key), plain(value)))
}

/// The value that a path below the table gives a column, if it gives one. Hive spells keys in lower case.
pub fn value(table: &Context, dir: &str, column: &Field) -> Result<Option<Datum<'static>>> {
    let find = |same: &dyn Fn(&str) -> bool| pairs(dir).find(|(key, _)| same(key));
    let found = find(&|key| key == column.name).or_else(|| find(&|key| key == column.name.to_lowercase()));
    let Some((_, text)) = found.filter(|_| !column.kind().is_nested()) else { return Ok(None) };
    if text == table.options.default_partition || text == "__HIVE_DEFAULT_PARTITION__" {
        return Ok(Some(Datum::Null));
    }
    let value = parse(&text, column.kind());
    value.map(Some).map_err(|error| error.within(format_args!("{}/{dir}: column '{}'", table.paths.root, column.name)))
}

/// The directory for a partition's values, which is empty if the table has no partitions.
pub fn name(table: &Context, values: &[Datum<'_>]) -> Result<String> {
    // Unlike Paimon, Flink leaves a closing brace as it is.
    let escape = |text: &str| escape(text).replace("%7D", "}");
    let part = |((key, kind), value): ((&String, &Kind), &Datum<'_>)| {
        let text =
            if kind.timestamp_precision().is_some() { java_string(value, kind) } else { sql_string(value, kind) };
        ensure!(text.is_some() || value.is_null(), Invalid, "a value of partition column '{key}' is out of range");
        let text = text.filter(|text| !text.is_empty());
        Ok(format!("{}={}", escape(key), escape(text.as_ref().unwrap_or(&table.options.default_partition))))
    };
    let parts = table.schema.partition_keys.iter().zip(&table.shape.partition.kinds).zip(values).map(part);
    Ok(parts.collect::<Result<Vec<_>>>()?.join("/"))
}
