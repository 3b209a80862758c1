//! Data files that lie outside the table's directory. The manifest has the URL of each.

use std::hash::BuildHasher;

use crate::error::{Code, Result};
use crate::meta::Context;
use crate::options::{ExternalStrategy, TableOptions};
use crate::storage;

/// The directories that take a table's new data files, each with its share of them. None if they stay in the table.
pub struct ExternalPaths {
    roots: Vec<(String, u64)>,
    with_entropy: bool,
}

impl ExternalPaths {
    pub fn new(options: &TableOptions) -> Result<ExternalPaths> {
        let (strategy, urls) = (options.external_strategy, &options.external_paths.0);
        // A URL with a key in it would be stored with the schema.
        let has_key = |url: &String| storage::path_of(url).is_err_and(|error| error.code == Code::Invalid);
        ensure!(
            !urls.iter().any(has_key),
            Invalid,
            "option 'data-file.external-paths' must name buckets, and must not hold credentials"
        );
        let mut paths = ExternalPaths { roots: Vec::new(), with_entropy: strategy == ExternalStrategy::EntropyInject };
        if strategy == ExternalStrategy::None || urls.is_empty() {
            return Ok(paths);
        }
        let weights = match &options.external_weights.0 {
            weights if strategy == ExternalStrategy::Weighted && !weights.is_empty() => {
                weights.iter().map(|weight| weight.parse::<u32>().unwrap_or(0).into()).collect()
            }
            _ => vec![1; urls.len()],
        };
        let one_each = weights.len() == urls.len() && !weights.contains(&0);
        ensure!(one_each, Invalid, "option 'data-file.external-paths.weights' needs a number above 0 for each path");
        for (url, weight) in urls.iter().zip(weights) {
            let lacks_scheme = || err!(Invalid, "option 'data-file.external-paths' needs URLs such as file:///data");
            let (scheme, _) = url.split_once(":/").ok_or_else(lacks_scheme)?;
            if strategy != ExternalStrategy::SpecificFs || scheme.eq_ignore_ascii_case(&options.external_scheme) {
                paths.roots.push((url.trim_end_matches('/').into(), weight));
            }
        }
        ensure!(!paths.roots.is_empty(), Invalid, "option 'data-file.external-paths.specific-fs' matches no path");
        Ok(paths)
    }

    /// The URL for a new file, whose bucket has the directory `dir` in the table. Its random name picks the root, so
    /// that files spread evenly with no state between writers.
    pub fn place(&self, table: &Context, dir: &str, name: &str) -> Option<String> {
        let hash = foldhash::quality::FixedState::default().hash_one(name);
        let mut ticket = (hash >> 20).checked_rem(self.roots.iter().map(|(_, weight)| weight).sum())?;
        let (root, _) =
            self.roots.iter().find(|(_, weight)| ticket.checked_sub(*weight).map(|rest| ticket = rest).is_none())?;
        let bits = format!("{:020b}", hash & 0xf_ffff);
        let entropy = [&bits[..4], &bits[4..8], &bits[8..12], &bits[12..], ""].join("/");
        let bucket = dir.strip_prefix(&table.paths.root)?;
        Some(format!("{root}{bucket}/{}{name}", if self.with_entropy { &entropy } else { "" }))
    }
}
