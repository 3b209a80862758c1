//! Finds a table's files, leaving out the directories and files that a filter rules out, and packs them into splits.

use serde::{Deserialize, Serialize};

use super::constants::Constants;
use super::{Directory, partition};
use crate::error::{Code, Result};
use crate::expr::Expr;
use crate::meta::Context;
use crate::meta::envelope::Sealed;
use crate::read;
use crate::storage::Listed;

#[derive(Clone, Serialize, Deserialize)]
pub struct File {
    /// The path below the table. Empty if the table is this one file.
    pub name: String,
    pub size: u64,
    pub modified_millis: i64,
}

/// Some files of one directory.
#[derive(Serialize, Deserialize)]
pub struct Split {
    pub files: Vec<File>,
    /// Whether it is a follower's, whose rows come with their kind.
    pub followed: bool,
}

impl Sealed for Split {
    const TAG: [u8; 4] = *b"FBFS";
    const NAME: &str = "split of a file table";
}

pub fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() || name.is_empty() { format!("{dir}{name}") } else { format!("{dir}/{name}") }
}

impl File {
    pub fn path(&self, root: &str) -> String {
        join(root, &self.name)
    }

    /// The path without a scheme or a bucket.
    pub fn bare_path(&self, root: &str) -> String {
        let path = self.path(root);
        path.split_once("://").map_or(&*path, |(_, rest)| rest.trim_start_matches(|c| c != '/')).into()
    }

    pub fn dir(&self) -> &str {
        self.name.rsplit_once('/').map_or("", |(dir, _)| dir)
    }
}

/// Every visible file in the directories that `enters` accepts, in order.
pub fn walk(table: &Context, enters: &dyn Fn(&str) -> Result<bool>) -> Result<Vec<File>> {
    let is_partition = |name: &str| partition::pairs(name).any(|(key, _)| table.schema.partition_keys.contains(&key));
    let visible = |entry: &Listed| !entry.name.starts_with(['.', '_']) || entry.is_dir && is_partition(&entry.name);
    let (mut files, mut dirs) = (Vec::new(), vec![String::new()]);
    while !dirs.is_empty() {
        table.cancel.check()?;
        let paths = dirs.iter().map(|dir| join(&table.paths.root, dir));
        let listings = table.request_each(paths, |store, path| store.list(&path))?;
        for (dir, entries) in std::mem::take(&mut dirs).into_iter().zip(listings) {
            for entry in entries.into_iter().filter(visible) {
                let name = join(&dir, &entry.name);
                if !entry.is_dir {
                    files.push(File { name, size: entry.size, modified_millis: entry.modified_millis });
                } else if enters(&name)? {
                    dirs.push(name);
                }
            }
        }
    }
    files.sort_by(|a, b| (a.dir(), &a.name).cmp(&(b.dir(), &b.name)));
    Ok(files)
}

/// The table's path as its only file, if it is one.
fn single_file(table: &Context) -> Result<Option<File>> {
    let root = &table.paths.root;
    let Some((parent, name)) = root.rsplit_once('/').filter(|(parent, _)| !parent.ends_with(":/")) else {
        return Ok(None);
    };
    let siblings = if table.store.exists(root)? { table.store.list(&format!("{parent}/"))? } else { Vec::new() };
    let entry = siblings.into_iter().find(|entry| entry.name == name && !entry.is_dir);
    Ok(entry.map(|entry| File { name: String::new(), size: entry.size, modified_millis: entry.modified_millis }))
}

/// The files that may hold a row that passes. One of no bytes holds none.
pub fn files(table: &Context, directory: &Directory, filter: &Expr) -> Result<Vec<File>> {
    let found = match walk(table, &|dir| Ok(!Constants::of_dir(table, dir)?.narrow(directory, filter)?.is_false())) {
        Ok(files) if files.is_empty() => Vec::from_iter(single_file(table)?),
        // A local file cannot be listed.
        Err(error) if error.code == Code::Invalid => vec![single_file(table)?.ok_or(error)?],
        found => found?,
    };
    let mut kept = Vec::new();
    for file in found.into_iter().filter(|file| file.size > 0) {
        let named =
            directory.pattern.as_ref().is_none_or(|pattern| pattern.is_match(&file.bare_path(&table.paths.root)));
        if named && !Constants::of_file(table, directory, &file)?.narrow(directory, filter)?.is_false() {
            kept.push(file);
        }
    }
    Ok(kept)
}

/// [`files`], of a path that must exist.
pub fn existing_files(table: &Context, directory: &Directory, filter: &Expr) -> Result<Vec<File>> {
    let (files, root) = (files(table, directory, filter)?, &table.paths.root);
    let exists = !files.is_empty() || table.store.has_dir(root)? || single_file(table)?.is_some();
    ensure!(exists, NotFound, "there is no file or directory at {root}");
    Ok(files)
}

pub fn plan(table: &Context, directory: &Directory, filter: &Expr) -> Result<Vec<Split>> {
    existing_files(table, directory, filter).map(|files| pack(table, files, false))
}

pub fn pack(table: &Context, files: Vec<File>, followed: bool) -> Vec<Split> {
    let of_dir = |files: &[File]| {
        read::pack(&table.options, files.iter().map(|file| vec![file.clone()]), |file| file.size as usize)
    };
    files.chunk_by(|a, b| a.dir() == b.dir()).flat_map(of_dir).map(|files| Split { files, followed }).collect()
}
