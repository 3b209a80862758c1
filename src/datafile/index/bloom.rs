//! A bloom filter: the number of probes, then the bits.

use twox_hash::XxHash64;

use crate::error::Result;
use crate::format::Input;
use crate::types::{Datum, Kind};

/// Whether the column is sure to hold none of the values.
pub fn holds_none(index: &[u8], of: &Kind, values: &[Datum<'_>]) -> Result<bool> {
    let mut input = Input(index);
    let (probes, bits) = (input.signed(4)? as i32, input.0);
    ensure!(!bits.is_empty() && probes < 1 << 12, Corrupt, "a bloom filter has no bits or too many probes");
    let may_hold = |hash: i64| {
        (1..=probes).all(|probe| {
            let combined = (hash as i32).wrapping_add(probe.wrapping_mul((hash >> 32) as i32));
            let bit = (combined ^ combined >> 31) as usize % (8 * bits.len());
            bits[bit / 8] >> (bit % 8) & 1 == 1
        })
    };
    let float_bits =
        |float: f64| if *of == Kind::Float { ((float as f32).to_bits() as i32).into() } else { float.to_bits() as i64 };
    Ok(!values.iter().any(|value| match value {
        Datum::Bytes(bytes) => may_hold(XxHash64::oneshot(0, bytes) as i64),
        Datum::Int(int) => may_hold(mix(int.div_euclid(super::unit(of)) as i64)),
        // The two zeros are equal and hash apart.
        Datum::Float(0.0) => [0.0, -0.0].into_iter().any(|zero| may_hold(mix(float_bits(zero)))),
        Datum::Float(float) => float.is_nan() || may_hold(mix(float_bits(*float))),
        Datum::Null => true,
    }))
}

/// Thomas Wang's 64-bit hash, with shifts that keep the sign.
fn mix(key: i64) -> i64 {
    let first = (key << 21).wrapping_sub(key).wrapping_sub(1);
    [(24, 265), (14, 21), (28, (1 << 31) + 1)]
        .iter()
        .fold(first, |key, (shift, factor)| (key ^ key >> shift).wrapping_mul(*factor))
}
