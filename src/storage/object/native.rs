//! OSS's own signature, version 4. Its S3 API has no create-if-absent, so that one request goes to its own API.

use chrono::{DateTime, Utc};
use http::HeaderValue;
use http::header::{AUTHORIZATION, CONTENT_TYPE, IF_NONE_MATCH};
use object_store::client::HttpRequest;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use ring::digest;

use super::endpoint::Endpoint;
use crate::runtime::Credentials;
use crate::storage::http::{alibaba_key, hmac_sha256};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const UNSIGNED: &str = "UNSIGNED-PAYLOAD";

/// Turns an unsigned PUT with `If-None-Match` into a signed one that forbids an overwrite.
pub fn create_only(
    request: &mut HttpRequest,
    endpoint: &Endpoint,
    credentials: &Credentials,
    now: DateTime<Utc>,
) -> Result<(), http::Error> {
    let uri = request.uri().to_string();
    let key = uri.strip_prefix(&endpoint.base).unwrap_or_default();
    let key = percent_encode(&Vec::from_iter(percent_decode_str(key)), ESCAPED).to_string();
    *request.uri_mut() = format!("{}{key}", endpoint.native_base).parse()?;

    let time = now.format("%Y%m%dT%H%M%SZ").to_string();
    let sorted = [("x-oss-content-sha256", UNSIGNED), ("x-oss-date", &time), ("x-oss-forbid-overwrite", "true")];
    let token = credentials.token.as_deref().map(|token| ("x-oss-security-token", token));
    let (headers, mut signed) = (request.headers_mut(), String::new());
    headers.remove(IF_NONE_MATCH);
    headers.remove(CONTENT_TYPE);
    for (name, value) in sorted.into_iter().chain(token) {
        headers.insert(name, HeaderValue::from_str(value)?);
        signed += &format!("{name}:{value}\n");
    }
    let canonical = format!("PUT\n/{}{key}\n\n{signed}\n\n{UNSIGNED}", endpoint.bucket);
    let hash = hex::encode(digest::digest(&digest::SHA256, canonical.as_bytes()));
    let (scope, key) = alibaba_key(&credentials.secret, &time[..8], &endpoint.region, "oss");
    let signature = hex::encode(hmac_sha256(&key, &format!("OSS4-HMAC-SHA256\n{time}\n{scope}\n{hash}")));
    let authorization = format!("OSS4-HMAC-SHA256 Credential={}/{scope},Signature={signature}", credentials.id);
    headers.insert(AUTHORIZATION, HeaderValue::from_str(&authorization)?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use object_store::client::HttpRequestBody;

    use super::*;

    #[test]
    fn signs_as_alibabas_sdk_does() {
        let base = "https://bkt.oss-cn-hangzhou.aliyuncs.com".to_string();
        let uri = format!("{base}/db.db/t/snapshot/snapshot-1");
        let mut request = http::Request::put(uri).body(HttpRequestBody::empty()).unwrap();
        let (bucket, region) = ("bkt".into(), "cn-hangzhou".into());
        let endpoint = Endpoint { oss: true, bucket, region, native_base: base.clone(), base };
        let credentials = Credentials { id: "ak".into(), secret: "sk".into(), token: None, expires_millis: None };
        create_only(&mut request, &endpoint, &credentials, "2025-01-02T03:04:05Z".parse().unwrap()).unwrap();
        assert_eq!(
            request.headers()[AUTHORIZATION],
            "OSS4-HMAC-SHA256 Credential=ak/20250102/cn-hangzhou/oss/aliyun_v4_request,\
             Signature=5beafd7f9b3634c7a08a1ab9c82516f29c25218cbdcf18595bc4a1c0c12149fa"
        );
    }
}
