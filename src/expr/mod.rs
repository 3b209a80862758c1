//! Filters. A host's [`Filter`] names columns; binding it to a table gives an [`Expr`], which is evaluated on rows
//! and tested against statistics.

mod bind;
mod eval;
mod filter;
mod literal;
mod prune;
mod sql;

use std::collections::BTreeSet;

pub use filter::{Filter, Op};
pub use literal::Literal;
pub use prune::Bounds;

use crate::types::{Datum, Kind};

/// A condition with every NOT pushed into its tests. That makes SQL's "unknown" the same as false.
#[derive(Clone, Debug)]
pub enum Expr {
    /// True if empty.
    And(Vec<Expr>),
    /// False if empty.
    Or(Vec<Expr>),
    /// A test of the table's column at this index.
    Test(usize, Kind, Test),
    Columns(usize, Op, usize),
}

/// Only `IsNull` passes a NULL. The flags negate.
#[derive(Clone, Debug)]
pub enum Test {
    IsNull,
    IsNotNull,
    Compare(Op, Datum<'static>),
    /// The values are sorted.
    In(Vec<Datum<'static>>, bool),
    Like(String, bool),
}

impl Expr {
    pub const TRUE: Expr = Expr::And(Vec::new());
    pub const FALSE: Expr = Expr::Or(Vec::new());

    pub fn is_true(&self) -> bool {
        matches!(self, Expr::And(parts) if parts.is_empty())
    }

    pub fn is_false(&self) -> bool {
        matches!(self, Expr::Or(parts) if parts.is_empty())
    }

    pub fn and(parts: impl IntoIterator<Item = Expr>) -> Expr {
        let parts: Vec<_> =
            parts.into_iter().flat_map(|part| if let Expr::And(inner) = part { inner } else { vec![part] }).collect();
        if parts.iter().any(Expr::is_false) { Expr::FALSE } else { Expr::single(parts, Expr::And) }
    }

    pub fn or(parts: impl IntoIterator<Item = Expr>) -> Expr {
        let parts: Vec<_> =
            parts.into_iter().flat_map(|part| if let Expr::Or(inner) = part { inner } else { vec![part] }).collect();
        if parts.iter().any(Expr::is_true) { Expr::TRUE } else { Expr::single(parts, Expr::Or) }
    }

    fn single(mut parts: Vec<Expr>, many: fn(Vec<Expr>) -> Expr) -> Expr {
        if parts.len() == 1 { parts.remove(0) } else { many(parts) }
    }

    pub fn columns(&self) -> BTreeSet<usize> {
        match self {
            Expr::And(parts) | Expr::Or(parts) => parts.iter().flat_map(Expr::columns).collect(),
            Expr::Test(column, ..) => [*column].into(),
            Expr::Columns(left, _, right) => [*left, *right].into(),
        }
    }

    /// Splits the condition into the part that tests only `columns`, and the rest. Both must hold.
    pub fn split(&self, columns: &[usize]) -> (Expr, Expr) {
        let parts = if let Expr::And(parts) = self { parts.as_slice() } else { std::slice::from_ref(self) };
        let (within, rest): (Vec<_>, Vec<_>) =
            parts.iter().cloned().partition(|part| part.columns().iter().all(|column| columns.contains(column)));
        (Expr::and(within), Expr::and(rest))
    }

    /// The only values that `column` can have in a row that passes, if the condition lists them.
    pub fn values_of(&self, column: usize) -> Option<Vec<Datum<'static>>> {
        match self {
            Expr::And(parts) => parts.iter().filter_map(|part| part.values_of(column)).min_by_key(Vec::len),
            Expr::Or(parts) => {
                Some(parts.iter().map(|part| part.values_of(column)).collect::<Option<Vec<_>>>()?.concat())
            }
            // Two floats can be equal and differ in their bits.
            Expr::Test(tested, kind, test) if *tested == column && !kind.is_float() => match test {
                Test::IsNull => Some(vec![Datum::Null]),
                _ => test.listed_values().map(<[_]>::to_vec),
            },
            _ => None,
        }
    }
}
