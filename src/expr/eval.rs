//! Evaluates a condition on columns.

use arrow::array::{Array, ArrayRef, BooleanArray, Scalar, StringArray};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::{cmp, comparison};

use super::literal::canonical;
use super::{Expr, Op, Test};
use crate::error::Result;
use crate::types::{Cells, Datum, Kind, to_array};

impl Expr {
    /// Which of `rows` rows pass. `column` gives the table's column at an index.
    pub fn eval<'a>(&self, rows: usize, column: &dyn Fn(usize) -> &'a ArrayRef) -> Result<BooleanBuffer> {
        match self {
            Expr::And(parts) => {
                parts.iter().try_fold(BooleanBuffer::new_set(rows), |all, part| Ok(&all & &part.eval(rows, column)?))
            }
            Expr::Or(parts) => {
                parts.iter().try_fold(BooleanBuffer::new_unset(rows), |any, part| Ok(&any | &part.eval(rows, column)?))
            }
            Expr::Test(index, kind, test) => test.eval(column(*index), kind),
            Expr::Columns(left, op, right) => {
                let (left, right) = (Cells::new(column(*left)), Cells::new(column(*right)));
                Ok(BooleanBuffer::collect_bool(rows, |row| {
                    let (left, right) = (comparable(left.get(row)), comparable(right.get(row)));
                    !left.is_null() && !right.is_null() && op.holds(left.cmp(&right))
                }))
            }
        }
    }

    /// The condition that remains for rows whose `columns` hold `values`, as in a partition.
    pub fn given(&self, columns: &[usize], values: &[Datum<'_>], kinds: &[Kind]) -> Result<Expr> {
        let position = |column: usize| columns.iter().position(|known| *known == column);
        let each =
            |parts: &[Expr]| parts.iter().map(|part| part.given(columns, values, kinds)).collect::<Result<Vec<_>>>();
        match self {
            Expr::And(parts) => each(parts).map(Expr::and),
            Expr::Or(parts) => each(parts).map(Expr::or),
            _ if self.columns().into_iter().all(|column| position(column).is_some()) => {
                let arrays =
                    kinds.iter().zip(values).map(|(kind, value)| to_array(kind, std::iter::once(value.clone())));
                let arrays = arrays.collect::<Result<Vec<_>>>()?;
                let passes = self.eval(1, &|column| &arrays[position(column).unwrap_or_default()])?.value(0);
                Ok(if passes { Expr::TRUE } else { Expr::FALSE })
            }
            _ => Ok(self.clone()),
        }
    }
}

fn comparable(value: Datum<'_>) -> Datum<'_> {
    value.float().map_or(value, |float| Datum::Float(canonical(float)))
}

impl Test {
    fn eval(&self, array: &ArrayRef, kind: &Kind) -> Result<BooleanBuffer> {
        let each = |passes: &dyn Fn(Datum<'_>) -> bool| {
            let cells = Cells::new(array);
            BooleanBuffer::collect_bool(array.len(), |row| passes(comparable(cells.get(row))))
        };
        let values = |result: BooleanArray| result.into_parts().0;
        let passed = match self {
            Test::IsNull => return Ok(!&Test::IsNotNull.eval(array, kind)?),
            Test::IsNotNull => BooleanBuffer::new_set(array.len()),
            Test::Compare(op, value) if kind.is_float() => each(&|cell| op.holds(cell.cmp(value))),
            Test::Compare(op, value) => {
                let kernel = match op {
                    Op::Eq => cmp::eq,
                    Op::Ne => cmp::neq,
                    Op::Lt => cmp::lt,
                    Op::Le => cmp::lt_eq,
                    Op::Gt => cmp::gt,
                    Op::Ge => cmp::gt_eq,
                };
                values(kernel(array, &Scalar::new(to_array(kind, std::iter::once(value.clone()))?))?)
            }
            Test::In(list, negated) => {
                each(&|cell| list.binary_search_by(|value| value.cmp(&cell)).is_ok() != *negated)
            }
            Test::Like(pattern, negated) => {
                let kernel = if *negated { comparison::nlike } else { comparison::like };
                let result = kernel(array, &StringArray::new_scalar(pattern));
                values(
                    result
                        .map_err(|error| err!(Invalid, "the LIKE pattern '{pattern:.100}' cannot be used: {error}"))?,
                )
            }
        };
        Ok(array.nulls().map_or(passed.clone(), |nulls| &passed & nulls.inner()))
    }
}
