//! Files that are to be deleted, from which those still in use are taken out first.

use std::collections::BTreeSet;
use std::time::Duration;

use foldhash::{HashMap, HashSet};

use crate::error::{Code, Result, despite_expiry, if_found};
use crate::expr::Expr;
use crate::meta::{Context, DataFile, Entry, Manifest, Snapshot, changelogs, index, manifest, references, snapshot};
use crate::storage::file_name;

/// How often the references are read again while Java's expiry, which deletes a snapshot after its files, is under way.
const ATTEMPTS: u32 = 6;

/// In the order of deleting: what a file refers to goes before it, so an interrupted run can be finished.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Layer {
    Data,
    Index,
    Manifest,
    List,
}

#[derive(Clone, Default)]
pub struct Garbage {
    /// By file name. A name is unique within a table, but a stray copy may lie elsewhere.
    files: HashMap<String, Vec<(Layer, String)>>,
    has_data: bool,
}

fn state_lists(snapshot: &Snapshot) -> impl Iterator<Item = &String> {
    [&snapshot.base_manifest_list, &snapshot.delta_manifest_list].into_iter().chain(&snapshot.index_manifest)
}

fn names(file: &DataFile) -> impl Iterator<Item = &String> {
    file.extra_files.iter().chain([&file.name])
}

impl Garbage {
    fn add(&mut self, layer: Layer, path: String) {
        let paths = self.files.entry(file_name(&path).into()).or_default();
        if paths.iter().all(|(_, other)| *other != path) {
            paths.push((layer, path));
        }
        self.has_data |= layer == Layer::Data;
    }

