//! Parquet's runs of repeated and of bit-packed numbers, which hold a page's NULLs and its dictionary indexes.

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;
use prost::encoding::{decode_varint, encode_varint};

use crate::error::Result;

pub fn put_repeated(out: &mut Vec<u8>, value: u16, width: usize, count: usize) {
    encode_varint((count as u64) << 1, out);
    out.extend(&value.to_le_bytes()[..width.div_ceil(8)]);
}

/// A bitmap is already packed at a width of 1.
pub fn put_bits(out: &mut Vec<u8>, bits: &[u8]) {
    encode_varint((bits.len() as u64) << 1 | 1, out);
    out.extend(bits);
}

pub fn put_packed(out: &mut Vec<u8>, values: &[u16], width: usize) {
    encode_varint((values.len().div_ceil(8) as u64) << 1 | 1, out);
    let half = |values: &[u16]| values.iter().rev().fold(0u64, |word, value| word << width | u64::from(*value));
    let (groups, rest) = values.as_chunks::<8>();
    let last = (!rest.is_empty()).then(|| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)));
    for group in groups.iter().chain(&last) {
        let end = out.len() + width;
        out.extend_from_slice(
            &(u128::from(half(&group[..4])) | u128::from(half(&group[4..])) << (4 * width)).to_le_bytes(),
        );
        out.truncate(end);
    }
}

enum Run<'a> {
    Repeated(u32),
    Packed(&'a [u8]),
}

/// Visits the runs that hold the first `count` values, each with its share of them.
fn runs<'a>(mut bytes: &'a [u8], width: usize, mut count: usize, mut visit: impl FnMut(Run<'a>, usize)) -> Result<()> {
    let short = || err!(Corrupt, "a page has fewer values than it says");
    ensure!(width <= 32, Corrupt, "a page has values of {width} bits");
    while count > 0 {
        let header = decode_varint(&mut bytes).map_err(|_| short())?;
        let length = usize::try_from(header >> 1).unwrap_or(usize::MAX);
        let (run, values) = if header & 1 == 0 {
            let value = bytes.split_off(..width.div_ceil(8)).ok_or_else(short)?;
            (Run::Repeated(value.iter().rev().fold(0, |word, byte| word << 8 | u32::from(*byte))), length.min(count))
        } else {
            // The last group need not be padded.
            let values = length.saturating_mul(8).min(count);
            (Run::Packed(bytes.split_off(..(values * width).div_ceil(8)).ok_or_else(short)?), values)
        };
        visit(run, values);
        count -= values;
    }
    Ok(())
}

/// Values of one bit. `None` if all are set.
pub fn bits(bytes: &[u8], count: usize) -> Result<Option<BooleanBuffer>> {
    let mut bits = BooleanBufferBuilder::new(0);
    runs(bytes, 1, count, |run, values| match run {
        Run::Repeated(value) => bits.append_n(values, value != 0),
        Run::Packed(packed) => bits.append_packed_range(0..values, packed),
    })?;
    Ok(Some(bits.finish()).filter(|bits| bits.count_set_bits() < count))
}

pub fn numbers(bytes: &[u8], width: usize, count: usize) -> Result<Vec<u32>> {
    let (mut numbers, mut padded) = (Vec::with_capacity(count.min(1 << 20)), Vec::new());
    runs(bytes, width, count, |run, values| match run {
        Run::Repeated(value) => numbers.resize(numbers.len() + values, value),
        Run::Packed(packed) => {
            padded.clear();
            padded.extend_from_slice(packed);
            padded.extend([0; 8]);
            let (padded, mask) = (&padded[..], (1u64 << width) - 1);
            let word = |bit: usize| padded[bit / 8..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word));
            numbers.extend((0..values).map(|at| (word(at * width) >> (at * width % 8) & mask) as u32));
        }
    })?;
    Ok(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packs_as_the_specification_shows() {
        let mut out = Vec::new();
        put_packed(&mut out, &[0, 1, 2, 3, 4, 5, 6, 7], 3);
        assert_eq!(out, [3, 0b1000_1000, 0b1100_0110, 0b1111_1010]);
    }

    #[test]
    fn reads_back_runs_of_every_width() {
        for width in 1..=16 {
            let values = Vec::from_iter((0..21u32).map(|at| (at * 40_503 % (1 << width)) as u16));
            let mut out = Vec::new();
            put_repeated(&mut out, values[5], width, 3);
            put_packed(&mut out, &values, width);
            let expected = Vec::from_iter([values[5]; 3].iter().chain(&values).map(|value| u32::from(*value)));
            assert_eq!(numbers(&out, width, 24).unwrap(), expected);
            assert!(numbers(&out, width, 28).is_err());
        }
    }
}
