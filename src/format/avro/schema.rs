//! The Avro schema that Paimon gives a list of fields.

use serde_avro_fast::Schema;
use serde_avro_fast::schema::SchemaMut;
use serde_json::{Value, json};

use crate::error::Result;
use crate::format::WriteOptions;
use crate::types::{DataType, Kind};

/// Fails for a name or a type that Java cannot store in Avro.
pub fn record_schema(options: &WriteOptions) -> Result<String> {
    let fields = options.columns.iter().map(|(field, _)| (&*field.name, &field.data_type));
    let schema = record(fields, &mut 0)?.to_string();
    // No valid name has a hyphen.
    Ok(if options.plain { schema.replace("local-timestamp-", "timestamp-") } else { schema })
}

/// The schema without its logical types, under which the library hands over values as they are stored.
pub fn physical(schema: &SchemaMut) -> Result<Schema> {
    let mut schema = schema.clone();
    schema.nodes_mut().iter_mut().for_each(|node| node.logical_type = None);
    Ok(schema.freeze()?)
}

/// `records` counts the records so far, as each needs a name of its own.
fn record<'a>(fields: impl Iterator<Item = (&'a str, &'a DataType)>, records: &mut usize) -> Result<Value> {
    let suffix = if *records == 0 { String::new() } else { format!("_{records}") };
    *records += 1;
    let field = |(name, of): (&str, &DataType)| {
        let valid = name.chars().all(|c| c == '_' || c.is_alphanumeric()) && !name.starts_with(char::is_numeric);
        ensure!(valid, Invalid, "the format 'avro' needs names of letters, digits and '_', unlike '{name}'");
        let node = node(of, records)?;
        Ok(if of.nullable {
            json!({"name": name, "type": node, "default": null})
        } else {
            json!({"name": name, "type": node})
        })
    };
    let fields = fields.map(field).collect::<Result<Vec<_>>>()?;
    Ok(json!({"type": "record", "name": format!("org.apache.paimon.avro.generated.record{suffix}"), "fields": fields}))
}

fn node(of: &DataType, records: &mut usize) -> Result<Value> {
    let logical = |physical: &str, name: &str| json!({"type": physical, "logicalType": name});
    let node = match (&of.kind, of.kind.entry_types()) {
        (_, Some((key, value))) if key.kind.is_string() => json!({"type": "map", "values": node(value, records)?}),
        (_, Some((key, value))) => {
            let pair = record([("key", key), ("value", value)].into_iter(), records)?;
            json!({"type": "array", "items": pair, "logicalType": "map"})
        }
        (Kind::Array(element), _) => json!({"type": "array", "items": node(element, records)?}),
        (Kind::Row(fields), _) => record(fields.iter().map(|field| (&*field.name, &field.data_type)), records)?,
        (Kind::Boolean, _) => json!("boolean"),
        (Kind::TinyInt | Kind::SmallInt | Kind::Int, _) => json!("int"),
        (Kind::BigInt, _) => json!("long"),
        (Kind::Float, _) => json!("float"),
        (Kind::Double, _) => json!("double"),
        (Kind::Decimal(precision, scale), _) => {
            json!({"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale})
        }
        (Kind::Char(_) | Kind::VarChar(_), _) => json!("string"),
        (Kind::Binary(_) | Kind::VarBinary(_), _) => json!("bytes"),
        (Kind::Date, _) => logical("int", "date"),
        (Kind::Time(..=3), _) => logical("int", "time-millis"),
        // Paimon's use of "local" is the reverse of Avro's.
        (Kind::Timestamp(..=3), _) => logical("long", "timestamp-millis"),
        (Kind::Timestamp(4..=6), _) => logical("long", "timestamp-micros"),
        (Kind::Instant(..=3), _) => logical("long", "local-timestamp-millis"),
        (Kind::Instant(4..=6), _) => logical("long", "local-timestamp-micros"),
        (other, _) => return Err(err!(Invalid, "the format 'avro' cannot hold {other}")),
    };
    Ok(if of.nullable { json!(["null", node]) } else { node })
}
