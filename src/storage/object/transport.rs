//! The HTTP below object_store. It signs each attempt with the credentials of the moment, and words every refusal
//! itself, because a service's error may quote the request and its token.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use http::header::IF_NONE_MATCH;
use http::{Method, StatusCode};
use object_store::ClientOptions;
use object_store::aws::{AwsAuthorizer, AwsCredential};
use object_store::client::{HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse};

use super::endpoint::Endpoint;
use super::native;
use crate::error::{Code, Error, Result};
use crate::runtime::Credentials;
use crate::storage::http::{Refusal, root_cause};
use crate::storage::keys::Keys;

/// The last part of a key that stands for its directory's marker, `dir/`, which object_store cannot name.
pub const MARKER: &str = ".forebay-directory-marker";

/// What became of a create-only PUT. It travels in the request's extensions.
#[derive(Default)]
pub struct Trace {
    pub attempts: AtomicU32,
    /// Whether OSS made a version, and so ignored the ban on overwriting.
    pub versioned: AtomicBool,
}

#[derive(Clone)]
pub struct Transport {
    pub client: HttpClient,
    pub endpoint: Arc<Endpoint>,
    pub keys: Arc<Keys>,
}

impl std::fmt::Debug for Transport {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.endpoint.base)
    }
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

/// The reply to one attempt.
enum Reply {
    /// What object_store acts on: success, absence, a lost race, or a failure that it retries.
    Passed(HttpResponse),
    Refused(Error),
}

fn fatal(error: Error) -> HttpError {
    HttpError::new(HttpErrorKind::Unknown, error)
}

#[async_trait::async_trait]
impl object_store::client::HttpService for Transport {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        if let Some(directory) = request.uri().to_string().strip_suffix(MARKER) {
            *request.uri_mut() = directory.parse().map_err(|error| fatal(err!(Invalid, "{error}")))?;
        }
        let credentials = match self.keys.fresh() {
            Some(credentials) => credentials,
            None => self.ask(Keys::current).await?.map_err(fatal)?,
        };
        let mut reply = self.attempt(request.clone(), &credentials).await?;
        if matches!(&reply, Reply::Refused(error) if error.code == Code::Denied)
            && let Some(renewed) = self.ask(move |keys| keys.instead_of(&credentials)).await?
        {
            reply = self.attempt(request, &renewed).await?;
        }
        match reply {
            Reply::Passed(response) => Ok(response),
            Reply::Refused(error) => Err(fatal(error)),
        }
    }
}

impl Transport {
    /// The host's callback may block.
    async fn ask<T: Send + 'static>(&self, ask: impl FnOnce(&Keys) -> T + Send + 'static) -> Result<T, HttpError> {
        let keys = self.keys.clone();
        tokio::task::spawn_blocking(move || ask(&keys)).await.map_err(|error| fatal(err!(Internal, "{error}")))
    }

    fn sign(&self, request: &mut HttpRequest, credentials: &Credentials) -> Result<()> {
        if self.endpoint.oss && request.headers().contains_key(IF_NONE_MATCH) {
            let signed = native::create_only(request, &self.endpoint, credentials, chrono::Utc::now());
            return signed.map_err(|error| err!(Invalid, "{error}"));
        }
        let Credentials { id: key_id, secret: secret_key, token, .. } = credentials.clone();
        let credentials = AwsCredential { key_id, secret_key, token };
        let authorizer = AwsAuthorizer::new(&credentials, "s3", &self.endpoint.region).with_sign_payload(false);
        authorizer.try_authorize(request, None).map_err(|error| err!(Internal, "{error}"))
    }

    async fn attempt(&self, mut request: HttpRequest, credentials: &Credentials) -> Result<Reply, HttpError> {
        let (trace, is_head) = (request.extensions().get::<Arc<Trace>>().cloned(), request.method() == Method::HEAD);
        self.sign(&mut request, credentials).map_err(fatal)?;
        trace.iter().for_each(|trace| _ = trace.attempts.fetch_add(1, Relaxed));
        let response = self.client.execute(request).await.map_err(|error| self.unreachable(&error))?;
        if response.status().is_success() {
            let versioned = response.headers().contains_key("x-oss-version-id");
            trace.iter().for_each(|trace| trace.versioned.store(versioned, Relaxed));
            return Ok(Reply::Passed(response));
        }

        let (mut head, body) = response.into_parts();
        let body = body.bytes().await.map_err(|error| self.unreachable(&error))?;
        let refusal = Refusal::parse(&body);
        let (said, code) = (refusal.describe(head.status, credentials), refusal.code);
        let prefix = if self.endpoint.oss { "fs.oss." } else { "s3." };
        let refused = |code, advice: &str| Ok(Reply::Refused(Error { code, message: format!("{said}{advice}") }));
        match (head.status.as_u16(), &*code) {
            (404, "NoSuchBucket") => {
                return refused(Code::Invalid, &format!("; check the bucket and '{prefix}endpoint'"));
            }
            (404, _) if code.is_empty() && !is_head => {
                return refused(Code::Invalid, &format!("; check '{prefix}endpoint'"));
            }
            (404 | 412, _) => {}
            (409, "FileAlreadyExists") => head.status = StatusCode::PRECONDITION_FAILED,
            (501, _) | (400, "NotImplemented") => return refused(Code::Unsupported, ""),
            (408 | 429 | 500.., _) | (400, "RequestTimeout") | (409, "ConditionalRequestConflict") => {
                return Err(HttpError::new(HttpErrorKind::Request, err!(Unavailable, "{said}")));
            }
            (300..400, _) | (400, "AuthorizationHeaderMalformed") => {
                let region = head.headers.get("x-amz-bucket-region").and_then(|region| region.to_str().ok());
                let region = region.map_or(String::new(), |region| format!(": the bucket is in {region}"));
                return refused(Code::Invalid, &format!("; check '{prefix}endpoint' and '{prefix}region'{region}"));
            }
            // S3 answers an expired token with 400, and the reply to a HEAD has no code.
            (401 | 403, _)
            | (400, "" | "ExpiredToken" | "InvalidToken" | "InvalidTokenId" | "InvalidSecurityToken") => {
                return refused(Code::Denied, &format!("; check {}", self.keys.origin));
            }
            (416, _) => return refused(Code::Corrupt, ""),
            _ => return refused(Code::Invalid, ""),
        }
        Ok(Reply::Passed(HttpResponse::from_parts(head, said.into())))
    }

    /// Every request is safe to repeat, so this is of the kind that object_store always retries.
    fn unreachable(&self, error: &HttpError) -> HttpError {
        let cause = err!(Unavailable, "no reply from {}: {}", self.endpoint.base, root_cause(error));
        HttpError::new(HttpErrorKind::Request, cause)
    }
}
