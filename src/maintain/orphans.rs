//! Finds the files in a table's directories that nothing refers to, such as those of a writer that crashed.

use std::time::Duration;

use super::garbage::Garbage;
use crate::error::Result;
use crate::meta::{Context, Schema, consumers, references, snapshot};
use crate::options::{Access, refuse_missing_features};
use crate::runtime::millis;
use crate::storage::{self, Listed};

/// Deletes the orphans that have not changed for `age`, and then the directories that are empty. Gives the orphans.
pub fn remove_orphans(table: &Context, age: Duration, dry_run: bool, external: bool) -> Result<Vec<String>> {
    let before = table.now().saturating_sub(millis(age));
    let mut search = Search { table, before, garbage: Garbage::default(), dirs: Vec::new() };
    // Files are listed before references are read, so that none can be newer than what is known of them.
    for dir in ["manifest", "index", "statistics"] {
        search.files(&format!("{}/{dir}", table.paths.root), |_| true)?;
    }
    for branch in references::other_branches(table)?.iter().chain([table]) {
        check_known(branch)?;
        for kind in ["snapshot", "changelog", "schema", "tag", "consumer"] {
            search.files(&branch.paths.dir(kind), |name| name.starts_with('.') && name.ends_with(".tmp"))?;
        }
        let strays = snapshot::strays(branch)?;
        search.files(&branch.paths.dir("snapshot"), |name| strays.iter().any(|id| name == format!("snapshot-{id}")))?;
    }
    // Nothing in an external directory says which table a file belongs to.
    let external = table.options.external_paths.0.iter().filter(|_| external);
    for root in external.map(|url| storage::path_of(url)).chain([Ok(table.paths.root.clone())]) {
        let (root, below) = (root?, table.options.data_directory.as_ref());
        search.data(&below.map_or(root.clone(), |below| format!("{root}/{below}")), &table.schema.partition_keys)?;
    }

    let Search { mut garbage, dirs, .. } = search;
    garbage.spare_all(table)?;
    let orphans = garbage.into_paths();
    if !dry_run {
        table.delete_all(&orphans)?;
        dirs.iter().try_for_each(|dir| table.store.delete_empty_dir(dir))?;
    }
    Ok(orphans)
}

/// Fails unless all that can refer to a file in this branch is understood.
fn check_known(branch: &Context) -> Result<()> {
    let root = branch.paths.branch_root();
    let schema = Schema::latest(&*branch.store, &branch.paths)?;
    let schema = schema.ok_or_else(|| err!(Corrupt, "{root} is corrupt: it has no schema"))?;
    refuse_missing_features(&schema.options, Access::Read)?;
    refuse_missing_features(&schema.options, Access::Write)?;
    consumers::all(branch).map(drop)
}

struct Search<'a> {
    table: &'a Context,
    before: i64,
    garbage: Garbage,
    /// The old directories of partitions and buckets, each after those within it.
    dirs: Vec<String>,
}

impl Search<'_> {
    fn list(&self, dir: &str) -> Result<Vec<Listed>> {
        self.table.cancel.check().and_then(|()| self.table.store.list(dir))
    }

    fn files(&mut self, dir: &str, wanted: impl Fn(&str) -> bool) -> Result<()> {
        for file in self.list(dir)? {
            if !file.is_dir && file.modified_millis <= self.before && wanted(&file.name) {
                self.garbage.add_path(format!("{dir}/{}", file.name));
            }
        }
        Ok(())
    }

    /// Goes down through a directory for each partition column to the buckets, and leaves all others alone.
    fn data(&mut self, dir: &str, columns: &[String]) -> Result<()> {
        for child in self.list(dir)?.into_iter().filter(|child| child.is_dir) {
            let path = format!("{dir}/{}", child.name);
            match columns.split_first() {
                Some((_, rest)) if child.name.contains('=') => self.data(&path, rest)?,
                None if child.name.starts_with("bucket-") => self.files(&path, |_| true)?,
                _ => continue,
            }
            self.dirs.extend((child.modified_millis <= self.before).then_some(path));
        }
        Ok(())
    }
}
