//! Locations. A path on local disk starts with a slash, and any other is a URL such as `oss://bucket/dir`.

use crate::error::Result;

const SCHEMES: [&str; 3] = ["oss", "s3", "s3a"];

/// The path that stores know a directory or URL by.
pub fn path_of(location: &str) -> Result<String> {
    if let Some((_, rest)) = location.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("file")) {
        return local_path(rest.strip_prefix("//").map_or(Ok(rest), without_own_host)?);
    }
    // A URL that lacks a slash must not become a directory on local disk.
    let Some((scheme, rest)) = location.split_once(":/").filter(|(scheme, _)| !scheme.contains('/')) else {
        return local_path(location);
    };
    let (scheme, rest) = (scheme.trim_start().to_ascii_lowercase(), rest.strip_prefix('/').unwrap_or_default());
    ensure!(SCHEMES.contains(&&*scheme), Unsupported, "Forebay has no store for '{scheme}://'");
    let host = rest.split('/').next().unwrap_or_default();
    // The message leaves the URL out, since what comes before a bucket's name may be a secret.
    ensure!(
        !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c)),
        Invalid,
        "a URL of '{scheme}://' must go on with a bucket's name; the endpoint and the credentials belong in options"
    );
    Ok(format!("{scheme}://{}", Vec::from_iter(rest.split('/').filter(|part| !part.is_empty())).join("/")))
}

fn local_path(path: &str) -> Result<String> {
    let absolute = std::path::absolute(path).map_err(|error| err!(Invalid, "'{path}' is no path: {error}"))?;
    Ok(absolute.to_string_lossy().trim_end_matches('/').into())
}

/// The path in what follows `file://`.
fn without_own_host(rest: &str) -> Result<&str> {
    let path = rest.strip_prefix("localhost").unwrap_or(rest);
    ensure!(path.starts_with('/'), Invalid, "a URL of 'file://' must go on with an absolute path, as in file:///data");
    Ok(path)
}

/// Whether each request for this path costs a round trip.
pub fn is_remote(path: &str) -> bool {
    !path.starts_with('/')
}

/// A remote path's scheme, its host and its key.
pub(super) fn parts(path: &str) -> (&str, &str, &str) {
    let (scheme, rest) = path.split_once("://").unwrap_or(("", path));
    let (host, key) = rest.split_once('/').unwrap_or((rest, ""));
    (scheme, host, key)
}

/// The bucket of an OSS host, whose names have no dots, and the endpoint that may follow it.
pub fn oss_host(host: &str) -> (&str, Option<&str>) {
    host.split_once('.').map_or((host, None), |(bucket, endpoint)| (bucket, Some(endpoint)))
}

/// The last part of a path.
pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub(super) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(dir, _)| dir)
}
