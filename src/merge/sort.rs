//! A stable sort of row numbers by key, on normalized keys: integers whose order is that of the keys.

use arrow::array::{ArrayRef, BinaryArray};
use arrow::row::{RowConverter, SortField};

use super::Groups;
use crate::error::Result;
use crate::types::{Cells, Values};

const DIGIT_BITS: u32 = 11;
/// How many bytes of a string are compared at a time.
const WORD_BYTES: usize = 7;

/// Rows with equal keys keep their order.
pub fn sort(keys: &[ArrayRef]) -> Result<Groups> {
    let rows = keys[0].len();
    let row_bits = usize::BITS - rows.leading_zeros();
    ensure!(row_bits < 32, OverBudget, "{rows} rows are too many to sort at once");
    match pack(keys) {
        Some((codes, bits)) if bits + row_bits <= 64 => Ok(sort_narrow(codes, bits, row_bits)),
        Some((codes, _)) => Ok(sort_by_words(&[Key::Words(codes)], rows)),
        None => Ok(sort_by_words(&keys.iter().map(Key::new).collect::<Result<Vec<_>>>()?, rows)),
    }
}

/// Packs integer keys into one word each, a column taking only the bits that its range needs.
fn pack(keys: &[ArrayRef]) -> Option<(Vec<u64>, u32)> {
    fn add<T: Copy + Ord + Into<i64>>(values: &[T], codes: &mut [u64], bits: &mut u32) -> Option<()> {
        let widen = |(min, max): (T, T), value: &T| (min.min(*value), max.max(*value));
        let (min, max) = values.iter().fold((*values.first()?, values[0]), widen);
        let (min, max): (i64, i64) = (min.into(), max.into());
        let width = u64::BITS - max.abs_diff(min).leading_zeros();
        *bits = Some(*bits + width).filter(|bits| *bits <= 64)?;
        for (code, value) in codes.iter_mut().zip(values) {
            *code = code.unbounded_shl(width) | (*value).into().wrapping_sub(min) as u64;
        }
        Some(())
    }
    let (mut codes, mut bits) = (vec![0; keys[0].len()], 0);
    for key in keys {
        match Cells::new(key).values {
            _ if key.null_count() > 0 => None,
            Values::I8(values) => add(&values, &mut codes, &mut bits),
            Values::I16(values) => add(&values, &mut codes, &mut bits),
            Values::I32(values) => add(&values, &mut codes, &mut bits),
            Values::I64(values, _) => add(&values, &mut codes, &mut bits),
            _ => None,
        }?;
    }
    Some((codes, bits))
}

/// Sorts words that hold a key above a row number.
fn sort_narrow(mut entries: Vec<u64>, bits: u32, row_bits: u32) -> Groups {
    entries.iter_mut().zip(0..).for_each(|(entry, row)| *entry = *entry << row_bits | row);
    if entries.len() < 1 << DIGIT_BITS || bits > 4 * DIGIT_BITS {
        entries.sort();
    } else if !entries.is_sorted() {
        radix_sort(&mut entries, row_bits, bits);
    }
    let rows = entries.iter().map(|entry| (entry & ((1 << row_bits) - 1)) as u32).collect();
    Groups::new(rows, |at| (entries[at - 1] ^ entries[at]) >> row_bits != 0)
}

/// Sorts by `bits` bits from bit `low` up, least significant digit first.
fn radix_sort(entries: &mut Vec<u64>, low: u32, bits: u32) {
    let width = bits.div_ceil(bits.div_ceil(DIGIT_BITS));
    let mut sorted = vec![0; entries.len()];
    for shift in (low..low + bits).step_by(width as usize) {
        let digit = |entry: u64| ((entry >> shift) & ((1 << width) - 1)) as usize % (1 << DIGIT_BITS);
        let mut next = [0u32; 1 << DIGIT_BITS];
        entries.iter().for_each(|entry| next[digit(*entry)] += 1);
        next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for entry in entries.iter() {
            let slot = &mut next[digit(*entry)];
            sorted[*slot as usize] = *entry;
            *slot += 1;
        }
        std::mem::swap(entries, &mut sorted);
    }
}

/// A key column whose values are in the order of their words, or of their bytes.
enum Key {
    Words(Vec<u64>),
    Bytes(BinaryArray),
}

impl Key {
    fn new(column: &ArrayRef) -> Result<Key> {
        let alone = std::slice::from_ref(column);
        Ok(match (pack(alone), Cells::new(column).values) {
            (Some((words, _)), _) => Key::Words(words),
            (_, Values::Bytes(bytes)) if column.null_count() == 0 => Key::Bytes(bytes),
            _ => {
                let converter = RowConverter::new(vec![SortField::new(column.data_type().clone())])?;
                Key::Bytes(converter.convert_columns(alone)?.try_into_binary()?)
            }
        })
    }
}

