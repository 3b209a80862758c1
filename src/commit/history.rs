//! Reads from the table whether a message has already been committed, by the traces of its files.

use foldhash::HashSet;

use crate::error::{Result, if_found};
use crate::expr::Expr;
use crate::meta::{
    BucketId, Context, DataFile, Mark, Message, Progress, Snapshot, changelogs, manifest, references, snapshot,
};

/// A search for traces of some files in the snapshots after a given one.
struct Traces<'a> {
    sought: HashSet<(&'a str, i32)>,
    found: HashSet<(&'a str, i32)>,
    /// The snapshots before all of these have been searched, or cannot hold the files.
    searched: Vec<Mark>,
    /// Whether some that could have held them had expired.
    gap: bool,
}

impl<'a> Traces<'a> {
    fn new(files: impl Iterator<Item = &'a DataFile>, after: Vec<Mark>) -> Traces<'a> {
        Traces {
            sought: files.map(DataFile::identity).collect(),
            found: HashSet::default(),
            searched: after,
            gap: false,
        }
    }

    fn note(&mut self, file: &DataFile) {
        // A file that was promoted since is there under another level.
        self.found.extend(self.sought.iter().filter(|(name, level)| *name == file.name && *level <= file.level));
    }

    fn search(&mut self, table: &Context, latest: Option<&Snapshot>) -> Result<()> {
        let Some(latest) = latest.filter(|_| !self.sought.is_empty()) else { return Ok(()) };
        let names: HashSet<&str> = self.sought.iter().map(|(name, _)| *name).collect();
        let (mut unmet, mut joined) = (self.searched.clone(), false);
        // After a rollback a mark is never met, and the whole history is searched.
        // A changelog that outlives its snapshot may keep the files on disk.
        let older = (1..latest.id)
            .rev()
            .map_while(|id| table.cancel.check().and_then(|()| changelogs::or_snapshot(table, id)).transpose());
        for snapshot in [Ok(latest.clone())].into_iter().chain(older) {
            let snapshot = snapshot?;
            let here = Mark::of(Some(&snapshot));
            unmet.retain(|mark| *mark != here);
            joined = unmet.is_empty();
            let Some(entries) = (if joined { None } else { if_found(snapshot.delta_entries(table))? }) else { break };
            entries.iter().filter(|entry| names.contains(&*entry.file.name)).for_each(|entry| self.note(&entry.file));
            joined = snapshot.id == 1;
        }
        if !joined {
            self.gap = true;
            for state in keepers(table)?.iter().chain([latest]) {
                let held = manifest::live_entries(table, state, &Expr::TRUE, &mut |entry| {
                    Ok(names.contains(&*entry.file.name))
                })?;
                held.iter().for_each(|entry| self.note(&entry.file));
            }
        }
        self.searched = vec![Mark::of(Some(latest))];
        Ok(())
    }

    /// Whether the file is gone, and could have been committed and compacted away in snapshots that have expired.
    fn has_vanished(&self, table: &Context, bucket: &BucketId, file: &DataFile) -> Result<bool> {
        Ok(self.gap && !table.store.exists(&table.file_path(bucket, file)?)?)
    }
}

/// The states that keep files on disk after the snapshots that held them have expired.
pub fn keepers(table: &Context) -> Result<Vec<Snapshot>> {
    let (branches, mut states) = (references::other_branches(table)?, Vec::new());
    for branch in &branches {
        states.extend(snapshot::earliest_id(branch)?.map(|id| snapshot::get(branch, id)).transpose()?.flatten());
    }
    for branch in branches.iter().chain([table]) {
        states.extend(references::tags(branch)?.into_iter().map(|(_, tag)| tag));
    }
    Ok(states)
}

/// A digest of the messages that have rows, in any order.
pub fn receipt(messages: &[&Message]) -> u32 {
    let markers = messages.iter().filter_map(|message| message.marker());
    markers.map(|(_, file)| crc32fast::hash(file.name.as_bytes())).fold(0, u32::wrapping_add)
}

pub struct Replay<'a> {
    messages: Vec<&'a Message>,
    traces: Traces<'a>,
    any_committed: bool,
}

impl<'a> Replay<'a> {
    pub fn new(messages: &[&'a Message]) -> Replay<'a> {
        let messages = Vec::from_iter(messages.iter().copied().filter(|message| message.marker().is_some()));
        let after = messages.iter().map(|message| message.base_snapshot.clone()).collect();
        let traces = Traces::new(messages.iter().filter_map(|message| Some(message.marker()?.1)), after);
        Replay { messages, traces, any_committed: false }
    }

    /// The messages with rows that are not in the table's history up to `latest`, where their user is at `last`.
    pub fn missing(
        &mut self,
        table: &Context,
        latest: Option<&Snapshot>,
        last: Option<Progress>,
    ) -> Result<Vec<&'a Message>> {
        if last.is_some_and(|last| last.receipt == Some(receipt(&self.messages))) && !self.messages.is_empty() {
            self.any_committed = true;
            return Ok(Vec::new());
        }
        self.traces.search(table, latest)?;
        let mut missing = Vec::new();
        for message in &self.messages {
            let Some((bucket, file)) = message.marker() else { continue };
            // The file of a message that its user cannot have committed was aborted, or removed as an orphan.
            let passed = last
                .is_some_and(|last| last.checkpoint >= message.checkpoint && last.snapshot > message.base_snapshot.id);
            let landed = self.traces.found.contains(&file.identity())
                || passed && self.traces.has_vanished(table, bucket, file)?;
            missing.extend((!landed).then_some(*message));
        }
        self.any_committed = missing.len() < self.messages.len();
        Ok(missing)
    }

    pub fn any_committed(&self) -> bool {
        self.any_committed
    }
}

/// Whether any part of the message is in the table's history.
pub fn has_landed(table: &Context, latest: Option<&Snapshot>, message: &Message) -> Result<bool> {
    // Its compactions come after its rows, if it has any.
    let changes = || message.changes.iter().filter(|_| message.marker().is_none());
    let compactions = || changes().filter_map(|change| change.compaction.as_ref());
    let outputs = compactions().flat_map(|compaction| &compaction.after).map(AsRef::as_ref);
    let files = message.marker().map(|(_, file)| file).into_iter().chain(outputs);
    let mut traces = Traces::new(files, vec![message.base_snapshot.clone()]);
    // A compaction may leave no file, and is then known only by its inputs having gone.
    let emptied = compactions().filter(|compaction| compaction.after.is_empty());
    traces.sought.extend(emptied.flat_map(|compaction| &compaction.before).map(|file| file.identity()));
    traces.search(table, latest)?;
    Ok(!traces.found.is_empty())
}

/// Whether the snapshots after `new` descend from one that added this file.
pub fn descends(table: &Context, new: &Snapshot, bucket: &BucketId, file: &DataFile) -> Result<bool> {
    let latest = snapshot::ids(table)?.pop().map(|id| snapshot::require(table, id)).transpose()?;
    let mut traces = Traces::new([file].into_iter(), vec![Mark::of(Some(new))]);
    traces.search(table, latest.as_ref())?;
    let live = |latest: &Snapshot| {
        manifest::live_entries(table, latest, &Expr::TRUE, &mut |entry| Ok(entry.file.identity() == file.identity()))
    };
    Ok(!traces.found.is_empty()
        || traces.has_vanished(table, bucket, file)?
        || latest.as_ref().map(live).transpose()?.is_some_and(|live| !live.is_empty()))
}
