//! Paimon's BinaryRow, in which manifests hold partitions, keys and statistics, and whose hash chooses a bucket.
//!
//! A row is a header of null bits (after 8 bits for the row's kind), a slot of 8 bytes for each field, and then the
//! values that need more room, each padded to 8 bytes. Its stored form starts with the field count.

use arrow::array::ArrayRef;
use bytes::Bytes;

use super::text::NANOS_PER_MILLI;
use super::{Cells, Datum, Kind, Row, Values};
use crate::error::Result;

fn header_size(fields: usize) -> usize {
    (fields + 8).div_ceil(64) * 8
}

/// Encodes rows of one type, one after another, into a reused buffer.
pub struct Encoder<'a> {
    kinds: &'a [Kind],
    bytes: Vec<u8>,
}

impl<'a> Encoder<'a> {
    pub fn new(kinds: &'a [Kind]) -> Encoder<'a> {
        Encoder { kinds, bytes: Vec::new() }
    }

    #[inline]
    pub fn encode<'v>(&mut self, values: impl Iterator<Item = Datum<'v>>) -> &[u8] {
        let header = header_size(self.kinds.len());
        self.bytes.clear();
        self.bytes.resize(header + 8 * self.kinds.len(), 0);
        for (index, (kind, value)) in self.kinds.iter().zip(values).enumerate() {
            if value.is_null() {
                self.bytes[1 + index / 8] |= 1 << (index % 8);
            }
            let slot = self.slot(kind, &value);
            self.bytes[header + 8 * index..][..8].copy_from_slice(&slot.to_le_bytes());
        }
        &self.bytes
    }

    #[inline]
    fn slot(&mut self, kind: &Kind, value: &Datum<'_>) -> u64 {
        let int = value.int().unwrap_or(0);
        match (kind, value) {
            // Wide decimals and timestamps take their room even when NULL.
            (Kind::Decimal(19.., _), _) => {
                let length = if value.is_null() { 0 } else { big_endian_length(int) };
                self.append(&int.to_be_bytes()[16 - length..], 16) | length as u64
            }
            (Kind::Timestamp(4..) | Kind::Instant(4..), _) => {
                let millis = int.div_euclid(NANOS_PER_MILLI) as i64;
                self.append(&millis.to_le_bytes(), 8) | int.rem_euclid(NANOS_PER_MILLI) as u64
            }
            (Kind::Timestamp(_) | Kind::Instant(_), _) => int.div_euclid(NANOS_PER_MILLI) as u64,
            (Kind::TinyInt, _) => u64::from(int as u8),
            (Kind::SmallInt, _) => u64::from(int as u16),
            (Kind::Int | Kind::Date | Kind::Time(_), _) => u64::from(int as u32),
            (Kind::Float, Datum::Float(float)) => u64::from((*float as f32).to_bits()),
            (_, Datum::Float(float)) => float.to_bits(),
            (_, Datum::Bytes(bytes)) if bytes.len() < 8 => {
                let data = bytes.iter().rev().fold(0, |slot, byte| slot << 8 | u64::from(*byte));
                (0x80 | bytes.len() as u64) << 56 | data
            }
            (_, Datum::Bytes(bytes)) => self.append(bytes, bytes.len().next_multiple_of(8)) | bytes.len() as u64,
            _ => int as u64,
        }
    }

    /// Adds a value after the slots, and gives the upper half of its slot.
    fn append(&mut self, bytes: &[u8], room: usize) -> u64 {
        let offset = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize(offset + room, 0);
        (offset as u64) << 32
    }
}

/// The stored form of an encoded row of `fields` fields.
pub fn stored(fields: usize, encoded: &[u8]) -> Bytes {
    [&(fields as u32).to_be_bytes(), encoded].concat().into()
}

pub fn serialize(kinds: &[Kind], values: &[Datum<'_>]) -> Bytes {
    stored(kinds.len(), Encoder::new(kinds).encode(values.iter().cloned()))
}

/// The number of fields in a stored row.
pub fn field_count(stored: &[u8]) -> usize {
    stored.first_chunk().map_or(0, |count| u32::from_be_bytes(*count) as usize)
}

/// One field of a stored row. A nested one reads as NULL.
pub fn field<'a>(stored: &'a [u8], index: usize, kind: &Kind) -> Result<Datum<'a>> {
    let read = || {
        let (fields, row) = (field_count(stored), stored.get(4..)?);
        let at = header_size(fields) + 8 * index;
        let slot = u64::from_le_bytes(*row.get(at..).filter(|_| index < fields)?.first_chunk()?);
        if row[1 + index / 8] & 1 << (index % 8) != 0 || kind.is_nested() {
            return Some(Datum::Null);
        }
        let (tail, low) = (row.get((slot >> 32) as usize..), slot as u32 as usize);
        Some(match kind {
            Kind::Boolean | Kind::TinyInt => Datum::Int((slot as i8).into()),
            Kind::SmallInt => Datum::Int((slot as i16).into()),
            Kind::Int | Kind::Date | Kind::Time(_) => Datum::Int((slot as i32).into()),
            Kind::Float => Datum::Float(f32::from_bits(slot as u32).into()),
            Kind::Double => Datum::Float(f64::from_bits(slot)),
            Kind::Decimal(19.., _) => Datum::Int(from_big_endian(tail?.get(..low)?)?),
            Kind::BigInt | Kind::Decimal(..) => Datum::Int((slot as i64).into()),
            Kind::Timestamp(4..) | Kind::Instant(4..) => {
                Datum::Int(i128::from(i64::from_le_bytes(*tail?.first_chunk()?)) * NANOS_PER_MILLI + low as i128)
            }
            Kind::Timestamp(_) | Kind::Instant(_) => Datum::Int(i128::from(slot as i64) * NANOS_PER_MILLI),
            _ if slot >> 63 == 1 => Datum::Bytes(row[at..at + 7].get(..(slot >> 56) as usize & 0x7f)?.into()),
            _ => Datum::Bytes(tail?.get(..low)?.into()),
        })
    };
    read().ok_or_else(|| err!(Corrupt, "a stored row has no {kind} as field {index}"))
}

