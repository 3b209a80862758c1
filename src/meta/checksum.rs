//! Names that vouch for their files. Manifests and hash indexes have no checksum in Paimon's format, so Forebay puts
//! one in the UUID of the name: version 8, which is for custom layouts, with the CRC-32 of the file as its last bytes.

use uuid::{Builder, Uuid, Version};

use super::Context;
use crate::error::Result;

const SUFFIX: &str = "-0";

/// A name for a file of these bytes that no other writer will choose.
pub fn new_name(table: &Context, prefix: &str, bytes: &[u8]) -> String {
    let mut id = table.runtime.env.new_id().into_bytes();
    id[12..].copy_from_slice(&crc32fast::hash(bytes).to_be_bytes());
    format!("{prefix}{}{SUFFIX}", Builder::from_custom_bytes(id).into_uuid())
}

/// Any bytes pass under the names that other engines give.
pub fn verify(path: &str, bytes: &[u8]) -> Result<()> {
    let id =
        path.strip_suffix(SUFFIX).and_then(|start| Uuid::try_parse_ascii(start.as_bytes().last_chunk::<36>()?).ok());
    let id = id.filter(|id| id.get_version() == Some(Version::Custom));
    let intact = id.is_none_or(|id| id.as_bytes().ends_with(&crc32fast::hash(bytes).to_be_bytes()));
    ensure!(intact, Corrupt, "{path} is corrupt: it fails its checksum");
    Ok(())
}
