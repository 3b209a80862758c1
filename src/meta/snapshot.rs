//! Snapshots: the files `snapshot/snapshot-N`, whose ids have no gaps, and the hints at the first and last of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Context, Entry, IndexFile, Lineage, Manifest, manifest};
use crate::error::{Code, Error, Result, if_found};
use crate::expr::Expr;
use crate::storage::{Ask, Expected};

pub const VERSION: i32 = 3;
pub const LATEST: &str = "LATEST";
pub const EARLIEST: &str = "EARLIEST";
/// How many snapshots are fetched side by side.
const MOST_AT_ONCE: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum CommitKind {
    Append,
    Compact,
    Overwrite,
    Analyze,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uuid: Option<String>,
    pub id: i64,
    pub schema_id: i64,
    pub base_manifest_list: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_manifest_list_size: Option<i64>,
    pub delta_manifest_list: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delta_manifest_list_size: Option<i64>,
    pub changelog_manifest_list: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changelog_manifest_list_size: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index_manifest: Option<String>,
    pub commit_user: String,
    pub commit_identifier: i64,
    pub commit_kind: CommitKind,
    pub time_millis: i64,
    /// Java Paimon 0.9 fails without it.
    pub log_offsets: Option<BTreeMap<String, i64>>,
    pub total_record_count: Option<i64>,
    pub delta_record_count: Option<i64>,
    pub changelog_record_count: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watermark: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statistics: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<BTreeMap<String, String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_row_id: Option<i64>,
    #[serde(rename = "forebay", skip_serializing_if = "Option::is_none")]
    pub lineage: Option<Lineage>,
    /// A tag's fields, and those of later Paimon versions, which a copy keeps.
    #[serde(flatten)]
    pub others: serde_json::Map<String, serde_json::Value>,
}

/// Which snapshot, of all that have had an id. The default stands for the time before the first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub id: i64,
    delta_list: String,
}

impl Mark {
    pub fn of(snapshot: Option<&Snapshot>) -> Mark {
        snapshot.map_or_else(Mark::default, |at| Mark { id: at.id, delta_list: at.delta_manifest_list.clone() })
    }
}

impl Snapshot {
    /// Reads a snapshot's file, or a tag's, which is a copy of one.
    pub fn read(table: &Context, path: &str) -> Result<Snapshot> {
        let parse = |bytes: &[u8]| {
            let snapshot: Snapshot = serde_json::from_slice(bytes)?;
            ensure!(
                snapshot.version <= Some(VERSION),
                Unsupported,
                "Forebay cannot read snapshots above version {VERSION}"
            );
            snapshot.verify().map(|()| snapshot)
        };
        parse(&table.store.get(path)?).map_err(|error: Error| error.in_file(path))
    }

    /// Ids are reused after a rollback, but the names of manifest lists never are.
    pub fn is_same(&self, other: &Snapshot) -> bool {
        self.id == other.id && self.delta_manifest_list == other.delta_manifest_list
    }

    pub fn to_json(&self) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec_pretty(self)?)
    }

    pub fn base(&self, table: &Context) -> Result<Arc<Vec<Manifest>>> {
        manifest::read_list(table, &self.base_manifest_list, self.base_manifest_list_size)
    }

    pub fn delta(&self, table: &Context) -> Result<Arc<Vec<Manifest>>> {
        manifest::read_list(table, &self.delta_manifest_list, self.delta_manifest_list_size)
    }

    pub fn changelog(&self, table: &Context) -> Result<Arc<Vec<Manifest>>> {
        let read = |name: &String| manifest::read_list(table, name, self.changelog_manifest_list_size);
        self.changelog_manifest_list.as_ref().map_or(Ok(Arc::default()), read)
    }

    /// The manifests whose entries add up to this snapshot's data files.
    pub fn manifests(&self, table: &Context) -> Result<Vec<Manifest>> {
        let table = &*table.pipelined();
        let _lists = table.expect(|| self.ask_lists(table));
        Ok([&self.base(table)?[..], &self.delta(table)?[..]].concat())
    }

    /// Its data files, in the order in which they were added.
    pub fn files(&self, table: &Context) -> Result<Vec<Entry>> {
        manifest::live_entries(table, self, &Expr::TRUE, &mut |_| Ok(true))
    }

    /// The additions and deletions that it makes, in order.
    pub fn delta_entries(&self, table: &Context) -> Result<Vec<Entry>> {
        manifest::all_entries(table, &self.delta(table)?)
    }

    fn ask_lists(&self, table: &Context) -> impl Iterator<Item = Ask> {
        [&self.base_manifest_list, &self.delta_manifest_list]
            .into_iter()
            .filter_map(|name| table.ask_records::<Manifest>(name))
    }

    pub fn ask_indexes(&self, table: &Context) -> Option<Ask> {
        table.ask_records::<IndexFile>(self.index_manifest.as_ref()?)
    }
}

