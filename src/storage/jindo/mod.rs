//! OSS-HDFS. Its protocol is not that of OSS, whose endpoint shows only its blocks, so there is no falling back.

#[allow(unsafe_code)]
mod sdk;

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use sdk::{Api, File, JDO_OPEN_FLAG_CREATE, JDO_OPEN_FLAG_OVERWRITE, JDO_OPEN_FLAG_READ_ONLY, Session};

use super::blocks::Blocks;
use super::exclusive::{CreateOnly, Exclusion};
use super::keys::{KeyNames, Keys, OSS_KEYS};
use super::settings::{OSS_PREFIXES, Scope, Settings, variable};
use super::{Listed, Sink, Source, Store, check_range, http, location};
use crate::error::{Code, Result, if_found};
use crate::options::Options;
use crate::runtime::{Credentials, Runtime};

pub const PREFIXES: &[&str] = &["fs.oss.jindo.", "fs.oss."];
const LIBRARY: &str = "libjindosdk_c.so";
/// A file is not opened until it has this much, so that a small one is written wholly by whoever finishes it.
const BUFFER_BYTES: usize = 4 << 20;

/// Whether the options, or the host of a URL of `oss://`, put its bucket on OSS-HDFS.
pub fn serves(host: &str, options: &Options) -> Result<bool> {
    let ((bucket, in_url), own) = (location::oss_host(host), Scope { prefix: PREFIXES[0], options });
    let listed = own.text("buckets").map(|names| names.split([';', ',']).any(|name| name.trim() == bucket));
    let endpoint = Settings::new(options, OSS_PREFIXES, bucket).oss_endpoint(in_url)?;
    let is_hdfs = endpoint.is_some_and(|endpoint| endpoint.contains("oss-dls"));
    Ok(is_hdfs || listed.unwrap_or(own.text("endpoint").is_some()))
}

#[derive(Clone)]
pub struct Hdfs(Arc<Shared>);

struct Shared {
    runtime: Arc<Runtime>,
    api: &'static Api,
    /// The bucket's URL, with the endpoint in its host.
    url: String,
    settings: Vec<(String, String)>,
    keys: Keys,
    session: Mutex<Option<Arc<Session>>>,
    exclusion: Exclusion,
}

impl Hdfs {
    pub fn connect(runtime: &Arc<Runtime>, host: &str, options: &Options) -> Result<Hdfs> {
        let (bucket, in_url) = location::oss_host(host);
        let settings = Settings::new(options, PREFIXES, bucket);
        let at_home = || variable("JINDOSDK_HOME").map(|home| format!("{home}/lib/native/{LIBRARY}"));
        let api = Api::load(&settings.get("library")?.or_else(at_home).unwrap_or(LIBRARY.into()))?;
        let endpoint = settings.oss_endpoint(in_url)?;
        let endpoint = endpoint.ok_or_else(|| err!(Invalid, "option 'fs.oss.jindo.endpoint' is missing"))?;
        let url = format!("oss://{bucket}.{}", http::endpoint("fs.oss.jindo.endpoint", &endpoint)?.authority());
        let names = KeyNames { prefix: PREFIXES[0], ..OSS_KEYS };
        let keys = Keys::find(runtime, &format!("oss://{bucket}"), &names, settings.scopes())?;
        // The SDK gets its other options under its own names, those of narrower scopes last, since the later count.
        let mut passed = Vec::new();
        for scope in Vec::from_iter(settings.scopes()).iter().rev() {
            let own = ["buckets", "library", "endpoint"].iter().chain(&names.options).filter_map(|it| scope.find(it));
            let own = Vec::from_iter(own.map(|(key, _)| key));
            for (key, value) in options.iter().filter(|(key, _)| !own.contains(&key.as_str())) {
                let name = scope.rest(key).filter(|name| !name.starts_with("bucket.") && !name.starts_with("jindo."));
                passed.extend(name.map(|name| (format!("fs.oss.{name}"), value.clone())));
            }
        }
        // By default the SDK may log to the host's standard streams.
        passed.extend([("fs.oss.endpoint".into(), endpoint), ("logger.appender".into(), "file".into())]);
        let (runtime, exclusion) = (runtime.clone(), Exclusion::new(runtime, &url, options)?);
        Ok(Hdfs(Arc::new(Shared { runtime, api, url, settings: passed, keys, session: Mutex::default(), exclusion })))
    }

