//! Turns the options of S3 and of OSS into the address of a bucket.

use url::{Host, Url};

use crate::error::Result;
use crate::options::Options;
use crate::storage::settings::{OSS_PREFIXES, Settings};
use crate::storage::{http, jindo, location};

pub struct Endpoint {
    pub oss: bool,
    pub bucket: String,
    pub region: String,
    /// What a key is appended to, with no slash at its end.
    pub base: String,
    /// The same for OSS's own API.
    pub native_base: String,
}

impl Endpoint {
    pub fn s3(bucket: &str, settings: &Settings<'_>) -> Result<Endpoint> {
        let named = settings.text("endpoint", &["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"])?;
        let named = named.map(|text| http::endpoint("s3.endpoint", &text)).transpose()?;
        let region = (settings.get("region")?.or(settings.get("endpoint.region")?))
            .or_else(|| aws_region(named.as_ref()?.domain()?))
            .or(settings.text("region", &["AWS_REGION", "AWS_DEFAULT_REGION"])?)
            .unwrap_or("us-east-1".into());
        check_region("s3.region", &region)?;
        let url = named.map_or_else(|| http::endpoint("s3.region", &format!("s3.{region}.amazonaws.com")), Ok)?;
        // A wildcard certificate covers no name with a dot in it.
        let in_path = settings.get("path.style.access")?.unwrap_or(bucket.contains('.'));
        let base = base(&url, bucket, in_path);
        Ok(Endpoint { oss: false, bucket: bucket.into(), region, native_base: base.clone(), base })
    }

    /// `in_url` is the endpoint of a location such as `oss://bucket.oss-cn-hangzhou.aliyuncs.com/dir`.
    pub fn oss(bucket: &str, in_url: Option<&str>, settings: &Settings<'_>) -> Result<Endpoint> {
        let url = oss_url(in_url, settings)?;
        let host = url.domain().unwrap_or_default();
        let host = host.strip_prefix(&format!("{bucket}.")).unwrap_or(host);
        let native_host = host.strip_prefix("s3.oss-").map_or(host.into(), |rest| format!("oss-{rest}"));
        let region = settings.get("region")?.or_else(|| oss_region(&native_host));
        let region = region.or(settings.text("region", &["OSS_REGION"])?).ok_or_else(|| {
            err!(
                Invalid,
                "option 'fs.oss.region' is missing, and 'fs.oss.endpoint' names no region such as cn-hangzhou"
            )
        })?;
        check_region("fs.oss.region", &region)?;
        let base = match settings.get("cname.enabled")? {
            Some(true) => url.as_str().trim_end_matches('/').into(),
            _ => base(&url, bucket, settings.get("sld.enabled")?.unwrap_or(false)),
        };
        let (region, native_base) = (region.trim_start_matches("oss-").into(), base.replacen(host, &native_host, 1));
        Ok(Endpoint { oss: true, bucket: bucket.into(), region, base, native_base })
    }
}

fn oss_url(in_url: Option<&str>, settings: &Settings<'_>) -> Result<Url> {
    let named = settings.oss_endpoint(in_url)?;
    let named = named.ok_or_else(|| err!(Invalid, "option 'fs.oss.endpoint' is missing"))?;
    http::endpoint("fs.oss.endpoint", &named)
}

/// The endpoint that the options give for a path, if it is on OSS.
pub fn oss_endpoint(path: &str, options: &Options) -> Result<Option<Url>> {
    let (scheme, host, _) = location::parts(path);
    let (bucket, in_url) = location::oss_host(host);
    let prefixes = if jindo::serves(host, options)? { jindo::PREFIXES } else { OSS_PREFIXES };
    (scheme == "oss").then(|| oss_url(in_url, &Settings::new(options, prefixes, bucket))).transpose()
}

fn check_region(option: &str, region: &str) -> Result<()> {
    let plain = region.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    ensure!(plain, Invalid, "option '{option}' is '{region}', which is no region's name");
    Ok(())
}

/// An address, or a host with no dot such as `localhost`, has no names below it.
fn base(url: &Url, bucket: &str, in_path: bool) -> String {
    let text = url.as_str().trim_end_matches('/');
    match url.host() {
        Some(Host::Domain(host)) if !in_path && host.starts_with(&format!("{bucket}.")) && bucket != "s3" => {
            text.into()
        }
        Some(Host::Domain(host)) if !in_path && host.contains('.') => text.replacen("://", &format!("://{bucket}."), 1),
        _ => format!("{text}/{bucket}"),
    }
}

fn aws_region(host: &str) -> Option<String> {
    let label = host.split_once(".amazonaws.com")?.0.trim_end_matches(".vpce").rsplit('.').next()?;
    Some(label.trim_start_matches("s3-")).filter(|label| label.matches('-').count() >= 2).map(String::from)
}

fn oss_region(host: &str) -> Option<String> {
    let region = host.split('.').next()?.strip_prefix("oss-")?.trim_end_matches("-internal");
    (!region.starts_with("accelerate")).then(|| region.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::settings::S3_PREFIXES;

    fn options(pairs: &[(&str, &str)]) -> Options {
        pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
    }

    #[test]
    fn oss_hosts_give_the_region_and_take_the_bucket() {
        for (endpoint, base) in [
            ("oss-cn-hangzhou.aliyuncs.com", "https://b.oss-cn-hangzhou.aliyuncs.com"),
            ("https://b.oss-cn-hangzhou.aliyuncs.com/", "https://b.oss-cn-hangzhou.aliyuncs.com"),
            ("http://s3.oss-cn-hangzhou-internal.aliyuncs.com", "http://b.s3.oss-cn-hangzhou-internal.aliyuncs.com"),
        ] {
            let options = options(&[("fs.oss.endpoint", endpoint)]);
            let found = Endpoint::oss("b", None, &Settings::new(&options, OSS_PREFIXES, "b")).unwrap();
            assert_eq!((&*found.base, &*found.region), (base, "cn-hangzhou"));
            assert_eq!(found.native_base, base.replace(".s3.", "."));
        }
    }

    #[test]
    fn s3_hosts_give_the_region_and_take_the_bucket() {
        for (pairs, base) in [
            (&[("s3.endpoint", "s3.eu-west-1.amazonaws.com")][..], "https://b.s3.eu-west-1.amazonaws.com"),
            (
                &[("s3.endpoint", "s3-eu-west-1.amazonaws.com"), ("fs.s3a.path.style.access", "true")],
                "https://s3-eu-west-1.amazonaws.com/b",
            ),
            (&[("s3.endpoint", "http://minio:9000"), ("s3.bucket.b.region", "eu-west-1")], "http://minio:9000/b"),
        ] {
            let found = Endpoint::s3("b", &Settings::new(&options(pairs), S3_PREFIXES, "b")).unwrap();
            assert_eq!((&*found.base, &*found.region), (base, "eu-west-1"));
        }
    }
}
