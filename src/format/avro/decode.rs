//! Collects the values that serde hands over into Arrow arrays.

use std::fmt;
use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType as Arrow, TimeUnit};
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Unexpected, Visitor};
use serde_avro_fast::schema::{LogicalType, RegularType, SchemaKey, SchemaMut, SchemaNode};

use crate::error::Result;
use crate::types::binary_row::from_big_endian;
use crate::types::nested::{list_of, struct_of};
use crate::types::{MAX_DEPTH, relabel};

pub enum Builder {
    /// For a column that is not wanted.
    Skip,
    Boolean(BooleanBuilder),
    Int(Int32Builder, Arrow),
    Long(Int64Builder, Arrow),
    Float(Float32Builder),
    Double(Float64Builder),
    Decimal(Decimal128Builder),
    Bytes(BinaryBuilder),
    Text(StringBuilder),
    /// With each row's length, and the items of an array or the keys and values of a map.
    List(Vec<usize>, NullBufferBuilder, Vec<Builder>),
    Record(Vec<String>, NullBufferBuilder, Vec<Builder>),
}

/// The type of a node's values other than NULL.
pub fn non_null(schema: &SchemaMut, key: SchemaKey) -> &SchemaNode {
    let RegularType::Union(union) = &schema[key].type_ else { return &schema[key] };
    let mut variants = union.variants.iter().map(|variant| &schema[*variant]);
    variants.find(|variant| !matches!(variant.type_, RegularType::Null)).unwrap_or(&schema[key])
}

impl Builder {
    pub fn new(schema: &SchemaMut, key: SchemaKey, depth: usize) -> Result<Builder> {
        ensure!(depth <= 2 * MAX_DEPTH, Corrupt, "its types nest too deep");
        let (node, child) = (non_null(schema, key), |key| Builder::new(schema, key, depth + 1));
        let list = |children| Builder::List(Vec::new(), NullBufferBuilder::new(0), children);
        Ok(match (&node.type_, &node.logical_type) {
            (RegularType::Boolean, _) => Builder::Boolean(BooleanBuilder::new()),
            (RegularType::Int, Some(LogicalType::Date)) => Builder::Int(Int32Builder::new(), Arrow::Date32),
            (RegularType::Int, Some(LogicalType::TimeMillis)) => {
                Builder::Int(Int32Builder::new(), Arrow::Time32(TimeUnit::Millisecond))
            }
            (RegularType::Int, _) => Builder::Int(Int32Builder::new(), Arrow::Int32),
            (RegularType::Long, logical) => {
                let of = match logical.as_ref().map(|logical| logical.as_str().trim_start_matches("local-")) {
                    Some("timestamp-millis") => Arrow::Timestamp(TimeUnit::Millisecond, None),
                    Some("timestamp-micros") => Arrow::Timestamp(TimeUnit::Microsecond, None),
                    Some("time-micros") => Arrow::Time64(TimeUnit::Microsecond),
                    Some("timestamp-nanos") => Arrow::Timestamp(TimeUnit::Nanosecond, None),
                    _ => Arrow::Int64,
                };
                Builder::Long(Int64Builder::new(), of)
            }
            (RegularType::Float, _) => Builder::Float(Float32Builder::new()),
            (RegularType::Double, _) => Builder::Double(Float64Builder::new()),
            (RegularType::Bytes | RegularType::Fixed(_), Some(LogicalType::Decimal(of))) => {
                Builder::Decimal(Decimal128Builder::new().with_precision_and_scale(of.precision as u8, of.scale as i8)?)
            }
            (RegularType::Bytes | RegularType::Fixed(_), _) => Builder::Bytes(BinaryBuilder::new()),
            (RegularType::String | RegularType::Enum(_), _) => Builder::Text(StringBuilder::new()),
            (RegularType::Array(array), _) => list(vec![child(array.items)?]),
            (RegularType::Map(map), _) => list(vec![Builder::Text(StringBuilder::new()), child(map.values)?]),
            (RegularType::Record(record), _) => Builder::record(
                record.fields.iter().map(|field| field.name.clone()).collect(),
                record.fields.iter().map(|field| child(field.type_)).collect::<Result<_>>()?,
            ),
            _ => return Err(err!(Corrupt, "it has a type that Paimon does not write")),
        })
    }

