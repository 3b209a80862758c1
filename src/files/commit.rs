//! Moves a checkpoint's hidden files into place. Every step can be repeated, and a record of the checkpoint
//! says how far it got, so a replay either finishes the commit or does nothing.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Directory;
use super::constants::Constants;
use super::list::{join, walk};
use crate::commit::Outcome;
use crate::error::{Code, Error, Result, if_found};
use crate::expr::Expr;
use crate::meta::envelope::Sealed;
use crate::meta::{Context, Partition};
use crate::options::Options;
use crate::runtime::{Counter, millis};

/// Below the table. Readers of such tables pass over names that start with an underscore.
const STAGING: &str = "_forebay/staging";
const CHECKPOINTS: &str = "_forebay/checkpoints";

#[derive(Serialize, Deserialize)]
pub struct Staged {
    pub id: String,
    /// The partition's directory below the table.
    pub dir: String,
    pub extension: String,
    /// That of its message.
    #[serde(skip)]
    pub checkpoint: i64,
}

impl Staged {
    pub fn hidden_path(&self, table: &Context) -> String {
        format!("{}/{STAGING}/.{}", table.paths.root, self.id)
    }

    /// Its path below the table once it is committed.
    fn name(&self) -> String {
        join(&self.dir, &format!("part-{}.{}", self.id, self.extension))
    }

    fn visible_path(&self, table: &Context) -> String {
        join(&table.paths.root, &self.name())
    }
}

#[derive(Serialize, Deserialize)]
pub struct Message {
    pub checkpoint: i64,
    pub files: Vec<Staged>,
}

impl Sealed for Message {
    const TAG: [u8; 4] = *b"FBFM";
    const NAME: &str = "commit message of a file table";
}

/// The last checkpoint that a user began to commit.
#[derive(Serialize, Deserialize)]
struct Progress {
    checkpoint: i64,
    finished: bool,
}

pub struct Committer {
    table: Arc<Context>,
    directory: Arc<Directory>,
    user: String,
}

impl Committer {
    pub fn new(table: Arc<Context>, directory: Arc<Directory>, user: &str) -> Result<Committer> {
        ensure!(!user.is_empty(), Invalid, "the commit user is empty");
        Ok(Committer { table, directory, user: user.into() })
    }

    /// The file that holds the user's [`Progress`].
    fn record(&self) -> String {
        let digest = ring::digest::digest(&ring::digest::SHA256, self.user.as_bytes());
        format!("{}/{CHECKPOINTS}/.{}", self.table.paths.root, hex::encode(&digest.as_ref()[..16]))
    }

    fn progress(&self) -> Result<Option<Progress>> {
        let path = self.record();
        let stored = if_found(self.table.store.get(&path))?.map(|bytes| serde_json::from_slice(&bytes));
        stored.transpose().map_err(|error| Error::from(error).in_file(&path))
    }

    fn note(&self, checkpoint: i64, finished: bool) -> Result<()> {
        self.table.store.replace(&self.record(), &serde_json::to_vec(&Progress { checkpoint, finished })?, true)
    }

    fn exist(&self, paths: impl Iterator<Item = String>) -> Result<Vec<bool>> {
        self.table.request_each(paths, |store, path| store.exists(&path))
    }

    /// The messages' files, each once, with whether it is still hidden.
    fn files_of(&self, messages: &[&[u8]], checkpoint: i64) -> Result<Vec<(Staged, bool)>> {
        let (mut files, mut seen) = (Vec::new(), BTreeSet::new());
        for message in messages {
            let Message { checkpoint: own, files: staged } = Message::from_bytes(message)?;
            ensure!(own <= checkpoint, Invalid, "a message of checkpoint {own} cannot be committed under {checkpoint}");
            let staged = staged.into_iter().filter(|file| seen.insert(file.id.clone()));
            files.extend(staged.map(|file| Staged { checkpoint: own, ..file }));
        }
        let hidden = self.exist(files.iter().map(|file| file.hidden_path(&self.table)))?;
        Ok(files.into_iter().zip(hidden).collect())
    }

    /// An overwrite has `replaced`: the values of partition columns that all that it writes and replaces must have.
    pub fn commit(&self, checkpoint: i64, messages: &[&[u8]], replaced: Option<&Options>) -> Result<Outcome> {
        let outcome = self.try_commit(checkpoint, messages, replaced);
        let counter =
            outcome.as_ref().map_or(Some(Counter::CommitFailures), |applied| applied.then_some(Counter::Commits));
        counter.into_iter().for_each(|counter| self.table.runtime.counters.add(counter, 1));
        outcome.map(|applied| Outcome { applied, ..Outcome::default() })
    }

