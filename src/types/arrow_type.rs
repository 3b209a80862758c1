//! The Arrow type of each Paimon type, and the Paimon type that an Arrow field declares.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType as Arrow, Field as ArrowField, Fields, TimeUnit};

use super::{DataType, Field, Kind, MAX_DEPTH};
use crate::error::Result;

const TYPE_KEY: &str = "paimon.type";
const COMMENT_KEY: &str = "paimon.comment";

impl Kind {
    /// The one layout that the engine holds this type in.
    pub fn to_arrow(&self) -> Arrow {
        // Paimon stores milliseconds even at precision 0, so seconds could lose digits.
        let unit = |precision: &u8| match precision {
            0..=3 => TimeUnit::Millisecond,
            4..=6 => TimeUnit::Microsecond,
            _ => TimeUnit::Nanosecond,
        };
        let map = |key: &Kind, value: &DataType| {
            let entry = vec![ArrowField::new("key", key.to_arrow(), false), value.to_arrow("value")];
            Arrow::Map(Arc::new(ArrowField::new_struct("entries", entry, false)), false)
        };
        match self {
            Kind::Boolean => Arrow::Boolean,
            Kind::TinyInt => Arrow::Int8,
            Kind::SmallInt => Arrow::Int16,
            Kind::Int => Arrow::Int32,
            Kind::BigInt => Arrow::Int64,
            Kind::Float => Arrow::Float32,
            Kind::Double => Arrow::Float64,
            Kind::Decimal(precision, scale) => Arrow::Decimal128(*precision, *scale as i8),
            Kind::Char(_) | Kind::VarChar(_) => Arrow::Utf8,
            Kind::Binary(_) | Kind::VarBinary(_) => Arrow::Binary,
            Kind::Date => Arrow::Date32,
            Kind::Time(_) => Arrow::Time32(TimeUnit::Millisecond),
            Kind::Timestamp(precision) => Arrow::Timestamp(unit(precision), None),
            Kind::Instant(precision) => Arrow::Timestamp(unit(precision), Some("UTC".into())),
            Kind::Array(element) => Arrow::List(Arc::new(element.to_arrow("item"))),
            Kind::Multiset(element) => map(&element.kind, &Kind::Int.not_null()),
            Kind::Map(key, value) => map(&key.kind, value),
            Kind::Row(fields) => {
                Arrow::Struct(fields.iter().map(|field| field.data_type.to_arrow(&field.name)).collect())
            }
        }
    }
}

impl DataType {
    pub fn to_arrow(&self, name: &str) -> ArrowField {
        ArrowField::new(name, self.kind.to_arrow(), self.nullable)
    }
}

impl Field {
    /// An Arrow field from which [`fields_from_arrow`] makes this one again.
    pub fn to_declared_arrow(&self) -> ArrowField {
        let mut metadata = HashMap::from([(TYPE_KEY.to_string(), self.data_type.to_string())]);
        metadata.extend(self.description.clone().map(|comment| (COMMENT_KEY.to_string(), comment)));
        self.data_type.to_arrow(&self.name).with_metadata(metadata)
    }
}

/// The fields that an Arrow schema declares. Their ids are yet to be assigned.
pub fn fields_from_arrow(fields: &Fields) -> Result<Vec<Field>> {
    declared_fields(fields, 0)
}

fn declared_fields(fields: &Fields, depth: usize) -> Result<Vec<Field>> {
    let declare = |field: &Arc<ArrowField>| {
        let data_type =
            declared_type(field, depth).map_err(|error| error.within(format!("column '{}'", field.name())))?;
        Ok(Field { description: field.metadata().get(COMMENT_KEY).cloned(), ..Field::new(0, field.name(), data_type) })
    };
    fields.iter().map(declare).collect()
}

fn declared_type(field: &ArrowField, depth: usize) -> Result<DataType> {
    let declared: DataType = match field.metadata().get(TYPE_KEY) {
        Some(text) => text.parse()?,
        None => kind_of(field.data_type(), depth)?.nullable(),
    };
    Ok(DataType { nullable: declared.nullable && field.is_nullable(), ..declared })
}

fn kind_of(arrow: &Arrow, depth: usize) -> Result<Kind> {
    ensure!(depth <= MAX_DEPTH, Invalid, "its type nests more than {MAX_DEPTH} deep");
    let inner = |field: &ArrowField| declared_type(field, depth + 1).map(Box::new);
    let digits = |unit: &TimeUnit| match unit {
        TimeUnit::Second => 0,
        TimeUnit::Millisecond => 3,
        TimeUnit::Microsecond => 6,
        TimeUnit::Nanosecond => 9,
    };
    Ok(match arrow {
        Arrow::Boolean => Kind::Boolean,
        Arrow::Int8 => Kind::TinyInt,
        Arrow::Int16 | Arrow::UInt8 => Kind::SmallInt,
        Arrow::Int32 | Arrow::UInt16 => Kind::Int,
        Arrow::Int64 | Arrow::UInt32 => Kind::BigInt,
        Arrow::UInt64 => Kind::Decimal(20, 0),
        Arrow::Float16 | Arrow::Float32 => Kind::Float,
        Arrow::Float64 => Kind::Double,
        Arrow::Decimal32(p, s) | Arrow::Decimal64(p, s) | Arrow::Decimal128(p, s) | Arrow::Decimal256(p, s)
            if (1..=38).contains(p) && (0..=*p as i8).contains(s) =>
        {
            Kind::Decimal(*p, *s as u8)
        }
        Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View => Kind::STRING,
        Arrow::Binary | Arrow::LargeBinary | Arrow::BinaryView => Kind::BYTES,
        Arrow::FixedSizeBinary(length @ 1..) => Kind::Binary(*length as u32),
        Arrow::Date32 | Arrow::Date64 => Kind::Date,
        Arrow::Time32(unit) | Arrow::Time64(unit) => Kind::Time(digits(unit).min(3)),
        Arrow::Timestamp(unit, None) => Kind::Timestamp(digits(unit)),
        Arrow::Timestamp(unit, Some(_)) => Kind::Instant(digits(unit)),
        Arrow::List(item) | Arrow::LargeList(item) | Arrow::ListView(item) | Arrow::LargeListView(item) => {
            Kind::Array(inner(item)?)
        }
        Arrow::FixedSizeList(item, _) => Kind::Array(inner(item)?),
        Arrow::Map(entries, _) => match entries.data_type() {
            // Arrow's keys are never null, but SQL's MAP<K, V> declares them nullable.
            Arrow::Struct(entry) if entry.len() == 2 => {
                Kind::Map(inner(&entry[0].as_ref().clone().with_nullable(true))?, inner(&entry[1])?)
            }
            other => return Err(err!(Invalid, "a map's entries are {other}, not pairs")),
        },
        Arrow::Struct(fields) if !fields.is_empty() => Kind::Row(declared_fields(fields, depth + 1)?),
        Arrow::Dictionary(_, values) => kind_of(values, depth + 1)?,
        Arrow::RunEndEncoded(_, values) => kind_of(values.data_type(), depth + 1)?,
        other => return Err(err!(Unsupported, "Paimon has no type for Arrow's {other}")),
    })
}
