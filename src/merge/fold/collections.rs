//! `collect`, `merge_map` and `nested_update`. They work on the numbers of elements, which are gathered once.

use arrow::array::{Array, ArrayRef, AsArray, NullBufferBuilder, UInt32Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::take;
use arrow::row::{RowConverter, Rows, SortField};
use foldhash::HashMap;

use super::Source;
use super::aggregate::{Aggregate, run};
use crate::error::Result;
use crate::types::nested::Parts;

#[derive(Clone)]
pub enum Collection {
    Collect { distinct: bool },
    MergeMap,
    Nested(Nested),
}

/// Indexes here are of the members of the rows.
#[derive(Clone)]
pub struct Nested {
    pub key: Vec<usize>,
    pub sequence: Vec<usize>,
    pub drops_null_keys: bool,
    pub limit: usize,
}

#[derive(Default)]
struct Elements<'a> {
    list: Vec<u32>,
    /// Where `list` has each identity, if the elements are known to differ.
    places: Option<HashMap<&'a [u8], usize>>,
}

struct Collector<'a> {
    offsets: &'a [i32],
    /// What tells elements apart. Absent if nothing asks.
    identities: Option<&'a Rows>,
    /// Whether an element replaces the one with its identity, unless that has a greater sequence.
    keyed: bool,
    sequences: Option<Rows>,
    /// The elements that count.
    kept: Option<NullBuffer>,
    limit: usize,
    /// Whether a retracted element takes out only one that equals it.
    counts: bool,
}

impl<'a> Collector<'a> {
    fn identity(&self, element: u32) -> &'a [u8] {
        self.identities.map_or(&[], |rows| rows.row(element as usize).data())
    }

    fn is_kept(&self, element: &u32) -> bool {
        self.kept.as_ref().is_none_or(|kept| kept.is_valid(*element as usize))
    }

    fn extend(&self, held: &mut Elements<'a>, new: Vec<u32>, limit: usize) {
        let (places, list) = (held.places.get_or_insert_default(), &mut held.list);
        for element in new.into_iter().filter(|element| self.is_kept(element)) {
            let identity = self.keyed.then(|| self.identity(element));
            if let Some(place) = identity.and_then(|identity| places.get(identity)) {
                let is_current = |rows: &Rows| rows.row(element as usize) >= rows.row(list[*place] as usize);
                if self.sequences.as_ref().is_none_or(is_current) {
                    list[*place] = element;
                }
            } else if list.len() < limit {
                places.extend(identity.map(|identity| (identity, list.len())));
                list.push(element);
            }
        }
    }

    /// The elements without those that do not count, and with no identity twice.
    fn settled(&self, elements: Elements<'a>) -> Elements<'a> {
        if elements.places.is_some() {
            return elements;
        }
        let mut settled = Elements::default();
        self.extend(&mut settled, elements.list, usize::MAX);
        settled
    }
}

impl<'a> Aggregate for Collector<'a> {
    type Value = Elements<'a>;

    fn read(&self, version: usize) -> Result<Self::Value> {
        Ok(Elements { list: (self.offsets[version] as u32..self.offsets[version + 1] as u32).collect(), places: None })
    }

    fn add(&mut self, held: Option<Self::Value>, new: Option<Self::Value>) -> Result<Option<Self::Value>> {
        let Some(new) = new else { return Ok(held.map(|held| if self.counts { self.settled(held) } else { held })) };
        let mut held = self.settled(held.unwrap_or_default());
        self.extend(&mut held, new.list, self.limit);
        Ok(Some(held))
    }

    fn retract(&self, held: Option<Self::Value>, gone: Option<Self::Value>) -> Result<Option<Self::Value>> {
        let (held, gone) = match (held, gone) {
            (Some(held), Some(gone)) => (held, gone),
            (held, _) => return Ok(held),
        };
        let mut owed: HashMap<&[u8], usize> = HashMap::default();
        for element in gone.list.into_iter().filter(|element| self.is_kept(element)) {
            *owed.entry(self.identity(element)).or_default() += 1;
        }
        let mut list = if self.counts { held.list } else { self.settled(held).list };
        list.retain(|element| {
            let owed = owed.get_mut(self.identity(*element)).filter(|count| **count > 0);
            owed.map(|count| *count -= usize::from(self.counts)).is_none()
        });
        Ok(Some(Elements { list, places: None }))
    }
}

pub fn fold(source: &Source<'_>, options: &Collection) -> Result<ArrayRef> {
    let array = source.values()?;
    let Some(Parts { children, offsets: Some(offsets), .. }) = Parts::of(&array) else {
        return Err(err!(Internal, "{} is no collection", array.data_type()));
    };
    let members =
        |indexes: &[usize]| Vec::from_iter(indexes.iter().map(|i| children[0].as_struct().column(*i).clone()));
    let (mut identity, mut sequences, mut kept, mut limit) = (vec![children[0].clone()], None, None, usize::MAX);
    let keyed = match options {
        Collection::Collect { distinct } => *distinct,
        Collection::MergeMap => true,
        Collection::Nested(nested) => {
            (kept, limit) = (children[0].nulls().cloned(), nested.limit);
            sequences = (!nested.sequence.is_empty()).then(|| normalize(&members(&nested.sequence))).transpose()?;
            if !nested.key.is_empty() {
                identity = members(&nested.key);
            }
            for key in identity.iter().filter(|_| nested.drops_null_keys) {
                kept = NullBuffer::union(kept.as_ref(), key.nulls());
            }
            !nested.key.is_empty()
        }
    };
    let identities = (keyed || !source.steps.plain).then(|| normalize(&identity)).transpose()?;
    let counts = matches!(options, Collection::Collect { .. });
    let collector =
        Collector { offsets: &offsets, identities: identities.as_ref(), keyed, sequences, kept, limit, counts };

    let (mut picks, mut ends, mut nulls) = (Vec::new(), vec![0], NullBufferBuilder::new(source.newest.len()));
    run(source, array.nulls(), collector, |elements| {
        nulls.append(elements.is_some());
        picks.extend(elements.into_iter().flat_map(|elements| elements.list));
        ends.push(picks.len() as i32);
        Ok(())
    })?;
    let picks = UInt32Array::from(picks);
    let children = children.iter().map(|child| take(child, &picks, None)).collect::<Result<_, _>>()?;
    Parts { children, offsets: Some(OffsetBuffer::new(ends.into())), nulls: nulls.finish() }.join(array.data_type())
}

/// Bytes for each row that are equal, and ordered, as the rows are.
fn normalize(columns: &[ArrayRef]) -> Result<Rows> {
    let fields = columns.iter().map(|column| SortField::new(column.data_type().clone())).collect();
    Ok(RowConverter::new(fields)?.convert_columns(columns)?)
}
