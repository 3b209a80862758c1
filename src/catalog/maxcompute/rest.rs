//! MaxCompute's signed REST API, and SQL run through it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use quick_xml::escape::escape;
use reqwest::Method;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, DATE, LOCATION};
use ring::hmac;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use crate::error::{Code, Error, Result};
use crate::options::{self, Options};
use crate::runtime::{Credentials, Runtime, millis};
use crate::storage::keys::{ALIBABA_VARIABLES, KeyNames, Keys, redact};
use crate::storage::{Scope, file_name, http};

const KEYS: KeyNames = KeyNames {
    prefix: "maxcompute.",
    options: ["accessid", "accesskey", "securitytoken"],
    variables: &[ALIBABA_VARIABLES],
};
const XML: &str = "application/xml";
const SETTINGS: &str = r#"{"odps.sql.type.system.odps2":"true","odps.sql.decimal.odps2":"true"}"#;
/// What a service that lacks version 4 of the signature says to it.
const NO_V4: [&str; 4] = ["ODPS-0410051", "need ak v3 support", "accesskey acl denied", "invalid or missing"];
const RETRIES: u32 = 4;
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(300);

pub struct Rest {
    runtime: Arc<Runtime>,
    client: reqwest::Client,
    endpoint: Url,
    pub project: String,
    keys: Keys,
    region: Option<String>,
    takes_v4: AtomicBool,
    statement_timeout: Duration,
}

