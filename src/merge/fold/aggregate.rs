//! Takes one column through its steps.

use arrow::buffer::NullBuffer;

use super::Source;
use super::function::{Late, Retraction};
use super::steps::Op;
use crate::error::Result;

/// A function over the values of one column. `None` is NULL.
pub trait Aggregate {
    type Value;

    /// Called only for versions that are not NULL.
    fn read(&self, version: usize) -> Result<Self::Value>;

    /// Called before each key.
    fn begin(&mut self) {}

    fn add(&mut self, held: Option<Self::Value>, new: Option<Self::Value>) -> Result<Option<Self::Value>>;

    fn retract(&self, held: Option<Self::Value>, _gone: Option<Self::Value>) -> Result<Option<Self::Value>> {
        Ok(held)
    }
}

/// Combines two values, or gives the one that is not NULL.
#[inline]
pub fn either<T>(a: Option<T>, b: Option<T>, both: impl FnOnce(T, T) -> Result<Option<T>>) -> Result<Option<T>> {
    match (a, b) {
        (Some(a), Some(b)) => both(a, b),
        (a, b) => Ok(a.or(b)),
    }
}

/// Gives each key's result to `emit`.
pub fn run<A: Aggregate>(
    source: &Source<'_>,
    nulls: Option<&NullBuffer>,
    mut function: A,
    mut emit: impl FnMut(Option<A::Value>) -> Result<()>,
) -> Result<()> {
    let (column, steps, mut start) = (source.column, source.steps, 0);
    for end in steps.ends.iter().map(|end| *end as usize) {
        let mut held = None;
        function.begin();
        for (version, op) in steps.versions[start..end].iter().zip(&steps.ops[start..end]) {
            let valid = nulls.is_none_or(|nulls| nulls.is_valid(*version as usize));
            let value = valid.then(|| function.read(*version as usize)).transpose()?;
            held = match op {
                Op::Add => function.add(held, value)?,
                Op::Set => value,
                Op::AddLate | Op::RetractLate if column.late == Late::Skipped => held,
                Op::AddLate if column.late == Late::Appended => function.add(held, value)?,
                Op::AddLate => function.add(value, held)?,
                Op::Retract | Op::RetractLate => match column.retraction {
                    Retraction::Applied => function.retract(held, value)?,
                    Retraction::Ignored | Retraction::OnlyRemoving => held,
                    Retraction::Refused => return Err(column.refusal()),
                },
            };
        }
        emit(held)?;
        start = end;
    }
    Ok(())
}
