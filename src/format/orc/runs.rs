//! ORC's run-length encodings of bits, bytes and integers.

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;

use super::stream::{Positions, Stream};
use crate::error::Result;
use crate::format::input::Input;

/// More than the bytes of any run: 512 values of 64 bits, with a header and patches.
const RUN_BYTES: usize = 4608;
const LONGEST_RUN: usize = 512;
/// The widths in bits that the codes from 24 on stand for.
const WIDE: [usize; 8] = [26, 28, 30, 32, 40, 48, 56, 64];

#[derive(Clone, Copy)]
pub enum Encoding {
    Bytes,
    Version1,
    Version2,
}

pub struct Integers {
    stream: Stream,
    encoding: Encoding,
    signed: bool,
    /// The unread end of the last run.
    left: Vec<i64>,
}

impl Integers {
    pub fn new(stream: Stream, encoding: Encoding, signed: bool) -> Integers {
        Integers { stream, encoding, signed, left: Vec::new() }
    }

    pub fn read(&mut self, count: usize) -> Result<Vec<i64>> {
        // A corrupt count must not size the buffer.
        let mut out = Vec::with_capacity(count.min(1 << 16) + LONGEST_RUN);
        out.append(&mut self.left);
        let (encoding, signed) = (self.encoding, self.signed);
        while out.len() < count {
            self.stream.parse(RUN_BYTES, |input| match encoding {
                Encoding::Bytes => simple_run(input, &mut out, false, |input| Ok((input.byte()? as i8).into())),
                Encoding::Version1 => simple_run(input, &mut out, true, |input| varint(input, signed)),
                Encoding::Version2 => packed_run(input, &mut out, signed),
            })?;
        }
        self.left.extend(out.drain(count..));
        Ok(out)
    }

    pub fn seek(&mut self, to: &mut Positions<'_>) -> Result<()> {
        self.left.clear();
        self.stream.seek(to)?;
        self.read(to.take()?).map(drop)
    }
}

pub struct Bits {
    bytes: Integers,
    left: BooleanBuffer,
}

impl Bits {
    pub fn new(stream: Stream) -> Bits {
        Bits { bytes: Integers::new(stream, Encoding::Bytes, false), left: BooleanBuffer::new_unset(0) }
    }

    pub fn read(&mut self, count: usize) -> Result<BooleanBuffer> {
        let bytes = self.bytes.read(count.saturating_sub(self.left.len()).div_ceil(8))?;
        let bytes = Vec::from_iter(bytes.iter().map(|byte| (*byte as u8).reverse_bits()));
        let mut bits = BooleanBufferBuilder::new(count + 8);
        bits.append_buffer(&self.left);
        bits.append_packed_range(0..8 * bytes.len(), &bytes);
        let bits = bits.finish();
        self.left = bits.slice(count, bits.len() - count);
        Ok(bits.slice(0, count))
    }

    pub fn seek(&mut self, to: &mut Positions<'_>) -> Result<()> {
        self.left = BooleanBuffer::new_unset(0);
        self.bytes.seek(to)?;
        self.read(to.take()?).map(drop)
    }
}

fn varint(input: &mut Input<'_>, signed: bool) -> Result<i64> {
    Ok(if signed { input.zigzag()? as i64 } else { input.varint()? as i64 })
}

fn progression(out: &mut Vec<i64>, first: i64, step: i64, count: usize) {
    out.extend((0..count as i64).map(|index| first.wrapping_add(index.wrapping_mul(step))));
}