pub struct Reply {
    location: String,
    body: Bytes,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Instance {
    status: String,
    tasks: Tasks,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Tasks {
    task: Task,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Task {
    status: String,
    result: Output,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Output {
    #[serde(rename = "@Transform")]
    transform: String,
    #[serde(rename = "$text")]
    text: String,
}

impl Rest {
    pub fn new(runtime: &Arc<Runtime>, options: &Options) -> Result<Rest> {
        let scope = Scope { prefix: KEYS.prefix, options };
        let required = |name| scope.text(name).ok_or_else(|| err!(Invalid, "option 'maxcompute.{name}' is missing"));
        let (endpoint, project) = (http::endpoint("maxcompute.endpoint", required("endpoint")?)?, required("project")?);
        let region = scope.text("region").or_else(|| region_of(endpoint.domain()?));
        Ok(Rest {
            runtime: runtime.clone(),
            client: http::client(&endpoint, http::CONNECT_TIMEOUT, http::READ_TIMEOUT)?,
            keys: Keys::find(runtime, &format!("maxcompute://{project}"), &KEYS, [scope].into_iter())?,
            project: project.into(),
            region: region.map(String::from),
            takes_v4: AtomicBool::new(true),
            statement_timeout: options::get(options, "maxcompute.timeout")?.unwrap_or(STATEMENT_TIMEOUT),
            endpoint,
        })
    }

    /// `path` is below the project.
    pub fn get(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Reply> {
        self.call(&Method::GET, path, query, "")
    }

    pub fn read<T: DeserializeOwned>(&self, path: &[&str], query: &[(&str, &str)]) -> Result<T> {
        quick_xml::de::from_reader(&self.get(path, query)?.body[..])
            .map_err(|error| err!(Unavailable, "the reply of {} is not MaxCompute's: {error}", self.endpoint))
    }

    /// Runs a statement to its end. It must be safe to repeat, since a submission whose reply is lost is sent again.
    pub fn run(&self, statement: &str) -> Result<()> {
        let property =
            |name, value: &str| format!("<Property><Name>{name}</Name><Value>{}</Value></Property>", escape(value));
        let config = property("uuid", &self.runtime.env.new_id().to_string()) + &property("settings", SETTINGS);
        let job = format!(
            "<?xml version=\"1.0\" encoding=\"utf-8\"?><Instance><Job><Priority>9</Priority><Tasks><SQL>\
             <Name>forebay</Name><Config>{config}</Config><Query>{}</Query></SQL></Tasks>\
             <DAG><RunMode>Sequence</RunMode></DAG></Job></Instance>",
            escape(statement)
        );
        let location = self.call(&Method::POST, &["instances"], &[], &job)?.location;
        let (id, env) = (file_name(&location), &self.runtime.env);
        ensure!(!id.is_empty(), Unavailable, "{} started no instance", self.endpoint);
        let (path, started, mut pause) = (["instances", id], env.now_millis(), Duration::from_millis(10));
        while self.read::<Instance>(&path, &[])?.status != "Terminated" {
            let in_time = env.now_millis() - started < millis(self.statement_timeout);
            ensure!(in_time, Unavailable, "instance {id} did not end within 'maxcompute.timeout'");
            env.sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(500));
        }
        let status = self.read::<Instance>(&path, &[("taskstatus", "")])?.tasks.task.status;
        if status.eq_ignore_ascii_case("success") {
            return Ok(());
        }
        let Output { transform, text } = self.read::<Instance>(&path, &[("result", "")])?.tasks.task.result;
        let decoded = BASE64_STANDARD.decode(text.trim()).ok().filter(|_| transform == "Base64");
        let said = redact(&String::from_utf8_lossy(&decoded.unwrap_or(text.into())), &*self.keys.current()?);
        let code = match said {
            _ if said.contains("ODPS-0130013") => Code::Denied,
            _ if said.contains("ODPS-0130161") || said.contains("ODPS-0130071") => Code::Invalid,
            _ => Code::Unavailable,
        };
        Err(Error { code, message: format!("instance {id} ended as {status}: {said}") })
    }

    fn call(&self, method: &Method, path: &[&str], query: &[(&str, &str)], body: &str) -> Result<Reply> {
        let mut query = [query, &[("curr_project", &self.project)]].concat();
        query.sort_unstable();
        let path = [&["projects", &self.project], path].concat();
        let mut credentials = self.keys.current()?;
        let mut retry = 0;
        loop {
            let region = self.region.as_deref().filter(|_| self.takes_v4.load(Relaxed));
            let error = match self.attempt(method, &path, &query, body, &credentials, region) {
                Err(error) if retry < RETRIES => error,
                result => return result,
            };
            match error.code {
                _ if region.is_some() && NO_V4.iter().any(|text| error.message.contains(text)) => {
                    self.takes_v4.store(false, Relaxed);
                }
                Code::Unavailable => self.runtime.env.sleep(Duration::from_millis(50 << retry)),
                Code::Denied => credentials = self.keys.instead_of(&credentials).ok_or(error)?,
                _ => return Err(error),
            }
            retry += 1;
        }
    }

    fn attempt(
        &self,
        method: &Method,
        path: &[&str],
        query: &[(&str, &str)],
        body: &str,
        credentials: &Credentials,
        region: Option<&str>,
    ) -> Result<Reply> {
        let mut url = self.endpoint.clone();
        url.path_segments_mut().into_iter().for_each(|mut segments| _ = segments.pop_if_empty().extend(path));
        for (key, value) in query {
            let mut pairs = url.query_pairs_mut();
            if value.is_empty() {
                pairs.append_key_only(key)
            } else {
                pairs.append_pair(key, value)
            };
        }
        let pair =
            |(key, value): &(&str, &str)| if value.is_empty() { key.to_string() } else { format!("{key}={value}") };
        let resource = format!("/{}?{}", path.join("/"), Vec::from_iter(query.iter().map(pair)).join("&"));
        let (now, content_type) = (Utc::now(), if body.is_empty() { "" } else { XML });
        let mut request = (self.client.request(method.clone(), url))
            .header(DATE, http_date(now))
            .header(AUTHORIZATION, authorization(method, content_type, now, &resource, credentials, region));
        if !body.is_empty() {
            request = request.header(CONTENT_TYPE, XML).body(body.to_string());
        }
        if let Some(token) = &credentials.token {
            request = request.header("authorization-sts-token", token);
        }
        let exchange = async {
            let response = request.send().await?;
            let location = response.headers().get(LOCATION).and_then(|value| value.to_str().ok()).unwrap_or_default();
            Ok((response.status(), Reply { location: location.into(), body: response.bytes().await? }))
        };
        let silent =
            |error: reqwest::Error| err!(Unavailable, "no reply from {}: {}", self.endpoint, http::root_cause(&error));
        let (status, reply) = self.runtime.network.block_on(async { exchange.await.map_err(silent) })?;
        if status.is_success() {
            return Ok(reply);
        }
        let said = http::Refusal::parse(&reply.body).describe(status, credentials);
        Err(match status.as_u16() {
            401 | 403 => err!(Denied, "{said}; check {}", self.keys.origin),
            404 => err!(NotFound, "{said}"),
            408 | 429 | 500.. => err!(Unavailable, "{said}"),
            _ => err!(Invalid, "{said}"),
        })
    }
}

fn region_of(host: &str) -> Option<&str> {
    let label = host.strip_prefix("service.")?.split('.').next()?;
    Some(label.trim_end_matches("-internal").trim_end_matches("-vpc")).filter(|region| region.contains('-'))
}

fn http_date(time: DateTime<Utc>) -> String {
    time.format("%a, %d %b %Y %H:%M:%S GMT").to_string()
}

/// Version 4 with a region, and version 2 without. Both end in SHA-1.
fn authorization(
    method: &Method,
    content_type: &str,
    time: DateTime<Utc>,
    resource: &str,
    Credentials { id, secret, .. }: &Credentials,
    region: Option<&str>,
) -> String {
    let scoped = region.map(|region| http::alibaba_key(secret, &time.format("%Y%m%d").to_string(), region, "odps"));
    let (signer, key) =
        scoped.map_or((id.clone(), secret.clone().into()), |(scope, key)| (format!("{id}/{scope}"), key));
    let text = format!("{method}\n\n{content_type}\n{}\n{resource}", http_date(time));
    let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, &key), text.as_bytes());
    format!("ODPS {signer}:{}", BASE64_STANDARD.encode(signature))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signs_as_pyodps_does() {
        let credentials = Credentials { id: "ak".into(), secret: "sk".into(), token: None, expires_millis: None };
        let (time, resource) = ("2025-01-02T03:04:05Z".parse().unwrap(), "/projects/p/instances?curr_project=p");
        let sign = |host| authorization(&Method::POST, XML, time, resource, &credentials, region_of(host));
        assert_eq!(sign("service.odps.aliyun.com"), "ODPS ak:LWcE/jMOycq+MB3mnoZGZFGneTM=");
        assert_eq!(
            sign("service.cn-hangzhou-vpc.maxcompute.aliyun-inc.com"),
            "ODPS ak/20250102/cn-hangzhou/odps/aliyun_v4_request:4c9p4qLxnOEf30SuzC90MpRBUko="
        );
    }
}
