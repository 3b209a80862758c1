//! `sum` and `product`. As in Java, an integer that outgrows its type is an error, and such a decimal is NULL.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowNativeTypeOp, ArrowPrimitiveType, AsArray, PrimitiveBuilder};
use arrow::datatypes::*;

use super::Source;
use super::aggregate::{Aggregate, either, run};
use crate::error::{Error, Result};
use crate::types::Kind;

/// Up to this precision Java sums in 64 bits, so that a sum may leave the precision and come back.
const COMPACT_DIGITS: u8 = 18;

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Sum,
    Product,
}

/// `apply` and `undo` give `None` for a result that does not fit.
struct Arithmetic<'a, N, Apply, Undo> {
    values: &'a [N],
    operation: Operation,
    kind: &'a Kind,
    apply: Apply,
    undo: Undo,
}

impl<N, Apply, Undo> Arithmetic<'_, N, Apply, Undo> {
    #[inline]
    fn checked(&self, result: Option<N>) -> Result<Option<N>> {
        let kind = self.kind;
        ensure!(
            result.is_some() || !kind.is_integer(),
            Invalid,
            "a result does not fit {kind}; give the column a wider type"
        );
        Ok(result)
    }
}

impl<N: ArrowNativeTypeOp, Apply: Fn(N, N) -> Option<N>, Undo: Fn(N, N) -> Option<N>> Aggregate
    for Arithmetic<'_, N, Apply, Undo>
{
    type Value = N;

    #[inline]
    fn read(&self, version: usize) -> Result<N> {
        Ok(self.values[version])
    }

    #[inline]
    fn add(&mut self, held: Option<N>, new: Option<N>) -> Result<Option<N>> {
        either(held, new, |held, new| self.checked((self.apply)(held, new)))
    }

    fn retract(&self, held: Option<N>, gone: Option<N>) -> Result<Option<N>> {
        match (self.operation, held, gone) {
            (Operation::Product, Some(_), Some(gone)) if gone.is_zero() && !self.kind.is_float() => Err(zero_factor()),
            (_, Some(held), Some(gone)) => self.checked((self.undo)(held, gone)),
            (Operation::Sum, None, Some(gone)) => self.checked(gone.neg_checked().ok()),
            _ => Ok(held),
        }
    }
}

pub fn zero_factor() -> Error {
    err!(Invalid, "a factor of 0 cannot be retracted from a product")
}

pub fn fold(source: &Source<'_>, operation: Operation) -> Result<ArrayRef> {
    match *source.column.field.kind() {
        Kind::TinyInt => native::<Int8Type>(source, operation),
        Kind::SmallInt => native::<Int16Type>(source, operation),
        Kind::Int => native::<Int32Type>(source, operation),
        Kind::BigInt => native::<Int64Type>(source, operation),
        Kind::Float => native::<Float32Type>(source, operation),
        Kind::Double => native::<Float64Type>(source, operation),
        Kind::Decimal(precision, scale) => decimal(source, operation, precision, scale),
        ref other => Err(err!(Internal, "{other} is no number")),
    }
}

fn native<T: ArrowPrimitiveType>(source: &Source<'_>, operation: Operation) -> Result<ArrayRef> {
    match operation {
        Operation::Sum => typed::<T>(source, operation, |a, b| a.add_checked(b).ok(), |a, b| a.sub_checked(b).ok()),
        Operation::Product => {
            let divide = |a: T::Native, b| {
                if T::DATA_TYPE.is_floating() { Some(a.div_wrapping(b)) } else { a.div_checked(b).ok() }
            };
            typed::<T>(source, operation, |a, b| a.mul_checked(b).ok(), divide)
        }
    }
}

fn decimal(source: &Source<'_>, operation: Operation, precision: u8, scale: u8) -> Result<ArrayRef> {
    let within = |digits: u8| move |value: &i128| Decimal128Type::is_valid_decimal_precision(*value, digits);
    let (one, wide) = (i256::from_i128(10i128.pow(scale.into())), i256::from_i128);
    let folded = if operation == Operation::Sum {
        let fits = within(if precision <= COMPACT_DIGITS { COMPACT_DIGITS + 1 } else { precision });
        let (add, subtract) = (|a: i128, b| a.checked_add(b).filter(fits), |a: i128, b| a.checked_sub(b).filter(fits));
        typed::<Decimal128Type>(source, operation, add, subtract)
    } else {
        let multiply = |a, b| divide_half_up(wide(a) * wide(b), one).filter(within(precision));
        let divide = |a, b| divide_half_up(wide(a) * one, wide(b)).filter(within(precision));
        typed::<Decimal128Type>(source, operation, multiply, divide)
    }?;
    let fitting = folded.as_primitive::<Decimal128Type>().null_if_overflow_precision(precision);
    Ok(Arc::new(fitting.with_data_type(folded.data_type().clone())))
}

fn divide_half_up(dividend: i256, divisor: i256) -> Option<i128> {
    let half = (divisor.wrapping_abs() >> 1u8) * dividend.signum();
    (dividend + half).checked_div(divisor)?.to_i128()
}

fn typed<T: ArrowPrimitiveType>(
    source: &Source<'_>,
    operation: Operation,
    apply: impl Fn(T::Native, T::Native) -> Option<T::Native>,
    undo: impl Fn(T::Native, T::Native) -> Option<T::Native>,
) -> Result<ArrayRef> {
    let array = source.values()?;
    let (values, kind) = (array.as_primitive::<T>().values(), source.column.field.kind());
    let mut results = PrimitiveBuilder::<T>::with_capacity(source.newest.len());
    run(source, array.nulls(), Arithmetic { values, operation, kind, apply, undo }, |result| {
        results.append_option(result);
        Ok(())
    })?;
    Ok(Arc::new(results.finish().with_data_type(array.data_type().clone())))
}
