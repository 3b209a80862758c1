//! ORC files of records that map to Rust structs, as manifests do.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::DataType as Arrow;
use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Reader;
use crate::error::Result;
use crate::format::FileReader;
use crate::types::nested::{Parts, struct_of};
use crate::types::text::NANOS_PER_MILLI;
use crate::types::{Cells, Datum};

const BATCH_ROWS: usize = 256;

/// Fields match by name, and those that the struct lacks are skipped.
pub fn records<T: DeserializeOwned>(bytes: Bytes, visit: &mut dyn FnMut(T) -> Result<()>) -> Result<()> {
    let reader = Reader::open(Arc::new(bytes), false)?;
    let names = Vec::from_iter(reader.fields()?.iter().map(|field| field.name().clone()));
    let columns = Vec::from_iter(0..names.len());
    for group in 0..reader.groups().len() {
        for batch in reader.read(group, &columns, None, BATCH_ROWS)? {
            let rows: ArrayRef = Arc::new(struct_of(&names, batch?.columns, None)?);
            values(&rows).into_iter().try_for_each(|record| visit(serde_json::from_value(record)?))?;
        }
    }
    Ok(())
}

/// Bytes become lists of numbers, and timestamps milliseconds.
fn values(array: &ArrayRef) -> Vec<Value> {
    let (cells, parts) = (Cells::new(array), Parts::of(array));
    let mut children =
        Vec::from_iter(parts.iter().flat_map(|parts| &parts.children).map(|child| values(child).into_iter()));
    let value = |row: usize| match (array.data_type(), cells.get(row)) {
        (Arrow::Struct(fields), _) => {
            let members = children.iter_mut().map(|child| child.next().unwrap_or_default());
            let record = fields.iter().map(|field| field.name().clone()).zip(members).collect();
            if array.is_valid(row) { record } else { Value::Null }
        }
        (Arrow::List(_), _) => {
            let items = children[0].by_ref().take(array.as_list::<i32>().value_length(row) as usize).collect();
            if array.is_valid(row) { items } else { Value::Null }
        }
        (Arrow::Utf8, Datum::Bytes(text)) => String::from_utf8_lossy(&text).into(),
        (_, Datum::Bytes(bytes)) => bytes.into_owned().into(),
        (Arrow::Boolean, Datum::Int(int)) => (int != 0).into(),
        (Arrow::Timestamp(..), Datum::Int(nanos)) => ((nanos / NANOS_PER_MILLI) as i64).into(),
        (_, Datum::Int(int)) => (int as i64).into(),
        _ => Value::Null,
    };
    (0..array.len()).map(value).collect()
}
