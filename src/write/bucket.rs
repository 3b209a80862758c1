//! One bucket as a writer sees it: the committed files, then the changes that it has handed over but not yet seen
//! committed, then the change that it is building.

use std::sync::Arc;

use foldhash::HashSet;

use super::input::Input;
use crate::compact::{self, Goal};
use crate::datafile::{DataWriter, Role};
use crate::error::{Error, Result};
use crate::merge::{Merger, Versions};
use crate::meta::hash_index::{self, Hashes};
use crate::meta::{BucketChange, BucketId, BucketState, Bucketing, Compaction, Context, Files, HashIndexChange};
use crate::options::ChangelogProducer;
use crate::runtime::Task;
use crate::storage::Ask;

/// Rows of an append table are written about this many at a time.
const APPEND_ROWS: usize = 64 << 10;

/// Some rows of one batch.
pub struct Share<'a> {
    pub input: &'a Input,
    pub hashes: &'a [i32],
    pub rows: Vec<u32>,
}

pub struct BucketWriter {
    table: Arc<Context>,
    state: BucketState,
    handed_over: Vec<BucketChange>,
    current: BucketChange,
    next_sequence: i64,
    /// The hashes of the keys flushed since the last checkpoint, if buckets are dynamic.
    hashes: Hashes,
    running: Option<(Task<Compaction>, Compaction)>,
    /// Whether rows have come since the last full compaction.
    pub owes_full_compaction: bool,
    /// Whether the running compaction is the full one that is owed.
    pays_debt: bool,
    /// Whether another writer of an append table without buckets was the last to add a file, and so compacts.
    yields_compaction: bool,
    pub idle_checkpoints: usize,
}

impl BucketWriter {
    pub fn new(table: &Arc<Context>, id: BucketId, committed: &BucketState) -> BucketWriter {
        BucketWriter {
            table: table.clone(),
            state: committed.clone(),
            handed_over: Vec::new(),
            current: BucketChange::new(id, table.options.bucket),
            next_sequence: committed.next_sequence(),
            hashes: Hashes::default(),
            running: None,
            owes_full_compaction: false,
            pays_debt: false,
            yields_compaction: false,
            idle_checkpoints: 0,
        }
    }

    fn id(&self) -> &BucketId {
        &self.current.bucket
    }

    /// The names of files whose commit would settle a change that was handed over.
    pub fn awaited(&self) -> impl Iterator<Item = &String> {
        self.handed_over.iter().filter_map(|change| Some(&change.files.first()?.name))
    }

    /// What [`BucketWriter::rebase`] asks of the store, if the rows that were handed over have been committed.
    pub fn ask_handed_over(&self) -> impl Iterator<Item = Ask> {
        let compactions = self.handed_over.iter().filter_map(|change| change.compaction.as_ref());
        compactions.filter_map(|it| it.written(&self.table, self.id()).into_iter().next()?.ok()).map(Ask::Existence)
    }

    pub fn is_settled(&self) -> bool {
        self.handed_over.is_empty() && self.running.is_none() && !self.owes_full_compaction
    }

    /// Starts again from the committed files. `seen` holds the awaited files that were committed since last time.
    pub fn rebase(&mut self, committed: &BucketState, seen: &HashSet<String>) -> Result<()> {
        let (table, id) = (self.table.clone(), self.id().clone());
        let is_live = |name: &String| committed.files.iter().rev().any(|file| file.name == *name);
        let landed = |change: &BucketChange| {
            change.files.first().is_some_and(|file| seen.contains(&file.name) || is_live(&file.name))
        };
        if let Some(last) = self.handed_over.iter().rposition(landed) {
            let newest = committed.files.last().map(|file| &file.name);
            let own = self.state.files.iter().any(|file| Some(&file.name) == newest);
            self.yields_compaction = table.shape.bucketing == Bucketing::None && !own;
            self.handed_over.drain(..last);
            self.handed_over[0] =
                BucketChange { compaction: self.handed_over[0].compaction.take(), ..BucketChange::new(id.clone(), 0) };
        }
        self.state = committed.clone();
        for mut change in std::mem::take(&mut self.handed_over) {
            // The files of a message that was aborted are gone, as may be those of one whose snapshot expired unseen.
            let current = self.state.hash_index.as_ref().map(|file| &file.name);
            let overtaken =
                change.hash_index.as_ref().filter(|index| index.is_new() && index.previous.as_ref() != current);
            let traces =
                change.written(&table).into_iter().take(1).chain(overtaken.map(|index| index.file.path(&table)));
            if all_exist(&table, traces)? {
                replay(&table, &mut self.state, &mut change)?;
                self.handed_over.extend((!change.is_empty()).then_some(change));
            }
        }
        if let Some(beaten) = replay(&table, &mut self.state, &mut self.current)? {
            table.discard(beaten.written(&table, &id));
            self.owe_full_compaction();
        }
        self.next_sequence = self.next_sequence.max(self.state.next_sequence());
        Ok(())
    }