/// The snapshot with this id in the table's history, unless it has expired or is yet to come.
pub fn get(table: &Context, id: i64) -> Result<Option<Snapshot>> {
    let Some(snapshot) = stored(table, id)? else { return Ok(None) };
    Ok(is_genuine(table, &snapshot)?.then_some(snapshot))
}

/// In the cache, it marks a snapshot that is known to be no stray.
struct Genuine;

fn genuine_key(table: &Context, snapshot: &Snapshot) -> String {
    format!("{}/{}", table.paths.branch_root(), snapshot.delta_manifest_list)
}

pub fn note_genuine(table: &Context, snapshot: &Snapshot) {
    table.runtime.cache.put(&genuine_key(table, snapshot), Arc::new(Genuine), 0);
}

/// A committer that stalls while its id is taken by another and expires makes a stray under that id, which stays until
/// it notices. A stray is never the last, its parent is gone, and no snapshot is its child.
fn is_genuine(table: &Context, snapshot: &Snapshot) -> Result<bool> {
    if snapshot.lineage.is_none() || table.runtime.cache.get::<Genuine>(&genuine_key(table, snapshot)).is_some() {
        return Ok(true);
    }
    // A damaged neighbour must not make this one unreadable.
    let is_damage = |error: &Error| [Code::Corrupt, Code::Unsupported].contains(&error.code);
    let has_child = || match stored(table, snapshot.id + 1) {
        Err(error) if is_damage(&error) => Ok(Some(true)),
        next => next.map(|next| next.map(|next| next.is_child_of(snapshot) != Some(false))),
    };
    let previous =
        stored(table, snapshot.id - 1).or_else(|error| if is_damage(&error) { Ok(None) } else { Err(error) })?;
    let parent = previous.filter(|previous| snapshot.is_child_of(previous) == Some(true));
    parent.iter().for_each(|parent| note_genuine(table, parent));
    let genuine = parent.is_some()
        || match has_child()? {
            Some(has_child) => has_child,
            None => ids(table)?.last() == Some(&snapshot.id) || has_child()? == Some(true),
        };
    if genuine {
        note_genuine(table, snapshot);
    }
    Ok(genuine)
}

/// The ids of the files that lie before the table's history.
pub fn strays(table: &Context) -> Result<Vec<i64>> {
    let mut strays = Vec::new();
    for id in ids(table)? {
        if get(table, id)?.is_some() {
            break;
        }
        strays.push(id);
    }
    Ok(strays)
}

/// What the file of this id holds, which may be a stray.
pub fn stored(table: &Context, id: i64) -> Result<Option<Snapshot>> {
    if id < 1 {
        return Ok(None);
    }
    let path = table.paths.item("snapshot", id);
    let snapshot = if_found(Snapshot::read(table, &path))?;
    ensure!(
        snapshot.as_ref().is_none_or(|snapshot| snapshot.id == id),
        Corrupt,
        "{path} is corrupt: it holds another id"
    );
    Ok(snapshot)
}

pub fn require(table: &Context, id: i64) -> Result<Snapshot> {
    get(table, id)?
        .ok_or_else(|| err!(NotFound, "snapshot {id} of {} has expired or does not exist", table.paths.branch_root()))
}

pub fn exists(table: &Context, id: i64) -> Result<bool> {
    table.store.exists(&table.paths.item("snapshot", id))
}

fn hint_path(table: &Context, hint: &str) -> String {
    format!("{}/{hint}", table.paths.dir("snapshot"))
}

fn read_hint(table: &Context, hint: &str) -> Result<Option<i64>> {
    Ok(if_found(table.store.get(&hint_path(table, hint)))?
        .and_then(|bytes| str::from_utf8(&bytes).ok()?.trim().parse().ok()))
}

