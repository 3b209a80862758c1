//! The local disk. A file counts as durable once it and its directory have been synced.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bytes::Bytes;
use tempfile::NamedTempFile;

use super::{Listed, Sink, Source, Store, check_range};
use crate::error::{Code, Error, Result, if_found};

pub struct Local;

/// A sync that is quicker than this, as in memory, costs less than handing it to another thread.
const QUICK_SYNC: Duration = Duration::from_micros(200);
/// Whether the last one was slower.
static SYNC_IS_SLOW: AtomicBool = AtomicBool::new(false);

fn failed<'a>(action: &'a str, path: &'a str) -> impl Fn(io::Error) -> Error + 'a {
    move |error| {
        let code = match error.kind() {
            ErrorKind::NotFound => Code::NotFound,
            ErrorKind::AlreadyExists | ErrorKind::DirectoryNotEmpty => Code::Exists,
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => Code::Denied,
            ErrorKind::InvalidFilename | ErrorKind::InvalidInput | ErrorKind::NotADirectory => Code::Invalid,
            _ => Code::Unavailable,
        };
        Error { code, message: format!("cannot {action} {path}: {error}") }
    }
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn sync_parent(path: impl AsRef<Path>) -> io::Result<()> {
    File::open(parent(path.as_ref()))?.sync_all()
}

/// Runs `make`, which puts something at `path`, and again after making the directories if they are missing.
fn in_parent<T>(path: &Path, make: &dyn Fn() -> io::Result<T>) -> io::Result<T> {
    match make() {
        Err(error) if error.kind() == ErrorKind::NotFound => make_dir(parent(path)).and_then(|()| make()),
        result => result,
    }
}

fn make_dir(dir: &Path) -> io::Result<()> {
    match in_parent(dir, &|| fs::create_dir(dir)) {
        Err(error) if !dir.is_dir() => Err(error),
        _ => sync_parent(dir),
    }
}

/// A hidden file beside `path` that holds `bytes`.
fn stage(path: &str, bytes: &[u8], durable: bool) -> io::Result<NamedTempFile> {
    let path = Path::new(path);
    let mut builder = tempfile::Builder::new();
    builder.prefix(".").suffix(".tmp").rand_bytes(16).permissions(Permissions::from_mode(0o666));
    let mut file = in_parent(path, &|| builder.tempfile_in(parent(path)))?;
    file.write_all(bytes)?;
    if durable {
        file.as_file().sync_all()?;
    }
    Ok(file)
}

impl Store for Local {
    fn get(&self, path: &str) -> Result<Bytes> {
        fs::read(path).map(Bytes::from).map_err(failed("read", path))
    }

    fn open(&self, path: &str) -> Result<Arc<dyn Source>> {
        let file = File::open(path).map_err(failed("open", path))?;
        let size = file.metadata().map_err(failed("open", path))?.len();
        Ok(Arc::new(OpenFile { file, size, path: path.into() }))
    }

    fn exists(&self, path: &str) -> Result<bool> {
        fs::exists(path).map_err(failed("look for", path))
    }

    fn cache_key(&self, path: &str) -> Result<String> {
        let metadata = fs::metadata(path).map_err(failed("read", path))?;
        Ok(format!("{path}@{}:{}.{}", metadata.len(), metadata.mtime(), metadata.mtime_nsec()))
    }

    fn list(&self, dir: &str) -> Result<Vec<Listed>> {
        let failed = failed("list", dir);
        let mut listed = Vec::new();
        for entry in if_found(fs::read_dir(dir).map_err(&failed))?.into_iter().flatten() {
            let entry = entry.map_err(&failed)?;
            let metadata = if_found(fs::metadata(entry.path()).map_err(&failed))?;
            if let (Some(metadata), Ok(name)) = (metadata, entry.file_name().into_string()) {
                let modified_millis = metadata.mtime() * 1000 + metadata.mtime_nsec() / 1_000_000;
                listed.push(Listed { name, is_dir: metadata.is_dir(), size: metadata.len(), modified_millis });
            }
        }
        Ok(listed)
    }

    fn create(&self, path: &str) -> Result<Box<dyn Sink>> {
        let file = in_parent(Path::new(path), &|| File::create_new(path)).map_err(failed("create", path))?;
        Ok(Box::new(NewFile { file, path: path.into(), finished: false }))
    }

    fn put_if_absent(&self, path: &str, bytes: &[u8]) -> Result<bool> {
        let publish = || match stage(path, bytes, true)?.persist_noclobber(path) {
            Ok(_) => sync_parent(path).map(|()| true),
            Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(false),
            Err(failure) => Err(failure.error),
        };
        publish().map_err(failed("write", path))
    }

    fn replace(&self, path: &str, bytes: &[u8], durable: bool) -> Result<()> {
        let publish = || {
            stage(path, bytes, durable)?.persist(path)?;
            if durable { sync_parent(path) } else { Ok(()) }
        };
        publish().map_err(failed("write", path))
    }

    fn delete(&self, path: &str) -> Result<()> {
        if_found(fs::remove_file(path).map_err(failed("delete", path))).map(drop)
    }

    fn make_dir(&self, dir: &str) -> Result<()> {
        make_dir(Path::new(dir)).map_err(failed("create", dir))
    }

    fn rename_dir(&self, from: &str, to: &str) -> Result<()> {
        let renamed = in_parent(Path::new(to), &|| fs::rename(from, to));
        renamed.and_then(|()| sync_parent(from)).and_then(|()| sync_parent(to)).map_err(failed("rename", from))
    }

    fn delete_empty_dir(&self, dir: &str) -> Result<()> {
        match fs::remove_dir(dir).map_err(failed("delete", dir)) {
            Err(error) if ![Code::NotFound, Code::Exists].contains(&error.code) => Err(error),
            _ => Ok(()),
        }
    }

    fn delete_dir(&self, dir: &str) -> Result<()> {
        if_found(fs::remove_dir_all(dir).and_then(|()| sync_parent(dir)).map_err(failed("delete", dir))).map(drop)
    }
}

struct OpenFile {
    file: File,
    size: u64,
    path: String,
}

impl Source for OpenFile {
    fn size(&self) -> u64 {
        self.size
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        check_range(&range, self.size)?;
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.file.read_exact_at(&mut bytes, range.start).map_err(failed("read", &self.path))?;
        Ok(bytes.into())
    }
}

struct NewFile {
    file: File,
    path: String,
    finished: bool,
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map_err(|error| io::Error::new(error.kind(), failed("write", &self.path)(error)))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for NewFile {
    fn finish(mut self: Box<Self>) -> Result<()> {
        let start = Instant::now();
        self.file.sync_all().and_then(|()| sync_parent(&self.path)).map_err(failed("sync", &self.path))?;
        SYNC_IS_SLOW.store(start.elapsed() > QUICK_SYNC, Relaxed);
        self.finished = true;
        Ok(())
    }

    fn finishes_slowly(&self) -> bool {
        SYNC_IS_SLOW.load(Relaxed)
    }
}

impl Drop for NewFile {
    fn drop(&mut self) {
        if !self.finished {
            // What cannot be removed now is an orphan, which no snapshot refers to.
            let _ = fs::remove_file(&self.path);
        }
    }
}
