//! Verifies the files that snapshots refer to. A missing or damaged one is a finding, and the rest are still checked.

use std::sync::Arc;

use foldhash::HashSet;

use crate::datafile::{Column, FileScan, batch_rows};
use crate::error::{Code, Result};
use crate::expr::Expr;
use crate::meta::{Context, DataFile, Entry, IndexFile, Manifest, Snapshot, deletions, index, manifest, snapshot};
use crate::runtime::in_parallel;

/// Told how many bytes of data and index files have been verified since the last call, and how many there are in all.
pub type CheckProgress<'a> = &'a (dyn Fn(u64, u64) + Sync);

pub struct Checked {
    pub files: usize,
    /// One for each missing or damaged file, which it names.
    pub faults: Vec<String>,
}

/// A file that refers to no other.
enum Leaf {
    Data(Arc<DataFile>),
    Index(IndexFile),
    Other,
}

struct Walk<'a> {
    table: &'a Context,
    seen: HashSet<String>,
    broken: HashSet<String>,
    faults: Vec<String>,
    /// With their paths, and the sizes that are recorded for them.
    leaves: Vec<(String, Option<i64>, Leaf)>,
}

/// `states` are the paths of snapshots, oldest first, and of tags. Unless `quick`, all rows are decoded.
pub fn check(table: &Arc<Context>, states: &[String], quick: bool, progress: CheckProgress<'_>) -> Result<Checked> {
    let mut walk =
        Walk { table, seen: HashSet::default(), broken: HashSet::default(), faults: Vec::new(), leaves: Vec::new() };
    let mut previous = None;
    for path in states {
        previous = walk.state(path, previous)?;
    }
    let Walk { seen, mut faults, leaves, .. } = walk;
    let bytes = |size: &Option<i64>| size.map_or(0, i64::unsigned_abs);
    let total = leaves.iter().map(|(_, size, _)| bytes(size)).fold(0, u64::saturating_add);
    let results = table.runtime.enter(|| {
        in_parallel(&leaves, |(path, size, leaf)| {
            let verified =
                has_size(table, path, *size).and_then(|()| if quick { Ok(()) } else { decode(table, path, leaf) });
            progress(bytes(size), total);
            finding(verified)
        })
    })?;
    faults.extend(results.into_iter().filter_map(Result::err));
    // Expiry takes the oldest snapshot first, and what it deletes is no fault.
    if let Some(oldest) = states.first().filter(|_| !faults.is_empty()) {
        ensure!(table.store.exists(oldest)?, NotFound, "{oldest} has expired or does not exist");
    }
    Ok(Checked { files: seen.len(), faults })
}

/// Tells a fault of a file from a failure to look at it.
fn finding<T>(result: Result<T>) -> Result<Result<T, String>> {
    match result {
        Err(error) if [Code::NotFound, Code::Corrupt].contains(&error.code) => Ok(Err(error.message)),
        other => other.map(Ok),
    }
}

fn has_size(table: &Context, path: &str, recorded: Option<i64>) -> Result<()> {
    table.cancel.check()?;
    let size = table.store.open(path)?.size() as i64;
    let recorded = recorded.unwrap_or(size);
    ensure!(size == recorded, Corrupt, "{path} is corrupt: it has {size} bytes, not {recorded}");
    Ok(())
}

fn decode(table: &Arc<Context>, path: &str, leaf: &Leaf) -> Result<()> {
    match leaf {
        Leaf::Data(file) => {
            let fields = (0..table.schema.fields.len()).map(Column::Field);
            let keyed = [Column::Sequence, Column::Kind].into_iter().filter(|_| table.shape.keyed());
            let scan = FileScan {
                ahead_bytes: table.runtime.network.stream_bytes(),
                table: table.clone(),
                path: path.into(),
                file: file.clone(),
                // Positions are never cached, so the rows come from the file.
                columns: fields.chain(keyed).chain([Column::Position]).collect(),
                filter: Arc::new(Expr::TRUE),
                only: None,
                deleted: None,
                drop_retractions: false,
                batch_rows: batch_rows(file, 1 << 20),
            };
            scan.batches().try_for_each(|batch| batch.map(drop))
        }
        Leaf::Index(file) => deletions::locate([file]).values().try_for_each(|vector| vector.read(table).map(drop)),
        Leaf::Other => Ok(()),
    }
}

