//! Tags and branches, which keep files alive after their snapshots have expired.

use super::{Context, MAIN_BRANCH, Snapshot, check_name};
use crate::error::{Result, if_found};

pub fn tag(table: &Context, name: &str) -> Result<Option<Snapshot>> {
    check_name("tag", name)?;
    if_found(Snapshot::read(table, &table.paths.item("tag", name)))
}

/// This branch's tags, oldest snapshot first.
pub fn tags(table: &Context) -> Result<Vec<(String, Snapshot)>> {
    let mut tags = Vec::new();
    for name in table.paths.list(&*table.store, "tag")? {
        tags.extend(if_found(Snapshot::read(table, &table.paths.item("tag", &name)))?.map(|snapshot| (name, snapshot)));
    }
    tags.sort_by(|a, b| (a.1.id, &a.0).cmp(&(b.1.id, &b.0)));
    Ok(tags)
}

/// The names of the branches beside the main one.
pub fn branch_names(table: &Context) -> Result<Vec<String>> {
    let listed = table.store.list(&table.paths.branches())?;
    let mut names: Vec<String> =
        listed.iter().filter_map(|dir| Some(dir.name.strip_prefix("branch-")?.into())).collect();
    names.sort();
    Ok(names)
}

/// Every other branch, as a table whose snapshots and tags can be read.
pub fn other_branches(table: &Context) -> Result<Vec<Context>> {
    let mut others = Vec::new();
    for name in branch_names(table)?.iter().map(String::as_str).chain([MAIN_BRANCH]) {
        let mut other = table.clone();
        other.paths = table.paths.on_branch(name)?;
        others.extend((other.paths.branch_root() != table.paths.branch_root()).then_some(other));
    }
    Ok(others)
}
