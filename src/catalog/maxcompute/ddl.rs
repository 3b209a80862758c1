//! The SQL that declares a Paimon table to MaxCompute. Each statement is safe to repeat.

use foldhash::HashSet;

use crate::error::{Error, Result};
use crate::meta::Schema;
use crate::types::{Field, Kind};

const HANDLER: &str = "org.apache.paimon.hive.PaimonStorageHandler";
const LONGEST_CHAR: u32 = 255;
const LONGEST_VARCHAR: u32 = 65_535;
const LARGEST_SCALE: u8 = 18;

/// XML, which carries the statement, cannot hold these.
fn check_text(text: &str) -> Result<()> {
    let odd = text.chars().find(|c| c.is_ascii_control() || ['\u{fffe}', '\u{ffff}'].contains(c));
    odd.map_or(Ok(()), |c| Err(err!(Unsupported, "MaxCompute cannot be sent the character {c:?} of {text:.200?}")))
}

pub fn name(name: &str) -> Result<String> {
    check_text(name).map(|()| format!("`{}`", name.replace('`', "``")))
}

fn literal(text: &str) -> Result<String> {
    let escapes = [
        ('\\', r"\\"),
        ('\'', r"\'"),
        ('"', "\\\""),
        ('\n', r"\n"),
        ('\r', r"\r"),
        ('\t', r"\t"),
        ('\u{8}', r"\b"),
        ('\0', r"\0"),
    ];
    let text = escapes.into_iter().fold(text.to_string(), |text, (plain, escaped)| text.replace(plain, escaped));
    check_text(&text).map(|()| format!("'{text}'"))
}

fn comment(text: Option<&String>) -> Result<String> {
    text.filter(|text| !text.is_empty()).map_or(Ok(String::new()), |text| Ok(format!(" COMMENT {}", literal(text)?)))
}

fn type_of(kind: &Kind) -> Result<String> {
    Ok(match kind {
        Kind::Decimal(precision, scale) if *scale <= LARGEST_SCALE => format!("DECIMAL({precision},{scale})"),
        Kind::Char(..=LONGEST_CHAR) | Kind::VarChar(..=LONGEST_VARCHAR) => kind.to_string(),
        Kind::Char(_) | Kind::VarChar(_) => "STRING".into(),
        Kind::Binary(_) | Kind::VarBinary(_) => "BINARY".into(),
        Kind::Timestamp(_) => "TIMESTAMP_NTZ".into(),
        Kind::Instant(_) => "TIMESTAMP".into(),
        Kind::Array(element) => format!("ARRAY<{}>", type_of(&element.kind)?),
        Kind::Map(key, value) if !key.kind.is_nested() => {
            format!("MAP<{},{}>", type_of(&key.kind)?, type_of(&value.kind)?)
        }
        Kind::Row(members) => {
            check_distinct(members)?;
            let member = |member: &Field| Ok(format!("{}:{}", name(&member.name)?, type_of(member.kind())?));
            format!("STRUCT<{}>", members.iter().map(member).collect::<Result<Vec<_>>>()?.join(","))
        }
        _ if kind.is_integer() || kind.is_float() || matches!(kind, Kind::Boolean | Kind::Date) => kind.to_string(),
        _ => return Err(err!(Unsupported, "MaxCompute has no type for {kind}")),
    })
}

fn check_distinct(fields: &[Field]) -> Result<()> {
    let mut seen = HashSet::default();
    let twice = fields.iter().find(|field| !seen.insert(field.name.to_lowercase()));
    twice.map_or(Ok(()), |field| Err(err!(Unsupported, "MaxCompute ignores letter case, so '{}' is taken", field.name)))
}

/// The partition columns, if MaxCompute can have them as such: its own are strings and integers, and it needs another
/// column beside them. Otherwise none, and they are declared as ordinary columns.
pub fn partition_keys(schema: &Schema) -> Vec<&Field> {
    let keys = schema.partition_keys.iter().filter_map(|key| schema.fields.iter().find(|field| field.name == *key));
    let keys = Vec::from_iter(keys);
    let fit = keys.iter().all(|key| key.kind().is_integer() || matches!(key.kind(), Kind::VarChar(_)));
    if fit && keys.len() < schema.fields.len() { keys } else { Vec::new() }
}

/// The columns, the comment and the partition columns, which are all that a change of schema can alter.
pub fn definition(schema: &Schema) -> Result<String> {
    check_distinct(&schema.fields)?;
    let column = |field: &Field| {
        let declared =
            || Ok(format!("{} {}{}", name(&field.name)?, type_of(field.kind())?, comment(field.description.as_ref())?));
        declared().map_err(|error: Error| error.within(format_args!("column '{}'", field.name)))
    };
    let list =
        |fields: Vec<&Field>| fields.into_iter().map(column).collect::<Result<Vec<_>>>().map(|all| all.join(", "));
    let keys = partition_keys(schema);
    let columns = list(schema.fields.iter().filter(|field| !keys.contains(field)).collect())?;
    let partitions = if keys.is_empty() { String::new() } else { format!("\nPARTITIONED BY ({})", list(keys)?) };
    Ok(format!("({columns}){}{partitions}", comment(schema.comment.as_ref())?))
}

pub fn create(table: &str, schema: &Schema, location: &str, role: Option<&str>, jar: Option<&str>) -> Result<String> {
    let mut sql =
        format!("CREATE EXTERNAL TABLE IF NOT EXISTS {} {}\nSTORED BY '{HANDLER}'", name(table)?, definition(schema)?);
    if let Some(role) = role {
        sql += &format!("\nWITH SERDEPROPERTIES ('odps.properties.rolearn'={})", literal(role)?);
    }
    sql += &format!("\nLOCATION {}", literal(location)?);
    if let Some(jar) = jar {
        sql += &format!("\nUSING {}", literal(jar)?);
    }
    Ok(sql + ";")
}

pub fn drop_table(table: &str) -> Result<String> {
    Ok(format!("DROP TABLE IF EXISTS {};", name(table)?))
}

/// One partition's part of [`add_partitions`].
pub fn partition(keys: &[&Field], values: &[String], location: &str) -> Result<String> {
    let pair = |(key, value): (&&Field, &String)| {
        let number = key.kind().is_integer();
        ensure!(
            !number || value.parse::<i64>().is_ok(),
            Unsupported,
            "MaxCompute has no partition for a NULL '{}'",
            key.name
        );
        Ok(format!("{}={}", name(&key.name)?, if number { value.clone() } else { literal(value)? }))
    };
    let pairs = keys.iter().zip(values).map(pair).collect::<Result<Vec<_>>>()?;
    Ok(format!("PARTITION ({}) LOCATION {}", pairs.join(", "), literal(location)?))
}

pub fn add_partitions(table: &str, partitions: &[String]) -> Result<String> {
    Ok(format!("ALTER TABLE {} ADD IF NOT EXISTS\n{};", name(table)?, partitions.join("\n")))
}
