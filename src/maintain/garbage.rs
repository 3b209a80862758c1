//! Files that are to be deleted, from which those still in use are taken out first.

use foldhash::{HashMap, HashSet};

use crate::error::{Result, if_found};
use crate::expr::Expr;
use crate::meta::{Context, Entry, Snapshot, index, manifest, references, snapshot};

/// Paths by file name. Names are unique within a table.
#[derive(Default)]
pub struct Garbage {
    data: HashMap<String, Vec<String>>,
    /// In the order of deleting: what a file refers to goes before it, so an interrupted run can be finished.
    indexes: HashMap<String, String>,
    manifests: HashMap<String, String>,
    lists: HashMap<String, String>,
}

fn list_names(snapshot: &Snapshot) -> impl Iterator<Item = &String> {
    [&snapshot.base_manifest_list, &snapshot.delta_manifest_list]
        .into_iter()
        .chain(&snapshot.changelog_manifest_list)
        .chain(&snapshot.index_manifest)
}

impl Garbage {
    pub fn add_files<'a>(&mut self, table: &Context, entries: impl IntoIterator<Item = &'a Entry>) -> Result<()> {
        for entry in entries {
            self.data.insert(entry.file.name.clone(), table.file_paths(&entry.bucket_id(), &entry.file)?);
        }
        Ok(())
    }

    /// Adds a snapshot's manifests, indexes and changelog. What an earlier run has deleted is passed over.
    pub fn add_metadata(&mut self, table: &Context, snapshot: &Snapshot) -> Result<()> {
        let named = |name: &String| (name.clone(), table.paths.manifest(name));
        let changelog = if_found(snapshot.changelog(table))?.unwrap_or_default();
        self.add_files(table, &if_found(manifest::all_entries(table, &changelog))?.unwrap_or_default())?;
        for list in [if_found(snapshot.base(table))?, if_found(snapshot.delta(table))?, Some(changelog)] {
            self.manifests.extend(list.iter().flat_map(|list| list.iter()).map(|manifest| named(&manifest.name)));
        }
        if snapshot.index_manifest.as_ref().is_some_and(|name| !self.lists.contains_key(name)) {
            for file in if_found(index::read(table, Some(snapshot)))?.unwrap_or_default().iter() {
                self.indexes.insert(file.name.clone(), file.path(table)?);
            }
        }
        self.lists.extend(list_names(snapshot).map(named));
        self.indexes.extend(snapshot.statistics.iter().map(|name| (name.clone(), table.paths.statistics(name))));
        Ok(())
    }

    /// Takes out a snapshot's manifests and indexes. Its changelog's are left, since a tag does not keep them.
    pub fn spare_metadata(&mut self, table: &Context, snapshot: &Snapshot) -> Result<()> {
        snapshot.manifests(table)?.iter().for_each(|manifest| drop(self.manifests.remove(&manifest.name)));
        for name in index::read(table, Some(snapshot))?.iter().map(|file| &file.name).chain(&snapshot.statistics) {
            self.indexes.remove(name);
        }
        list_names(snapshot)
            .filter(|name| Some(*name) != snapshot.changelog_manifest_list.as_ref())
            .for_each(|name| drop(self.lists.remove(name)));
        Ok(())
    }

    /// Takes out all that a scan of the snapshot needs.
    pub fn spare_state(&mut self, table: &Context, snapshot: &Snapshot) -> Result<()> {
        if !self.data.is_empty() {
            let live = manifest::live_entries(table, snapshot, &Expr::TRUE, &mut |entry| {
                Ok(self.data.contains_key(&entry.file.name))
            })?;
            live.iter().for_each(|entry| drop(self.data.remove(&entry.file.name)));
        }
        self.spare_metadata(table, snapshot)
    }

    /// Takes out all that a branch's snapshots need.
    pub fn spare_snapshots(&mut self, table: &Context) -> Result<()> {
        let mut first = true;
        for id in snapshot::ids(table)? {
            let Some(snapshot) = snapshot::get(table, id)? else { continue };
            if std::mem::take(&mut first) {
                self.spare_state(table, &snapshot)?
            } else {
                self.spare_metadata(table, &snapshot)?
            }
            // A snapshot that a branch copied from a tag may have lost its changelog.
            let changelog = if_found(snapshot.changelog(table))?.unwrap_or_default();
            let changes = if_found(manifest::all_entries(table, &changelog))?.unwrap_or_default();
            for entry in manifest::all_entries(table, &snapshot.delta(table)?)?
                .iter()
                .chain(&changes)
                .filter(|entry| entry.is_add())
            {
                self.data.remove(&entry.file.name);
            }
            changelog.iter().for_each(|manifest| drop(self.manifests.remove(&manifest.name)));
            list_names(&snapshot).for_each(|name| drop(self.lists.remove(name)));
        }
        Ok(())
    }

    pub fn spare_tags(&mut self, table: &Context) -> Result<()> {
        references::tags(table)?.iter().try_for_each(|(_, tag)| self.spare_state(table, tag))
    }

    pub fn spare_other_branches(&mut self, table: &Context) -> Result<()> {
        references::other_branches(table)?
            .iter()
            .try_for_each(|branch| self.spare_snapshots(branch).and_then(|()| self.spare_tags(branch)))
    }

    pub fn delete(self, table: &Context) -> Result<()> {
        let metadata = [self.indexes, self.manifests, self.lists].into_iter().flat_map(HashMap::into_values);
        self.data.into_values().flatten().chain(metadata).try_for_each(|path| table.store.delete(&path))
    }
}

/// The files that some consecutive snapshots delete and do not hold again under another level.
pub fn removed_by(table: &Context, snapshots: &[Snapshot]) -> Result<Vec<Entry>> {
    let (mut removed, mut added) = (Vec::new(), HashMap::default());
    for snapshot in snapshots {
        // An interrupted expiry deletes manifests only after the files that they remove.
        for entry in
            if_found(snapshot.delta(table).and_then(|delta| manifest::all_entries(table, &delta)))?.unwrap_or_default()
        {
            if entry.is_add() {
                added.insert(entry.key(), entry.file.name.clone());
            } else {
                added.remove(&entry.key());
                removed.push(entry);
            }
        }
    }
    let held: HashSet<String> = added.into_values().collect();
    removed.retain(|entry| !held.contains(&entry.file.name));
    Ok(removed)
}