    fn url(&self, path: &str) -> String {
        format!("{}/{}", self.0.url, location::parts(path).2.trim_end_matches('/'))
    }

    fn session(&self, credentials: &Arc<Credentials>) -> Result<Arc<Session>> {
        let (own, mut session) = (&self.0, self.0.session.lock());
        match session.as_ref().filter(|session| session.credentials == *credentials) {
            Some(session) => Ok(session.clone()),
            None => Ok(session
                .insert(Session::start(own.api, &own.url, &own.settings, credentials.clone())?.into())
                .clone()),
        }
    }

    /// Makes a call about `path`, which it gets as a URL, and again if there are new credentials for refused ones.
    fn run<T>(&self, action: &str, path: &str, call: impl Fn(&Arc<Session>, &str) -> Result<T>) -> Result<T> {
        let (keys, attempt) = (&self.0.keys, |credentials: &_| call(&self.session(credentials)?, &self.url(path)));
        let result = keys.current().and_then(|credentials| match attempt(&credentials) {
            Err(error) if error.code == Code::Denied => {
                attempt(&keys.instead_of(&credentials).ok_or_else(|| err!(Denied, "{error}; check {}", keys.origin))?)
            }
            result => result,
        });
        result.map_err(|error| error.within(format_args!("cannot {action} {path}")))
    }

    fn status(&self, path: &str) -> Result<Listed> {
        self.run("open", path, |session, url| session.status(url))
    }

    fn source(&self, path: &str, size: u64, version: i64) -> Arc<dyn Source> {
        let key = format!("{} {size} {version}", self.url(path));
        Blocks::over(&self.0.runtime, Arc::new(Stored { hdfs: self.clone(), path: path.into(), size }), key)
    }

    fn remove(&self, path: &str, recursive: bool) -> Result<()> {
        if_found(self.run("delete", path, |session, url| session.remove(url, recursive))).map(drop)
    }
}

impl CreateOnly for Hdfs {
    /// A file is visible from its first byte, so it is written under a hidden name and then renamed.
    fn create_only(&self, path: &str, bytes: Bytes) -> Result<bool> {
        let staged = format!("{}/.{}.tmp", location::parent(path), self.0.runtime.env.new_id());
        self.put(&staged, &bytes)?;
        match self.run("write", path, |session, url| session.rename(&self.url(&staged), url)) {
            Ok(()) => Ok(true),
            // The SDK's retry of a rename whose reply was lost finds no source.
            Err(_) if matches!(self.exists(&staged), Ok(false)) && self.get(path).is_ok_and(|it| it == bytes) => {
                Ok(true)
            }
            Err(error) => {
                let _ = self.delete(&staged);
                if error.code == Code::Exists { Ok(false) } else { Err(error) }
            }
        }
    }
}

impl Store for Hdfs {
    /// A file is empty for a moment while it is being replaced.
    fn get(&self, path: &str) -> Result<Bytes> {
        let read = || {
            let size = self.status(path)?.size;
            Stored { hdfs: self.clone(), path: path.into(), size }.read(0..size)
        };
        let mut bytes = read();
        for pause in [10, 50, 250] {
            if bytes.as_ref().map_or_else(|error| error.code == Code::Corrupt, Bytes::is_empty) {
                self.0.runtime.env.sleep(Duration::from_millis(pause));
                bytes = read();
            }
        }
        bytes
    }

    fn open(&self, path: &str) -> Result<Arc<dyn Source>> {
        self.status(path).map(|file| self.source(path, file.size, file.modified_millis))
    }

    fn open_immutable(&self, path: &str, size: u64) -> Result<Arc<dyn Source>> {
        Ok(self.source(path, size, 0))
    }

    fn exists(&self, path: &str) -> Result<bool> {
        Ok(if_found(self.status(path))?.is_some())
    }

