//! Tags and branches, which keep files alive after their snapshots have expired.

use std::time::Duration;

use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};
use serde_json::json;

use super::{Context, MAIN_BRANCH, Snapshot, check_name};
use crate::error::{Code, Result, despite_expiry, if_found};

const PIN_PREFIX: &str = ".pin-";
const CREATED: &str = "tagCreateTime";
const RETAINED: &str = "tagTimeRetained";

impl Snapshot {
    /// When a tag was made, in its maker's time zone, and how long it is kept. `None` if it is kept for ever.
    pub fn retention(&self) -> Option<(NaiveDateTime, Duration)> {
        let parts = self.others.get(CREATED)?.as_array()?;
        // Java leaves out seconds and nanoseconds that are 0.
        let part = |index: usize| parts.get(index).map_or(Some(0), |part| u32::try_from(part.as_u64()?).ok());
        let date = NaiveDate::from_ymd_opt(part(0)?.try_into().ok()?, part(1)?, part(2)?)?;
        let retained = Duration::try_from_secs_f64(self.others.get(RETAINED)?.as_f64()?).ok()?;
        Some((date.and_hms_nano_opt(part(3)?, part(4)?, part(5)?, part(6)?)?, retained))
    }

    pub fn with_retention(mut self, retention: Option<(NaiveDateTime, Duration)>) -> Snapshot {
        self.others.retain(|key, _| key != CREATED && key != RETAINED);
        if let Some((at, retained)) = retention {
            let parts = json!([at.year(), at.month(), at.day(), at.hour(), at.minute(), at.second(), at.nanosecond()]);
            self.others.extend([(CREATED.into(), parts), (RETAINED.into(), json!(retained.as_secs_f64()))]);
        }
        self
    }
}

pub fn require_tag(table: &Context, name: &str) -> Result<Snapshot> {
    tag(table, name)?.ok_or_else(|| err!(NotFound, "the table has no tag '{name}'"))
}

/// A snapshot, or a tag's copy of it if it has expired.
pub fn snapshot_or_tag(table: &Context, id: i64) -> Result<Snapshot> {
    super::snapshot::require(table, id).or_else(|error| match error.code {
        Code::NotFound => tags(table)?.into_iter().map(|(_, tag)| tag).find(|tag| tag.id == id).ok_or(error),
        _ => Err(error),
    })
}

pub fn tag(table: &Context, name: &str) -> Result<Option<Snapshot>> {
    check_name("tag", name)?;
    if_found(Snapshot::read(table, &table.paths.item("tag", name)))
}

/// This branch's tags, oldest snapshot first.
pub fn tags(table: &Context) -> Result<Vec<(String, Snapshot)>> {
    holders(table).map(|holders| holders.tags)
}

/// What keeps a branch's snapshots readable after they expire.
#[derive(Default)]
pub struct Holders {
    /// Oldest snapshot first.
    pub tags: Vec<(String, Snapshot)>,
    /// The snapshots that are about to be tagged. One that came too late for an expiry has lost files.
    pub pins: Vec<Snapshot>,
}

pub fn new_pin_path(table: &Context) -> String {
    format!("{}/{}.tmp", table.paths.dir("tag"), table.new_name(PIN_PREFIX))
}

pub fn holders(table: &Context) -> Result<Holders> {
    // A file that has gone since it was listed may have been renamed.
    despite_expiry(|| {
        let (dir, mut holders) = (table.paths.dir("tag"), Holders::default());
        for file in table.store.list(&dir)?.iter().filter(|file| !file.is_dir) {
            table.cancel.check()?;
            let read = || Snapshot::read(table, &format!("{dir}/{}", file.name));
            if let Some(name) = file.name.strip_prefix("tag-") {
                holders.tags.push((name.into(), read()?));
            } else if file.name.starts_with(PIN_PREFIX) {
                holders.pins.push(read()?);
            }
        }
        holders.tags.sort_by(|a, b| (a.1.id, &a.0).cmp(&(b.1.id, &b.0)));
        Ok(holders)
    })
}

/// The names of the branches beside the main one.
pub fn branch_names(table: &Context) -> Result<Vec<String>> {
    let listed = table.store.list(&table.paths.branches())?;
    let mut names: Vec<String> =
        listed.iter().filter_map(|dir| Some(dir.name.strip_prefix("branch-")?.into())).collect();
    names.sort();
    Ok(names)
}

/// A branch as a table whose snapshots and tags can be read and written, but not its rows.
pub fn branch(table: &Context, name: &str) -> Result<Context> {
    let mut branch = table.clone();
    branch.paths = table.paths.on_branch(name)?;
    Ok(branch)
}

pub fn other_branches(table: &Context) -> Result<Vec<Context>> {
    let mut others = Vec::new();
    for name in branch_names(table)?.iter().map(String::as_str).chain([MAIN_BRANCH]) {
        let other = branch(table, name)?;
        others.extend((other.paths.branch_root() != table.paths.branch_root()).then_some(other));
    }
    Ok(others)
}
