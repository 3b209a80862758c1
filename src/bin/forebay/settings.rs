//! Options from a file, the environment and the command line, of which the later count.

use forebay::{Code, Options, Result};

use crate::args::Common;
use crate::failure;

const VARIABLE: &str = "FOREBAY_OPTIONS";

pub fn gather(common: &Common) -> Result<Options> {
    let mut options = Options::new();
    if let Some(path) = &common.options_file {
        let unreadable = |error| failure(Code::Invalid, format!("cannot read {}: {error}", path.display()));
        options.extend(lines(&std::fs::read_to_string(path).map_err(unreadable)?, &path.to_string_lossy())?);
    }
    options.extend(lines(&std::env::var_os(VARIABLE).unwrap_or_default().to_string_lossy(), VARIABLE)?);
    options.extend(common.options.iter().cloned());
    Ok(options)
}

/// A line of YAML whose value holds a `=` is refused, not misread.
pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').map(|(key, value)| (key.trim(), value.trim()));
    let pair = pair.filter(|(key, _)| !key.is_empty() && !key.contains(": "));
    pair.map(|(key, value)| (unquoted(key).into(), unquoted(value).into())).ok_or("an option is written KEY=VALUE")
}

/// Paimon's guides write options as `'key' = 'value'`.
fn unquoted(text: &str) -> &str {
    ['\'', '"'].iter().find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote)).unwrap_or(text)
}

/// An error names the line by its number alone, since it may hold a secret.
fn lines(text: &str, source: &str) -> Result<Options> {
    let numbered = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
    let parse = |(line, number): (&str, u32)| {
        let line = line.strip_suffix(',').filter(|line| line.ends_with('\'')).unwrap_or(line);
        pair(line).map_err(|cause| failure(Code::Invalid, format!("line {number} of {source}: {cause}")))
    };
    numbered.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')).map(parse).collect()
}

/// The options that have a value.
pub fn given<const N: usize>(options: [(&str, Option<String>); N]) -> Options {
    options.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect()
}

pub fn flag(is_set: bool) -> Option<String> {
    is_set.then(|| "true".into())
}