    fn spare<'a>(&mut self, names: impl IntoIterator<Item = &'a String>) {
        names.into_iter().for_each(|name| drop(self.files.remove(name)));
    }

    /// Adds a file of any kind.
    pub fn add_path(&mut self, path: String) {
        self.add(Layer::Data, path);
    }

    pub fn add_files<'a>(&mut self, table: &Context, entries: impl IntoIterator<Item = &'a Entry>) -> Result<()> {
        for entry in entries {
            table.file_paths(&entry.bucket_id(), &entry.file)?.into_iter().for_each(|path| self.add_path(path));
        }
        Ok(())
    }

    /// Adds a snapshot's manifests, indexes and changelog. What an earlier run has deleted is passed over.
    pub fn add_metadata(&mut self, table: &Context, snapshot: &Snapshot) -> Result<()> {
        let changelog = if_found(snapshot.changelog(table))?.unwrap_or_default();
        self.add_files(table, &if_found(manifest::all_entries(table, &changelog))?.unwrap_or_default())?;
        for list in [if_found(snapshot.base(table))?, if_found(snapshot.delta(table))?, Some(changelog)] {
            for name in list.iter().flat_map(|list| list.iter()).flat_map(Manifest::names) {
                self.add(Layer::Manifest, table.paths.manifest(name));
            }
        }
        if snapshot.index_manifest.as_ref().is_some_and(|name| !self.files.contains_key(name)) {
            for file in if_found(index::read(table, Some(snapshot)))?.unwrap_or_default().iter() {
                self.add(Layer::Index, file.path(table)?);
            }
        }
        for name in state_lists(snapshot).chain(&snapshot.changelog_manifest_list) {
            self.add(Layer::List, table.paths.manifest(name));
        }
        snapshot.statistics.iter().for_each(|name| self.add(Layer::Index, table.paths.statistics(name)));
        Ok(())
    }

    /// Adds what is left of snapshots that have expired.
    pub fn add_changelogs(&mut self, table: &Context, changelogs: &[Snapshot]) -> Result<()> {
        changelogs.iter().try_for_each(|expired| {
            let delta = if_found(expired.delta_entries(table))?;
            self.add_files(table, &delta.unwrap_or_default()).and_then(|()| self.add_metadata(table, expired))
        })
    }

    /// Adds all that some snapshots or tags refer to. Those that follow each other are read by what they add.
    pub fn add_states<'a>(&mut self, table: &Context, states: impl IntoIterator<Item = &'a Snapshot>) -> Result<()> {
        let mut previous = None;
        for state in states {
            let entries = match previous.replace(state.id) == Some(state.id - 1) {
                true => state.delta_entries(table)?,
                false => state.files(table)?,
            };
            self.add_files(table, &entries)?;
            self.add_metadata(table, state)?;
        }
        Ok(())
    }

    /// Takes out a snapshot's manifests and indexes. Its changelog's are left, since a tag does not keep them.
    pub fn spare_metadata(&mut self, table: &Context, snapshot: &Snapshot) -> Result<()> {
        self.spare(snapshot.manifests(table)?.iter().flat_map(Manifest::names));
        self.spare(state_lists(snapshot));
        self.spare_indexes(table, snapshot)
    }

    pub fn spare_indexes(&mut self, table: &Context, snapshot: &Snapshot) -> Result<()> {
        self.spare(index::read(table, Some(snapshot))?.iter().map(|file| &file.name));
        self.spare(snapshot.index_manifest.iter().chain(&snapshot.statistics));
        Ok(())
    }

    /// Takes out all that a scan of the snapshot needs.
    pub fn spare_state(&mut self, table: &Context, snapshot: &Snapshot) -> Result<()> {
        if self.has_data {
            let live = manifest::live_entries(table, snapshot, &Expr::TRUE, &mut |entry| {
                Ok(names(&entry.file).any(|name| self.files.contains_key(name)))
            })?;
            self.spare(live.iter().flat_map(|entry| names(&entry.file)));
        }
        self.spare_metadata(table, snapshot)
    }

    /// Takes out some manifests, and the files that they add.
    fn spare_additions(&mut self, table: &Context, manifests: &[Manifest]) -> Result<()> {
        self.spare(manifests.iter().flat_map(Manifest::names));
        let entries = manifest::all_entries(table, manifests)?;
        self.spare(entries.iter().filter(|entry| entry.is_add()).flat_map(|entry| names(&entry.file)));
        Ok(())
    }

    fn spare_changes(&mut self, table: &Context, snapshot: &Snapshot) -> Result<()> {
        self.spare(&snapshot.changelog_manifest_list);
        self.spare_additions(table, &snapshot.changelog(table)?)
    }

    /// Takes out what is left, for followers, of a snapshot that has expired. They read its delta if the table has no
    /// changelog producer, and Java's expiry then reads its base too.
    pub fn spare_changelog(&mut self, table: &Context, expired: &Snapshot, with_delta: bool) -> Result<()> {
        if_found(self.spare_changes(table, expired))?;
        if with_delta {
            self.spare([&expired.base_manifest_list, &expired.delta_manifest_list]);
            self.spare(if_found(expired.base(table))?.unwrap_or_default().iter().flat_map(Manifest::names));
            if_found(expired.delta(table).and_then(|delta| self.spare_additions(table, &delta)))?;
        }
        Ok(())
    }

    /// Takes out all that a branch needs. Changelogs and tags are read last, since one may be made of a snapshot that
    /// then expires.
    fn spare_branch(&mut self, table: &Context) -> Result<()> {
        let (ids, mut previous) = (snapshot::ids(table)?, None);
        for id in ids.iter().copied() {
            let is_first = previous != Some(id - 1);
            match snapshot::require(table, id).and_then(|snapshot| self.spare_snapshot(table, &snapshot, is_first)) {
                Ok(()) => previous = Some(id),
                // It is a stray or has expired, and what later ones share with it is spared with them.
                Err(error)
                    if error.code == Code::NotFound
                        && ids.last() > Some(&id)
                        && snapshot::get(table, id)?.is_none() => {}
                Err(error) => return Err(error),
            }
        }
        for expired in changelogs::all(table)? {
            self.spare_changelog(table, &expired, expired.changelog_manifest_list.is_none())?;
        }
        let holders = references::holders(table)?;
        self.spare_pins(table, &holders.pins)?;
        holders.tags.iter().try_for_each(|(_, tag)| self.spare_state(table, tag))
    }

    /// Unless it is the first, the one before it must have been spared.
    fn spare_snapshot(&mut self, table: &Context, snapshot: &Snapshot, is_first: bool) -> Result<()> {
        if is_first { self.spare_state(table, snapshot) } else { self.spare_metadata(table, snapshot) }?;
        self.spare_additions(table, &snapshot.delta(table)?)?;
        let changes = self.spare_changes(table, snapshot);
        // A snapshot that was copied from a tag may have lost its changelog.
        if is_first { if_found(changes).map(drop) } else { changes }
    }

    /// A pin that has lost files never becomes a tag.
    pub fn spare_pins(&mut self, table: &Context, pins: &[Snapshot]) -> Result<()> {
        pins.iter().try_for_each(|pin| if_found(self.spare_state(table, pin)).map(drop))
    }

    fn spare_busy_branch(&mut self, table: &Context) -> Result<()> {
        for attempt in 1..ATTEMPTS {
            if if_found(despite_expiry(|| self.spare_branch(table)))?.is_some() {
                return Ok(());
            }
            table.runtime.env.sleep(Duration::from_millis(1 << attempt));
        }
        self.spare_branch(table)
    }

    pub fn spare_other_branches(&mut self, table: &Context) -> Result<()> {
        references::other_branches(table)?.iter().try_for_each(|branch| self.spare_busy_branch(branch))
    }

    /// Takes out all that any snapshot or tag of any branch needs.
    pub fn spare_all(&mut self, table: &Context) -> Result<()> {
        self.spare_busy_branch(table).and_then(|()| self.spare_other_branches(table))
    }

    /// In the order of deleting.
    pub fn into_paths(self) -> Vec<String> {
        let mut files = Vec::from_iter(self.files.into_values().flatten());
        files.sort_unstable();
        files.into_iter().map(|(_, path)| path).collect()
    }

    pub fn delete(self, table: &Context) -> Result<()> {
        let mut dirs = BTreeSet::new();
        if table.options.clean_directories {
            let data = self.files.values().flatten().filter(|(layer, _)| *layer == Layer::Data);
            for (_, path) in data {
                let parents = std::iter::successors(Some(path.as_str()), |path| Some(path.rsplit_once('/')?.0));
                dirs.extend(parents.skip(1).take(1 + table.schema.partition_keys.len()).map(String::from));
            }
        }
        table.delete_all(&self.into_paths())?;
        dirs.iter().rev().try_for_each(|dir| table.store.delete_empty_dir(dir))
    }
}

/// Runs `unlink`, which removes some snapshots or tags, and deletes the files that only those held, which `gather`
/// adds. Broken ones can be removed too, and then all their files stay. Any other that is broken stops it at the start.
pub fn release(
    table: &Context,
    gather: impl FnOnce(&mut Garbage) -> Result<()>,
    unlink: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let mut garbage = Garbage::default();
    match gather(&mut garbage) {
        Err(error) if [Code::NotFound, Code::Corrupt].contains(&error.code) => return unlink(),
        gathered => gathered?,
    }
    if garbage.files.is_empty() {
        return unlink();
    }
    garbage.clone().spare_all(table)?;
    unlink()?;
    garbage.spare_all(table).and_then(|()| garbage.delete(table))
}

/// The files that some consecutive snapshots delete and do not hold again under another level.
pub fn removed_by(table: &Context, snapshots: &[Snapshot]) -> Result<Vec<Entry>> {
    let (mut removed, mut added) = (Vec::new(), HashMap::default());
    for snapshot in snapshots {
        // An interrupted expiry deletes manifests only after the files that they remove.
        for entry in if_found(snapshot.delta_entries(table))?.unwrap_or_default() {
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