    pub fn flush(&mut self, merger: Option<&Merger>, shares: &[Share<'_>]) -> Result<()> {
        let files = match merger {
            Some(merger) => self.flush_keyed(merger, shares)?,
            None => self.flush_append(shares)?,
        };
        self.state.files.extend(files.iter().cloned());
        self.current.files.extend(files);
        self.next_sequence += shares.iter().map(|share| share.rows.len() as i64).sum::<i64>();
        if self.table.shape.bucketing == Bucketing::Dynamic {
            let hashes = shares.iter().flat_map(|share| share.rows.iter().map(|row| share.hashes[*row as usize]));
            self.hashes = self.hashes.union(&Hashes::new(hashes.collect()));
        }
        self.owe_full_compaction();
        Ok(())
    }

    fn owe_full_compaction(&mut self) {
        let options = &self.table.options;
        self.owes_full_compaction = options.full_compaction_period().is_some() && !options.write_only;
    }

    fn flush_keyed(&mut self, merger: &Merger, shares: &[Share<'_>]) -> Result<Files> {
        let table = &self.table;
        let mut versions = Versions::new(merger.fields.len(), shares.iter().map(|share| share.rows.len()).sum());
        for share in shares {
            versions.add_new(
                &share.input.batch,
                share.input.kinds(),
                &share.rows,
                self.next_sequence + versions.len() as i64,
            );
        }
        let groups = merger.group(&versions)?;
        if table.options.changelog_producer == ChangelogProducer::Input {
            let mut changelog = DataWriter::new(table, self.id(), Role::Changelog)?;
            changelog.write_picks(&versions, groups.rows(), None)?;
            self.current.changelog.extend(changelog.finish()?);
        }
        let picks = merger.merge(&mut versions, &groups, false)?;
        let mut data = DataWriter::new(table, self.id(), Role::Flush)?;
        data.write_picks(&versions, &picks, None)?;
        data.finish()
    }

    fn flush_append(&self, mut shares: &[Share<'_>]) -> Result<Files> {
        let table = &self.table;
        let mut data = DataWriter::new(table, self.id(), Role::Flush)?;
        data.next_sequence = self.next_sequence;
        while let Some(first) = shares.first() {
            let is_whole = |share: &Share<'_>| share.rows.len() == share.input.batch.rows;
            if is_whole(first) {
                data.write(&first.input.values())?;
                shares = &shares[1..];
                continue;
            }
            let mut versions = Versions::new(table.schema.fields.len(), APPEND_ROWS);
            while let Some(share) = shares.split_off_first() {
                versions.add_new(&share.input.batch, share.input.kinds(), &share.rows, 0);
                if versions.len() >= APPEND_ROWS {
                    break;
                }
            }
            data.write_picks(&versions, &Vec::from_iter(0..versions.len() as u32), None)?;
        }
        data.finish()
    }

    /// Whether a checkpoint cannot end, or more rows cannot come, before a compaction has.
    pub fn must_wait(&self, at_checkpoint: bool) -> bool {
        let (options, keyed) = (&self.table.options, self.table.shape.keyed());
        let stop = options
            .stop_trigger
            .unwrap_or(options.compaction_trigger.saturating_add(3))
            .max(options.compaction_trigger);
        let hides_rows = at_checkpoint && options.uses_lookup() && self.state.files.iter().any(|file| file.level == 0);
        keyed && self.running.is_some() && (hides_rows || compact::sorted_runs(&self.state).len() > stop)
    }

    /// Starts a compaction in the background, if one is due and none is running.
    pub fn start_compaction(&mut self, goal: Goal) -> Result<()> {
        if self.running.is_some() || self.table.options.write_only || self.yields_compaction {
            return Ok(());
        }
        if let Some(unit) = compact::pick(&self.table, &self.state, goal) {
            let inputs =
                Compaction { basis: self.state.basis(), before: unit.groups.concat(), ..Compaction::default() };
            self.running = Some((compact::spawn(&self.table, self.id(), &self.state, unit)?, inputs));
        }
        Ok(())
    }

    /// The debt is paid if there is nothing to compact, or once this compaction has been taken in.
    pub fn start_full_compaction(&mut self) -> Result<()> {
        self.start_compaction(Goal::Full)?;
        (self.owes_full_compaction, self.pays_debt) = (self.running.is_some(), self.running.is_some());
        Ok(())
    }

    /// Takes in the running compaction if it is done, or once it is. Gives whether there was one. If it failed, the
    /// error comes with what it had taken.
    pub fn finish_compaction(&mut self, wait: bool) -> Result<Option<Result<(), (Error, Compaction)>>> {
        let Some((task, inputs)) = self.running.take_if(|(task, _)| wait || task.is_done()) else { return Ok(None) };
        let (table, id) = (self.table.clone(), self.id().clone());
        let pays_debt = std::mem::take(&mut self.pays_debt);
        let compaction = match task.wait() {
            Ok(compaction) => compaction,
            Err(error) => return Ok(Some(Err((error, inputs)))),
        };
        let overtaken = !compaction.before.is_empty() && !self.state.apply(&table, &compaction)?;
        self.owes_full_compaction &= !pays_debt || overtaken;
        if compaction.before.is_empty() || overtaken {
            table.discard(compaction.written(&table, &id));
        } else if let Some(earlier) = &mut self.current.compaction {
            table.discard(earlier.extend(compaction, &table, &id));
        } else {
            self.current.compaction = Some(compaction);
        }
        Ok(Some(Ok(())))
    }

    /// Forgets the changes that have lost a file. They were committed, and their snapshots expired unseen.
    pub fn forget_vanished(&mut self) -> Result<()> {
        for change in std::mem::take(&mut self.handed_over) {
            if all_exist(&self.table, change.written(&self.table))? {
                self.handed_over.push(change);
            }
        }
        Ok(())
    }

    pub fn still_applies(&self, compaction: &Compaction) -> Result<bool> {
        self.state.clone().apply(&self.table, compaction)
    }

    /// Writes the bucket's hash index, if keys were flushed.
    pub fn write_hash_index(&mut self) -> Result<()> {
        let (table, flushed) = (&self.table, &self.hashes);
        if flushed.as_slice().is_empty() {
            return Ok(());
        }
        let previous = self.state.hash_index.clone();
        let old = hash_index::read(table, previous.as_ref())?;
        let new = old.union(flushed);
        let unchanged = previous.clone().filter(|_| new.as_slice().len() == old.as_slice().len());
        let file = unchanged.map_or_else(|| hash_index::write(table, self.id(), Arc::new(new)), Ok)?;
        (self.state.hash_index, self.hashes) = (Some(file.clone()), Hashes::default());
        self.current.hash_index = Some(HashIndexChange { file, previous: previous.map(|file| file.name) });
        Ok(())
    }

    /// Ends the checkpoint's change, which is remembered if the writer will hear of its commit.
    pub fn hand_over(&mut self, remember: bool) -> Option<BucketChange> {
        let next = BucketChange::new(self.id().clone(), self.current.total_buckets);
        let change = Some(std::mem::replace(&mut self.current, next)).filter(|change| !change.is_empty());
        self.idle_checkpoints = if change.is_some() { 0 } else { self.idle_checkpoints + 1 };
        self.handed_over.extend(change.clone().filter(|_| remember));
        change
    }
}

fn all_exist(table: &Context, paths: impl IntoIterator<Item = Result<String>>) -> Result<bool> {
    paths.into_iter().try_fold(true, |all, path| Ok(all && table.store.exists(&path?)?))
}

/// Applies a change to a state, and takes out its compaction if that no longer applies.
fn replay(table: &Context, state: &mut BucketState, change: &mut BucketChange) -> Result<Option<Compaction>> {
    state.files.extend(change.files.iter().cloned());
    if let Some(index) = change.hash_index.as_ref().filter(|index| index.is_new()) {
        state.hash_index = Some(index.file.clone());
    }
    let applies = change.compaction.as_ref().map_or(Ok(true), |compaction| state.apply(table, compaction))?;
    Ok(change.compaction.take_if(|_| !applies))
}

impl Drop for BucketWriter {
    /// Removes the files that were never handed over.
    fn drop(&mut self) {
        let unfinished = self.running.take().and_then(|(task, _)| task.wait().ok());
        self.table.discard(unfinished.iter().flat_map(|compaction| compaction.written(&self.table, self.id())));
        self.table.discard(self.current.written(&self.table));
    }
}
