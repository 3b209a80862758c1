//! A bucket of S3 or OSS, through object_store.

mod directory;
mod endpoint;
mod native;
mod transport;
mod upload;

use std::future::Future;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use endpoint::Endpoint;
pub use endpoint::oss_endpoint;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::client::HttpClient;
use object_store::path::Path;
use object_store::{
    BackoffConfig, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, PutOptions, PutPayload, RetryConfig,
};
use transport::{Trace, Transport};

use super::blocks::Blocks;
use super::exclusive::{CreateOnly, Exclusion};
use super::keys::{Keys, OSS_KEYS, S3_KEYS};
use super::settings::{OSS_PREFIXES, S3_PREFIXES, Settings};
use super::{Listed, Sink, Source, Store, check_range, http, location};
use crate::error::{Code, Error, Result, if_found};
use crate::options::Options;
use crate::runtime::Runtime;

const RETRIES: usize = 10;
/// No retry starts later than this after the first attempt.
const RETRY_TIMEOUT: Duration = Duration::from_secs(180);

#[derive(Clone)]
pub struct Bucket {
    runtime: Arc<Runtime>,
    s3: AmazonS3,
    endpoint: Arc<Endpoint>,
    exclusion: Exclusion,
}

impl Bucket {
    pub fn connect(runtime: &Arc<Runtime>, scheme: &str, host: &str, options: &Options) -> Result<Bucket> {
        let oss = scheme == "oss";
        let (bucket, in_url) = location::oss_host(host);
        let (bucket, prefixes, names) =
            if oss { (bucket, OSS_PREFIXES, OSS_KEYS) } else { (host, S3_PREFIXES, S3_KEYS) };
        let settings = Settings::new(options, prefixes, bucket);
        settings.refuse_encryption()?;
        let endpoint =
            Arc::new(if oss { Endpoint::oss(bucket, in_url, &settings) } else { Endpoint::s3(bucket, &settings) }?);
        let keys =
            Keys::find(runtime, &format!("{}://{bucket}", if oss { "oss" } else { "s3" }), &names, settings.scopes())?;
        let client = http::client(
            &http::endpoint(&format!("{}endpoint", names.prefix), &endpoint.base)?,
            settings.get("connection.establish.timeout")?.unwrap_or(http::CONNECT_TIMEOUT),
            settings.get("connection.timeout")?.unwrap_or(http::READ_TIMEOUT),
        )?;
        let backoff = BackoffConfig { init_backoff: Duration::from_millis(50), ..BackoffConfig::default() };
        let max_retries = settings.get("attempts.maximum")?.unwrap_or(RETRIES);
        let s3 = AmazonS3Builder::new()
            .with_bucket_name(bucket)
            .with_endpoint(&endpoint.base)
            .with_virtual_hosted_style_request(true)
            // The transport signs. Without a key, even one it never uses, the builder turns to instance metadata.
            .with_skip_signature(true)
            .with_access_key_id("")
            .with_secret_access_key("")
            .with_disable_bulk_delete(true)
            .with_retry(RetryConfig { backoff, max_retries, retry_timeout: RETRY_TIMEOUT })
            .with_http_connector(Transport {
                client: HttpClient::new(client),
                endpoint: endpoint.clone(),
                keys: keys.into(),
            })
            .build()
            .map_err(|error| err!(Invalid, "cannot reach {scheme}://{host}: {error}"))?;
        let exclusion = Exclusion::new(runtime, &endpoint.base, options)?;
        Ok(Bucket { runtime: runtime.clone(), s3, endpoint, exclusion })
    }

    /// Waits for a request about `path`, which it gets as a key.
    fn run<T, F: Future<Output = object_store::Result<T>>>(
        &self,
        action: &str,
        path: &str,
        request: impl FnOnce(Path) -> F,
    ) -> Result<T> {
        let work = async { request(key(path)?).await.map_err(|error| explain(&error)) };
        self.runtime.network.block_on(work).map_err(|error| error.within(format_args!("cannot {action} {path}")))
    }

    fn head(&self, path: &str) -> Result<ObjectMeta> {
        self.run("open", path, async |key| self.s3.head(&key).await)
    }

    fn overwrite(&self, path: &str, bytes: Bytes) -> Result<()> {
        self.run("write", path, async |key| self.s3.put(&key, PutPayload::from(bytes)).await.map(drop))
    }

    fn source(&self, path: &str, size: u64, version: Option<String>) -> Arc<dyn Source> {
        let key = format!("{} {path} {size} {version:?}", self.endpoint.base);
        Blocks::over(&self.runtime, Arc::new(Object { bucket: self.clone(), path: path.into(), size, version }), key)
    }
}

/// `Path::from` would escape the percent signs of partition names again.
fn key(path: &str) -> Result<Path> {
    Path::parse(location::parts(path).2).map_err(|error| err!(Invalid, "{error}"))
}