/// Sorts by a word of the first column, and then each range of ties by the next word.
fn sort_by_words(keys: &[Key], rows: usize) -> Groups {
    let mut entries: Vec<(u64, u32)> = (0..rows as u32).map(|row| (0, row)).collect();
    let mut starts_group = vec![false; rows];
    // Each range of ties, with the column and the byte in it from which they may differ.
    let mut unsorted = Vec::from_iter((rows > 1).then_some((0..rows, 0, 0)));
    while let Some((range, column, known)) = unsorted.pop() {
        let (mut start, entries) = (range.start, &mut entries[range]);
        let taken = match &keys[column] {
            Key::Bytes(values) => Some(next_words(values, entries, known)),
            Key::Words(words) => {
                entries.iter_mut().for_each(|(word, row)| *word = words[*row as usize]);
                None
            }
        };
        entries.sort_by_key(|(word, _)| *word);
        for ties in entries.chunk_by(|a, b| a.0 == b.0) {
            starts_group[start] = true;
            let goes_on = taken.filter(|_| usize::from(ties[0].0 as u8) > WORD_BYTES);
            let (column, known) = goes_on.map_or((column + 1, 0), |taken| (column, taken));
            if ties.len() > 1 && column < keys.len() {
                unsorted.push((start..start + ties.len(), column, known));
            }
            start += ties.len();
        }
    }
    Groups::new(entries.iter().map(|(_, row)| *row).collect(), |at| starts_group[at])
}

/// Gives each entry the bytes after the prefix that all share, above a byte that counts those left, up to one more
/// than fit. The first `known` are the same. Returns where the words end.
fn next_words(values: &BinaryArray, entries: &mut [(u64, u32)], known: usize) -> usize {
    let mut shared = &values.value(entries[0].1 as usize)[known..];
    for (_, row) in &entries[1..] {
        let other = &values.value(*row as usize)[known..];
        if shared.is_empty() {
            break;
        } else if !other.starts_with(shared) {
            shared = &shared[..shared.iter().zip(other).take_while(|(a, b)| a == b).count()];
        }
    }
    let common = known + shared.len();
    for (word, row) in entries {
        let rest = &values.value(*row as usize)[common..];
        let padded = || rest.iter().rev().fold(0, |word, byte| word >> 8 | u64::from(*byte) << 56);
        let bytes = rest.first_chunk().map_or_else(padded, |bytes| u64::from_be_bytes(*bytes));
        *word = bytes & !0xff | rest.len().min(WORD_BYTES + 1) as u64;
    }
    common + WORD_BYTES
}

#[cfg(test)]
mod tests {
    use std::hash::BuildHasher;

    use super::*;
    use crate::types::{Datum, Kind, to_array};

    #[test]
    fn agrees_with_a_comparison_sort_on_every_path() {
        let random = |seed: (usize, usize)| foldhash::quality::FixedState::default().hash_one(seed);
        let small = |bits: u64| Datum::Int((bits % 900) as i128 - 450);
        let wide = |bits: u64| Datum::Int(((bits % 700).wrapping_mul(0x9e37_79b9_7f4a_7c15) as i64).into());
        let text =
            |bits: u64| Datum::text(format!("{}{}", "a\0".repeat(bits as usize % 23), "é".repeat(bits as usize % 7)));
        let (int, long, string): (&dyn Fn(u64) -> Datum<'static>, _, _) = (&small, &wide, &text);
        let (int, long, string) = ((Kind::Int, int), (Kind::BigInt, long as _), (Kind::STRING, string as _));
        let nullable = |bits: u64| if bits.is_multiple_of(5) { Datum::Null } else { text(bits) };
        let nullable = (Kind::STRING, &nullable as _);
        let several = [vec![&int, &int], vec![&long, &int], vec![&int, &string], vec![&string, &nullable, &int]];
        for columns in [vec![&int], vec![&long], vec![&string]].into_iter().chain(several) {
            for rows in [0, 1, 50, 5000] {
                let value = |row: usize, column: usize| columns[column].1(random((row, column)));
                let key = |row: &u32| (0..columns.len()).map(|column| value(*row as usize, column)).collect::<Vec<_>>();
                let array =
                    |column: usize| to_array(&columns[column].0, (0..rows).map(|row| value(row, column))).unwrap();
                let mut expected: Vec<u32> = (0..rows as u32).collect();
                expected.sort_by_cached_key(key);
                let groups = sort(&(0..columns.len()).map(array).collect::<Vec<_>>()).unwrap();
                assert!(groups.iter().eq(expected.chunk_by(|a, b| key(a) == key(b))));
            }
        }
    }
}
