//! Feeds damaged input to each parser, through the calls that use it. None may panic or ask for much memory, and damage
//! to what Forebay wrote must give an error that names it, or change nothing.
//!
//! Each test tries a few hundred seeds, or with `FOREBAY_FUZZ_SECONDS` as many as fit in that much processor time.

mod corpus;
mod limits;
mod mutate;

use std::panic::{AssertUnwindSafe, catch_unwind};

use corpus::{Corpus, commit, condition, exercise, filtered, open, texts};
use fastrand::Rng;
use forebay::{Code, Filter, Options, Result};

use crate::allocations;
use crate::simulation::seeds;

/// The inputs have a few kilobytes.
const LARGEST_ALLOCATION: usize = 64 << 20;

fn processor_seconds() -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is valid for the call.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec
}

/// `case` gives the error that its input met, if any.
fn fuzz(name: &str, case: impl Fn(&mut Rng) -> Result<()>) {
    let seconds = std::env::var("FOREBAY_FUZZ_SECONDS").ok().map(|text| text.parse::<i64>().unwrap());
    let (started, mut tried, mut refused, mut failed) = (processor_seconds(), 0, 0, Vec::new());
    for seed in seeds(if seconds.is_some() { u64::MAX } else { 600 }) {
        allocations::take_largest();
        let checked = || {
            let error = case(&mut Rng::with_seed(seed)).err();
            assert!(
                error.as_ref().is_none_or(|error| error.code != Code::Internal && !error.message.contains("panic")),
                "{error:?}"
            );
            let largest = allocations::take_largest();
            assert!(largest <= LARGEST_ALLOCATION, "an allocation of {largest} bytes");
            error.is_some()
        };
        match catch_unwind(AssertUnwindSafe(checked)) {
            Ok(was_refused) => (tried, refused) = (tried + 1, refused + usize::from(was_refused)),
            Err(_) => {
                println!("seed {seed} failed");
                failed.push(seed);
            }
        }
        if failed.len() == 50 || seconds.is_some_and(|seconds| processor_seconds() - started >= seconds) {
            break;
        }
    }
    println!("{name}: {tried} inputs, {refused} refused, {} s", processor_seconds() - started);
    assert!(failed.is_empty(), "seeds {failed:?} failed");
    assert!(0 < refused && refused < tried, "the inputs do not reach both outcomes");
}

/// Damages one of the files whose paths hold `part`.
fn fuzz_files(part: &str, tokens: &[&[u8]]) {
    let (filter, mut worlds) = (condition(), Vec::new());
    for corpus in Corpus::both() {
        let expected = [false, true].map(|writes| exercise(&corpus.world.fork(), &filter, writes).unwrap());
        assert_eq!(exercise(&corpus.unchecked(), &filter, true).unwrap(), expected[1]);
        worlds.extend([(corpus.unchecked(), None), (corpus.world, Some(expected))]);
    }
    let is_target = |path: &&String| path.contains("/wide/") && path.contains(part);
    worlds.retain(|(world, _)| world.state().files.keys().any(|path| is_target(&path)));
    fuzz(part, |rng| {
        let (world, expected) = &worlds[rng.usize(..worlds.len())];
        let world = world.fork();
        let path = rng.choice(Vec::from_iter(world.state().files.keys().filter(is_target).cloned())).unwrap();
        let bytes = world.state().files[&path].0.clone();
        // Most of a small Avro file is its schema, which ends before the marker that also ends the file.
        let body = bytes.windows(16).position(|window| bytes.ends_with(window)).filter(|_| bytes.starts_with(b"Obj"));
        let from = body.filter(|_| rng.u8(..4) > 0).unwrap_or(0);
        let mut damaged = mutate::several(rng, &bytes, from, tokens);
        // Damage to the field that vouches for a snapshot leaves the rest of it unchecked.
        if expected.is_some() && bytes.starts_with(b"{") {
            damaged = bytes.to_vec();
            mutate::anyhow(rng, &mut damaged, 0, tokens);
        }
        world.state().files.get_mut(&path).unwrap().0 = damaged.into();
        let writes = rng.u8(..if part == "/index/" { 2 } else { 8 }) == 0;
        let outcome = exercise(&world, &filter, writes);
        match (&outcome, expected) {
            (Ok(rows), Some(expected)) => assert_eq!(*rows, expected[usize::from(writes)], "after damage to {path}"),
            (Err(error), Some(_)) => assert!(error.message.contains(&path), "{error:?} does not name {path}"),
            (_, None) => {}
        }
        outcome.map(drop)
    });
}

