//! The codecs of Parquet's pages, ORC's chunks and Avro's blocks.

use std::cell::RefCell;
use std::io::{Cursor, Read};

use crate::error::Result;

#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    None,
    Bzip2,
    Deflate,
    Lz4,
    Lzo,
    Snappy,
    Zstd,
}

thread_local! {
    static ZSTD: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
    /// With its level. Making one takes longer than compressing a small page.
    static ZSTD_OUT: RefCell<(Option<i32>, zstd::bulk::Compressor<'static>)> = RefCell::default();
}

impl Codec {
    /// Appends to `out`. `most` is a size that the result cannot exceed, if the format gives one.
    pub fn decompress(self, bytes: &[u8], most: Option<usize>, out: &mut Vec<u8>) -> Result<()> {
        let failed = |error: &dyn std::fmt::Display| err!(Corrupt, "a block does not decompress: {error}");
        match (self, most) {
            (Codec::None, _) => out.extend(bytes),
            (Codec::Bzip2, _) => drop(bzip2::bufread::BzDecoder::new(bytes).read_to_end(out)?),
            (Codec::Deflate, _) => drop(flate2::bufread::DeflateDecoder::new(bytes).read_to_end(out)?),
            (Codec::Lz4, most) => {
                out.extend(lz4_flex::decompress(bytes, most.unwrap_or(0)).map_err(|error| failed(&error))?)
            }
            (Codec::Lzo, _) => out.extend(lzokay_native::decompress_all(bytes, None).map_err(|error| failed(&error))?),
            (Codec::Snappy, _) => {
                out.extend(snap::raw::Decoder::new().decompress_vec(bytes).map_err(|error| failed(&error))?)
            }
            (Codec::Zstd, None) => zstd::stream::copy_decode(bytes, out)?,
            (Codec::Zstd, Some(most)) => {
                out.reserve(most);
                let end = out.len() as u64;
                let mut tail = Cursor::new(out);
                tail.set_position(end);
                ZSTD.with_borrow_mut(|zstd| zstd.decompress_to_buffer(bytes, &mut tail))?;
            }
        }
        Ok(())
    }

    pub fn compress(self, bytes: &[u8], zstd_level: i32) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        match self {
            Codec::None => out.extend(bytes),
            Codec::Bzip2 => drop(bzip2::bufread::BzEncoder::new(bytes, Default::default()).read_to_end(&mut out)?),
            Codec::Deflate => {
                flate2::bufread::DeflateEncoder::new(bytes, Default::default()).read_to_end(&mut out)?;
            }
            Codec::Snappy => out = snap::raw::Encoder::new().compress_vec(bytes).map_err(std::io::Error::from)?,
            Codec::Zstd => ZSTD_OUT.with_borrow_mut(|(level, zstd)| {
                if level.replace(zstd_level) != Some(zstd_level) {
                    zstd.set_compression_level(zstd_level)?;
                    // Every reader checks it, so damage is an error and not a wrong value.
                    zstd.include_checksum(true)?;
                }
                out = zstd.compress(bytes)?;
                out.shrink_to_fit();
                std::io::Result::Ok(())
            })?,
            Codec::Lz4 | Codec::Lzo => return Err(err!(Internal, "only ORC has this codec")),
        }
        Ok(out)
    }
}
