//! Drops partitions: those that a host names, and those whose time has passed. Their files go when snapshots expire.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::partition_time::PartitionTime;
use crate::commit::{CommitOptions, Committer, Replace};
use crate::error::{Code, Result};
use crate::expr::Expr;
use crate::meta::{Context, Message, Partition, Snapshot, index, manifest, snapshot};
use crate::runtime::millis;
use crate::types::text::millis_of_local;

/// How often the partitions are chosen again after another job has written to one of them.
const ROUNDS: usize = 5;

/// Commits an overwrite under a user of its own, and gives the last snapshot that it made.
pub fn replace(table: &Arc<Context>, what: &Replace, messages: &[Message]) -> Result<i64> {
    let mut committer = Committer::anonymous(table.clone())?;
    Ok(committer.commit(i64::MAX, messages, what, &CommitOptions::default())?.snapshot)
}

/// How partitions' times are read from their values. `None` if those of their files count.
fn strategy(table: &Context) -> Result<Option<PartitionTime<'_>>> {
    ensure!(!table.schema.partition_keys.is_empty(), Invalid, "option 'partition.expiration-time' needs partitions");
    match table.options.partition_strategy.as_str() {
        "values-time" => PartitionTime::new(table).map(Some),
        "update-time" => Ok(None),
        other => Err(err!(Unsupported, "Forebay has no 'partition.expiration-strategy' = '{other}'")),
    }
}

/// Fails if the table asks for an expiry of partitions that cannot be done.
pub fn check_expiry(table: &Context) -> Result<()> {
    table.options.partition_expiry.map_or(Ok(()), |_| strategy(table).map(drop))
}

/// Drops the partitions that are older than `partition.expiration-time`, and gives their names.
pub fn expire(table: &Arc<Context>) -> Result<Vec<String>> {
    let age =
        table.options.partition_expiry.ok_or_else(|| err!(Invalid, "option 'partition.expiration-time' is unset"))?;
    let (before, strategy) = (table.now().saturating_sub(millis(age)), strategy(table)?);
    let attempt = || {
        let Some(latest) = snapshot::latest(table)? else { return Ok(Vec::new()) };
        let old = older(table, &latest, strategy.as_ref(), before)?;
        let mut files =
            manifest::live_entries(table, &latest, &Expr::TRUE, &mut |entry| Ok(old.contains(&entry.partition)))?;
        let held: HashSet<_> = files.iter().map(|entry| entry.partition.clone()).collect();
        let ordered: Result<BTreeMap<_, _>> = held.iter().map(|held| Ok((held.values(table)?, held))).collect();
        let chosen = Vec::from_iter(ordered?.into_values().take(table.options.partition_expire_limit));
        let dropped: HashSet<_> = chosen.iter().copied().collect();
        files.retain(|entry| dropped.contains(&entry.partition));
        if !files.is_empty() {
            replace(table, &Replace::Unchanged(files, index::read(table, Some(&latest))?), &[])?;
        }
        chosen.iter().map(|partition| partition.name(table)).collect()
    };
    let beaten = |result: &Result<Vec<String>>| result.as_ref().is_err_and(|error| error.code == Code::Conflict);
    std::iter::repeat_with(attempt).take(ROUNDS).find(|result| !beaten(result)).unwrap_or_else(attempt)
}

/// The partitions whose time is known, and lies before a time. Some may hold no files any more.
fn older(
    table: &Context,
    at: &Snapshot,
    values: Option<&PartitionTime<'_>>,
    before: i64,
) -> Result<HashSet<Partition>> {
    let mut updated: HashMap<Partition, i64> = HashMap::default();
    manifest::live_entries(table, at, &Expr::TRUE, &mut |entry| {
        let newest = updated.entry(entry.partition.clone()).or_insert(i64::MIN);
        *newest = entry.file.created_at().unwrap_or(i64::MAX).max(*newest);
        Ok(false)
    })?;
    let mut old = HashSet::default();
    for (partition, updated) in updated {
        let time = match values {
            Some(values) => {
                let time = values.of(&partition)?;
                ensure!(
                    time.is_some() || !table.options.partition_time_strict,
                    Invalid,
                    "partition {} spells no time, which 'partition.timestamp-format.strict' forbids",
                    partition.name(table)?
                );
                time.and_then(millis_of_local)
            }
            None => Some(updated),
        };
        old.extend(time.filter(|time| *time < before).map(|_| partition));
    }
    Ok(old)
}
