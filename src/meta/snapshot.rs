//! Snapshots: the files `snapshot/snapshot-N`, whose ids have no gaps, and the hints at the first and last of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Context, Manifest, manifest};
use crate::error::{Result, if_found};

pub const VERSION: i32 = 3;
pub const LATEST: &str = "LATEST";
pub const EARLIEST: &str = "EARLIEST";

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
            Ok(snapshot)
        };
        parse(&table.store.get(path)?).map_err(|error: crate::Error| error.in_file(path))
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
        Ok([&self.base(table)?[..], &self.delta(table)?[..]].concat())
    }
}

pub fn get(table: &Context, id: i64) -> Result<Option<Snapshot>> {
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

/// Whether this very snapshot is in the table's history, and has not expired.
pub fn is_stored(table: &Context, snapshot: &Snapshot) -> Result<bool> {
    Ok(get(table, snapshot.id)?.is_some_and(|stored| stored.is_same(snapshot)))
}

/// The snapshots that have not expired, oldest first.
pub fn all(table: &Context) -> Result<Vec<Snapshot>> {
    ids(table)?.into_iter().filter_map(|id| get(table, id).transpose()).collect()
}

pub fn latest(table: &Context) -> Result<Option<Snapshot>> {
    let mut id = read_hint(table, LATEST)?.filter(|id| (1..i64::MAX / 2).contains(id));
    loop {
        if let Some(mut id) = id {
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

pub fn earliest_id(table: &Context) -> Result<Option<i64>> {
    match read_hint(table, EARLIEST)? {
        Some(id) if exists(table, id)? => Ok(Some(id)),
        None if exists(table, 1)? => Ok(Some(1)),
        _ => Ok(ids(table)?.first().copied()),
    }
}

/// `newest` and the snapshots before it, back to the first that has not expired.
pub fn backwards(table: &Context, newest: Option<Snapshot>) -> impl Iterator<Item = Result<Snapshot>> {
    let mut next = newest.as_ref().map_or(0, |newest| newest.id - 1);
    let older = std::iter::from_fn(move || {
        next -= 1;
        (next >= 0).then(|| table.cancel.check().and_then(|()| get(table, next + 1)).transpose())?
    });
    newest.map(Ok).into_iter().chain(older)
}
