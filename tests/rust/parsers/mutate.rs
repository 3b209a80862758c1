//! Damages bytes as disks, networks and buggy writers do.

use std::ops::Range;

use fastrand::Rng;

/// Extreme integers and lengths in plain binary, and as Avro's varints.
pub const BINARY: &[&[u8]] = &[
    b"\x00\x00\x00\x00",
    b"\xff\xff\xff\xff",
    b"\x7f\xff\xff\xff",
    b"\xff\xff\xff\x7f",
    b"\x80\x00\x00\x00",
    b"\xff\xff\xff\xff\xff\xff\xff\x7f",
    b"\x01",
    b"\xfe\xff\xff\xff\x0f",
    b"\xff\xff\xff\xff\x0f",
    b"\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01",
    b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
];

pub const MESSAGE_PACK: &[&[u8]] = &[
    b"\xff",
    b"\x00",
    b"\xc0",
    b"\x90",
    b"\xa0",
    b"\xc4\x00",
    b"\xd2\x7f\xff\xff\xff",
    b"\xd2\x80\x00\x00\x00",
    b"\xd3\x7f\xff\xff\xff\xff\xff\xff\xff",
    b"\xd3\x80\x00\x00\x00\x00\x00\x00\x00",
    b"\xdd\xff\xff\xff\xff",
    b"\xdf\xff\xff\xff\xff",
    b"\xc6\xff\xff\xff\xff",
    b"\x91\x91\x91\x91\x91\x91\x91\x91",
];

pub const JSON: &[&[u8]] = &[
    b"-1",
    b"0",
    b"9223372036854775807",
    b"-9223372036854775808",
    b"1e999",
    b"null",
    b"\"\"",
    b"[[[[[[[[",
    b"{\"a\":",
    b"\\u0000",
    b"../",
];

pub const SQL: &[&[u8]] = &[
    b" AND ",
    b" OR ",
    b" NOT ",
    b" IN (",
    b" IS NULL",
    b" BETWEEN ",
    b" LIKE '%_'",
    b" ESCAPE '\\'",
    b" NULL ",
    b"((((",
    b"))",
    b"'",
    b"`",
    b"-",
    b"1e-999999999",
    b"1e999999999",
    b"99999999999999999999999999999999999999999",
    b" TIMESTAMP '+999999-12-31 23:59:59.9999999999'",
    b" CAST(",
    b" CASE WHEN ",
    b"X'ff'",
    "\u{10ffff}".as_bytes(),
];

/// Makes one change that starts within `at` and keeps the length.
pub fn in_place(rng: &mut Rng, bytes: &mut [u8], at: Range<usize>, tokens: &[&[u8]]) {
    let target = &mut bytes[rng.usize(at.clone())..at.end];
    match rng.u8(..3) {
        0 => target[0] ^= 1 << rng.u8(..8),
        1 => target[0] = rng.u8(..),
        _ => target.iter_mut().zip(tokens[rng.usize(..tokens.len())]).for_each(|(byte, new)| *byte = *new),
    }
}

/// Makes one change of any kind, at `from` or later.
pub fn anyhow(rng: &mut Rng, bytes: &mut Vec<u8>, from: usize, tokens: &[&[u8]]) {
    let Some(at) = rng.choice(from..bytes.len()) else { return };
    let (end, length) = ((at + rng.usize(1..20)).min(bytes.len()), bytes.len());
    let token = tokens[rng.usize(..tokens.len())].iter().copied();
    match rng.u8(..16) {
        0 => bytes.truncate(at),
        1 => drop(bytes.drain(at..end)),
        2 => drop(bytes.splice(at..at, bytes[at..end].repeat(1 << rng.u8(..8)))),
        3..5 => drop(bytes.splice(at..at, token)),
        5..8 => drop(bytes.splice(at..=at, token)),
        _ => in_place(rng, bytes, from..length, tokens),
    }
}

/// Makes a few changes.
pub fn several(rng: &mut Rng, bytes: &[u8], from: usize, tokens: &[&[u8]]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    (0..[1, 1, 1, 2, 2, 5][rng.usize(..6)]).for_each(|_| anyhow(rng, &mut bytes, from, tokens));
    bytes
}
