//! The bytes of what a host stores or sends: a tag of 4 bytes, a version byte, MessagePack with named fields, and a
//! CRC-32 of all that.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Result;

const VERSION: u8 = 1;

pub trait Sealed: Serialize + DeserializeOwned {
    const TAG: [u8; 4];
    const NAME: &str;

    fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = [&Self::TAG[..], &[VERSION]].concat();
        rmp_serde::encode::write_named(&mut bytes, self)
            .map_err(|error| err!(Internal, "cannot encode a {}: {error}", Self::NAME))?;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Ok(bytes)
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let name = Self::NAME;
        let parts = bytes.split_last_chunk().filter(|(sealed, _)| sealed.len() > 4 && sealed.starts_with(&Self::TAG));
        let (sealed, checksum) = parts.ok_or_else(|| err!(Invalid, "the bytes are not a {name}"))?;
        ensure!(crc32fast::hash(sealed).to_le_bytes() == *checksum, Invalid, "the {name} is damaged or cut short");
        ensure!(sealed[4] == VERSION, Unsupported, "the {name} has version {}, from a later Forebay", sealed[4]);
        let mut decoder = rmp_serde::Deserializer::from_read_ref(&sealed[5..]);
        decoder.set_max_depth(32);
        Self::deserialize(&mut decoder).map_err(|error| err!(Invalid, "the {name} is malformed: {error}"))
    }
}
