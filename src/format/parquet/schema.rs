//! The Parquet schema that Paimon gives a list of fields.

use std::sync::Arc;

use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::schema::types::{Type, TypePtr};

use crate::error::Result;
use crate::types::{DataType, Field, Kind};

/// Paimon derives the ids of elements, keys and values from the id of the field that holds them.
const NESTED_ID_BASE: i32 = i32::MAX / 4;
const IDS_PER_FIELD: i32 = 1 << 10;

pub fn message<'a>(fields: impl Iterator<Item = &'a Field>) -> Result<TypePtr> {
    Ok(Arc::new(Type::group_type_builder("paimon_schema").with_fields(members(fields)?).build()?))
}

fn members<'a>(fields: impl Iterator<Item = &'a Field>) -> Result<Vec<TypePtr>> {
    fields.map(|field| node(&field.name, &field.data_type, field.id, field.id, 1)).collect()
}

fn node(name: &str, data_type: &DataType, id: i32, owner: i32, depth: i32) -> Result<TypePtr> {
    let repetition = if data_type.nullable { Repetition::OPTIONAL } else { Repetition::REQUIRED };
    let distance = owner.wrapping_mul(IDS_PER_FIELD).wrapping_add(depth);
    let (above, below) = (NESTED_ID_BASE.wrapping_add(distance), NESTED_ID_BASE.wrapping_sub(distance));
    let repeated = |name, converted, fields| {
        let group = Type::group_type_builder(name).with_repetition(Repetition::REPEATED).with_converted_type(converted);
        group.with_fields(fields).build().map(|group| vec![Arc::new(group)])
    };
    let (logical, fields) = match (&data_type.kind, data_type.kind.entry_types()) {
        (Kind::Array(element), _) => {
            let element = node("element", element, above, owner, depth + 1)?;
            (Some(LogicalType::List), repeated("list", ConvertedType::NONE, vec![element])?)
        }
        (_, Some((key, value))) => {
            let key = node("key", &key.kind.clone().not_null(), below, owner, depth + 1)?;
            let value = node("value", value, above, owner, depth + 1)?;
            (Some(LogicalType::Map), repeated("key_value", ConvertedType::MAP_KEY_VALUE, vec![key, value])?)
        }
        (Kind::Row(fields), _) => (None, members(fields.iter())?),
        (scalar, _) => return leaf(name, scalar, repetition, id),
    };
    let group = Type::group_type_builder(name).with_repetition(repetition).with_id(Some(id));
    Ok(Arc::new(group.with_logical_type(logical).with_fields(fields).build()?))
}

fn leaf(name: &str, kind: &Kind, repetition: Repetition, id: i32) -> Result<TypePtr> {
    let timestamp = |unit| Some(LogicalType::timestamp(matches!(kind, Kind::Instant(_)), unit));
    let (physical, logical) = match kind {
        Kind::Boolean => (Physical::BOOLEAN, None),
        Kind::TinyInt => (Physical::INT32, Some(LogicalType::integer(8, true))),
        Kind::SmallInt => (Physical::INT32, Some(LogicalType::integer(16, true))),
        Kind::Int => (Physical::INT32, None),
        Kind::BigInt => (Physical::INT64, None),
        Kind::Float => (Physical::FLOAT, None),
        Kind::Double => (Physical::DOUBLE, None),
        Kind::Decimal(precision, scale) => {
            let physical = match precision {
                ..=9 => Physical::INT32,
                10..=18 => Physical::INT64,
                _ => Physical::FIXED_LEN_BYTE_ARRAY,
            };
            (physical, Some(LogicalType::decimal((*scale).into(), (*precision).into())))
        }
        Kind::Char(_) | Kind::VarChar(_) => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        Kind::Date => (Physical::INT32, Some(LogicalType::Date)),
        Kind::Time(_) => (Physical::INT32, Some(LogicalType::time(true, TimeUnit::MILLIS))),
        Kind::Timestamp(..=3) | Kind::Instant(..=3) => (Physical::INT64, timestamp(TimeUnit::MILLIS)),
        Kind::Timestamp(4..=6) | Kind::Instant(4..=6) => (Physical::INT64, timestamp(TimeUnit::MICROS)),
        Kind::Timestamp(_) | Kind::Instant(_) => (Physical::INT96, None),
        _ => (Physical::BYTE_ARRAY, None),
    };
    let mut builder = Type::primitive_type_builder(name, physical).with_repetition(repetition).with_id(Some(id));
    if let Kind::Decimal(precision, scale) = kind {
        builder = builder.with_precision((*precision).into()).with_scale((*scale).into());
        if physical == Physical::FIXED_LEN_BYTE_ARRAY {
            let bits = 10u128.pow((*precision).into()).ilog2() + 2;
            builder = builder.with_length(bits.div_ceil(8) as i32);
        }
    }
    Ok(Arc::new(builder.with_logical_type(logical).build()?))
}
