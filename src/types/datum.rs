//! One scalar value, for metadata: partitions, key bounds, statistics and a filter's constants.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::{ArrowNativeType, DataType as Arrow, TimeUnit};

use super::Kind;
use crate::error::Result;

/// Values of one type compare as that type's keys do.
#[derive(Clone, Debug)]
pub enum Datum<'a> {
    Null,
    /// A boolean, an integer, a decimal's unscaled value, days, a time's milliseconds or a timestamp's nanoseconds.
    Int(i128),
    Float(f64),
    Bytes(Cow<'a, [u8]>),
}

pub type Row = Vec<Datum<'static>>;

impl Datum<'_> {
    pub fn text(text: impl Into<String>) -> Datum<'static> {
        Datum::Bytes(text.into().into_bytes().into())
    }

    pub fn into_owned(self) -> Datum<'static> {
        match self {
            Datum::Null => Datum::Null,
            Datum::Int(value) => Datum::Int(value),
            Datum::Float(value) => Datum::Float(value),
            Datum::Bytes(bytes) => Datum::Bytes(bytes.into_owned().into()),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Datum::Null)
    }

    pub fn int(&self) -> Option<i128> {
        if let Datum::Int(value) = self { Some(*value) } else { None }
    }

    pub fn float(&self) -> Option<f64> {
        if let Datum::Float(value) = self { Some(*value) } else { None }
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        if let Datum::Bytes(bytes) = self { Some(bytes) } else { None }
    }
}

impl Ord for Datum<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Datum::Int(a), Datum::Int(b)) => a.cmp(b),
            (Datum::Float(a), Datum::Float(b)) => a.total_cmp(b),
            (Datum::Bytes(a), Datum::Bytes(b)) => a.cmp(b),
            _ => other.is_null().cmp(&self.is_null()),
        }
    }
}

impl PartialOrd for Datum<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Datum<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Datum<'_> {}