    fn try_commit(&self, checkpoint: i64, messages: &[&[u8]], replaced: Option<&Options>) -> Result<bool> {
        let (table, user) = (&self.table, &self.user);
        ensure!(checkpoint >= 0, Invalid, "checkpoint {checkpoint} is below 0");
        table.cancel.check()?;
        let replaced = replaced.map(|spec| Partition::filter_from_spec(table, spec)).transpose()?;
        let files = self.files_of(messages, checkpoint)?;
        if files.is_empty() && replaced.is_none() {
            return Ok(false);
        }
        let has_hidden = files.iter().any(|(_, hidden)| *hidden);
        let Progress { checkpoint: last, finished } =
            self.progress()?.unwrap_or(Progress { checkpoint: -1, finished: true });
        if checkpoint < last || checkpoint == last && finished {
            ensure!(
                !has_hidden,
                Invalid,
                "commit user '{user}' has reached checkpoint {last}, so new data cannot be committed under {checkpoint}"
            );
            return Ok(false);
        }
        for (file, hidden) in &files {
            // One that an earlier try moved may since have been taken away by whoever reads the directory.
            let path = file.visible_path(table);
            ensure!(
                *hidden || file.checkpoint <= last || table.store.exists(&path)?,
                NotFound,
                "the file that was to become {path} is gone"
            );
            let passes = replaced
                .as_ref()
                .map_or(Ok(true), |filter| self.narrow(&file.dir, filter).map(|rest| rest.is_true()))?;
            ensure!(passes, Invalid, "a message writes to '{}', which the overwrite does not replace", file.dir);
        }
        self.note(checkpoint, false)?;
        let removed =
            self.publish(&files, replaced.as_ref()).and_then(|removed| self.note(checkpoint, true).map(|()| removed));
        removed.map(|removed| has_hidden || removed > 0).map_err(|error| {
            error.within("some files may be in place, and the commit must be repeated").with_code(Code::CommitUnknown)
        })
    }

    /// Gives the number of files that it replaced. They go only once the new ones are in, so that no failure loses both.
    fn publish(&self, files: &[(Staged, bool)], replaced: Option<&Expr>) -> Result<usize> {
        let (table, options) = (&self.table, &self.directory.options);
        let moves = files
            .iter()
            .filter(|(_, hidden)| *hidden)
            .map(|(file, _)| (file.hidden_path(table), file.visible_path(table)));
        table.request_each(moves, |store, (from, to)| store.rename(&from, &to))?;
        let dirs = BTreeSet::from_iter(files.iter().map(|(file, _)| file.dir.as_str()));
        let mut old = replaced.map_or(Ok(Vec::new()), |filter| self.replaced_files(filter, &dirs))?;
        let new = BTreeSet::from_iter(files.iter().map(|(file, _)| file.name()));
        old.retain(|name| !new.contains(name));
        table.delete_all(&Vec::from_iter(old.iter().map(|name| join(&table.paths.root, name))))?;
        if !options.commit_policies.0.is_empty() {
            let markers = dirs.iter().map(|dir| join(&table.paths.root, &join(dir, &options.success_file)));
            table.request_each(markers, |store, path| store.replace(&path, &[], true))?;
        }
        Ok(old.len())
    }

    fn narrow(&self, dir: &str, filter: &Expr) -> Result<Expr> {
        Constants::of_dir(&self.table, dir)?.narrow(&self.directory, filter)
    }

    fn replaced_files(&self, filter: &Expr, written: &BTreeSet<&str>) -> Result<Vec<String>> {
        let (table, keys) = (&self.table, self.table.schema.partition_keys.len());
        let values = |dir: &str| Constants::of_dir(table, dir).map(|constants| constants.values);
        let written = written.iter().map(|dir| values(dir)).collect::<Result<BTreeSet<_>>>()?;
        let dynamic = table.options.dynamic_overwrite && keys > 0;
        let mut names = Vec::new();
        for file in walk(table, &|dir| Ok(!self.narrow(dir, filter)?.is_false()))? {
            if self.narrow(file.dir(), filter)?.is_true() && (!dynamic || written.contains(&values(file.dir())?)) {
                names.push(file.name);
            }
        }
        Ok(names)
    }

    /// Deletes the files of messages that have not been committed.
    pub fn abort(&self, messages: &[&[u8]]) -> Result<()> {
        let (table, files) = (&self.table, self.files_of(messages, i64::MAX)?);
        let committed = self.exist(files.iter().map(|(file, _)| file.visible_path(table)))?;
        ensure!(!committed.contains(&true), Invalid, "a message has been committed, and cannot be aborted");
        table.delete_all(&Vec::from_iter(files.iter().map(|(file, _)| file.hidden_path(table))))
    }
}

/// Deletes the hidden files that have waited `age` for a commit, and gives their paths.
pub fn remove_orphans(table: &Context, age: Duration, dry_run: bool) -> Result<Vec<String>> {
    let (dir, before) = (join(&table.paths.root, STAGING), table.now().saturating_sub(millis(age)));
    let old = table.store.list(&dir)?.into_iter().filter(|file| file.modified_millis <= before);
    let paths = Vec::from_iter(old.map(|file| join(&dir, &file.name)));
    if dry_run { Ok(paths) } else { table.delete_all(&paths).map(|()| paths) }
}
