//! What a host does with the table, with the promises that each call makes checked as it returns.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int8Array, Int32Array, Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Int8Type, Int32Type, Int64Type, Schema};
use forebay::{Catalog, Code, CommitOptions, Committer, Error, Next, Options, Result, Runtime, Stream, Table, Writer};

use super::process::Process;
use super::{Change, Fate, Merge, Row, World};

pub fn options(pairs: &[(&str, &str)]) -> Options {
    pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
}

/// Options under which an expiry leaves so many snapshots.
pub fn retain(snapshots: usize) -> Options {
    let count = snapshots.to_string();
    options(&[
        ("snapshot.num-retained.min", &count),
        ("snapshot.num-retained.max", &count),
        ("snapshot.expire.limit", "9999"),
    ])
}

/// A stream's rows. Those of a scan count as inserts.
pub fn changes(stream: Stream) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for batch in stream {
        let batch = batch?;
        let [p, k] = [0, 1].map(|column| batch.column(column).as_primitive::<Int32Type>());
        let v = batch.column(2).as_primitive::<Int64Type>();
        let kind = |row| batch.columns().get(3).map_or(0, |kinds| kinds.as_primitive::<Int8Type>().value(row));
        changes.extend((0..batch.num_rows()).map(|row| (kind(row), (p.value(row), k.value(row), v.value(row)))));
    }
    Ok(changes)
}

/// A stream's rows, sorted.
pub fn rows(stream: Stream) -> Result<Vec<Row>> {
    let mut rows = Vec::from_iter(changes(stream)?.into_iter().map(|(_, row)| row));
    rows.sort_unstable();
    Ok(rows)
}