    pub fn record(names: Vec<String>, members: Vec<Builder>) -> Builder {
        Builder::Record(names, NullBufferBuilder::new(0), members)
    }

    fn append_null(&mut self) {
        match self {
            Builder::Skip => {}
            Builder::Boolean(values) => values.append_null(),
            Builder::Int(values, _) => values.append_null(),
            Builder::Long(values, _) => values.append_null(),
            Builder::Float(values) => values.append_null(),
            Builder::Double(values) => values.append_null(),
            Builder::Decimal(values) => values.append_null(),
            Builder::Bytes(values) => values.append_null(),
            Builder::Text(values) => values.append_null(),
            Builder::List(lengths, nulls, _) => {
                lengths.push(0);
                nulls.append_null();
            }
            Builder::Record(_, nulls, members) => {
                nulls.append_null();
                members.iter_mut().for_each(Builder::append_null);
            }
        }
    }

    /// A record leaves out its skipped members, whose names it must not have been given.
    pub fn finish(self) -> Result<Option<ArrayRef>> {
        let finish_all = |children: Vec<Builder>| {
            children.into_iter().filter_map(|child| child.finish().transpose()).collect::<Result<Vec<_>>>()
        };
        Ok(Some(match self {
            Builder::Skip => return Ok(None),
            Builder::Boolean(mut values) => Arc::new(values.finish()),
            Builder::Int(mut values, of) => relabel(&values.finish(), of)?,
            Builder::Long(mut values, of) => relabel(&values.finish(), of)?,
            Builder::Float(mut values) => Arc::new(values.finish()),
            Builder::Double(mut values) => Arc::new(values.finish()),
            Builder::Decimal(mut values) => Arc::new(values.finish()),
            Builder::Bytes(mut values) => Arc::new(values.finish()),
            Builder::Text(mut values) => Arc::new(values.finish()),
            Builder::List(lengths, mut nulls, children) => {
                list_of(OffsetBuffer::from_lengths(lengths), finish_all(children)?, nulls.finish())?
            }
            Builder::Record(names, mut nulls, members) => {
                Arc::new(struct_of(&names, finish_all(members)?, nulls.finish())?)
            }
        }))
    }

    fn mismatch<E: Error>(&mut self) -> Result<(), E> {
        Err(E::invalid_type(Unexpected::Other("another variant of a union"), &self))
    }
}

impl<'de> DeserializeSeed<'de> for &mut Builder {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, value: D) -> Result<(), D::Error> {
        match self {
            Builder::Skip => value.deserialize_ignored_any(IgnoredAny).map(drop),
            _ => value.deserialize_any(self),
        }
    }
}

macro_rules! visit_scalars {
    ($($visit:ident($type:ty) => $variant:ident),*) => {$(
        fn $visit<E: Error>(self, value: $type) -> Result<(), E> {
            let Builder::$variant(values, ..) = self else { return self.mismatch() };
            values.append_value(value);
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for &mut Builder {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value of the column's type")
    }

    visit_scalars! {
        visit_bool(bool) => Boolean, visit_i32(i32) => Int, visit_i64(i64) => Long,
        visit_f32(f32) => Float, visit_f64(f64) => Double, visit_str(&str) => Text
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.append_null();
        Ok(())
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<(), E> {
        match self {
            Builder::Bytes(values) => values.append_value(bytes),
            Builder::Decimal(values) => {
                values.append_value(from_big_endian(bytes).ok_or_else(|| E::invalid_length(bytes.len(), &"a decimal"))?)
            }
            _ => return self.mismatch(),
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let Builder::List(lengths, nulls, children) = self else { return self.mismatch() };
        let mut length = 0;
        while items.next_element_seed(&mut children[0])?.is_some() {
            length += 1;
        }
        lengths.push(length);
        nulls.append_non_null();
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        match self {
            Builder::Record(_, nulls, members) => {
                nulls.append_non_null();
                members.iter_mut().try_for_each(|member| entries.next_entry_seed(&mut Builder::Skip, member).map(drop))
            }
            Builder::List(lengths, nulls, children) if children.len() == 2 => {
                let ((keys, values), mut length) = (children.split_at_mut(1), 0);
                while entries.next_entry_seed(&mut keys[0], &mut values[0])?.is_some() {
                    length += 1;
                }
                lengths.push(length);
                nulls.append_non_null();
                Ok(())
            }
            _ => self.mismatch(),
        }
    }
}