/// The fewest bytes that hold an integer in two's complement.
pub fn big_endian_length(int: i128) -> usize {
    (136 - (int ^ (int >> 127)).leading_zeros() as usize) / 8
}

/// A two's complement integer of 1 to 16 bytes.
pub fn from_big_endian(bytes: &[u8]) -> Option<i128> {
    let (first, rest) = bytes.split_first().filter(|_| bytes.len() <= 16)?;
    Some(rest.iter().fold(i128::from(*first as i8), |value, byte| value << 8 | i128::from(*byte)))
}

pub fn deserialize(stored: &[u8], kinds: &[Kind]) -> Result<Row> {
    kinds.iter().enumerate().map(|(index, kind)| Ok(field(stored, index, kind)?.into_owned())).collect()
}

/// MurmurHash3 (x86, 32 bits, seed 42) of whole words. It is written out so that a loop over keys vectorizes.
#[inline(always)]
fn murmur(words: impl ExactSizeIterator<Item = u32>) -> i32 {
    let length = 4 * words.len() as u32;
    let mut hash = words.fold(42u32, |hash, word| {
        let word = word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
        (hash ^ word).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
    }) ^ length;
    hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
    hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    (hash ^ hash >> 16) as i32
}

/// The hash of an encoded row.
pub fn hash(encoded: &[u8]) -> i32 {
    murmur(encoded.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)))
}

/// The hash of each of `rows` rows.
pub fn hash_columns(kinds: &[Kind], columns: &[ArrayRef], rows: usize) -> Vec<i32> {
    let cells: Vec<_> = columns.iter().map(Cells::new).collect();
    let one_slot = |slot: u64| murmur([0, 0, slot as u32, (slot >> 32) as u32].into_iter());
    match cells.first().filter(|_| columns.len() == 1 && columns[0].null_count() == 0).map(|cells| &cells.values) {
        Some(Values::I32(values)) => values.iter().map(|value| one_slot(u64::from(*value as u32))).collect(),
        Some(Values::I64(values, _)) if kinds == [Kind::BigInt] => {
            values.iter().map(|value| one_slot(*value as u64)).collect()
        }
        _ => {
            let mut encoder = Encoder::new(kinds);
            (0..rows).map(|row| hash(encoder.encode(cells.iter().map(|cells| cells.get(row))))).collect()
        }
    }
}

/// The fixed bucket of a row with this hash.
pub fn bucket_of(hash: i32, buckets: i32) -> i32 {
    (hash.unsigned_abs() % buckets as u32) as i32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::to_array;

    #[test]
    fn every_cut_of_a_row_is_an_error_or_the_same_values() {
        let kinds = [Kind::STRING, Kind::Decimal(38, 2), Kind::Timestamp(9), Kind::SmallInt, Kind::BYTES, Kind::Int];
        let row = vec![
            Datum::text("a longer text"),
            Datum::Int(-129),
            Datum::Int(-1),
            Datum::Int(-2),
            Datum::text("ab"),
            Datum::Null,
        ];
        let stored = serialize(&kinds, &row);
        assert_eq!(deserialize(&stored, &kinds).unwrap(), row);
        for length in 0..stored.len() {
            assert!(deserialize(&stored[..length], &kinds).is_err(), "{length}");
        }
    }

    #[test]
    fn integer_keys_hash_as_their_rows_do() {
        for kind in [Kind::Int, Kind::BigInt, Kind::Date] {
            let (values, kinds) = ([-1, 0, 7, i32::MIN.into()].map(Datum::Int), [kind]);
            let by_row = values.clone().map(|value| hash(&serialize(&kinds, &[value])[4..]));
            assert_eq!(hash_columns(&kinds, &[to_array(&kinds[0], values.into_iter()).unwrap()], 4), by_row);
        }
    }
}
