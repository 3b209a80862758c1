//! What a host may attach to one commit.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::options::{self, Options};

#[derive(Clone, Debug, Default)]
pub struct CommitOptions {
    pub watermark: Option<i64>,
    pub properties: BTreeMap<String, String>,
    /// Whether a checkpoint with no changes makes a snapshot.
    pub forced: bool,
}

impl CommitOptions {
    pub fn parse(options: &Options) -> Result<CommitOptions> {
        options::allow_only(options, &["watermark", "property."])?;
        let properties =
            options.iter().filter_map(|(key, value)| Some((key.strip_prefix("property.")?.into(), value.clone())));
        Ok(CommitOptions {
            watermark: options::get(options, "watermark")?,
            properties: properties.collect(),
            forced: false,
        })
    }
}
