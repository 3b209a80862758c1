//! What the clients of object stores and of MaxCompute share: HTTP, endpoints and Alibaba's signing key.

use std::time::Duration;

use ring::hmac;
use serde::Deserialize;
use url::Url;

use super::keys::redact;
use crate::error::Result;
use crate::runtime::Credentials;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub const READ_TIMEOUT: Duration = Duration::from_secs(60);

/// An endpoint without a scheme is reached over TLS. Messages leave the text out, since it may hold a password.
pub fn endpoint(option: &str, text: &str) -> Result<Url> {
    let url = if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("https://{text}")) };
    let url = url.map_err(|error| err!(Invalid, "option '{option}' is no URL: {error}"))?;
    let plain = url.username().is_empty() && url.password().is_none() && url.query().is_none();
    ensure!(
        plain && ["http", "https"].contains(&url.scheme()),
        Invalid,
        "option '{option}' must be a host, or a URL of http or https with no user and no query"
    );
    Ok(url)
}

/// Redirects are not followed: they would take a signed request and its token to a host that the user never named.
pub fn client(endpoint: &Url, connect_timeout: Duration, read_timeout: Duration) -> Result<reqwest::Client> {
    // It fails only if there is a provider already.
    #[allow(deprecated, reason = "the other provider doubles the size of TLS for key exchanges that no store needs")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = reqwest::Client::builder()
        .user_agent(concat!("forebay/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .http1_only()
        .connect_timeout(connect_timeout)
        .read_timeout(read_timeout);
    // Loading the system's certificates takes longer than a request.
    let builder = if endpoint.scheme() == "http" { builder.tls_certs_only([]) } else { builder };
    builder.build().map_err(|error| err!(Unavailable, "cannot make a client for {endpoint}: {}", root_cause(&error)))
}

/// The body of a reply that is no success. Its other fields may quote the request, and are never shown.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Refusal {
    pub code: String,
    message: String,
    request_id: String,
}

impl Refusal {
    /// A proxy's page gives an empty one.
    pub fn parse(body: &[u8]) -> Refusal {
        serde_json::from_slice(body).ok().or_else(|| quick_xml::de::from_reader(body).ok()).unwrap_or_default()
    }

    pub fn describe(&self, status: http::StatusCode, credentials: &Credentials) -> String {
        let request = if self.request_id.is_empty() { String::new() } else { format!("(request {})", self.request_id) };
        redact(&["HTTP", status.as_str(), &self.code, &self.message, &request].join(" "), credentials)
    }
}

pub fn root_cause<'a>(error: &'a (dyn std::error::Error + 'static)) -> &'a (dyn std::error::Error + 'static) {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error)
}

pub fn hmac_sha256(key: &[u8], text: &str) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), text.as_bytes()).as_ref().into()
}

/// The scope of Alibaba's signature version 4 for a day such as `20250102`, and its key.
pub fn alibaba_key(secret: &str, day: &str, region: &str, service: &str) -> (String, Vec<u8>) {
    let scope = [day, region, service, "aliyun_v4_request"];
    (scope.join("/"), scope.iter().fold(format!("aliyun_v4{secret}").into_bytes(), |key, part| hmac_sha256(&key, part)))
}
