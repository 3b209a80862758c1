//! Where a service's credentials come from: options, then the engine's callback, then the environment. No other
//! source is ever tried, and so no instance-metadata service.

use std::sync::Arc;

use parking_lot::Mutex;

use super::settings::{Scope, variable};
use crate::error::Result;
use crate::runtime::{Credentials, Runtime};

/// Credentials are renewed this long before they expire, or half-way there if that is later.
const MARGIN_MILLIS: i64 = 5 * 60_000;
/// How soon a callback that failed is asked again.
const PAUSE_MILLIS: i64 = 1000;

/// What a service calls the id, the secret and the token.
pub struct KeyNames {
    /// The prefix of the options in messages.
    pub prefix: &'static str,
    pub options: [&'static str; 3],
    pub variables: &'static [[&'static str; 3]],
}

pub const ALIBABA_VARIABLES: [&str; 3] =
    ["ALIBABA_CLOUD_ACCESS_KEY_ID", "ALIBABA_CLOUD_ACCESS_KEY_SECRET", "ALIBABA_CLOUD_SECURITY_TOKEN"];

pub const S3_KEYS: KeyNames = KeyNames {
    prefix: "s3.",
    options: ["access-key", "secret-key", "session-token"],
    variables: &[["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]],
};

pub const OSS_KEYS: KeyNames = KeyNames {
    prefix: "fs.oss.",
    options: ["accessKeyId", "accessKeySecret", "securityToken"],
    variables: &[["OSS_ACCESS_KEY_ID", "OSS_ACCESS_KEY_SECRET", "OSS_SESSION_TOKEN"], ALIBABA_VARIABLES],
};

pub struct Keys {
    runtime: Arc<Runtime>,
    resource: String,
    /// Completes "check ...".
    pub origin: String,
    renewable: bool,
    /// The credentials, and when to ask for new ones.
    held: Mutex<(Arc<Credentials>, i64)>,
}

impl Keys {
    /// The id, the secret and the token are all taken from one place.
    pub fn find<'a>(
        runtime: &Arc<Runtime>,
        resource: &str,
        names: &KeyNames,
        mut scopes: impl Iterator<Item = Scope<'a>>,
    ) -> Result<Keys> {
        let keys = |credentials: Credentials, origin: String, renewable: bool| {
            check(&credentials, &origin)?;
            let held = Mutex::new(held(runtime, credentials));
            Ok(Keys { runtime: runtime.clone(), resource: resource.into(), origin, renewable, held })
        };
        let fixed = |[id, secret, token]: [Option<String>; 3], [a, b, _]: [String; 3], kind: &str| match (id, secret) {
            (Some(id), Some(secret)) => {
                let credentials = Credentials { id, secret, token, expires_millis: None };
                keys(credentials, format!("the {kind}s '{a}' and '{b}'"), false)
            }
            (id, _) => Err(err!(Invalid, "{kind} '{}' is missing", if id.is_some() { b } else { a })),
        };
        if let Some(scope) = scopes.find(|scope| names.options[..2].iter().any(|name| scope.find(name).is_some())) {
            let values = names.options.map(|name| scope.text(name).map(String::from));
            return fixed(values, names.options.map(|name| format!("{}{name}", scope.prefix)), "option");
        }
        if let Some(credentials) = ask(runtime, resource)? {
            return keys(credentials, "what the credentials callback gives".into(), true);
        }
        if let Some(variables) = names.variables.iter().find(|variables| variable(variables[0]).is_some()) {
            return fixed(variables.map(variable), variables.map(String::from), "environment variable");
        }
        let (prefix, [id, secret, _], [a, b, _]) = (names.prefix, names.options, names.variables[0]);
        Err(err!(
            Invalid,
            "there are no credentials for {resource}: set the options '{prefix}{id}' and '{prefix}{secret}', or the \
             environment variables {a} and {b}"
        ))
    }

    /// The credentials, unless the callback must first be asked.
    pub fn fresh(&self) -> Option<Arc<Credentials>> {
        let held = self.held.try_lock()?;
        (self.runtime.env.now_millis() < held.1).then(|| held.0.clone())
    }

    /// A callback that fails is borne with for as long as the old credentials last.
    pub fn current(&self) -> Result<Arc<Credentials>> {
        let (mut state, now) = (self.held.lock(), self.runtime.env.now_millis());
        if now >= state.1 {
            let none = || err!(Denied, "the credentials callback has no new credentials for {}", self.resource);
            let asked = ask(&self.runtime, &self.resource).and_then(|new| new.ok_or_else(none));
            match asked.and_then(|new| check(&new, &self.origin).map(|()| new)) {
                Ok(new) => *state = held(&self.runtime, new),
                Err(_) if state.0.expires_millis > Some(now) => state.1 = now + PAUSE_MILLIS,
                Err(error) => return Err(error),
            }
        }
        Ok(state.0.clone())
    }

    /// After the service has refused `used`: other credentials, if the callback has any.
    pub fn instead_of(&self, used: &Credentials) -> Option<Arc<Credentials>> {
        let mut state = self.held.lock();
        if self.renewable && *state.0 == *used {
            state.1 = 0;
        }
        drop(state);
        self.current().ok().filter(|new| **new != *used)
    }
}

fn ask(runtime: &Runtime, resource: &str) -> Result<Option<Credentials>> {
    let source = runtime.network.credentials.read().clone();
    source.map_or(Ok(None), |source| source(resource))
}

fn held(runtime: &Runtime, credentials: Credentials) -> (Arc<Credentials>, i64) {
    let now = runtime.env.now_millis();
    let renewal = |expiry: i64| (expiry - MARGIN_MILLIS).max(now.midpoint(expiry));
    let due = credentials.expires_millis.map_or(i64::MAX, renewal);
    (Arc::new(credentials), due)
}

/// The id and the token go into headers as they are.
fn check(credentials: &Credentials, origin: &str) -> Result<()> {
    let printable = |text: &String| text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    ensure!(
        credentials.token.iter().chain([&credentials.id]).all(printable),
        Invalid,
        "an access key's id and token must be printable ASCII: check {origin}"
    );
    Ok(())
}

/// Text from a service, which may quote the request, made safe to show.
pub fn redact(text: &str, credentials: &Credentials) -> String {
    let secrets = credentials.token.iter().chain([&credentials.secret]).filter(|secret| !secret.is_empty());
    let text = secrets.fold(text.to_string(), |text, secret| text.replace(secret, "***"));
    text.trim().chars().take(600).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
