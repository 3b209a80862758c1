//! Builds one snapshot's change on top of the latest, checking each part against the state that those before it leave.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;

use super::publish::Change;
use super::{Replace, conflict};
use crate::error::{Code, Result};
use crate::expr::Expr;
use crate::meta::{
    BucketChange, BucketId, BucketState, CommitKind, Compaction, Context, Entry, Files, HashIndexChange, IndexFile,
    Message, Partition, View, hash_index, index, manifest,
};
use crate::read::Selector;

pub struct Draft<'a> {
    table: &'a Arc<Context>,
    view: &'a View,
    change: Change,
    /// The buckets that the draft has touched, as they will be.
    buckets: BTreeMap<BucketId, BucketState>,
    /// The partitions whose files are deleted.
    pub replaced: HashSet<Partition>,
    /// Whether their hash indexes stay, because a writer that knew them has extended them.
    keeps_hash_indexes: bool,
    changes_indexes: bool,
}

impl<'a> Draft<'a> {
    pub fn new(table: &'a Arc<Context>, view: &'a View, kind: CommitKind) -> Draft<'a> {
        let change = Change { kind, entries: Vec::new(), changelog: Vec::new(), indexes: None };
        Draft {
            table,
            view,
            change,
            buckets: BTreeMap::new(),
            replaced: HashSet::default(),
            keeps_hash_indexes: false,
            changes_indexes: false,
        }
    }

    /// Takes a bucket's state out, to be put back when it has been changed.
    fn take(&mut self, id: &BucketId) -> BucketState {
        self.buckets.remove(id).unwrap_or_else(|| {
            let committed = self.view.bucket(id);
            if !self.replaced.contains(&id.partition) {
                return committed.clone();
            }
            BucketState {
                hash_index: committed.hash_index.clone().filter(|_| self.keeps_hash_indexes),
                ..BucketState::default()
            }
        })
    }

    pub fn delete(&mut self, replace: &Replace, messages: &[&Message]) -> Result<()> {
        let filter = match replace {
            Replace::Nothing => return Ok(()),
            Replace::Unchanged(files, indexes) => return self.delete_unchanged(files, indexes),
            Replace::Matching(filter) | Replace::Written(filter) => filter,
        };
        let table = self.table;
        self.replaced = messages
            .iter()
            .flat_map(|message| &message.changes)
            .map(|change| change.bucket.partition.clone())
            .collect();
        for partition in &self.replaced {
            ensure!(
                partition.narrow(table, filter)?.is_true(),
                Invalid,
                "partition {} is not among those to overwrite",
                partition.name(table)?
            );
        }
        if let Some(snapshot) = self.view.snapshot() {
            let live = match replace {
                Replace::Written(_) => manifest::live_entries(table, snapshot, filter, &mut |entry| {
                    Ok(self.replaced.contains(&entry.partition))
                })?,
                _ => Selector::new(table, filter).live(snapshot)?,
            };
            self.replaced.extend(live.iter().map(|entry| entry.partition.clone()));
            self.change.entries.extend(live.into_iter().map(Entry::into_delete));
        }
        self.keeps_hash_indexes = messages.iter().any(|message| !message.overwrite);
        self.changes_indexes = true;
        Ok(())
    }

    fn delete_unchanged(&mut self, files: &[Entry], indexes: &[IndexFile]) -> Result<()> {
        let (table, latest) = (self.table, self.view.snapshot());
        self.replaced = files.iter().map(|entry| entry.partition.clone()).collect();
        let mut replaced = |entry: &Entry| Ok(self.replaced.contains(&entry.partition));
        let live = latest.map(|latest| manifest::live_entries(table, latest, &Expr::TRUE, &mut replaced));
        let live = live.transpose()?.unwrap_or_default();
        let contents = |files: &[Entry], indexes: &[IndexFile]| -> HashSet<(Partition, String)> {
            let indexes = indexes.iter().filter(|index| self.replaced.contains(&index.partition));
            let files = files.iter().map(|entry| (entry.partition.clone(), entry.file.name.clone()));
            files.chain(indexes.map(|index| (index.partition.clone(), index.name.clone()))).collect()
        };
        let (then, now) = (contents(files, indexes), contents(&live, &index::read(table, latest)?));
        if let Some((partition, _)) = then.symmetric_difference(&now).next() {
            return Err(err!(Conflict, "another job changed {} meanwhile", table.partition_dir(partition)?));
        }
        self.change.entries.extend(live.into_iter().map(Entry::into_delete));
        self.changes_indexes = true;
        Ok(())
    }

    pub fn add_rows(&mut self, change: &BucketChange) -> Result<()> {
        let (table, id) = (self.table, &change.bucket);
        if change.files.is_empty() {
            return Ok(());
        }
        for file in change.files.iter().chain(&change.changelog) {
            let path = table.file_path(id, file)?;
            ensure!(
                table.store.exists(&path)?,
                NotFound,
                "{path} is missing: its commit message was aborted or rolled back, or is for another table"
            );
        }
        if !self.replaced.contains(&id.partition) {
            conflict::check_bucket_count(table, self.view, id, change.total_buckets)?;
        }
        let mut state = self.take(id);
        conflict::check_sequences(table, id, &state, &change.files)?;
        if let Some(index) = &change.hash_index {
            self.extend_hash_index(id, &mut state, index)?;
        }
        state.files.extend(change.files.iter().cloned());
        self.buckets.insert(id.clone(), state);
        self.change.entries.extend(entries(change, &change.files));
        if self.change.kind == CommitKind::Append {
            self.change.changelog.extend(entries(change, &change.changelog));
        }
        Ok(())
    }

    /// If another writer has extended the index meanwhile, both extensions are kept.
    fn extend_hash_index(&mut self, id: &BucketId, state: &mut BucketState, index: &HashIndexChange) -> Result<()> {
        let (table, current) = (self.table, state.hash_index.as_ref().map(|file| &file.name));
        if current == Some(&index.file.name) {
            return Ok(());
        }
        let old = hash_index::read(table, state.hash_index.as_ref())?;
        let new = match hash_index::read(table, Some(&index.file)) {
            Err(error) if error.code == Code::NotFound && !index.is_new() => Err(err!(
                Conflict,
                "another writer replaced the index of {} first; reopen the writer and write the rows again",
                table.bucket_dir(id)?
            )),
            read => read,
        }?;
        let touched = self
            .buckets
            .iter()
            .filter(|(other, _)| other.partition == id.partition)
            .map(|(other, state)| (other.bucket, state));
        let committed = self
            .view
            .buckets(&id.partition)
            .filter(|_| self.keeps_hash_indexes || !self.replaced.contains(&id.partition));
        let others: BTreeMap<_, _> = committed.chain(touched).filter(|(bucket, _)| *bucket != id.bucket).collect();
        conflict::check_hashes(table, id, &old, &new, others.values().filter_map(|state| state.hash_index.as_ref()))?;
        let extends = current == index.previous.as_ref();
        state.hash_index =
            Some(if extends { index.file.clone() } else { hash_index::write(table, id, Arc::new(old.union(&new)))? });
        self.changes_indexes = true;
        Ok(())
    }

    /// False if the compaction no longer applies.
    pub fn compact(&mut self, change: &BucketChange, compaction: &Compaction) -> Result<bool> {
        let (table, id) = (self.table, &change.bucket);
        let before = self.take(id);
        let mut state = before.clone();
        let rescaled = change.total_buckets > 0 && state.total_buckets.is_some_and(|now| now != change.total_buckets);
        let rewritten =
            compaction.after.iter().filter(|file| compaction.before.iter().all(|old| old.name != file.name));
        let outdated = match conflict::check_schemas(table, rewritten) {
            Err(error) if error.code != Code::Conflict => return Err(error),
            checked => checked.is_err(),
        };
        let mut applies = !rescaled && !outdated && state.apply(table, compaction)?;
        for path in compaction.written(table, id) {
            applies = applies && table.store.exists(&path?)?;
        }
        self.buckets.insert(id.clone(), if applies { state } else { before });
        if applies {
            self.change.entries.extend(
                entries(change, &compaction.before).map(Entry::into_delete).chain(entries(change, &compaction.after)),
            );
            self.change.changelog.extend(entries(change, &compaction.changelog));
            self.changes_indexes |= compaction.deletions.is_some();
        }
        Ok(applies)
    }

    pub fn finish(mut self) -> Result<Change> {
        if self.changes_indexes {
            let stored = index::read(self.table, self.view.snapshot())?;
            let kept = stored.iter().filter(|file| {
                let stays = !self.replaced.contains(&file.partition)
                    || self.keeps_hash_indexes && file.index_type == index::HASH;
                stays && !(file.is_known() && self.buckets.contains_key(&file.bucket_id()))
            });
            let touched = self.buckets.values().flat_map(|state| state.hash_index.iter().chain(&state.deletions));
            self.change.indexes = Some(kept.chain(touched).cloned().collect());
        }
        Ok(self.change)
    }
}

fn entries<'a>(change: &'a BucketChange, files: &'a Files) -> impl Iterator<Item = Entry> + 'a {
    files.iter().map(|file| Entry::add(&change.bucket, change.total_buckets, file))
}
