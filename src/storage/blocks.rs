//! Reads a distant file through the engine's cache of blocks, so that many small reads share few requests, and a
//! request can start before its bytes are needed.
//!
//! Blocks are counted from the end of the file, so that a footer lies in one.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use super::{Source, check_range};
use crate::error::Result;
use crate::runtime::{Ahead, Runtime};

const BLOCK: u64 = 256 << 10;
/// A file up to this size is fetched whole, which takes about as long as a second round trip would.
const SMALL_FILE: u64 = 1 << 20;
/// Longer ranges are split, since one connection is much slower than several.
const MOST_BLOCKS: u64 = 16;
/// How many expected ranges are remembered.
const MOST_STREAMS: usize = 4096;

pub struct Blocks {
    runtime: Arc<Runtime>,
    file: Arc<dyn Source>,
    /// Names this version of the file.
    key: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    streams: Vec<Stream>,
    /// Where the last read outside any stream ended.
    last_end: u64,
}

/// Blocks that will be read in order.
struct Stream {
    bytes: Range<u64>,
    /// The first block that has not been let go of, and the first that has not been asked for.
    kept: u64,
    asked: u64,
    /// How many to have in flight.
    window: u64,
}

/// The request that holds a block.
struct Request {
    start: u64,
    bytes: Ahead<Bytes>,
}

impl Blocks {
    pub fn over(runtime: &Arc<Runtime>, file: Arc<dyn Source>, key: String) -> Arc<dyn Source> {
        if !runtime.network.blocks.admits(2 * BLOCK as usize) {
            return file;
        }
        Arc::new(Blocks { runtime: runtime.clone(), file, key, state: Mutex::default() })
    }

    /// The bytes by which the first block is short.
    fn shift(&self) -> u64 {
        self.size().next_multiple_of(BLOCK) - self.size()
    }

    fn start_of(&self, block: u64) -> u64 {
        (block * BLOCK).saturating_sub(self.shift())
    }

    fn blocks_of(&self, bytes: &Range<u64>) -> Range<u64> {
        (bytes.start + self.shift()) / BLOCK..(bytes.end + self.shift()).div_ceil(BLOCK)
    }

    fn key_of(&self, block: u64) -> String {
        format!("{}#{block}", self.key)
    }

    /// The request for each of the blocks, which are in order. Neighbours that are missing share a new one.
    fn request(&self, blocks: &[u64]) -> Vec<Arc<Request>> {
        let network = &self.runtime.network;
        let found = Vec::from_iter(blocks.iter().map(|block| (*block, network.blocks.get(&self.key_of(*block)))));
        let mut requests = Vec::new();
        let runs = found.chunk_by(|a, b| a.1.is_none() && b.1.is_none() && a.0 + 1 == b.0);
        for run in runs.flat_map(|run| run.chunks(MOST_BLOCKS as usize)) {
            let (first, known) = &run[0];
            let request = known.clone().unwrap_or_else(|| {
                let (file, start, end) =
                    (self.file.clone(), self.start_of(*first), self.start_of(first + run.len() as u64));
                let request = Arc::new(Request { start, bytes: network.ahead(move || file.read(start..end)) });
                for (block, _) in run {
                    let size = self.start_of(block + 1) - self.start_of(*block);
                    network.blocks.put(&self.key_of(*block), request.clone(), size as usize);
                }
                request
            });
            requests.extend(std::iter::repeat_n(request, run.len()));
        }
        requests
    }

    /// The ranges share the room by their lengths.
    fn start_streams(&self, state: &mut State, ranges: &[Range<u64>], room: u64) {
        let (room, total) = (room.max(1), ranges.iter().map(length).sum::<u64>());
        let mut wanted = Vec::new();
        for bytes in ranges.iter().filter(|bytes| !bytes.is_empty() && bytes.end <= self.size()) {
            let blocks = self.blocks_of(bytes);
            let window = (length(&blocks) * room).div_ceil(total.max(room));
            wanted.extend(blocks.start..blocks.start + window);
            state.streams.push(Stream {
                bytes: bytes.clone(),
                kept: blocks.start,
                asked: blocks.start + window,
                window,
            });
        }
        // Short ranges stay in the cache once read, since keys are often read twice.
        state.streams.retain(|it| length(&it.bytes) > SMALL_FILE || it.asked < self.blocks_of(&it.bytes).end);
        state.streams.drain(..state.streams.len().saturating_sub(MOST_STREAMS));
        wanted.sort_unstable();
        wanted.dedup();
        self.request(&wanted);
    }

    /// Keeps the stream that a read belongs to ahead of it, and lets go of what it has passed.
    fn follow(&self, read: &Range<u64>) {
        let (mut state, blocks) = (self.state.lock(), self.blocks_of(read));
        let Some(stream) = state.streams.iter_mut().rfind(|stream| stream.bytes.contains(&read.start)) else {
            // A format that reads from the start without saying so goes on to the end.
            let scanned = read.start == state.last_end && read.end > BLOCK;
            state.last_end = if read.start == state.last_end { read.end } else { 0 };
            if scanned {
                self.start_streams(
                    &mut state,
                    std::slice::from_ref(&(read.start..self.size())),
                    self.runtime.network.stream_bytes(),
                );
            }
            return;
        };
        let all = self.blocks_of(&stream.bytes);
        // The first block may be shared with the range before.
        for block in stream.kept.max(all.start + 1)..blocks.start.min(stream.asked) {
            self.runtime.network.blocks.remove::<Request>(&self.key_of(block));
        }
        stream.kept = blocks.start;
        if stream.asked < all.end && stream.asked <= blocks.end + stream.window / 2 {
            let end = all.end.min(blocks.end + stream.window);
            self.request(&Vec::from_iter(stream.asked.max(blocks.start)..end));
            stream.asked = end;
        }
    }
}

fn length(range: &Range<u64>) -> u64 {
    range.end.saturating_sub(range.start)
}

impl Source for Blocks {
    fn size(&self) -> u64 {
        self.file.size()
    }

    fn expect(&self, ranges: &[Range<u64>], room: u64) {
        self.start_streams(&mut self.state.lock(), ranges, room);
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        check_range(&range, self.size())?;
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        if self.size() <= SMALL_FILE {
            self.request(&Vec::from_iter(self.blocks_of(&(0..self.size()))));
        }
        let blocks = self.blocks_of(&range);
        let mut requests = self.request(&Vec::from_iter(blocks.clone()));
        self.follow(&range);
        requests.dedup_by(|a, b| Arc::ptr_eq(a, b));
        let (mut parts, mut position) = (Vec::new(), range.start);
        for request in requests {
            let Ok(bytes) = request.bytes.wait() else {
                // The failure may be an old one, of a request that nothing waited for.
                blocks.for_each(|block| self.runtime.network.blocks.remove::<Request>(&self.key_of(block)));
                return self.file.read(range);
            };
            let end = range.end.min(request.start + bytes.len() as u64);
            if position < end {
                parts.push(bytes.slice((position - request.start) as usize..(end - request.start) as usize));
                position = end;
            }
        }
        Ok(if let [whole] = &parts[..] { whole.clone() } else { parts.concat().into() })
    }
}
