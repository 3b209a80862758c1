//! Tests a condition against what is known of a manifest, file, row group or page.

use arrow::buffer::BooleanBuffer;

use super::literal::canonical;
use super::{Expr, Op, Test};
use crate::error::Result;
use crate::types::Datum;

/// What is known of one column. A NULL bound is unknown; a known one need not be a value that occurs.
pub struct Bounds<'a> {
    pub min: Datum<'a>,
    pub max: Datum<'a>,
    pub may_have_nulls: bool,
    pub may_have_values: bool,
}

impl<'a> Bounds<'a> {
    pub const UNKNOWN: Bounds<'static> =
        Bounds { min: Datum::Null, max: Datum::Null, may_have_nulls: true, may_have_values: true };
    pub const ALL_NULL: Bounds<'static> =
        Bounds { min: Datum::Null, max: Datum::Null, may_have_nulls: true, may_have_values: false };

    pub fn new(min: Datum<'a>, max: Datum<'a>, nulls: Option<i64>, rows: Option<i64>) -> Bounds<'a> {
        // A bound of NaN says nothing, and either zero stands for both.
        let usable = |bound: Datum<'a>| match bound.float() {
            Some(float) if float.is_nan() => Datum::Null,
            Some(float) => Datum::Float(canonical(float)),
            None => bound,
        };
        Bounds {
            min: usable(min),
            max: usable(max),
            may_have_nulls: nulls != Some(0),
            may_have_values: nulls.is_none() || nulls != rows,
        }
    }
}

impl Expr {
    /// False only if no row can pass.
    pub fn may_match<'a>(&self, bounds: &dyn Fn(usize) -> Bounds<'a>) -> bool {
        match self {
            Expr::And(parts) => parts.iter().all(|part| part.may_match(bounds)),
            Expr::Or(parts) => parts.iter().any(|part| part.may_match(bounds)),
            Expr::Test(column, _, test) => test.may_match(&bounds(*column)),
            Expr::Columns(left, _, right) => bounds(*left).may_have_values && bounds(*right).may_have_values,
        }
    }

    /// Which of so many rows can pass, or `None` for all, given the same for each test of a column.
    pub fn candidates(
        &self,
        rows: usize,
        of_test: &dyn Fn(usize, &Test) -> Result<Option<BooleanBuffer>>,
    ) -> Result<Option<BooleanBuffer>> {
        match self {
            Expr::And(parts) => parts.iter().try_fold(None, |all: Option<BooleanBuffer>, part| {
                Ok(all.into_iter().chain(part.candidates(rows, of_test)?).reduce(|all, part| &all & &part))
            }),
            Expr::Or(parts) => parts.iter().try_fold(Some(BooleanBuffer::new_unset(rows)), |any, part| {
                let Some(any) = any else { return Ok(None) };
                Ok(part.candidates(rows, of_test)?.map(|part| &any | &part))
            }),
            Expr::Test(column, _, test) => of_test(*column, test),
            Expr::Columns(..) => Ok(None),
        }
    }
}

impl Test {
    /// The only values that pass, if the test lists them.
    pub fn listed_values(&self) -> Option<&[Datum<'static>]> {
        match self {
            Test::Compare(Op::Eq, value) => Some(std::slice::from_ref(value)),
            Test::In(values, false) => Some(values),
            _ => None,
        }
    }

    pub fn may_match(&self, bounds: &Bounds<'_>) -> bool {
        let (min, max) = (&bounds.min, &bounds.max);
        // Statistics leave out NaN, which is above every other float.
        let open_above = max.float().is_some();
        let is_nan = |value: &Datum<'_>| value.float().is_some_and(f64::is_nan);
        match self {
            Test::IsNull => bounds.may_have_nulls,
            _ if !bounds.may_have_values => false,
            _ if min.is_null() || max.is_null() => true,
            Test::IsNotNull | Test::Like(_, true) => true,
            Test::Compare(op, value) => match op {
                Op::Eq => min <= value && (value <= max || is_nan(value)),
                Op::Ne => open_above || min != value || max != value,
                Op::Lt | Op::Le => op.holds(min.cmp(value)),
                Op::Gt | Op::Ge => open_above || op.holds(max.cmp(value)),
            },
            Test::In(values, false) => {
                values.get(values.partition_point(|value| value < min)).is_some_and(|value| value <= max)
                    || values.last().is_some_and(is_nan)
            }
            Test::In(values, true) => {
                open_above || min != max || values.binary_search_by(|value| value.cmp(min)).is_err()
            }
            Test::Like(pattern, false) => {
                let prefix = pattern.split(['%', '_', '\\']).next().unwrap_or_default().as_bytes();
                let (min, max) = (min.bytes().unwrap_or_default(), max.bytes().unwrap_or(prefix));
                &min[..min.len().min(prefix.len())] <= prefix && prefix <= max
            }
        }
    }
}
