//! The callback through which a host supplies and renews credentials.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use parking_lot::Mutex;

use super::args::{c_string, text};
use super::engine::{engine_or_default, forebay_engine};
use super::error::{forebay_error, guard};
use crate::error::Result;
use crate::runtime::{CredentialSource, Credentials};

/// Where a credentials callback puts its answer. It is valid only during that call.
pub struct forebay_credentials(Option<Credentials>);

/// Asked for the credentials of `resource`, which is `oss://BUCKET`, `s3://BUCKET` or `maxcompute://PROJECT`. It
/// answers with `forebay_credentials_set` and returns true; returns true with no answer to leave the resource to the
/// environment's variables; or returns false if it failed. It must call nothing else of Forebay's.
///
/// Unlike a batch's release, it may run on one of Forebay's threads, since credentials can expire during a compaction.
/// Its calls take turns.
pub type forebay_credentials_callback =
    Option<unsafe extern "C" fn(context: *mut c_void, resource: *const c_char, out: *mut forebay_credentials) -> bool>;

/// Lets go of a callback's context.
pub type forebay_release_callback = Option<unsafe extern "C" fn(context: *mut c_void)>;

struct Callback {
    ask: unsafe extern "C" fn(*mut c_void, *const c_char, *mut forebay_credentials) -> bool,
    context: *mut c_void,
    release: forebay_release_callback,
}

// SAFETY: the header says that any thread may make the calls.
unsafe impl Send for Callback {}

impl Callback {
    fn ask(&self, resource: &str) -> Result<Option<Credentials>> {
        let mut answer = forebay_credentials(None);
        // SAFETY: the context is valid until it is released, and the other two outlive the call.
        let succeeded = unsafe { (self.ask)(self.context, c_string(resource).as_ptr(), &raw mut answer) };
        ensure!(succeeded, Denied, "the credentials callback failed for {resource}");
        Ok(answer.0)
    }
}

impl Drop for Callback {
    fn drop(&mut self) {
        // SAFETY: no call is running or can start.
        self.release.into_iter().for_each(|release| unsafe { release(self.context) });
    }
}

/// Sets the callback that supplies credentials for the buckets and projects that options give none for, or with NULL
/// removes it. A NULL engine means the default one. Set it before opening what needs it.
///
/// It is asked on a resource's first use, five minutes before what it gave expires, and when the service refuses
/// that. `release`, which may be NULL, gets `context` on any thread once the callback has been replaced or the engine
/// and all made from it are gone. If this call fails, or `callback` is NULL, `release` is not called.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_engine_set_credentials(
    engine: *const forebay_engine,
    callback: forebay_credentials_callback,
    context: *mut c_void,
    release: forebay_release_callback,
) -> *mut forebay_error {
    guard(|| {
        let runtime = unsafe { engine_or_default(engine) }?;
        let callback = callback.map(|ask| Mutex::new(Callback { ask, context, release }));
        let source = callback.map(|callback| Arc::new(move |name: &str| callback.lock().ask(name)) as CredentialSource);
        runtime.set_credentials(source);
        Ok(())
    })
}

/// Answers a credentials callback. The strings are copied. `token` is that of temporary credentials, or NULL.
/// `expires_millis` counts from the epoch, and is 0 if they do not expire.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_credentials_set(
    credentials: *mut forebay_credentials,
    key_id: *const c_char,
    secret: *const c_char,
    token: *const c_char,
    expires_millis: i64,
) -> *mut forebay_error {
    guard(|| unsafe {
        let answer = credentials.as_mut().ok_or_else(|| err!(Invalid, "'credentials' is NULL"))?;
        let token = (!token.is_null()).then(|| text(token, "token")).transpose()?;
        answer.0 = Some(Credentials {
            id: text(key_id, "key_id")?.into(),
            secret: text(secret, "secret")?.into(),
            token: token.filter(|token| !token.is_empty()).map(String::from),
            expires_millis: (expires_millis > 0).then_some(expires_millis),
        });
        Ok(())
    })
}