/// Either a list of values, or a first value with a count and perhaps a step.
fn simple_run(
    input: &mut Input<'_>,
    out: &mut Vec<i64>,
    has_step: bool,
    value: impl Fn(&mut Input<'_>) -> Result<i64>,
) -> Result<()> {
    let header = input.signed(1)?;
    if header < 0 {
        return (header..0).try_for_each(|_| value(input).map(|value| out.push(value)));
    }
    let step = if has_step { input.signed(1)? } else { 0 };
    value(input).map(|first| progression(out, first, step, header as usize + 3))
}

fn width_of(code: u8) -> usize {
    let code = usize::from(code & 0x1f);
    if code < 24 { code + 1 } else { WIDE[code - 24] }
}

fn packed_run(input: &mut Input<'_>, out: &mut Vec<i64>, signed: bool) -> Result<()> {
    let with_sign = move |value: u64| if signed { (value >> 1) as i64 ^ -((value & 1) as i64) } else { value as i64 };
    let header = input.byte()?;
    if header >> 6 == 0 {
        let repeated = with_sign(input.unsigned(usize::from(header >> 3) + 1)?);
        out.resize(out.len() + usize::from(header & 7) + 3, repeated);
        return Ok(());
    }
    let (width, count) = (width_of(header >> 1), (usize::from(header & 1) << 8 | usize::from(input.byte()?)) + 1);
    match header >> 6 {
        1 => unpack(input, out, width, count, with_sign),
        2 => patched_run(input, out, width, count),
        _ => {
            let (first, step) = (varint(input, signed)?, varint(input, true)?);
            let listed = if width == 1 { 0 } else { count.saturating_sub(2) };
            progression(out, first, step, count - listed);
            let (mut last, direction) = (first.wrapping_add(step), if step < 0 { -1 } else { 1 });
            unpack(input, out, width, listed, |distance| {
                last = last.wrapping_add((distance as i64).wrapping_mul(direction));
                last
            })
        }
    }
}

/// Distances from a base, of which the few large ones have their upper bits in a list at the end.
fn patched_run(input: &mut Input<'_>, out: &mut Vec<i64>, width: usize, count: usize) -> Result<()> {
    let (third, fourth) = (input.byte()?, input.byte()?);
    let (base_bytes, patch_width) = (usize::from(third >> 5) + 1, width_of(third));
    let (base, sign) = (input.unsigned(base_bytes)?, 1 << (8 * base_bytes - 1));
    let base = if base & sign == 0 { base as i64 } else { -((base ^ sign) as i64) };
    let entry_bits = patch_width + usize::from(fourth >> 5) + 1;
    let entry_width = (0..32).map(width_of).find(|width| *width >= entry_bits);
    let invalid = || err!(Corrupt, "a run of integers has an invalid patch");

    let (mut at, mut patches) = (out.len(), Vec::new());
    unpack(input, out, width, count, |distance| base.wrapping_add(distance as i64))?;
    unpack(input, &mut patches, entry_width.ok_or_else(invalid)?, usize::from(fourth & 0x1f), |entry| entry as i64)?;
    for entry in patches {
        at += (entry as u64 >> patch_width) as usize;
        let upper_bits = (entry as u64 & ((1 << patch_width) - 1)).unbounded_shl(width as u32);
        let value = out.get_mut(at).ok_or_else(invalid)?;
        *value = value.wrapping_add(upper_bits as i64);
    }
    Ok(())
}

/// Each value is cut from the eight bytes that start with its first. No width lies between 56 and 64, so they hold it.
#[inline(always)]
fn unpack(
    input: &mut Input<'_>,
    out: &mut Vec<i64>,
    width: usize,
    count: usize,
    mut map: impl FnMut(u64) -> i64,
) -> Result<()> {
    let ahead = input.0;
    let packed = input.take((width * count).div_ceil(8))?;
    let bytes = if ahead.len() >= packed.len() + 8 { ahead } else { &[packed, &[0; 8]].concat() };
    out.extend((0..count).map(|index| {
        let bit = index * width;
        let word = bytes[bit / 8..].first_chunk().map_or(0, |word| u64::from_be_bytes(*word));
        map(word << (bit % 8) >> (64 - width))
    }));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(bytes: &[u8]) -> Result<Vec<i64>> {
        let mut out = Vec::new();
        packed_run(&mut Input(bytes), &mut out, false).map(|()| out)
    }

    #[test]
    fn the_specifications_examples_decode_and_no_cut_of_them_does() {
        let patched = hex::decode("8e132b2107d01e00147028323c46505a646e78828c96a0aab4befce8").unwrap();
        let outlier = [2030, 2000, 2020, 1_000_000].into_iter().chain((2040..2200).step_by(10));
        for (bytes, values) in [
            (vec![0x0a, 0x27, 0x10], vec![10000; 5]),
            (hex::decode("5e035ca1ab1edeadbeef").unwrap(), vec![23713, 43806, 57005, 48879]),
            (patched, outlier.collect()),
            (hex::decode("c609020222424246").unwrap(), vec![2, 3, 5, 7, 11, 13, 17, 19, 23, 29]),
        ] {
            assert_eq!(decoded(&bytes).unwrap(), values);
            assert!((0..bytes.len()).all(|end| decoded(&bytes[..end]).is_err()));
        }
    }
}