fn explain(error: &object_store::Error) -> Error {
    let cause = http::root_cause(error);
    match (error, cause.downcast_ref::<Error>()) {
        (_, Some(ours)) => ours.clone(),
        (object_store::Error::NotFound { .. }, _) => err!(NotFound, "there is no such object"),
        (object_store::Error::AlreadyExists { .. }, _) => err!(Exists, "the object exists"),
        (object_store::Error::Precondition { .. }, _) => err!(Conflict, "it was replaced while it was being read"),
        _ => err!(Unavailable, "{cause}"),
    }
}

impl CreateOnly for Bucket {
    fn create_only(&self, path: &str, bytes: Bytes) -> Result<bool> {
        let (trace, mut options) = (Arc::new(Trace::default()), PutOptions::from(PutMode::Create));
        options.extensions.insert(trace.clone());
        match self.run("write", path, async |key| self.s3.put_opts(&key, bytes.clone().into(), options).await) {
            Ok(_) if trace.versioned.load(Relaxed) => {
                Err(err!(Unsupported, "OSS overwrites files in a bucket whose versioning is enabled or suspended"))
            }
            Ok(_) => Ok(true),
            // A retry may have run into the first attempt, whose reply was lost.
            Err(error) if error.code == Code::Exists => {
                Ok(trace.attempts.load(Relaxed) > 1 && if_found(self.get(path))? == Some(bytes))
            }
            Err(error) => Err(error),
        }
    }
}

impl Store for Bucket {
    fn get(&self, path: &str) -> Result<Bytes> {
        self.run("read", path, async |key| self.s3.get(&key).await?.bytes().await)
    }

    fn open(&self, path: &str) -> Result<Arc<dyn Source>> {
        self.head(path).map(|meta| self.source(path, meta.size, meta.e_tag))
    }

    fn open_immutable(&self, path: &str, size: u64) -> Result<Arc<dyn Source>> {
        Ok(self.source(path, size, None))
    }

    fn exists(&self, path: &str) -> Result<bool> {
        Ok(if_found(self.head(path))?.is_some())
    }

    fn has_dir(&self, dir: &str) -> Result<bool> {
        directory::exists(self, dir)
    }

    fn list(&self, dir: &str) -> Result<Vec<Listed>> {
        directory::list(self, dir)
    }

    fn create(&self, path: &str) -> Result<Box<dyn Sink>> {
        Ok(Box::new(upload::Upload::new(self, path)))
    }

    fn check_exclusive(&self, dir: &str) -> Result<()> {
        self.exclusion.check(self, dir)
    }

    fn put_if_absent(&self, path: &str, bytes: &[u8]) -> Result<bool> {
        self.exclusion.put_if_absent(self, path, bytes)
    }

    fn replace(&self, path: &str, bytes: &[u8], _durable: bool) -> Result<()> {
        self.overwrite(path, Bytes::copy_from_slice(bytes))
    }

    fn delete(&self, path: &str) -> Result<()> {
        if_found(self.run("delete", path, async |key| self.s3.delete(&key).await)).map(drop)
    }

    fn make_dir(&self, dir: &str) -> Result<()> {
        self.overwrite(&directory::marker(dir), Bytes::new())
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        let target = key(to)?;
        self.run("copy", from, async |key| self.s3.copy(&key, &target).await).and_then(|()| self.delete(from))
    }

    fn rename_dir(&self, from: &str, to: &str) -> Result<()> {
        directory::rename(self, from, to)
    }

    fn delete_dir(&self, dir: &str) -> Result<()> {
        directory::delete(self, dir)
    }
}

struct Object {
    bucket: Bucket,
    path: String,
    size: u64,
    /// The ETag of a file that may be replaced.
    version: Option<String>,
}

impl Source for Object {
    fn size(&self) -> u64 {
        self.size
    }

    /// OSS answers a range that passes the end with the whole object, so none is sent.
    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        check_range(&range, self.size)?;
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        let range = (range != (0..self.size)).then_some(range);
        let options = GetOptions::new().with_range(range).with_if_match(self.version.clone());
        let fetched = self.bucket.run("read", &self.path, async |key| {
            let reply = self.bucket.s3.get_opts(&key, options).await?;
            Ok((reply.meta.size, reply.bytes().await?))
        });
        let size = match fetched {
            Ok((size, bytes)) if size == self.size => return Ok(bytes),
            Ok((size, _)) => size,
            Err(error) if error.code == Code::Unavailable && error.message.contains("non-partial") => self
                .bucket
                .head(&self.path)
                .ok()
                .map(|meta| meta.size)
                .filter(|size| *size != self.size)
                .ok_or(error)?,
            Err(error) => return Err(error),
        };
        Err(err!(Corrupt, "it has {size} bytes, not {}", self.size))
    }
}
