//! `rbm32` and `rbm64`: the union of serialized Roaring bitmaps. A value that meets no other keeps its bytes.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BinaryBuilder};
use roaring::{RoaringBitmap, RoaringTreemap};

use super::aggregate::{Aggregate, either, run};
use super::{Source, bitmap64};
use crate::error::Result;

#[derive(Clone, Copy)]
pub enum Width {
    Bits32,
    Bits64,
}

impl Width {
    pub fn decode(self, bytes: &[u8]) -> Result<RoaringTreemap> {
        let (bitmap, name) = match self {
            Width::Bits32 => {
                let low = RoaringBitmap::deserialize_from(bytes).ok();
                (low.map(|low| RoaringTreemap::from_bitmaps([(0, low)])), "RoaringBitmap")
            }
            Width::Bits64 => (bitmap64::decode(bytes), "Roaring64Bitmap"),
        };
        bitmap.ok_or_else(|| err!(Invalid, "a value is not a serialized {name}"))
    }

    fn encode(self, bitmap: &RoaringTreemap) -> Result<Vec<u8>> {
        let Width::Bits32 = self else { return Ok(bitmap64::encode(bitmap)) };
        let (mut low, mut bytes) =
            (bitmap.bitmaps().next().map(|(_, low)| low.clone()).unwrap_or_default(), Vec::new());
        low.optimize();
        low.serialize_into(&mut bytes)?;
        Ok(bytes)
    }
}

enum Bitmap<'a> {
    Stored(&'a [u8]),
    United(RoaringTreemap),
}

struct Union<'a> {
    values: &'a BinaryArray,
    width: Width,
}

impl<'a> Aggregate for Union<'a> {
    type Value = Bitmap<'a>;

    fn read(&self, version: usize) -> Result<Self::Value> {
        Ok(Bitmap::Stored(self.values.value(version)))
    }

    fn add(&mut self, held: Option<Self::Value>, new: Option<Self::Value>) -> Result<Option<Self::Value>> {
        let decoded = |bitmap| match bitmap {
            Bitmap::Stored(bytes) => self.width.decode(bytes),
            Bitmap::United(bitmap) => Ok(bitmap),
        };
        either(held, new, |held, new| Ok(Some(Bitmap::United(decoded(held)? | decoded(new)?))))
    }
}

pub fn fold(source: &Source<'_>, width: Width) -> Result<ArrayRef> {
    let (array, mut results) = (source.values()?, BinaryBuilder::new());
    run(source, array.nulls(), Union { values: array.as_binary(), width }, |bitmap| {
        match bitmap {
            Some(Bitmap::Stored(bytes)) => results.append_value(bytes),
            Some(Bitmap::United(bitmap)) => results.append_value(width.encode(&bitmap)?),
            None => results.append_null(),
        }
        Ok(())
    })?;
    Ok(Arc::new(results.finish()))
}
