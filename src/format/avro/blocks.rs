//! The container: a header with the schema and the codec, then blocks of rows, each followed by the file's marker.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use bytes::Bytes;
use serde_avro_fast::Schema;
use serde_avro_fast::ser::SerializerConfig;
use uuid::Uuid;

use crate::error::Result;
use crate::format::codec::Codec;
use crate::format::input::{Input, Sequential};

const MAGIC: &[u8] = b"Obj\x01";
const MARKER_BYTES: usize = 16;
const CODECS: [(&str, Codec); 5] = [
    ("null", Codec::None),
    ("deflate", Codec::Deflate),
    ("snappy", Codec::Snappy),
    ("zstandard", Codec::Zstd),
    ("bzip2", Codec::Bzip2),
];

static METADATA: LazyLock<Schema> = LazyLock::new(|| constant(r#"{"type": "map", "values": "bytes"}"#));
static LONG: LazyLock<Schema> = LazyLock::new(|| constant(r#""long""#));

fn constant(json: &str) -> Schema {
    json.parse().expect("the schema is a constant")
}

/// A codec by Avro's name for it or by Paimon's.
pub fn codec(name: &str) -> Result<Codec> {
    let name = name.to_ascii_lowercase();
    let own_name = match name.as_str() {
        "zstd" => "zstandard",
        "none" | "uncompressed" => "null",
        other => other,
    };
    let known = CODECS.iter().find(|(known, _)| *known == own_name).map(|(_, codec)| *codec);
    known.ok_or_else(|| err!(Unsupported, "Forebay has no Avro codec for 'file.compression' = '{name:.100}'"))
}

pub struct Header {
    pub schema: String,
    pub codec: Codec,
    marker: Bytes,
}

impl Header {
    pub fn new(schema: String, codec: Codec) -> Header {
        Header { schema, codec, marker: Bytes::copy_from_slice(Uuid::new_v4().as_bytes()) }
    }

    pub fn read(file: &mut Sequential) -> Result<Header> {
        ensure!(file.take(MAGIC.len())? == MAGIC, Corrupt, "it does not start as an Avro file does");
        let mut ahead = 1;
        let (metadata, length): (BTreeMap<String, Bytes>, usize) = loop {
            let bytes = file.peek(ahead)?;
            let mut rest = &bytes[..];
            match serde_avro_fast::from_datum_reader(&mut rest, &METADATA) {
                Err(_) if bytes.len() < file.remaining() => ahead = 4 * bytes.len(),
                parsed => break (parsed?, bytes.len() - rest.len()),
            }
        };
        file.take(length)?;
        let text = |key: &str| metadata.get(key).map(|value| String::from_utf8_lossy(value).into_owned());
        Ok(Header {
            schema: text("avro.schema").unwrap_or_default(),
            codec: text("avro.codec").map_or(Ok(Codec::None), |name| codec(&name))?,
            marker: file.take(MARKER_BYTES)?,
        })
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        let codec = CODECS.iter().find(|(_, codec)| *codec == self.codec).map_or("", |(name, _)| name);
        let metadata = BTreeMap::from([("avro.schema", self.schema.as_str()), ("avro.codec", codec)]);
        let metadata = serde_avro_fast::to_datum_vec(&metadata, &mut SerializerConfig::new(&METADATA))?;
        Ok([MAGIC, &metadata, &self.marker].concat())
    }

    /// The number of rows in the next block, and its stored bytes.
    pub fn read_block(&self, file: &mut Sequential) -> Result<(usize, Bytes)> {
        let ahead = file.peek(20)?;
        let mut input = Input(&ahead);
        let (rows, length) = (input.zigzag()? as usize, input.zigzag()? as usize);
        file.take(ahead.len() - input.0.len())?;
        let stored = file.take(length)?;
        ensure!(file.take(MARKER_BYTES)? == self.marker, Corrupt, "a block does not end with the file's marker");
        Ok((rows, stored))
    }

    pub fn decompress(&self, stored: &[u8]) -> Result<Vec<u8>> {
        let checked = stored.split_last_chunk().filter(|_| self.codec == Codec::Snappy);
        let mut plain = Vec::new();
        self.codec.decompress(checked.map_or(stored, |(body, _)| body), None, &mut plain)?;
        let intact = checked.is_none_or(|(_, sum)| crc32fast::hash(&plain).to_be_bytes() == *sum);
        ensure!(intact, Corrupt, "a block fails its checksum");
        Ok(plain)
    }

    pub fn encode_block(&self, rows: usize, plain: &[u8], zstd_level: i32) -> Result<Vec<u8>> {
        let mut stored = self.codec.compress(plain, zstd_level)?;
        if self.codec == Codec::Snappy {
            stored.extend(crc32fast::hash(plain).to_be_bytes());
        }
        let long = |value: usize| serde_avro_fast::to_datum_vec(&(value as i64), &mut SerializerConfig::new(&LONG));
        Ok([&long(rows)?[..], &long(stored.len())?, &stored, &self.marker].concat())
    }
}
