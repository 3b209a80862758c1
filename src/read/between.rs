//! Plans the changes between two snapshots, tags or times.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use foldhash::{HashMap, HashSet};

use super::start::{as_of, is_visible, local_millis};
use super::{Mode, Planner, Selector, Split};
use crate::error::Result;
use crate::merge::Merger;
use crate::meta::deletions::{self, VectorLocation};
use crate::meta::{CommitKind, Context, Entry, Snapshot, index, references, snapshot};
use crate::options::{ChangelogProducer, IncrementalMode};

/// The id of the last snapshot read, and the splits.
pub fn splits(planner: &Planner<'_>) -> Result<(i64, Vec<Split>)> {
    let table = planner.table;
    let (Some(earliest), Some(latest)) = (snapshot::earliest_id(table)?, snapshot::latest(table)?) else {
        return Ok((0, Vec::new()));
    };
    let diff = table.options.between_mode == IncrementalMode::Diff;
    let (start, end) = if let Some(text) = &table.options.between {
        let (start, end) = pair("incremental-between", text)?;
        match (references::tag(table, start)?, references::tag(table, end)?, start.parse(), end.parse()) {
            (Some(start), Some(end), ..) if diff || !table.options.between_tags_as_snapshots => {
                return ordered(start.id, end.id).and_then(|()| Ok((end.id, planner.difference(&start, &end)?)));
            }
            (Some(start), Some(end), ..) => (start.id, end.id),
            (_, _, Ok(start), Ok(end)) => (start, end),
            _ => return Err(err!(NotFound, "'incremental-between' = '{text}' names neither two tags nor two ids")),
        }
    } else {
        let text = table.options.between_times.as_deref().unwrap_or_default();
        let (start, end) = pair("incremental-between-timestamp", text)?;
        let millis = |text: &str| text.parse().or_else(|_| local_millis(text));
        let (start, end) = (millis(start)?, millis(end)?);
        ordered(start, end)?;
        let id_at = |millis| as_of(table, millis).map(|found| found.map(|snapshot| snapshot.id));
        let Some(end) = id_at(end)? else { return Ok((latest.id, Vec::new())) };
        (id_at(start)?.unwrap_or(if diff { earliest } else { earliest - 1 }), end)
    };
    ordered(start, end)?;
    if diff {
        return Ok((end, planner.difference(&snapshot::require(table, start)?, &snapshot::require(table, end)?)?));
    }
    ensure!(
        start == end || start >= earliest - 1 && end <= latest.id,
        NotFound,
        "the changes after snapshot {start} up to {end} are not all there: the table has {earliest} to {}",
        latest.id
    );
    Ok((end, planner.changes_in(start.saturating_add(1)..=end, table.options.between_mode)?))
}

fn pair<'a>(key: &str, text: &'a str) -> Result<(&'a str, &'a str)> {
    let parts = text.split_once(',').filter(|(_, end)| !end.contains(','));
    let (start, end) = parts.ok_or_else(|| err!(Invalid, "option '{key}' is '{text}', but must be START,END"))?;
    Ok((start.trim(), end.trim()))
}

fn ordered(start: i64, end: i64) -> Result<()> {
    ensure!(start <= end, Invalid, "an incremental read cannot end at {end}, before its start at {start}");
    Ok(())
}

/// A snapshot's visible files and their deletion vectors.
struct State {
    entries: Vec<Entry>,
    vectors: BTreeMap<String, VectorLocation>,
}