pub fn nanos_per(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

/// Reads single values of a scalar array, with its type looked at once.
pub struct Cells {
    nulls: Option<NullBuffer>,
    pub values: Values,
}

pub enum Values {
    Bool(BooleanBuffer),
    I8(ScalarBuffer<i8>),
    I16(ScalarBuffer<i16>),
    I32(ScalarBuffer<i32>),
    /// With the factor that turns a value into a datum.
    I64(ScalarBuffer<i64>, i64),
    I128(ScalarBuffer<i128>),
    F32(ScalarBuffer<f32>),
    F64(ScalarBuffer<f64>),
    Bytes(BinaryArray),
    /// Any other type, which reads as NULL.
    Opaque,
}

impl Cells {
    pub fn new(array: &ArrayRef) -> Cells {
        fn native<T: ArrowNativeType>(array: &ArrayRef) -> ScalarBuffer<T> {
            let data = array.to_data();
            ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
        }
        let values = match array.data_type() {
            Arrow::Boolean => Values::Bool(array.as_boolean().values().clone()),
            Arrow::Int8 => Values::I8(native(array)),
            Arrow::Int16 => Values::I16(native(array)),
            Arrow::Int32 | Arrow::Date32 | Arrow::Time32(TimeUnit::Millisecond) => Values::I32(native(array)),
            Arrow::Int64 => Values::I64(native(array), 1),
            Arrow::Timestamp(unit, _) => Values::I64(native(array), nanos_per(*unit)),
            Arrow::Decimal128(..) => Values::I128(native(array)),
            Arrow::Float32 => Values::F32(native(array)),
            Arrow::Float64 => Values::F64(native(array)),
            Arrow::Utf8 => Values::Bytes(array.as_string::<i32>().clone().into()),
            Arrow::Binary => Values::Bytes(array.as_binary::<i32>().clone()),
            _ => Values::Opaque,
        };
        Cells { nulls: array.nulls().filter(|nulls| nulls.null_count() > 0).cloned(), values }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Datum<'_> {
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            return Datum::Null;
        }
        match &self.values {
            Values::Bool(values) => Datum::Int(values.value(row).into()),
            Values::I8(values) => Datum::Int(values[row].into()),
            Values::I16(values) => Datum::Int(values[row].into()),
            Values::I32(values) => Datum::Int(values[row].into()),
            Values::I64(values, factor) => Datum::Int(i128::from(values[row]) * i128::from(*factor)),
            Values::I128(values) => Datum::Int(values[row]),
            Values::F32(values) => Datum::Float(values[row].into()),
            Values::F64(values) => Datum::Float(values[row]),
            Values::Bytes(values) => Datum::Bytes(values.value(row).into()),
            Values::Opaque => Datum::Null,
        }
    }

    /// One row of several columns.
    pub fn row(columns: &[Cells], row: usize) -> Row {
        columns.iter().map(|cells| cells.get(row).into_owned()).collect()
    }

    /// The first row in `rows` that is not `before`, where all that are come first.
    pub fn partition_point(mut rows: std::ops::Range<usize>, before: impl Fn(usize) -> bool) -> usize {
        while !rows.is_empty() {
            let middle = rows.start.midpoint(rows.end);
            rows = if before(middle) { middle + 1..rows.end } else { rows.start..middle };
        }
        rows.start
    }

    /// Compares one row of several columns with a key.
    pub fn compare(columns: &[Cells], row: usize, key: &[Datum<'_>]) -> Ordering {
        let mut orders = columns.iter().zip(key).map(|(cells, value)| cells.get(row).cmp(value));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}

/// Builds an array of a scalar type. Integers that do not fit it wrap, as Java's do.
pub fn to_array<'a>(kind: &Kind, values: impl Iterator<Item = Datum<'a>>) -> Result<ArrayRef> {
    Ok(match kind.to_arrow() {
        Arrow::Boolean => Arc::new(values.map(|value| value.int().map(|int| int != 0)).collect::<BooleanArray>()),
        Arrow::Int8 => Arc::new(values.map(|value| value.int().map(|int| int as i8)).collect::<Int8Array>()),
        Arrow::Int16 => Arc::new(values.map(|value| value.int().map(|int| int as i16)).collect::<Int16Array>()),
        Arrow::Int64 => Arc::new(values.map(|value| value.int().map(|int| int as i64)).collect::<Int64Array>()),
        to @ (Arrow::Int32 | Arrow::Date32 | Arrow::Time32(_)) => {
            relabel(&values.map(|value| value.int().map(|int| int as i32)).collect::<Int32Array>(), to)?
        }
        to @ Arrow::Decimal128(..) => {
            Arc::new(values.map(|value| value.int()).collect::<Decimal128Array>().with_data_type(to))
        }
        to @ Arrow::Timestamp(unit, _) => {
            let in_unit = |nanos: i128| {
                i64::try_from(nanos.div_euclid(nanos_per(unit).into()))
                    .map_err(|_| err!(Unsupported, "a {kind} value lies outside the range of Arrow's {to}"))
            };
            relabel(&values.map(|value| value.int().map(in_unit).transpose()).collect::<Result<Int64Array>>()?, to)?
        }
        Arrow::Float32 => {
            Arc::new(values.map(|value| value.float().map(|float| float as f32)).collect::<Float32Array>())
        }
        Arrow::Float64 => Arc::new(values.map(|value| value.float()).collect::<Float64Array>()),
        to @ (Arrow::Utf8 | Arrow::Binary) => {
            let mut builder = BinaryBuilder::new();
            values.for_each(|value| builder.append_option(value.bytes()));
            relabel(&builder.finish(), to)?
        }
        _ => return Err(err!(Internal, "{kind} is no scalar type")),
    })
}

/// The same buffers under another type of the same layout.
pub fn relabel(array: &dyn Array, to: Arrow) -> Result<ArrayRef> {
    Ok(make_array(array.to_data().into_builder().data_type(to).build()?))
}
