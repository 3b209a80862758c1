//! JSON objects: one to a line, spread over lines, or the items of an array.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType as Arrow, Field as ArrowField, Fields, Schema};
use arrow::error::ArrowError;
use arrow::json::ReaderBuilder;
use arrow::json::reader::infer_json_schema_from_iterator;
use hashlink::LinkedHashSet;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::records::Found;
use crate::error::{Error, Result};
use crate::types::nested::map_leaf_types;
use crate::types::{Field, fields_from_arrow};

pub fn find(text: &[u8], at_end: bool, in_array: &mut bool) -> Found {
    match (text[0], *in_array) {
        (b' ' | b'\t' | b'\r' | b'\n' | b',', _) => {}
        (b'[', false) | (b']', true) => *in_array = !*in_array,
        (b'{', _) => {
            let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
            return match values.next() {
                Some(Err(error)) if error.is_eof() && !at_end => Found::Unfinished,
                Some(Err(error)) => Found::Bad(format!("the object that starts here is malformed: {error} of it")),
                _ => Found::Record(values.byte_offset(), 0),
            };
        }
        _ => {
            let start = String::from_utf8_lossy(&text[..text.len().min(20)]);
            return Found::Bad(format!("a JSON object should start at {start:?}"));
        }
    }
    Found::Gap(1)
}

fn objects<'a>(records: impl Iterator<Item = &'a [u8]>) -> impl Iterator<Item = Map<String, Value>> {
    records.filter_map(|record| serde_json::from_slice(record).ok())
}

pub fn keys<'a>(records: impl Iterator<Item = &'a [u8]>) -> Vec<String> {
    let keys: LinkedHashSet<_> = objects(records).flatten().map(|(key, _)| key).collect();
    keys.into_iter().collect()
}

pub fn infer<'a>(records: impl Iterator<Item = &'a [u8]>) -> Result<Vec<Field>> {
    let schema =
        infer_json_schema_from_iterator(objects(records).map(|object| Ok(Value::Object(object)))).map_err(cause)?;
    let known = |leaf: &Arrow| if leaf.is_null() { Arrow::Utf8 } else { leaf.clone() };
    let field =
        |field: &Arc<ArrowField>| ArrowField::new(field.name(), map_leaf_types(field.data_type(), &known), true);
    fields_from_arrow(&schema.fields().iter().map(field).collect())
}

/// The members with these names, in the shapes of their types but with text for leaves. If `closed`, there must be
/// no others.
pub fn decode(records: &[&[u8]], wanted: &[(String, Field)], closed: bool) -> Result<Vec<ArrayRef>> {
    let as_text = |field: &Field| map_leaf_types(&field.kind().to_arrow(), &|_| Arrow::Utf8);
    let fields: Fields = wanted.iter().map(|(name, field)| ArrowField::new(name, as_text(field), true)).collect();
    let builder = ReaderBuilder::new(Arc::new(Schema::new(fields))).with_batch_size(records.len());
    let mut decoder = builder.with_coerce_primitive(true).with_strict_mode(closed).build_decoder()?;
    records.iter().try_for_each(|record| decoder.decode(record).map(drop)).map_err(cause)?;
    Ok(decoder.flush().map_err(cause)?.map_or(Vec::new(), |batch| batch.columns().to_vec()))
}

fn cause(error: ArrowError) -> Error {
    let text = if let ArrowError::JsonError(text) = error { text } else { error.to_string() };
    err!(Corrupt, "{text:.300}")
}
