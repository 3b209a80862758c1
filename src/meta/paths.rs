//! Where each of a table's files lies.

use crate::error::Result;
use crate::storage::Store;

pub const MAIN_BRANCH: &str = "main";

/// Branches share the table's manifests, indexes and data, and have their own snapshots, schemas, tags and consumers.
#[derive(Clone)]
pub struct Paths {
    pub root: String,
    branch_root: String,
}

/// Refuses a name that would not stay one visible part of a path.
pub fn check_name(what: &str, name: &str) -> Result<()> {
    let odd = name.trim().is_empty()
        || name.starts_with('.')
        || name.chars().any(|c| c == '/' || c == '\\' || c.is_control());
    ensure!(
        !odd,
        Invalid,
        "{name:.200?} cannot name a {what}: it is blank, starts with a dot, or holds a slash or a control character"
    );
    ensure!(name.len() <= 240, Invalid, "the name of a {what} can have at most 240 bytes");
    Ok(())
}

impl Paths {
    pub fn new(root: &str) -> Paths {
        Paths { root: root.into(), branch_root: root.into() }
    }

    pub fn on_branch(&self, branch: &str) -> Result<Paths> {
        check_name("branch", branch)?;
        let branch_root =
            if branch == MAIN_BRANCH { self.root.clone() } else { format!("{}/branch-{branch}", self.branches()) };
        Ok(Paths { root: self.root.clone(), branch_root })
    }

    pub fn branch_root(&self) -> &str {
        &self.branch_root
    }

    pub fn branches(&self) -> String {
        format!("{}/branch", self.root)
    }

    /// The directory of this branch's files of a kind: `schema`, `snapshot`, `changelog`, `tag` or `consumer`.
    pub fn dir(&self, kind: &str) -> String {
        format!("{}/{kind}", self.branch_root)
    }

    /// One of those files, such as `snapshot/snapshot-3`.
    pub fn item(&self, kind: &str, name: impl std::fmt::Display) -> String {
        format!("{}/{kind}/{kind}-{name}", self.branch_root)
    }

    pub fn manifest(&self, name: &str) -> String {
        format!("{}/manifest/{name}", self.root)
    }

    pub fn statistics(&self, name: &str) -> String {
        format!("{}/statistics/{name}", self.root)
    }

    /// The names of this branch's files of a kind, without their prefix.
    pub fn list(&self, store: &dyn Store, kind: &str) -> Result<Vec<String>> {
        let prefix = format!("{kind}-");
        Ok(store
            .list(&self.dir(kind))?
            .iter()
            .filter(|file| !file.is_dir)
            .filter_map(|file| Some(file.name.strip_prefix(&prefix)?.into()))
            .collect())
    }

    /// The ids of this branch's schemas or snapshots, in order.
    pub fn list_ids(&self, store: &dyn Store, kind: &str) -> Result<Vec<i64>> {
        let mut ids: Vec<i64> = self.list(store, kind)?.iter().filter_map(|id| id.parse().ok()).collect();
        ids.sort_unstable();
        Ok(ids)
    }
}