/// A hint may be stale or missing, so it need not be durable.
pub fn write_hint(table: &Context, hint: &str, id: i64) -> Result<()> {
    table.store.replace(&hint_path(table, hint), id.to_string().as_bytes(), false)
}

pub fn ids(table: &Context) -> Result<Vec<i64>> {
    table.paths.list_ids(&*table.store, "snapshot")
}

/// Whether the file of its id holds this very snapshot.
pub fn is_stored(table: &Context, snapshot: &Snapshot) -> Result<bool> {
    Ok(stored(table, snapshot.id)?.is_some_and(|stored| stored.is_same(snapshot)))
}

/// The snapshots that have not expired, oldest first.
pub fn all(table: &Context) -> Result<Vec<Snapshot>> {
    get_all(table, &ids(table)?)
}

/// Those of the snapshots that have not expired.
pub fn get_all(table: &Context, ids: &[i64]) -> Result<Vec<Snapshot>> {
    let (table, mut found) = (&*table.pipelined(), Vec::new());
    for ids in ids.chunks(MOST_AT_ONCE) {
        let _fetched = table.expect(|| ids.iter().map(|id| ask(table, *id)));
        ids.iter().try_for_each(|id| get(table, *id).map(|snapshot| found.extend(snapshot)))?;
    }
    Ok(found)
}

/// What finding the latest snapshot, and the way back to `known`, asks if one checkpoint has come since.
pub fn ask_after(table: &Context, known: i64) -> impl Iterator<Item = Ask> {
    (known.max(1)..=known + 3).map(|id| ask(table, id)).chain([Ask::Contents(hint_path(table, LATEST))])
}

pub fn ask(table: &Context, id: i64) -> Ask {
    Ask::Contents(table.paths.item("snapshot", id))
}

pub fn latest(table: &Context) -> Result<Option<Snapshot>> {
    let table = &*table.pipelined();
    let mut id = read_hint(table, LATEST)?.filter(|id| (1..i64::MAX / 2).contains(id));
    loop {
        if let Some(mut id) = id {
            let _neighbours = table.expect(|| ((id - 1).max(1)..=id + 1).map(|id| ask(table, id)));
            while exists(table, id + 1)? {
                id += 1;
            }
            // Expiry goes from old to new, so if this one is still here, the next had not yet been made.
            if let Some(snapshot) = get(table, id)? {
                return Ok(Some(snapshot));
            }
        }
        table.cancel.check()?;
        id = ids(table)?.pop();
        if id.is_none() {
            return Ok(None);
        }
    }
}

/// 0 if there is no snapshot.
pub fn latest_id(table: &Context) -> Result<i64> {
    Ok(latest(table)?.map_or(0, |latest| latest.id))
}

pub fn earliest_id(table: &Context) -> Result<Option<i64>> {
    let hinted = read_hint(table, EARLIEST)?.unwrap_or(1);
    if get(table, hinted)?.is_some() {
        return Ok(Some(hinted));
    }
    loop {
        let ids = ids(table)?;
        // All that were listed may have expired by now.
        match ids.iter().find_map(|id| get(table, *id).transpose()).transpose()? {
            None if !ids.is_empty() && ids != self::ids(table)? => table.cancel.check()?,
            first => return Ok(first.map(|first| first.id)),
        }
    }
}

/// `newest` and the snapshots before it, back to the first that has not expired.
pub fn backwards(table: &Context, newest: Option<Snapshot>) -> impl Iterator<Item = Result<Snapshot>> {
    let (table, first) = (table.pipelined(), newest.as_ref().map_or(0, |newest| newest.id));
    let (mut ids, mut fetched) = ((1..first).rev(), (first, Expected::default()));
    let older = std::iter::from_fn(move || {
        let id = ids.next()?;
        // Most searches end soon, so a distant store is asked for more at a time the longer this one goes on.
        if id < fetched.0 {
            let oldest = (id - (4 * (first - id - 2)).clamp(0, MOST_AT_ONCE as i64)).max(1);
            fetched = (oldest, table.expect(|| (oldest..=id).rev().map(|id| ask(&table, id))));
        }
        table.cancel.check().and_then(|()| get(&table, id)).transpose()
    });
    newest.map(Ok).into_iter().chain(older)
}
