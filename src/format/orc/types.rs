//! The Arrow types of a file's columns.

use arrow::datatypes::{DataType as Arrow, Field, Fields, TimeUnit};
use orc_rust::proto::Type;
use orc_rust::proto::r#type::Kind;

use crate::error::Result;
use crate::types::MAX_DEPTH;

/// A type, checked so that following its children ends.
pub fn find(types: &[Type], id: u32, depth: usize) -> Result<&Type> {
    let of = types.get(id as usize).filter(|_| depth <= MAX_DEPTH).ok_or_else(|| err!(Corrupt, "it lacks a type"))?;
    let ordered = [id].iter().chain(&of.subtypes).is_sorted_by(|a, b| a < b);
    ensure!(ordered, Corrupt, "a type holds itself");
    ensure!(of.kind() != Kind::Union, Unsupported, "it holds a union, which Paimon has no type for");
    Ok(of)
}

/// The members of a struct.
pub fn fields(types: &[Type], of: &Type, depth: usize) -> Result<Fields> {
    let field = |(name, id): (&String, &u32)| Ok(Field::new(name, arrow_type(types, *id, depth)?, true));
    of.field_names.iter().zip(&of.subtypes).map(field).collect()
}

fn arrow_type(types: &[Type], id: u32, depth: usize) -> Result<Arrow> {
    let of = find(types, id, depth)?;
    let child = |name, id: &u32, nullable| arrow_type(types, *id, depth + 1).map(|of| Field::new(name, of, nullable));
    Ok(match (of.kind(), &of.subtypes[..]) {
        (Kind::Boolean, _) => Arrow::Boolean,
        (Kind::Byte, _) => Arrow::Int8,
        (Kind::Short, _) => Arrow::Int16,
        (Kind::Int, _) => Arrow::Int32,
        (Kind::Long, _) => Arrow::Int64,
        (Kind::Float, _) => Arrow::Float32,
        (Kind::Double, _) => Arrow::Float64,
        (Kind::Decimal, _) => Arrow::Decimal128(of.precision() as u8, of.scale() as i8),
        (Kind::String | Kind::Varchar | Kind::Char, _) => Arrow::Utf8,
        (Kind::Binary, _) => Arrow::Binary,
        (Kind::Date, _) => Arrow::Date32,
        (Kind::Timestamp, _) => Arrow::Timestamp(TimeUnit::Nanosecond, None),
        (Kind::TimestampInstant, _) => Arrow::Timestamp(TimeUnit::Nanosecond, Some("UTC".into())),
        (Kind::List, [item]) => Arrow::List(child("item", item, true)?.into()),
        (Kind::Map, [key, value]) => {
            let entry = vec![child("key", key, false)?, child("value", value, true)?];
            Arrow::Map(Field::new_struct("entries", entry, false).into(), false)
        }
        (Kind::Struct, _) => Arrow::Struct(fields(types, of, depth + 1)?),
        _ => return Err(err!(Corrupt, "a list or a map lacks the types in it")),
    })
}
