//! Create-if-absent, and the test of whether a bucket has it. Some servers ignore the request's condition, and so
//! does OSS once versioning has been turned on: two committers would then both succeed, and one commit vanish.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use object_store::{ObjectStore, PutMode, PutOptions};

use super::Bucket;
use super::transport::Trace;
use crate::error::{Code, Error, Result, if_found};
use crate::storage::Store;

/// How many writers race for the probe's key.
const RACERS: u8 = 3;

/// In the engine's cache under a bucket's address, once it has passed the test.
struct Excludes;

fn refusal(bucket: &Bucket, cause: &str) -> Error {
    let likely = if bucket.endpoint.oss { ", as happens on OSS with versioning enabled or suspended" } else { "" };
    err!(
        Unsupported,
        "bucket '{}' cannot exclude a second writer, so commits could be lost: {cause}{likely}. Use another bucket, \
         or set 'single-writer' = 'true' if only one process ever writes to each table",
        bucket.endpoint.bucket
    )
}

pub fn check(bucket: &Bucket, dir: &str) -> Result<()> {
    if bucket.single_writer.is_some() {
        return Ok(());
    }
    let probe = || {
        // The removal of orphans takes such a file, if it is left behind.
        let path = format!("{dir}/.{}.tmp", bucket.runtime.env.new_id());
        let (racer, key) = (bucket.clone(), path.clone());
        let won = bucket.runtime.network.overlap(0..RACERS, move |id| create(&racer, &key, vec![id].into()));
        let _ = bucket.delete(&path);
        match won?.into_iter().filter(|won| *won).count() {
            1 => Ok((Excludes, 0)),
            winners => Err(refusal(bucket, &format!("{winners} of {RACERS} writers could create the same key"))),
        }
    };
    bucket.runtime.cache.get_or_load(&bucket.endpoint.base, probe).map(drop)
}

pub fn put_if_absent(bucket: &Bucket, path: &str, bytes: Bytes) -> Result<bool> {
    if let Some(turn) = &bucket.single_writer {
        let _turn = turn.lock();
        return if bucket.exists(path)? { Ok(false) } else { bucket.overwrite(path, bytes).map(|()| true) };
    }
    check(bucket, path.rsplit_once('/').map_or(path, |(dir, _)| dir))?;
    create(bucket, path, bytes)
}

fn create(bucket: &Bucket, path: &str, bytes: Bytes) -> Result<bool> {
    let (trace, mut options) = (Arc::new(Trace::default()), PutOptions::from(PutMode::Create));
    options.extensions.insert(trace.clone());
    match bucket.run("write", path, async |key| bucket.s3.put_opts(&key, bytes.clone().into(), options).await) {
        Ok(_) if trace.versioned.load(Relaxed) => {
            bucket.runtime.cache.remove::<Excludes>(&bucket.endpoint.base);
            Err(refusal(bucket, "it ignores the ban on overwriting"))
        }
        Ok(_) => Ok(true),
        // A retry may have run into the first attempt, whose reply was lost.
        Err(error) if error.code == Code::Exists => {
            Ok(trace.attempts.load(Relaxed) > 1 && if_found(bucket.get(path))? == Some(bytes))
        }
        Err(error) if error.code == Code::Unsupported => Err(refusal(bucket, &error.message)),
        Err(error) => Err(error),
    }
}
