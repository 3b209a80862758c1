//! Changes to a table's columns and options, and the schema that they lead to.

use super::rename;
use crate::error::{Code, Result};
use crate::meta::Schema;
use crate::options::TableOptions;
use crate::storage::is_connection_option;
use crate::types::{DataType, Field, Kind, can_cast, find_column, keeps_order};

/// What a path calls an array's elements, and a map's values.
pub const ELEMENT: &str = "element";
const VALUE: &str = "value";

#[derive(Clone, Debug)]
pub enum Change {
    /// The path leads from a column through ROW members, an array's `element` and a map's `value`.
    Column(Vec<String>, ColumnChange),
    Comment(Option<String>),
    /// `None` removes the option.
    Option(String, Option<String>),
}

#[derive(Clone, Debug)]
pub enum ColumnChange {
    /// With the type in SQL.
    Add(String),
    Drop,
    Rename(String),
    /// Puts it after a sibling, or first.
    MoveAfter(Option<String>),
    /// Puts it before a sibling, or last.
    MoveBefore(Option<String>),
    /// It stays NOT NULL if it was.
    Type(String),
    Nullable(bool),
    Comment(Option<String>),
    Default(Option<String>),
}

/// Applies the changes in order, so each sees the names and options that those before it leave.
pub fn apply(old: &Schema, changes: &[Change]) -> Result<Schema> {
    let mut schema = old.clone();
    for change in changes {
        match change {
            Change::Column(path, change) => change_column(&mut schema, path, change)
                .map_err(|error| error.within(format_args!("column '{}'", path.join("."))))?,
            Change::Comment(comment) => schema.comment.clone_from(comment),
            Change::Option(key, value) => {
                let fixed = ["primary-key", "partition", "type", "path"].contains(&key.as_str());
                let same = schema.options.get(key) == value.as_ref();
                ensure!(!key.trim().is_empty(), Invalid, "an option has no name");
                ensure!(!fixed || same, Invalid, "option '{key}' cannot be changed");
                let storable = value.is_none() || !is_connection_option(key);
                ensure!(
                    storable,
                    Invalid,
                    "option '{key}' belongs to the catalog: whoever reads a table sees its options"
                );
                schema.options.remove(key);
                schema.options.extend(value.clone().map(|value| (key.clone(), value)));
            }
        }
    }
    Ok(schema)
}

fn change_column(schema: &mut Schema, path: &[String], change: &ColumnChange) -> Result<()> {
    let (name, parents) = path.split_last().ok_or_else(|| err!(Invalid, "the path is empty"))?;
    let options = TableOptions::parse(schema.options.clone())?;
    let among = |keys: &[String]| parents.is_empty() && keys.contains(name);
    let (partition, primary) = (among(&schema.partition_keys), among(&schema.primary_keys));
    let (fields, highest) = (&mut schema.fields, &mut schema.highest_field_id);
    match change {
        ColumnChange::Add(sql) => {
            let mut field = Field::new(0, name, sql.parse()?);
            ensure!(field.data_type.nullable, Invalid, "it cannot be NOT NULL, since the stored rows lack it");
            let siblings = members(fields, parents)?;
            ensure!(siblings.iter().all(|other| other.name != *name), Exists, "it already exists");
            field.assign_ids(highest);
            let first_partition = siblings.iter().position(|other| schema.partition_keys.contains(&other.name));
            let before = first_partition.filter(|_| options.add_before_partition && parents.is_empty());
            siblings.insert(before.unwrap_or(siblings.len()), field);
        }
        ColumnChange::Drop => {
            ensure!(!partition && !primary, Invalid, "a partition or primary-key column cannot be dropped");
            let siblings = members(fields, parents)?;
            siblings.remove(find(siblings, name)?);
            ensure!(!siblings.is_empty(), Invalid, "the last column of a table or ROW cannot be dropped");
        }
        ColumnChange::Rename(new_name) => {
            ensure!(!partition, Invalid, "a partition column cannot be renamed");
            let siblings = members(fields, parents)?;
            let index = find(siblings, name)?;
            ensure!(siblings.iter().all(|other| other.name != *new_name), Exists, "'{new_name}' already exists");
            siblings[index].name.clone_from(new_name);
            rename::follow(schema, parents, name, new_name);
        }
        ColumnChange::MoveAfter(other) | ColumnChange::MoveBefore(other) => {
            ensure!(other.as_ref() != Some(name), Invalid, "it cannot be moved beside itself");
            let (siblings, after) = (members(fields, parents)?, matches!(change, ColumnChange::MoveAfter(_)));
            let field = siblings.remove(find(siblings, name)?);
            let beside = other.as_ref().map(|other| find(siblings, other)).transpose()?;
            let end = if after { 0 } else { siblings.len() };
            siblings.insert(beside.map_or(end, |index| index + usize::from(after)), field);
        }
        ColumnChange::Type(sql) => {
            let (current, mut new) = (type_at(fields, path)?, sql.parse::<DataType>()?);
            let (from, to) = (&current.kind, &new.kind);
            if from.to_string() != to.to_string() {
                ensure!(!partition && !primary, Invalid, "a partition or primary-key column cannot change its type");
                ensure!(!from.is_nested() || !to.is_nested(), Invalid, "change its members, element or value instead");
                ensure!(can_cast(from, to), Invalid, "there is no cast from {from} to {to}");
                ensure!(
                    !options.forbid_lossy_casts || widens(from, to),
                    Invalid,
                    "{from} to {to} may lose values, which 'disable-explicit-type-casting' forbids"
                );
                new.assign_ids(highest);
                current.kind = new.kind;
            }
            set_nullable(current, current.nullable && new.nullable, &options)?;
        }
        ColumnChange::Nullable(nullable) => {
            ensure!(!(primary && *nullable), Invalid, "a primary-key column cannot be nullable");
            set_nullable(type_at(fields, path)?, *nullable, &options)?;
        }
        ColumnChange::Comment(text) => member(fields, parents, name)?.description.clone_from(text),
        ColumnChange::Default(text) => {
            ensure!(parents.is_empty() || text.is_none(), Invalid, "a writer applies no default within a column");
            member(fields, parents, name)?.default_value.clone_from(text);
        }
    }
    Ok(())
}

