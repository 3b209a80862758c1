//! The bytes of Java's `Roaring64Bitmap`, which are not Roaring's portable format.
//!
//! After a byte that tells an empty bitmap comes a radix tree over the upper 48 bits, in preorder. Each leaf has its
//! whole key and the place of a container, in the list that follows, which holds the lower 16 bits.

use bytes::{Buf, BufMut};
use roaring::RoaringTreemap;

const KEY_BYTES: usize = 6;
/// For each type of inner node, the most children that it has and the size of its index of them.
const INNER: [(usize, usize); 4] = [(4, 4), (16, 16), (48, 256), (256, 32)];
const LEAF: u8 = 4;
const RUNS: u8 = 0;
const BITS: u8 = 1;
const ARRAY: u8 = 2;
const ARRAY_MOST: usize = 4096;
const BITS_BYTES: usize = 8192;
const UNTRIMMED: u8 = 0xfe;

pub fn decode(mut bytes: &[u8]) -> Option<RoaringTreemap> {
    let mut bitmap = RoaringTreemap::new();
    if bytes.try_get_u8().ok()? == 0 {
        return Some(bitmap);
    }
    bytes.try_get_u64_le().ok()?;
    let (mut leaves, mut unread) = (foldhash::HashMap::default(), 1usize);
    while unread > 0 {
        let (node, children) = (bytes.try_get_u8().ok()?, bytes.try_get_u16_le().ok()?);
        let prefix = bytes.try_get_u8().ok()?;
        bytes.split_off(..prefix.into())?;
        unread -= 1;
        if node == LEAF {
            let key = bytes.try_get_uint(KEY_BYTES).ok()?;
            leaves.insert(bytes.try_get_u64_le().ok()?, key << 16);
        } else {
            bytes.split_off(..INNER.get(usize::from(node))?.1)?;
            unread += usize::from(children);
        }
    }
    for list in 0..u64::from(bytes.try_get_u32_le().ok()?) {
        bytes.try_get_u8().ok()?;
        for place in 0..u64::from(bytes.try_get_u32_le().ok()?) {
            if bytes.try_get_u8().ok()? != 0 {
                let lows = decode_container(&mut bytes)?;
                if let Some(high) = leaves.remove(&(list << 32 | place)) {
                    bitmap.extend(lows.into_iter().map(|low| high | u64::from(low)));
                }
            }
        }
    }
    (leaves.is_empty() && bytes.len() >= 16).then_some(bitmap)
}

fn decode_container(bytes: &mut &[u8]) -> Option<Vec<u16>> {
    let (form, count) = (bytes.try_get_u8().ok()?, bytes.try_get_u32_le().ok()?);
    match form {
        ARRAY => (0..count).map(|_| bytes.try_get_u16_le().ok()).collect(),
        BITS => {
            let bits = bytes.split_off(..BITS_BYTES)?;
            Some((0..=u16::MAX).filter(|low| bits[usize::from(low / 8)] >> (low % 8) & 1 == 1).collect())
        }
        RUNS => {
            let mut lows = Vec::new();
            for _ in 0..bytes.try_get_u16_le().ok()? {
                let start = bytes.try_get_u16_le().ok().filter(|start| lows.last() < Some(start))?;
                lows.extend(start..=start.checked_add(bytes.try_get_u16_le().ok()?)?);
            }
            Some(lows)
        }
        _ => None,
    }
}

pub fn encode(bitmap: &RoaringTreemap) -> Vec<u8> {
    if bitmap.is_empty() {
        return vec![0];
    }
    let (mut leaves, mut containers, mut values) = (Vec::new(), Vec::new(), bitmap.iter().peekable());
    while let Some(&first) = values.peek() {
        let lows = std::iter::from_fn(|| values.next_if(|value| value >> 16 == first >> 16));
        encode_container(&Vec::from_iter(lows.map(|value| value as u16)), &mut containers);
        leaves.push((first.to_be_bytes(), leaves.len() as u64));
    }
    let (mut out, count) = (vec![1], leaves.len() as u32);
    out.put_u64_le(count.into());
    encode_node(&leaves, 0, &mut out);
    out.put_u32_le(1);
    out.put_u8(UNTRIMMED);
    out.put_u32_le(count);
    out.extend(containers);
    // The number of containers, and the list and the place of the last.
    out.put_u64_le(count.into());
    out.put_u32_le(0);
    out.put_u32_le(count - 1);
    out
}

/// `leaves` are sorted keys that agree in their first `depth` bytes, with the places of their containers.
fn encode_node(leaves: &[([u8; 8], u64)], depth: usize, out: &mut Vec<u8>) {
    let ((first, place), (last, _)) = (leaves[0], leaves[leaves.len() - 1]);
    let Some(fork) = (depth..KEY_BYTES).find(|at| first[*at] != last[*at]) else {
        out.extend([LEAF, 0, 0, 0]);
        out.extend(&first[..KEY_BYTES]);
        return out.put_u64_le(place);
    };
    let children = Vec::from_iter(leaves.chunk_by(|a, b| a.0[fork] == b.0[fork]));
    let node = INNER.partition_point(|(most, _)| *most < children.len());
    out.put_u8(node as u8);
    out.put_u16_le(children.len() as u16);
    out.put_u8((fork - depth) as u8);
    out.extend(&first[depth..fork]);
    // The first three indexes are bytes packed into little-endian words from the top down.
    let mut index = vec![if node == 2 { 0xff } else { 0 }; INNER[node].1];
    for (child, byte) in children.iter().map(|child| child[0].0[fork]).enumerate() {
        match node {
            0 => index[child ^ 3] = byte,
            1 => index[child ^ 7] = byte,
            2 => index[usize::from(byte ^ 7)] = child as u8,
            _ => index[usize::from(byte / 8)] |= 1 << (byte % 8),
        }
    }
    out.extend(index);
    children.into_iter().for_each(|child| encode_node(child, fork + 1, out));
}

fn encode_container(lows: &[u16], out: &mut Vec<u8>) {
    let runs = Vec::from_iter(lows.chunk_by(|a, b| b - a == 1));
    let plain = if lows.len() <= ARRAY_MOST { ARRAY } else { BITS };
    let form = if 2 + 4 * runs.len() < BITS_BYTES.min(2 * lows.len()) { RUNS } else { plain };
    out.extend([1, form]);
    out.put_u32_le(lows.len() as u32);
    match form {
        ARRAY => lows.iter().for_each(|low| out.put_u16_le(*low)),
        RUNS => {
            out.put_u16_le(runs.len() as u16);
            runs.iter().flat_map(|run| [run[0], (run.len() - 1) as u16]).for_each(|word| out.put_u16_le(word));
        }
        _ => {
            let mut bits = [0u8; BITS_BYTES];
            lows.iter().for_each(|low| bits[usize::from(low / 8)] |= 1 << (low % 8));
            out.extend(bits);
        }
    }
}
