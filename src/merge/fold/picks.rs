//! Functions whose result is one of their inputs. They work on version numbers, and the values are gathered once.

use std::cmp::Ordering;

use arrow::array::{Array, ArrayRef, BooleanArray, DynComparator, NullBufferBuilder, UInt32Builder};
use arrow::buffer::NullBuffer;
use arrow::compute::{nullif, take};

use super::Source;
use super::aggregate::{Aggregate, either, run};
use super::steps::Steps;
use crate::error::Result;
use crate::merge::merger::comparator;

#[derive(Clone, Copy, PartialEq)]
pub enum Pick {
    /// The last value, also of a retraction: for keys and for the sequence columns of a group.
    Newest,
    Last,
    LastNonNull,
    First,
    FirstNonNull,
}

struct Picker {
    pick: Pick,
    has_first: bool,
}

impl Aggregate for Picker {
    type Value = u32;

    fn read(&self, version: usize) -> Result<u32> {
        Ok(version as u32)
    }

    fn begin(&mut self) {
        self.has_first = false;
    }

    #[inline]
    fn add(&mut self, held: Option<u32>, new: Option<u32>) -> Result<Option<u32>> {
        let replaces = match self.pick {
            Pick::Newest | Pick::Last => true,
            Pick::LastNonNull => new.is_some(),
            Pick::First => !self.has_first,
            Pick::FirstNonNull => !self.has_first && new.is_some(),
        };
        self.has_first |= replaces;
        Ok(if replaces { new } else { held })
    }

    fn retract(&self, held: Option<u32>, gone: Option<u32>) -> Result<Option<u32>> {
        Ok(match self.pick {
            Pick::Newest => gone,
            Pick::LastNonNull if gone.is_none() => held,
            _ => None,
        })
    }
}

pub fn fold(source: &Source<'_>, pick: Pick) -> Result<ArrayRef> {
    let nulls = nulls_of(source);
    match (pick, &nulls) {
        (Pick::Newest, _) if source.column.group.is_none() => return source.take(source.newest),
        (Pick::Last, _) | (Pick::LastNonNull, None) if source.steps.plain => return source.take(source.newest),
        (Pick::LastNonNull, Some(nulls)) if source.steps.plain => return source.take(&last_valid(source.steps, nulls)),
        _ => {}
    }
    let (mut picks, mut cleared) = (Vec::with_capacity(source.newest.len()), Vec::with_capacity(source.newest.len()));
    run(source, nulls.as_ref(), Picker { pick, has_first: false }, |version| {
        cleared.push(version.is_none());
        picks.push(version.unwrap_or(source.newest[picks.len()]));
        Ok(())
    })?;
    let values = source.take(&picks)?;
    Ok(if cleared.contains(&true) { nullif(&values, &BooleanArray::from(cleared))? } else { values })
}

/// Which versions are NULL, without copying their values.
fn nulls_of(source: &Source<'_>) -> Option<NullBuffer> {
    let mut all = NullBufferBuilder::new(source.versions.len());
    for (batch, _) in source.versions.batches() {
        match batch.columns[source.index].nulls() {
            Some(nulls) => all.append_buffer(nulls),
            None => all.append_n_non_nulls(batch.rows),
        }
    }
    all.finish().filter(|nulls| nulls.null_count() > 0)
}

/// Each key's last version that is not NULL, or else its first. No branch depends on the data.
fn last_valid(steps: &Steps, nulls: &NullBuffer) -> Vec<u32> {
    let (mut last, mut start) = (0, 0);
    let so_far = Vec::from_iter(steps.versions.iter().zip(0..).map(|(version, step): (&u32, u32)| {
        last = last.max(step * u32::from(nulls.is_valid(*version as usize)));
        last
    }));
    let pick = |end: &u32| steps.versions[so_far[*end as usize - 1].max(std::mem::replace(&mut start, *end)) as usize];
    steps.ends.iter().map(pick).collect()
}

struct Extreme {
    compare: DynComparator,
    order: Ordering,
}

impl Aggregate for Extreme {
    type Value = usize;

    fn read(&self, version: usize) -> Result<usize> {
        Ok(version)
    }

    #[inline]
    fn add(&mut self, held: Option<usize>, new: Option<usize>) -> Result<Option<usize>> {
        either(held, new, |held, new| Ok(Some(if (self.compare)(new, held) == self.order { new } else { held })))
    }
}

/// The value that is `order` than the others.
pub fn extreme(source: &Source<'_>, order: Ordering) -> Result<ArrayRef> {
    let (values, mut picks) = (source.values()?, UInt32Builder::with_capacity(source.newest.len()));
    run(source, values.nulls(), Extreme { compare: comparator(&values, false)?, order }, |version| {
        picks.append_option(version.map(|version| version as u32));
        Ok(())
    })?;
    Ok(take(&values, &picks.finish(), None)?)
}