impl Planner<'_> {
    fn changes_in(&self, ids: RangeInclusive<i64>, mode: IncrementalMode) -> Result<Vec<Split>> {
        let (table, mut manifests) = (self.table, Vec::new());
        let has_changelog = table.options.changelog_producer != ChangelogProducer::None;
        let logged = mode == IncrementalMode::Changelog || mode == IncrementalMode::Auto && has_changelog;
        for id in ids {
            let snapshot = snapshot::require(table, id)?;
            match snapshot.commit_kind {
                CommitKind::Overwrite => {}
                _ if logged => manifests.extend_from_slice(&snapshot.changelog(table)?),
                CommitKind::Append => manifests.extend_from_slice(&snapshot.delta(table)?),
                _ => {}
            }
        }
        self.changes(&manifests)
    }

    fn visible(&self, snapshot: &Snapshot) -> Result<State> {
        let mut entries = Selector::new(self.table, self.filter).live(snapshot)?;
        entries.retain(|entry| is_visible(self.table, &entry.file));
        Ok(State { entries, vectors: deletions::locate(index::read(self.table, Some(snapshot))?.iter()) })
    }

    fn difference(&self, start: &Snapshot, end: &Snapshot) -> Result<Vec<Split>> {
        let (table, mut before, mut after) = (self.table, self.visible(start)?, self.visible(end)?);
        if !table.shape.keyed() {
            return self.appended(start, end, before.entries, after.entries);
        }
        check_same_buckets(table, &before.entries, &after.entries)?;
        // A file that both states have changes no row, unless its versions combine with the others.
        let stands_alone = Merger::new(table, [])?.newest_wins();
        let marked = |state: &State, entry: &Entry| state.vectors.get(&entry.file.name).map(|at| at.range.deleted_rows);
        let keys = |state: &State| HashSet::from_iter(state.entries.iter().map(Entry::key));
        let (old, new) = (keys(&before), keys(&after));
        let is_shared = |entry: &Entry| {
            let (then, now) = (marked(&before, entry), marked(&after, entry));
            old.contains(&entry.key()) && new.contains(&entry.key()) && then == now && now != Some(None)
        };
        let own =
            Vec::from_iter(before.entries.iter().chain(&after.entries).filter(|entry| !is_shared(entry)).cloned());
        let (buckets, files) = (HashSet::from_iter(own.iter().map(Entry::bucket_id)), own.iter().map(Entry::key));
        let files = HashSet::from_iter(files);
        let mut sides = [&mut before, &mut after].map(|state| {
            let mut entries = std::mem::take(&mut state.entries);
            entries.retain(|entry| {
                if stands_alone { files.contains(&entry.key()) } else { buckets.contains(&entry.bucket_id()) }
            });
            let mut sides: HashMap<_, Vec<_>> = HashMap::default();
            entries.into_iter().for_each(|entry| sides.entry(entry.bucket_id()).or_default().push(entry.file));
            move |bucket: &_| {
                let files = sides.remove(bucket).unwrap_or_default();
                let vectors = files.iter().filter_map(|file| state.vectors.remove_entry(&file.name)).collect();
                Split { bucket: Clone::clone(bucket), mode: Mode::Merged, kind: None, files, vectors, before: None }
            }
        });
        let buckets = self.by_bucket(own)?.into_iter().map(|(bucket, _)| bucket);
        Ok(buckets.map(|bucket| Split { before: Some(sides[0](&bucket).into()), ..sides[1](&bucket) }).collect())
    }

    /// The rows of an append table that one state has and an earlier one lacks.
    fn appended(
        &self,
        start: &Snapshot,
        end: &Snapshot,
        before: Vec<Entry>,
        mut after: Vec<Entry>,
    ) -> Result<Vec<Split>> {
        let mut replaced = HashSet::from_iter(before.iter().map(Entry::key));
        after.retain(|entry| !replaced.remove(&entry.key()));
        let touched = before.iter().filter(|entry| replaced.contains(&entry.key()));
        let touched = HashSet::from_iter(touched.map(Entry::bucket_id));
        if !after.iter().any(|entry| entry.file.source != Some(0) && touched.contains(&entry.bucket_id())) {
            return self.rows_of(after, end);
        }
        // A compaction has mixed new rows with old ones, which only the snapshots in between can tell apart.
        for id in start.id + 1..=end.id {
            ensure!(
                snapshot::get(self.table, id)?.is_some_and(|snapshot| snapshot.commit_kind != CommitKind::Overwrite),
                Unsupported,
                "Forebay cannot tell this append table's new rows from those compacted with them, since snapshot {id} \
                 has expired or is an overwrite"
            );
        }
        self.changes_in(start.id + 1..=end.id, IncrementalMode::Delta)
    }
}

fn check_same_buckets(table: &Context, before: &[Entry], after: &[Entry]) -> Result<()> {
    let counts = HashMap::from_iter(before.iter().map(|entry| (&entry.partition, entry.total_buckets)));
    match after.iter().find(|entry| counts.get(&entry.partition).is_some_and(|count| *count != entry.total_buckets)) {
        Some(entry) => Err(err!(
            Unsupported,
            "Forebay cannot compare the states of {} before and after a change of 'bucket'",
            table.partition_dir(&entry.partition)?
        )),
        None => Ok(()),
    }
}
