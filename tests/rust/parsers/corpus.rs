//! Small tables that hold every kind of file, and the work that reads them all.

use std::sync::Arc;

use arrow::array::{ArrayRef, Decimal128Array, Int64Array, RecordBatch, StringArray, TimestampNanosecondArray};
use arrow::util::display::array_value_to_string;
use bytes::Bytes;
use forebay::{CommitOptions, Filter, Options, Result, Scan, Stream, Table};

use crate::world::{Host, LAYOUTS, World, options};

const NAME: &str = "wide";
const CONDITION: &str = "p <> 'none' AND k >= 'key' AND d > 0 AND v > 0";

pub struct Corpus {
    pub world: World,
    pub splits: Vec<Vec<u8>>,
    /// It has yet to be committed, under checkpoint 4.
    pub message: Vec<u8>,
}

fn batch(keys: impl Iterator<Item = i64> + Clone, value: i64) -> RecordBatch {
    let decimals = Decimal128Array::from_iter_values(keys.clone().map(|key| i128::from(key + 1) << 70));
    let columns: [(_, ArrayRef); 5] = [
        ("p", Arc::new(StringArray::from_iter_values(keys.clone().map(|key| ["a", "partition b"][key as usize % 2])))),
        ("k", Arc::new(StringArray::from_iter_values(keys.clone().map(|key| format!("key number {key}"))))),
        ("d", Arc::new(decimals.with_precision_and_scale(30, 2).unwrap())),
        ("t", Arc::new(TimestampNanosecondArray::from_iter_values(keys.clone().map(|key| key * 1_000_001)))),
        ("v", Arc::new(Int64Array::from_iter_values(keys.map(|key| key + value)))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

pub fn open(world: &World) -> Result<Table> {
    Host::reliable(world).catalog()?.open_table("default", NAME, &Options::new())
}

pub fn filtered(table: &Table, filter: &Filter) -> Result<Scan> {
    let mut scan = table.scan();
    scan.filter(filter).map(|()| scan)
}

pub fn texts(stream: Stream) -> Result<Vec<String>> {
    let mut rows = Vec::new();
    for batch in stream {
        let batch = batch?;
        let row = |row| {
            batch.columns().iter().map(|column| array_value_to_string(column, row).unwrap_or_default() + "|").collect()
        };
        rows.extend((0..batch.num_rows()).map(row));
    }
    rows.sort();
    Ok(rows)
}

impl Corpus {
    /// One table whose scans use deletion vectors, and one whose scans merge.
    pub fn both() -> [Corpus; 2] {
        let vectors = [("deletion-vectors.enabled", "true"), ("dynamic-bucket.target-row-num", "30")];
        [Corpus::new(&vectors), Corpus::new(&[("bucket", "1"), ("write-only", "true")])]
    }

    fn new(more: &[(&str, &str)]) -> Corpus {
        let world = World::new(0, &LAYOUTS[0], &[]);
        let layout = options(&[&[("primary-key", "p,k,d,t"), ("partition", "p")], more].concat());
        let catalog = Host::reliable(&world).catalog().unwrap();
        catalog.create_table("default", NAME, &batch(0..0, 0).schema(), &layout, false).unwrap();
        let table = open(&world).unwrap();
        let mut writer = table.writer(&Options::new()).unwrap();
        let mut prepare = |checkpoint, keys| {
            writer.write(&batch(keys, checkpoint)).and_then(|()| writer.prepare(checkpoint, false)).unwrap()
        };
        for (checkpoint, keys) in [(1, 0..50), (2, 3..5)] {
            commit(&table, checkpoint, &prepare(checkpoint, keys)).unwrap();
        }
        let splits = table.scan().plan().unwrap().splits.into_iter().map(|split| split.bytes).collect();
        Corpus { splits, message: prepare(4, 49..52), world }
    }

    /// The same table as another engine would have written it, with nothing that vouches for its files.
    pub fn unchecked(&self) -> World {
        let world = self.world.fork();
        let plain = |bytes: &[u8]| {
            let mut bytes = bytes.to_vec();
            // The version in a UUID, as in `-8xxx-xxxx-`.
            for at in 0..bytes.len().saturating_sub(10) {
                if bytes[at..].starts_with(b"-8")
                    && bytes[at + 5] == b'-'
                    && bytes[at + 10] == b'-'
                    && bytes[at - 5] == b'-'
                {
                    bytes[at + 1] = b'4';
                }
            }
            bytes
        };
        let files = std::mem::take(&mut world.state().files).into_iter().map(|(path, (bytes, written))| {
            let bytes = match path.contains("/snapshot-") {
                true => String::from_utf8(plain(&bytes)).unwrap().replace("\"forebay\"", "\"another\"").into(),
                false => Bytes::from(plain(&bytes)),
            };
            (String::from_utf8(plain(path.as_bytes())).unwrap(), (bytes, written))
        });
        world.state().files = files.collect();
        world
    }
}

pub fn commit(table: &Table, checkpoint: i64, message: &[u8]) -> Result<()> {
    table.committer("job", &Options::new())?.commit(checkpoint, &[message], &CommitOptions::default()).map(drop)
}

/// The rows of a filtered scan, after an update of old keys if `writes`.
pub fn exercise(world: &World, filter: &Filter, writes: bool) -> Result<Vec<String>> {
    let table = open(world)?;
    if writes {
        let mut writer = table.writer(&Options::new())?;
        writer.write(&batch((0..70).step_by(3), 100))?;
        commit(&table, 5, &writer.prepare(5, false)?)?;
    }
    texts(filtered(&table, filter)?.read()?)
}

/// A condition that every row meets, which statistics must be read to know.
pub fn condition() -> Filter {
    Filter::parse(CONDITION).unwrap()
}
