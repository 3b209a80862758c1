//! Writes a change's manifests and makes the snapshot's file, which is the moment of commit.

use super::{CommitOptions, landing, manifest_merge};
use crate::error::{Code, Error, Result};
use crate::meta::{
    CommitKind, Context, Entry, IndexFile, Ledger, Manifest, ManifestWriter, Snapshot, index, manifest, snapshot,
};
use crate::runtime::Counter;

pub struct Change {
    pub kind: CommitKind,
    pub entries: Vec<Entry>,
    pub changelog: Vec<Entry>,
    /// The whole list of index files, if it changes.
    pub indexes: Option<Vec<IndexFile>>,
}

pub struct Author<'a> {
    pub user: &'a str,
    pub checkpoint: i64,
    pub options: &'a CommitOptions,
    /// That of the parent.
    pub ledger: &'a Ledger,
    pub receipt: u32,
}

/// Manifest files that are removed unless their snapshot may have landed.
struct Staged<'a> {
    table: &'a Context,
    names: Vec<String>,
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        self.table.discard(self.names.iter().map(|name| Ok(self.table.paths.manifest(name))));
    }
}

impl Staged<'_> {
    fn list(&mut self, manifests: Vec<Manifest>) -> Result<(String, i64)> {
        manifest::write_list(self.table, manifests).inspect(|(name, _)| self.names.push(name.clone()))
    }

    fn note(&mut self, manifests: Vec<Manifest>) -> Vec<Manifest> {
        self.names.extend(manifests.iter().map(|manifest| manifest.name.clone()));
        manifests
    }

    fn entries(&mut self, entries: &[Entry]) -> Result<(String, i64)> {
        let manifests = self.note(ManifestWriter::write_all(self.table, entries)?);
        self.list(manifests)
    }
}

/// `None` if another snapshot took the id.
pub fn publish(
    table: &Context,
    parent: Option<&Snapshot>,
    author: &Author<'_>,
    change: &Change,
) -> Result<Option<Snapshot>> {
    let mut staged = Staged { table, names: Vec::new() };
    let snapshot = stage(&mut staged, parent, author, change)?;
    table.settle()?;
    let names = std::mem::take(&mut staged.names);
    let unknown = |error: Error| {
        error.within(format_args!("snapshot {} may or may not have been made; repeat the commit", snapshot.id))
    };
    if !landing::land(table, parent, &snapshot, &change.entries)
        .map_err(|error| unknown(error).with_code(Code::CommitUnknown))?
    {
        staged.names = names;
        return Ok(None);
    }
    table.runtime.counters.add(Counter::Commits, 1);
    log!(
        table.runtime,
        Info,
        "{}: made snapshot {} ({:?}) for checkpoint {} of '{}'",
        table.paths.branch_root(),
        snapshot.id,
        change.kind,
        author.checkpoint,
        author.user
    );
    Ok(Some(snapshot))
}

fn stage(staged: &mut Staged<'_>, parent: Option<&Snapshot>, author: &Author<'_>, change: &Change) -> Result<Snapshot> {
    let table = staged.table;
    let mut base = parent.map_or(Ok(Vec::new()), |parent| parent.manifests(table))?;
    staged.note(manifest_merge::merge(table, &mut base)?);
    let base = staged.list(base)?;
    let delta = staged.entries(&change.entries)?;
    let changelog = (!change.changelog.is_empty()).then(|| staged.entries(&change.changelog)).transpose()?;
    let index_manifest = match &change.indexes {
        None => parent.and_then(|parent| parent.index_manifest.clone()),
        Some(files) if files.is_empty() => None,
        Some(files) => Some(index::write(table, files.clone()).inspect(|name| staged.names.push(name.clone()))?),
    };
    let schema_id = latest_schema_id(table)?;
    let rows_before = match parent {
        Some(parent @ Snapshot { total_record_count: None, .. }) => rows(&parent.files(table)?),
        _ => parent.and_then(|parent| parent.total_record_count).unwrap_or(0),
    };
    let snapshot = Snapshot {
        version: Some(snapshot::VERSION),
        uuid: Some(table.runtime.env.new_id().to_string()),
        id: parent.map_or(1, |parent| parent.id + 1),
        schema_id,
        base_manifest_list: base.0,
        base_manifest_list_size: Some(base.1),
        delta_manifest_list: delta.0,
        delta_manifest_list_size: Some(delta.1),
        changelog_manifest_list_size: changelog.as_ref().map(|(_, size)| *size),
        changelog_manifest_list: changelog.map(|(name, _)| name),
        index_manifest,
        commit_user: author.user.into(),
        commit_identifier: author.checkpoint,
        commit_kind: change.kind,
        // Searches by time need the snapshots in order, whatever the committers' clocks say.
        time_millis: parent.map_or(0, |parent| parent.time_millis).max(table.now()),
        log_offsets: Some(Default::default()),
        total_record_count: Some(rows_before + rows(&change.entries)),
        delta_record_count: Some(rows(&change.entries)),
        changelog_record_count: Some(rows(&change.changelog)),
        watermark: author.options.watermark.max(parent.and_then(|parent| parent.watermark)),
        statistics: parent.filter(|parent| parent.schema_id == schema_id).and_then(|parent| parent.statistics.clone()),
        properties: Some(author.options.properties.clone()).filter(|properties| !properties.is_empty()),
        next_row_id: parent.and_then(|parent| parent.next_row_id),
        lineage: None,
        others: Default::default(),
    };
    let mut ledger = author.ledger.clone();
    ledger.record(&snapshot, (change.kind != CommitKind::Compact).then_some(author.receipt));
    snapshot.with_lineage(parent, ledger)
}

pub fn latest_schema_id(table: &Context) -> Result<i64> {
    let mut id = table.schema.id;
    while table.store.exists(&table.paths.item("schema", id + 1))? {
        id += 1;
    }
    Ok(id)
}

fn rows(entries: &[Entry]) -> i64 {
    entries.iter().map(|entry| if entry.is_add() { entry.file.rows } else { -entry.file.rows }).sum()
}
