//! INT96, in which Paimon stores timestamps finer than microseconds. The parquet crate cannot write it from Arrow,
//! and wraps values that Arrow cannot hold, so it is shown these columns as 12 plain bytes, which encode the same.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, FixedSizeBinaryArray};
use arrow::datatypes::{DataType as Arrow, TimeUnit, TimestampNanosecondType};
use parquet::basic::Type as Physical;
use parquet::schema::types::{Type, TypePtr};

use crate::error::Result;
use crate::types::nested::{map_leaf_types, map_leaves};
use crate::types::text::NANOS_PER_DAY;
use crate::types::{Datum, Kind, to_array};

const JULIAN_DAY_OF_EPOCH: i64 = 2_440_588;
const BYTES: Arrow = Arrow::FixedSizeBinary(12);

pub fn disguise(node: &TypePtr) -> Result<TypePtr> {
    Ok(match node.as_ref() {
        Type::GroupType { basic_info, fields } => Arc::new(Type::GroupType {
            basic_info: basic_info.clone(),
            fields: fields.iter().map(disguise).collect::<Result<_>>()?,
        }),
        Type::PrimitiveType { basic_info, physical_type: Physical::INT96, .. } => {
            let bytes = Type::primitive_type_builder(basic_info.name(), Physical::FIXED_LEN_BYTE_ARRAY).with_length(12);
            Arc::new(bytes.with_repetition(basic_info.repetition()).build()?)
        }
        _ => node.clone(),
    })
}

pub fn encoded_type(from: &Arrow) -> Arrow {
    map_leaf_types(from, &|leaf| {
        if matches!(leaf, Arrow::Timestamp(TimeUnit::Nanosecond, _)) { BYTES } else { leaf.clone() }
    })
}

/// `to` is the array's [`encoded_type`].
pub fn encode(array: &ArrayRef, to: &Arrow) -> Result<ArrayRef> {
    map_leaves(array, to, &|leaf| {
        let mut bytes = Vec::with_capacity(12 * leaf.len());
        for nanos in leaf.as_primitive::<TimestampNanosecondType>().values() {
            bytes.extend(nanos.rem_euclid(NANOS_PER_DAY as i64).to_le_bytes());
            bytes.extend(((nanos.div_euclid(NANOS_PER_DAY as i64) + JULIAN_DAY_OF_EPOCH) as i32).to_le_bytes());
        }
        Ok(Arc::new(FixedSizeBinaryArray::try_new(12, bytes.into(), leaf.nulls().cloned())?))
    })
}

pub fn decoded_type(from: &Arrow, precision: u8) -> Arrow {
    map_leaf_types(from, &|leaf| if *leaf == BYTES { Kind::Instant(precision).to_arrow() } else { leaf.clone() })
}

/// As nanoseconds, or as microseconds if a year is out of their range.
pub fn decode(array: ArrayRef) -> Result<ArrayRef> {
    decode_as(&array, 9).or_else(|_| decode_as(&array, 6))
}

fn decode_as(array: &ArrayRef, precision: u8) -> Result<ArrayRef> {
    let (kind, to) = (Kind::Instant(precision), decoded_type(array.data_type(), precision));
    let timestamp = |bytes: &[u8]| {
        let (nanos, day) = (i64::from_le_bytes(*bytes.first_chunk()?), i32::from_le_bytes(*bytes.last_chunk()?));
        Some(Datum::Int(i128::from(i64::from(day) - JULIAN_DAY_OF_EPOCH) * NANOS_PER_DAY + i128::from(nanos)))
    };
    map_leaves(array, &to, &|leaf| {
        to_array(
            &kind,
            leaf.as_fixed_size_binary().iter().map(|bytes| bytes.and_then(timestamp).unwrap_or(Datum::Null)),
        )
    })
}
