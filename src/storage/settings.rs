//! The options of one bucket. Keys match whatever their letter case and punctuation, as Paimon's spellings vary.

use super::exclusive::SINGLE_WRITER;
use crate::error::Result;
use crate::options::{self, Options, Value};

pub(super) const S3_PREFIXES: &[&str] = &["s3.", "s3a.", "fs.s3a.", "fs.s3."];
pub(super) const OSS_PREFIXES: &[&str] = &["fs.oss."];

/// Whether an option says how to reach a store or a metastore. Such options are never stored in a table.
pub fn is_connection_option(key: &str) -> bool {
    let key = key.trim().to_ascii_lowercase();
    key == SINGLE_WRITER || [S3_PREFIXES, OSS_PREFIXES, &["maxcompute."]].concat().iter().any(|it| key.starts_with(it))
}

pub fn without_connection_options(options: &Options) -> Options {
    options.clone().into_iter().filter(|(key, _)| !is_connection_option(key)).collect()
}

fn squashed(key: &str) -> String {
    key.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// The options under one prefix.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub prefix: &'a str,
    pub options: &'a Options,
}

impl<'a> Scope<'a> {
    pub(super) fn rest<'k>(&self, key: &'k str) -> Option<&'k str> {
        key.split_at_checked(self.prefix.len())
            .filter(|(start, _)| start.eq_ignore_ascii_case(self.prefix))
            .map(|it| it.1)
    }

    /// The key as it was given, and its value. A blank value counts as none.
    pub fn find(&self, name: &str) -> Option<(&'a str, &'a str)> {
        let named = |key: &str| self.rest(key).is_some_and(|rest| squashed(rest) == squashed(name));
        let mut set = self.options.iter().map(|(key, value)| (key.as_str(), value.trim()));
        set.find(|(key, value)| named(key) && !value.is_empty())
    }

    pub fn text(&self, name: &str) -> Option<&'a str> {
        self.find(name).map(|(_, value)| value)
    }
}

/// The scopes that apply to a bucket, the narrowest first.
pub(super) struct Settings<'a> {
    prefixes: Vec<String>,
    pub options: &'a Options,
}

impl<'a> Settings<'a> {
    pub fn new(options: &'a Options, prefixes: &[&str], bucket: &str) -> Settings<'a> {
        let own = prefixes.iter().map(|prefix| format!("{prefix}bucket.{bucket}."));
        Settings { prefixes: own.chain(prefixes.iter().map(|prefix| prefix.to_string())).collect(), options }
    }

    pub fn scopes(&self) -> impl Iterator<Item = Scope<'_>> {
        self.prefixes.iter().map(|prefix| Scope { prefix, options: self.options })
    }

    pub fn get<T: Value>(&self, name: &str) -> Result<Option<T>> {
        self.scopes().find_map(|scope| scope.find(name)).map_or(Ok(None), |(key, _)| options::get(self.options, key))
    }

    /// The option, or else the first of the environment's variables that is set.
    pub fn text(&self, name: &str, variables: &[&str]) -> Result<Option<String>> {
        Ok(self.get(name)?.or_else(|| variables.iter().find_map(|name| variable(name))))
    }

    /// The endpoint in a URL of `oss://`, or else the option's or the environment's.
    pub fn oss_endpoint(&self, in_url: Option<&str>) -> Result<Option<String>> {
        Ok(in_url.map(String::from).or(self.text("endpoint", &["OSS_ENDPOINT"])?))
    }

    /// Data must not be stored in the clear by a user who asked for encryption.
    pub fn refuse_encryption(&self) -> Result<()> {
        for scope in self.scopes() {
            for (key, _) in self.options.iter().filter(|(_, value)| !value.trim().is_empty()) {
                ensure!(
                    !scope
                        .rest(key)
                        .map(squashed)
                        .is_some_and(|it| it.starts_with("serverside") || it.starts_with("encryption")),
                    Unsupported,
                    "Forebay has no option '{key}': turn on the bucket's default encryption instead"
                );
            }
        }
        Ok(())
    }
}

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_string()).filter(|value| !value.is_empty())
}
