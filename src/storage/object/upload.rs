//! Writes an object: a small one in one request, and a large one in parts that go out while the next is being made.

use std::io::{self, Write};

use object_store::multipart::{MultipartStore, PartId};

use super::Bucket;
use crate::error::{Code, Result};
use crate::runtime::Ahead;
use crate::storage::Sink;

/// S3's least.
const PART_BYTES: usize = 5 << 20;
const MOST_IN_FLIGHT: usize = 8;

/// Dropping it unfinished aborts the upload.
pub struct Upload {
    bucket: Bucket,
    path: String,
    buffer: Vec<u8>,
    size: u64,
    id: Option<Ahead<String>>,
    parts: Vec<Ahead<PartId>>,
}

impl Upload {
    pub fn new(bucket: &Bucket, path: &str) -> Upload {
        Upload { bucket: bucket.clone(), path: path.into(), buffer: Vec::new(), size: 0, id: None, parts: Vec::new() }
    }

    /// Parts grow, since there can be only 10,000.
    fn part_bytes(&self) -> usize {
        PART_BYTES << (self.parts.len() / 1000)
    }

    fn send_part(&mut self) -> Result<()> {
        let (network, index) = (&self.bucket.runtime.network, self.parts.len());
        let in_flight = (network.block_bytes / 2 / self.part_bytes()).clamp(1, MOST_IN_FLIGHT);
        index.checked_sub(in_flight).map(|oldest| self.parts[oldest].wait()).transpose()?;
        let id = self.id.get_or_insert_with(|| {
            let (bucket, path) = (self.bucket.clone(), self.path.clone());
            network.ahead(move || bucket.run("write", &path, async |key| bucket.s3.create_multipart(&key).await))
        });
        let (bucket, path, id, part) =
            (self.bucket.clone(), self.path.clone(), id.clone(), std::mem::take(&mut self.buffer));
        self.parts.push(network.ahead(move || {
            let id = id.wait()?;
            bucket.run("write", &path, async |key| bucket.s3.put_part(&key, &id, index, part.into()).await)
        }));
        Ok(())
    }

    fn complete(&mut self, id: &String) -> Result<()> {
        let (bucket, parts) = (&self.bucket, self.parts.iter().map(Ahead::wait).collect::<Result<_>>()?);
        match bucket.run("write", &self.path, async |key| bucket.s3.complete_multipart(&key, id, parts).await) {
            // A retry finds the upload gone if the first attempt completed it.
            Err(error)
                if error.code != Code::NotFound || !bucket.head(&self.path).is_ok_and(|it| it.size == self.size) =>
            {
                Err(error)
            }
            _ => Ok(()),
        }
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.len() == self.part_bytes() {
            self.send_part().map_err(io::Error::other)?;
            self.buffer.reserve_exact(self.part_bytes());
        }
        let taken = bytes.len().min(self.part_bytes() - self.buffer.len());
        self.buffer.extend_from_slice(&bytes[..taken]);
        self.size += taken as u64;
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for Upload {
    fn finish(mut self: Box<Self>) -> Result<()> {
        let Some(id) = self.id.clone() else {
            return self.bucket.overwrite(&self.path, std::mem::take(&mut self.buffer).into());
        };
        self.send_part()?;
        self.complete(&id.wait()?)?;
        self.id = None;
        Ok(())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        if let Some(Ok(id)) = self.id.as_ref().map(Ahead::wait) {
            // A part that arrived after the abort could be kept, and billed.
            self.parts.iter().for_each(|part| drop(part.wait()));
            let _ = self.bucket.run("abort", &self.path, async |key| self.bucket.s3.abort_multipart(&key, &id).await);
        }
    }
}
