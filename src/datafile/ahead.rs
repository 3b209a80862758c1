//! Starts to fetch a distant table's files before their turn comes, so that no CPU thread waits for a round trip.

use std::sync::Arc;

use parking_lot::Mutex;

use super::FileScan;
use crate::types::{Batches, deferred};

/// How many readers ahead of the one that starts have their files fetched.
const MOST_READERS: usize = 32;
const ROOM_STEP: u64 = 12 << 20;

/// The files that each of some readers, which start in order, will need first.
#[derive(Clone, Default)]
pub struct Upcoming(Arc<Mutex<Vec<FirstFiles>>>);

/// The bytes that a reader fetches ahead, and its first files.
type FirstFiles = (u64, Vec<FileScan>);

impl Upcoming {
    /// Adds a reader. As it starts, the files of those after it are fetched, as far as there is room.
    pub fn add(&self, first: Vec<FileScan>, batches: Batches) -> Batches {
        let Some(scan) = first.first().filter(|scan| scan.is_remote()) else { return batches };
        let bytes = first.iter().map(|scan| scan.ahead_bytes.min(scan.file.size as u64)).sum();
        let (readers, index) = (self.0.clone(), self.0.lock().len());
        // The room grows with each reader, so that the first batch does not share the network with all that follows.
        let room = (scan.table.runtime.network.block_bytes as u64 / 2).min((index as u64 + 1) * ROOM_STEP);
        readers.lock().push((bytes, first));
        deferred(move || {
            let mut taken = 0;
            for (bytes, scans) in readers.lock()[index..].iter_mut().take(MOST_READERS) {
                taken += *bytes;
                if taken == *bytes || taken <= room {
                    // The host waits for the very first reader, which is worth some bytes fetched in vain.
                    scans.drain(..).for_each(|scan| scan.fetch_ahead(index == 0 && taken == *bytes));
                }
            }
            Ok(batches)
        })
    }
}

/// The batches of each file, for reading one after another. As one starts, the next is fetched.
pub fn in_turn(scans: Vec<FileScan>) -> Vec<Batches> {
    let next = Vec::from_iter(scans.iter().skip(1).map(|scan| scan.is_remote().then(|| scan.clone())));
    let start = |(scan, next): (FileScan, Option<FileScan>)| match next {
        Some(next) => deferred(move || {
            next.fetch_ahead(false);
            Ok(scan.batches())
        }),
        None => scan.batches(),
    };
    scans.into_iter().zip(next.into_iter().chain([None])).map(start).collect()
}
