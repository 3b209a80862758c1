//! Writes a change's manifests and makes the snapshot's file, which is the moment of commit.

use super::{CommitOptions, history, manifest_merge};
use crate::error::{Code, Result};
use crate::expr::Expr;
use crate::meta::{
    CommitKind, Context, Entry, IndexFile, Manifest, ManifestWriter, Snapshot, index, manifest, snapshot,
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
    let bytes = snapshot.to_json()?;
    table.settle()?;
    let names = std::mem::take(&mut staged.names);
    let unknown = |error: crate::Error| {
        error.within(format_args!("snapshot {} may or may not have been made; repeat the commit", snapshot.id))
    };
    if !create(table, parent, &snapshot, &bytes, change)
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

fn create(table: &Context, parent: Option<&Snapshot>, new: &Snapshot, bytes: &[u8], change: &Change) -> Result<bool> {
    let path = table.paths.item("snapshot", new.id);
    // A store that retries may find the file of its own first try, whose reply was lost.
    if !table.store.put_if_absent(&path, bytes)? && !snapshot::is_stored(table, new)? {
        return Ok(false);
    }
    let _previous = table.expect(|| [snapshot::ask(table, new.id - 1)]);
    // Readers find the snapshot without the hint. On a distant store it goes out while the snapshot is being checked.
    let hint = |id| table.tolerate("writing the LATEST hint", snapshot::write_hint(table, snapshot::LATEST, id));
    if table.is_remote() {
        hint(new.id);
    }
    let landed = match snapshot::get(table, new.id - 1)? {
        // A rollback may have removed the parent, and another commit taken its id.
        Some(previous) => parent.is_some_and(|parent| parent.is_same(&previous)),
        None => match &snapshot::ids(table)?[..] {
            // The id was also free if its snapshot was made and expired while this one was being drafted.
            [.., last] if *last > new.id => {
                let added = change.entries.iter().rfind(|entry| entry.is_add());
                let added = added.ok_or_else(|| err!(Unavailable, "the snapshots before it expired meanwhile"))?;
                history::descends(table, new, &added.bucket_id(), &added.file)?
            }
            // Expiry leaves nothing before a snapshot that it takes, and a rollback does.
            ids => ids.first().is_none_or(|first| *first >= new.id),
        },
    };
    if !landed {
        table.store.delete(&path)?;
    }
    match (landed, table.is_remote()) {
        (true, false) => hint(new.id),
        (false, true) => snapshot::ids(table)?.pop().into_iter().for_each(hint),
        _ => {}
    }
    Ok(landed)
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
        Some(parent @ Snapshot { total_record_count: None, .. }) => {
            rows(&manifest::live_entries(table, parent, &Expr::TRUE, &mut |_| Ok(true))?)
        }
        _ => parent.and_then(|parent| parent.total_record_count).unwrap_or(0),
    };
    Ok(Snapshot {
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
        others: Default::default(),
    })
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