    fn list(&self, dir: &str) -> Result<Vec<Listed>> {
        // The listing of a file is the file itself.
        let mut listed = if_found(self.run("list", dir, |session, url| session.list(url)))?.unwrap_or_default();
        if matches!(&listed[..], [only] if !only.is_dir && dir.ends_with(&format!("/{}", only.name)))
            && !self.status(dir)?.is_dir
        {
            listed.clear();
        }
        Ok(listed)
    }

    fn create(&self, path: &str) -> Result<Box<dyn Sink>> {
        Ok(Box::new(NewFile { hdfs: self.clone(), path: path.into(), buffer: Vec::new(), file: None }))
    }

    fn check_exclusive(&self, dir: &str) -> Result<()> {
        self.0.exclusion.check(self, dir)
    }

    fn put_if_absent(&self, path: &str, bytes: &[u8]) -> Result<bool> {
        self.0.exclusion.put_if_absent(self, path, bytes)
    }

    /// The SDK has no rename that replaces. A file that is written in place can be left empty by a crash, which is
    /// noticed, whereas one that was deleted first would pass for never having been there.
    fn replace(&self, path: &str, bytes: &[u8], durable: bool) -> Result<()> {
        if durable && !self.exists(path)? && self.create_only(path, Bytes::copy_from_slice(bytes))? {
            return Ok(());
        }
        self.run("write", path, |session, url| {
            let mut file = session.open(url, JDO_OPEN_FLAG_CREATE | JDO_OPEN_FLAG_OVERWRITE)?;
            file.write(bytes).and_then(|()| file.close())
        })
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.remove(path, false)
    }

    fn make_dir(&self, dir: &str) -> Result<()> {
        self.run("create", dir, |session, url| session.make_dir(url))
    }

    /// HDFS would move it into a directory that is there.
    fn rename_dir(&self, from: &str, to: &str) -> Result<()> {
        if if_found(self.status(to))?.is_some_and(|target| target.is_dir) {
            self.remove(to, false)?;
        }
        self.make_dir(location::parent(to))?;
        self.run("rename", from, |session, url| session.rename(url, &self.url(to)))
    }

    fn delete_dir(&self, dir: &str) -> Result<()> {
        self.remove(dir, true)
    }

    fn delete_empty_dir(&self, dir: &str) -> Result<()> {
        self.remove(dir, false).or_else(|error| if error.code == Code::Exists { Ok(()) } else { Err(error) })
    }
}

struct Stored {
    hdfs: Hdfs,
    path: String,
    size: u64,
}

impl Source for Stored {
    fn size(&self) -> u64 {
        self.size
    }

    /// Reads run side by side, and nothing says that one of the SDK's streams may be shared.
    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        check_range(&range, self.size)?;
        self.hdfs.run("read", &self.path, |session, url| {
            Ok(session
                .open(url, JDO_OPEN_FLAG_READ_ONLY)?
                .read(range.start, (range.end - range.start) as usize)?
                .into())
        })
    }
}

struct NewFile {
    hdfs: Hdfs,
    path: String,
    buffer: Vec<u8>,
    file: Option<File>,
}

impl NewFile {
    fn drain(&mut self, close: bool) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none
                .insert(self.hdfs.run("create", &self.path, |session, url| session.open(url, JDO_OPEN_FLAG_CREATE))?),
        };
        let written = file.write(&self.buffer).and_then(|()| if close { file.close() } else { Ok(()) });
        self.buffer.clear();
        written.map_err(|error| error.within(format_args!("cannot write {}", self.path)))
    }
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.len() >= BUFFER_BYTES {
            self.drain(false).map_err(io::Error::other)?;
        }
        self.buffer.write(&bytes[..bytes.len().min(BUFFER_BYTES)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for NewFile {
    fn finish(mut self: Box<Self>) -> Result<()> {
        self.drain(true).map(|()| self.file = None)
    }
}

impl Drop for NewFile {
    fn drop(&mut self) {
        if self.file.take().map(drop).is_some() {
            // What cannot be removed now is an orphan, which no snapshot refers to.
            let _ = self.hdfs.delete(&self.path);
        }
    }
}
