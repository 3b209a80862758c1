//! The dictionary of a column chunk, which plain pages are turned into indexes of for as long as that pays.

use foldhash::HashMap;

use super::{Layout, strings};
use crate::format::parquet::dictionary::{SAMPLE, pays};

const MOST_BYTES: usize = 1 << 20;
/// A value that is shorter than this is its own key.
const SHORT: usize = 16;

#[derive(Default)]
pub struct Dictionary {
    /// The entries, as a plain page.
    pub plain: Vec<u8>,
    /// Where each ends.
    ends: Vec<usize>,
    short: HashMap<u128, u16>,
    long: HashMap<Box<[u8]>, u16>,
}

impl Dictionary {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The indexes of a plain page's `count` values. `None` if they overflow it, or if they are the first of about
    /// `expected` and show that it would save little.
    pub fn encode(&mut self, layout: Layout, plain: &[u8], count: usize, expected: usize) -> Option<Vec<u16>> {
        let (entries, bytes) = (self.len(), self.plain.len());
        let indexes = match layout {
            Layout::Bytes => {
                let first = 4 + strings(plain).next()?.1;
                let key = |data: &[u8], length: usize| {
                    let few = || data[..length].iter().rev().fold(0, |key, byte| key << 8 | u128::from(*byte));
                    let masked = |bytes: &[u8; SHORT]| u128::from_le_bytes(*bytes) & ((1 << (8 * length)) - 1);
                    data.first_chunk().map_or_else(few, masked) | (length as u128) << 120
                };
                let keyed =
                    strings(plain).map(|(data, length)| ((length < SHORT).then(|| key(data, length)), &data[..length]));
                self.indexes(keyed, true, is_constant(plain, first), count, expected)
            }
            _ if layout.width() == 4 => {
                let keyed =
                    plain.as_chunks().0.iter().map(|value| (Some(u32::from_le_bytes(*value).into()), &value[..]));
                self.indexes(keyed, false, is_constant(plain, 4), count, expected)
            }
            _ => {
                let keyed =
                    plain.as_chunks().0.iter().map(|value| (Some(u64::from_le_bytes(*value).into()), &value[..]));
                self.indexes(keyed, false, is_constant(plain, 8), count, expected)
            }
        };
        if indexes.is_none() {
            self.ends.truncate(entries);
            self.plain.truncate(bytes);
            (self.short, self.long) = Default::default();
        }
        indexes
    }

    fn indexes<'a>(
        &mut self,
        mut values: impl Iterator<Item = (Option<u128>, &'a [u8])>,
        prefixed: bool,
        constant: bool,
        count: usize,
        expected: usize,
    ) -> Option<Vec<u16>> {
        let (is_first, mut indexes) = (self.ends.is_empty(), vec![0; count]);
        let (sample, rest) = indexes.split_at_mut(if constant { 1 } else { count.min(SAMPLE) });
        self.fill(&mut values, prefixed, sample)?;
        if constant {
            rest.fill(sample[0]);
        } else if !is_first || pays(sample.len(), self.len(), expected) {
            self.fill(&mut values, prefixed, rest)?;
        } else {
            return None;
        }
        Some(indexes)
    }

    fn fill<'a>(
        &mut self,
        values: &mut impl Iterator<Item = (Option<u128>, &'a [u8])>,
        prefixed: bool,
        indexes: &mut [u16],
    ) -> Option<()> {
        for (index, (key, value)) in indexes.iter_mut().zip(values) {
            let known = if let Some(key) = &key { self.short.get(key) } else { self.long.get(value) };
            *index = known.copied().or_else(|| self.add(key, value, prefixed))?;
        }
        Some(())
    }

    #[cold]
    fn add(&mut self, key: Option<u128>, value: &[u8], prefixed: bool) -> Option<u16> {
        let index = u16::try_from(self.len()).ok().filter(|_| self.plain.len() + value.len() <= MOST_BYTES)?;
        self.plain.extend(prefixed.then(|| (value.len() as u32).to_le_bytes()).iter().flatten());
        self.plain.extend_from_slice(value);
        self.ends.push(self.plain.len());
        if let Some(key) = key {
            self.short.insert(key, index)
        } else {
            self.long.insert(value.into(), index)
        };
        Some(index)
    }

    /// The entries that occur among `indexes`, as a plain page.
    pub fn used(&self, indexes: &[u16]) -> Vec<u8> {
        let (mut used, mut plain, mut start) = (vec![false; self.len()], Vec::new(), 0);
        indexes.iter().for_each(|index| used[usize::from(*index)] = true);
        for (end, used) in self.ends.iter().zip(used) {
            plain.extend_from_slice(if used { &self.plain[start..*end] } else { &[] });
            start = *end;
        }
        plain
    }
}

/// Whether the page is its first `first` bytes over and over.
fn is_constant(plain: &[u8], first: usize) -> bool {
    plain[first..] == plain[..plain.len() - first]
}