fn batch(changes: &[Change]) -> RecordBatch {
    let each = || changes.iter();
    let columns: [(_, ArrayRef); 4] = [
        ("p", Arc::new(Int32Array::from_iter_values(each().map(|(_, row)| row.0)))),
        ("k", Arc::new(Int32Array::from_iter_values(each().map(|(_, row)| row.1)))),
        ("v", Arc::new(Int64Array::from_iter_values(each().map(|(_, row)| row.2)))),
        ("_ROW_KIND", Arc::new(Int8Array::from_iter_values(each().map(|(kind, _)| *kind)))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

/// A commit message, as a host stores it with its checkpoint.
#[derive(Clone)]
pub struct Prepared {
    pub checkpoint: i64,
    pub batch: usize,
    pub overwrites: bool,
    pub message: Vec<u8>,
}

/// A process with an engine of its own.
pub struct Host {
    process: Process,
    pub runtime: Arc<Runtime>,
}

impl Host {
    pub fn start(world: &World, name: &str, fate: Fate) -> Host {
        Host::of(Process { world: world.clone(), name: name.into(), fate: Some(fate), life: Arc::default() })
    }

    /// One whose calls never fail or stall, and whose cache hides no missing file.
    pub fn reliable(world: &World) -> Host {
        Host::of(Process { world: world.clone(), name: "observer".into(), fate: None, life: Arc::default() })
    }

    fn of(process: Process) -> Host {
        let runtime = Runtime::with_environment(&options(&[("threads", "1")]), Arc::new(process.clone()));
        Host { process, runtime: runtime.unwrap() }
    }

    pub fn world(&self) -> &World {
        &self.process.world
    }

    pub fn is_dead(&self) -> bool {
        self.process.life().dead
    }

    pub fn catalog(&self) -> Result<Catalog> {
        Catalog::on_store(self.runtime.clone(), Arc::new(self.process.clone()), "/lake".into(), &Options::new())
    }

    pub(super) fn create(&self, more: &Options) {
        let fields = [("p", DataType::Int32), ("k", DataType::Int32), ("v", DataType::Int64)];
        let schema = Schema::new(fields.map(|(name, of)| Field::new(name, of, true)).to_vec());
        let mut all = options(&[("partition", "p"), ("manifest.merge-min-count", "4")]);
        all.extend(options(&[("num-sorted-run.compaction-trigger", "3"), ("compaction.min.file-num", "3")]));
        all.extend(more.clone());
        self.catalog().unwrap().create_table("default", "t", &schema, &all, false).unwrap();
    }

    pub fn table(&self, with: &[(&str, &str)]) -> Result<Table> {
        self.catalog()?.open_table("default", "t", &options(with))
    }

    /// Runs `work`, which may fail only with one of `allowed`, or because the store did.
    #[track_caller]
    pub fn attempt<T>(&self, allowed: &[Code], work: impl FnOnce() -> Result<T>) -> Result<T, Code> {
        self.process.life().unlucky = self.is_dead();
        let error = match work() {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        self.world().state().note(format_args!("{}: {:?}", self.process.name, error.code));
        let excused = [Code::Unavailable, Code::Corrupt, Code::CommitUnknown].contains(&error.code);
        assert!(
            allowed.contains(&error.code) || excused && self.process.life().unlucky,
            "{}: {error:?}",
            self.process.name
        );
        Err(error.code)
    }

    /// Writes some random rows, with keys from `keys`, and prepares them.
    pub fn prepare(&self, writer: &mut Writer, checkpoint: i64, keys: &[i32], overwrites: bool) -> Result<Prepared> {
        let (world, mut all) = (self.world(), Vec::new());
        let deletes = world.state().model.layout.merge == Merge::Last && !overwrites;
        for _ in 0..=world.below(3) {
            let change = |_| {
                let kind = if deletes && world.one_in(5) { 3 } else { 0 };
                (kind, (world.below(2) as i32, keys[world.below(keys.len())], 1 + world.below(1 << 20) as i64))
            };
            let changes = Vec::from_iter((0..=world.below(4)).map(change));
            writer.write(&batch(&changes))?;
            all.extend(changes);
        }
        let message = writer.prepare(checkpoint, world.one_in(4))?;
        let mut state = world.state();
        let batch = state.model.add_batch(all.clone(), overwrites);
        state.note(format_args!("{}: batch {batch} is {all:?}", self.process.name));
        Ok(Prepared { checkpoint, batch, overwrites, message })
    }

    /// Commits the messages under the last one's checkpoint.
    pub fn commit(&self, committer: &mut Committer, prepared: &[Prepared]) -> Result<()> {
        let (last, batches) = (&prepared[prepared.len() - 1], Vec::from_iter(prepared.iter().map(|each| each.batch)));
        let messages = Vec::from_iter(prepared.iter().map(|each| &each.message[..]));
        self.world().state().note(format_args!("{}: commits {batches:?}", self.process.name));
        self.process.life().intent.clone_from(&batches);
        self.process.life().published_rows = false;
        let result = match last.overwrites {
            true => committer.overwrite(last.checkpoint, &messages, &Options::new(), &CommitOptions::default()),
            false => committer.commit(last.checkpoint, &messages, &CommitOptions::default()),
        };
        let landed = batches.iter().all(|batch| self.world().state().model.has_landed(*batch));
        let published = self.process.life().published_rows;
        match &result {
            Ok(_) => assert!(landed, "{batches:?} was acknowledged, and is not in the table"),
            Err(Error { code: Code::CommitUnknown, .. }) => {}
            Err(error) => {
                assert!(!(published || landed && error.code == Code::Conflict), "{batches:?} is in: {error:?}")
            }
        }
        result.map(drop)
    }

    /// Checks that the model has seen no promise broken, and that a snapshot or a tag holds the model's rows.
    #[track_caller]
    pub fn check(&self, id: i64, tag: Option<&str>) {
        assert_eq!(self.world().state().model.violation, None);
        if id > 0 {
            let found = self.read(id, tag).unwrap_or_else(|error| panic!("snapshot {id}, tag {tag:?}: {error}"));
            assert_eq!(found, self.world().state().model.states[id as usize], "snapshot {id}, tag {tag:?}");
        }
    }

    /// The rows of a snapshot or a tag, with those that are not yet compacted.
    pub fn read(&self, id: i64, tag: Option<&str>) -> Result<Vec<Row>> {
        let id = id.to_string();
        let point = tag.map_or(("scan.snapshot-id", &*id), |tag| ("scan.tag-name", tag));
        rows(self.table(&[point, ("deletion-vectors.merge-on-read", "true")])?.scan().read()?)
    }

    /// Checks that a plain scan gives the model's latest rows.
    #[track_caller]
    pub fn check_latest(&self) {
        let found = self.table(&[]).and_then(|table| rows(table.scan().read()?)).unwrap();
        let state = self.world().state();
        assert_eq!(state.model.violation, None);
        assert_eq!(Some(&found), state.model.states.last());
    }
}

/// The rows that a follower has built up from the changes, as its host would save them with its position.
#[derive(Clone, Default)]
pub struct Replica {
    pub rows: Vec<Row>,
    pub position: Option<i64>,
}

impl Replica {
    /// Applies the changes of the next snapshot that has any. False if there is none.
    pub fn advance(&mut self, world: &World, follower: &mut forebay::Follower) -> Result<bool> {
        let Next::Changes(id, stream) = follower.next_changes(Some(std::time::Duration::ZERO))? else {
            self.position = follower.position()?;
            return Ok(false);
        };
        let (changes, state) = (changes(stream)?, world.state());
        let layout = state.model.layout;
        for (kind, row) in changes {
            let held = self.rows.iter().find(|held| (held.0, held.1) == (row.0, row.1));
            let fits = held == (kind % 2 == 1).then_some(&row);
            assert!(fits || !layout.full_changelog, "snapshot {id} gives kind {kind} of {row:?} after {held:?}");
            layout.merge.apply(&mut self.rows, (kind, row));
        }
        // Other changelogs come with the compaction that follows the rows.
        assert!(
            layout.full_changelog || self.rows == state.model.states[id as usize],
            "the changes up to snapshot {id}"
        );
        self.position = follower.position()?;
        Ok(true)
    }

    /// Checks that the rest of the changes lead to the model's latest rows.
    pub fn check_catches_up(mut self, host: &Host) {
        let mut follower = host.table(&[]).unwrap().scan().follow(self.position).unwrap();
        while self.advance(host.world(), &mut follower).unwrap() {}
        assert_eq!(Some(&self.rows), host.world().state().model.states.last(), "the follower's rows");
    }
}