impl Walk<'_> {
    /// Gives what `read` makes of a file, unless the file is at fault.
    fn read<T>(&mut self, path: String, size: Option<i64>, read: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        if self.broken.contains(&path) {
            return Ok(None);
        }
        let present = if self.seen.insert(path.clone()) { has_size(self.table, &path, size) } else { Ok(()) };
        let found = finding(present.and_then(|()| read()))?;
        Ok(found.map_err(|fault| (self.faults.push(fault), self.broken.insert(path))).ok())
    }

    fn leaf(&mut self, path: String, size: Option<i64>, leaf: Leaf) {
        if self.seen.insert(path.clone()) {
            self.leaves.push((path, size, leaf));
        }
    }

    /// Gives a list's manifests, if it and all of them are sound.
    fn manifests(&mut self, list: &str, size: Option<i64>) -> Result<Option<Arc<Vec<Manifest>>>> {
        let table = self.table;
        let manifests = self.read(table.paths.manifest(list), size, || manifest::read_list(table, list, size))?;
        let mut sound = true;
        for manifest in manifests.iter().flat_map(|manifests| manifests.iter()) {
            let path = table.paths.manifest(&manifest.name);
            let is_new = !self.seen.contains(&path);
            let visit = || if is_new { manifest.visit(table, &mut |_| Ok(())) } else { Ok(()) };
            sound &= self.read(path, Some(manifest.size), visit)?.is_some();
        }
        Ok(manifests.filter(|_| sound))
    }

    fn data(&mut self, entries: Vec<Entry>) -> Result<()> {
        for entry in entries.into_iter().filter(Entry::is_add) {
            let (bucket, file) = (entry.bucket_id(), entry.file);
            self.leaf(self.table.file_path(&bucket, &file)?, Some(file.size), Leaf::Data(file.clone()));
            self.table.file_paths(&bucket, &file)?.into_iter().for_each(|path| self.leaf(path, None, Leaf::Other));
        }
        Ok(())
    }

    /// Gives the snapshot's id if all its data files are known, so that the next one need add only its own.
    fn state(&mut self, path: &str, previous: Option<i64>) -> Result<Option<i64>> {
        let table = self.table;
        let Some(state) = self.read(path.into(), None, || Snapshot::read(table, path))? else { return Ok(None) };
        self.read(table.paths.item("schema", state.schema_id), None, || table.schema_by_id(state.schema_id))?;
        state.statistics.iter().for_each(|name| self.leaf(table.paths.statistics(name), None, Leaf::Other));
        if let Some(name) = &state.index_manifest {
            let files = self.read(table.paths.manifest(name), None, || index::read_named(table, name))?;
            for file in files.iter().flat_map(|files| files.iter()) {
                self.leaf(file.path(table)?, Some(file.size), Leaf::Index(file.clone()));
            }
        }
        // A tag keeps no changelog, and a history may start with the copy of a tag.
        if let Some(list) = &state.changelog_manifest_list
            && path == table.paths.item("snapshot", state.id)
            && (snapshot::exists(table, state.id - 1)? || table.store.exists(&table.paths.manifest(list))?)
            && let Some(changelog) = self.manifests(list, state.changelog_manifest_list_size)?
        {
            self.data(manifest::all_entries(table, &changelog)?)?;
        }
        let base = self.manifests(&state.base_manifest_list, state.base_manifest_list_size)?;
        let delta = self.manifests(&state.delta_manifest_list, state.delta_manifest_list_size)?;
        // Without all manifests, a file that is gone may be one that they delete.
        let (Some(_), Some(delta)) = (base, delta) else { return Ok(None) };
        self.data(match previous == Some(state.id - 1) {
            true => manifest::all_entries(table, &delta)?,
            false => state.files(table)?,
        })?;
        Ok(Some(state.id))
    }
}