/// The casts that Paimon calls implicit.
fn widens(from: &Kind, to: &Kind) -> bool {
    let to_fraction = match to {
        Kind::Double => from.is_numeric(),
        Kind::Float => from.is_numeric() && *from != Kind::Double,
        Kind::Decimal(precision, scale) => match from {
            Kind::Decimal(old, old_scale) => old_scale <= scale && old - old_scale <= precision - scale,
            _ => from.is_integer(),
        },
        _ => false,
    };
    to_fraction || keeps_order(from, to)
}

fn set_nullable(data_type: &mut DataType, nullable: bool, options: &TableOptions) -> Result<()> {
    ensure!(
        nullable || !data_type.nullable || !options.forbid_not_null,
        Invalid,
        "stored rows may hold NULL; if none does, set 'alter-column-null-to-not-null.disabled' = 'false'"
    );
    data_type.nullable = nullable;
    Ok(())
}

fn find(siblings: &[Field], name: &str) -> Result<usize> {
    find_column(siblings, name).map_err(|error| error.with_code(Code::NotFound))
}

fn member<'a>(fields: &'a mut Vec<Field>, parents: &[String], name: &str) -> Result<&'a mut Field> {
    let siblings = members(fields, parents)?;
    find(siblings, name).map(|index| &mut siblings[index])
}

/// The columns, or the members of the ROW at a path.
fn members<'a>(fields: &'a mut Vec<Field>, path: &[String]) -> Result<&'a mut Vec<Field>> {
    if path.is_empty() {
        return Ok(fields);
    }
    match &mut type_at(fields, path)?.kind {
        Kind::Row(members) => Ok(members),
        other => Err(err!(Invalid, "'{}' is {other}, which is no ROW", path.join("."))),
    }
}

/// The path is not empty.
fn type_at<'a>(fields: &'a mut Vec<Field>, path: &[String]) -> Result<&'a mut DataType> {
    let column = &mut member(fields, &[], &path[0])?.data_type;
    path[1..].iter().try_fold(column, |outer, name| match (&mut outer.kind, name.as_str()) {
        (Kind::Row(members), _) => Ok(&mut member(members, &[], name)?.data_type),
        (Kind::Array(inner), ELEMENT) | (Kind::Map(_, inner), VALUE) => Ok(&mut **inner),
        _ => Err(err!(Invalid, "'{name}' is neither a ROW's member, an array's '{ELEMENT}' nor a map's '{VALUE}'")),
    })
}