#[test]
fn manifests() {
    fuzz_files("/manifest/", mutate::BINARY);
}

#[test]
fn snapshots() {
    fuzz_files("/snapshot/snapshot-", mutate::JSON);
}

#[test]
fn index_files() {
    fuzz_files("/index/", mutate::BINARY);
}

/// Gives changed bytes of a split or a message their checksum, as a buggy sender would.
fn reseal(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.truncate(bytes.len().saturating_sub(4));
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// Damages a split or a message, and hands it to `take`.
fn damage_sealed(rng: &mut Rng, bytes: &[u8], take: impl FnOnce(&[u8]) -> Result<()>) -> Result<()> {
    let damaged = mutate::several(rng, bytes, 0, mutate::MESSAGE_PACK);
    if rng.u8(..8) > 0 || damaged == bytes {
        return take(&reseal(damaged));
    }
    let refusal = take(&damaged).unwrap_err();
    assert_eq!(refusal.code, Code::Invalid);
    Err(refusal)
}

fn split_readers() -> Vec<(forebay::Scan, Vec<u8>)> {
    let scans =
        Corpus::both().map(|corpus| (filtered(&open(&corpus.world).unwrap(), &condition()).unwrap(), corpus.splits));
    scans.into_iter().flat_map(|(scan, splits)| splits.into_iter().map(move |split| (scan.clone(), split))).collect()
}

fn read_split(scan: &forebay::Scan, split: &[u8]) -> Result<()> {
    scan.read_splits(&[split])?.try_for_each(|batch| batch.map(drop))
}

#[test]
fn splits() {
    let readers = split_readers();
    fuzz("splits", |rng| {
        let (scan, split) = &readers[rng.usize(..readers.len())];
        damage_sealed(rng, split, |split| read_split(scan, split))
    });
}

/// A split holds rows as keys, statistics and its partition, each as MessagePack's binary with a length of one byte.
#[test]
fn binary_rows() {
    let readers = split_readers();
    fuzz("binary rows", |rng| {
        let (scan, split) = &readers[rng.usize(..readers.len())];
        let starts = (2..split.len() - 4).filter(|at| split[at - 2] == 0xc4 && split[*at..].starts_with(&[0; 3]));
        let (start, mut split) = (rng.choice(Vec::from_iter(starts)).unwrap(), split.clone());
        let row = start..start + usize::from(split[start - 1]);
        (0..rng.u8(1..4)).for_each(|_| mutate::in_place(rng, &mut split, row.clone(), mutate::BINARY));
        read_split(scan, &reseal(split))
    });
}

#[test]
fn commit_messages() {
    let corpora = Corpus::both();
    fuzz("commit messages", |rng| {
        let (corpus, aborts) = (&corpora[rng.usize(..2)], rng.u8(..8) == 0);
        let table = open(&corpus.world.fork())?;
        damage_sealed(rng, &corpus.message, |message| match aborts {
            true => table.committer("job", &Options::new())?.abort(&[message]),
            false => commit(&table, 4, message),
        })
    });
}

#[test]
fn filters() {
    let conditions = [
        "k = 'key number 7' OR (v BETWEEN 3 AND 20 AND NOT p IN ('a', 'b', NULL))",
        "d >= 11805916207174113034.24 AND d < 1e21 AND `v` <> -5.5",
        "t > TIMESTAMP '1970-01-01 00:00:00.005000005' AND t IS NOT NULL OR k LIKE 'key%1'",
        "NOT (v IN (1, 2, 3) OR \"k\" <= 'key number 3') AND t < '2024-01-08'",
    ];
    let [_, corpus] = Corpus::both();
    let table = open(&corpus.world).unwrap();
    let rows = |filter: &Filter| texts(filtered(&table, filter)?.read()?);
    fuzz("filters", |rng| {
        let condition = conditions[rng.usize(..conditions.len())];
        let text = String::from_utf8_lossy(&mutate::several(rng, condition.as_bytes(), 0, mutate::SQL)).into_owned();
        let passing = rows(&Filter::parse(&text)?)?;
        let failing = rows(&Filter::parse(&format!("NOT ({text}\n)"))?)?;
        assert!(passing.iter().all(|row| !failing.contains(row)), "a row both meets and fails {text}");
        Ok(())
    });
}
