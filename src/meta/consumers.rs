//! Consumers: the next snapshot that each named follower will read.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Context, check_name};
use crate::error::{Error, Result, if_found};
use crate::runtime::millis;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Consumer {
    next_snapshot: i64,
}

fn path(table: &Context, id: &str) -> Result<String> {
    check_name("consumer", id).map(|()| table.paths.item("consumer", id))
}

pub fn get(table: &Context, id: &str) -> Result<Option<i64>> {
    let path = path(table, id)?;
    let parse = |bytes: bytes::Bytes| {
        serde_json::from_slice::<Consumer>(&bytes).map_err(|error| Error::from(error).in_file(&path))
    };
    Ok(if_found(table.store.get(&path))?.map(parse).transpose()?.map(|consumer| consumer.next_snapshot))
}

pub fn set(table: &Context, id: &str, next_snapshot: i64) -> Result<()> {
    table.store.replace(&path(table, id)?, &serde_json::to_vec_pretty(&Consumer { next_snapshot })?, true)
}

pub fn delete(table: &Context, id: &str) -> Result<()> {
    ensure!(table.store.exists(&path(table, id)?)?, NotFound, "the table has no consumer '{id}'");
    table.store.delete(&path(table, id)?)
}

/// Moves back the consumers that have read past a snapshot, so that they miss none that is made after it anew.
pub fn rewind(table: &Context, last: i64) -> Result<()> {
    all(table)?.iter().filter(|(_, next)| *next > last + 1).try_for_each(|(id, _)| set(table, id, last + 1))
}

pub fn all(table: &Context) -> Result<Vec<(String, i64)>> {
    let mut consumers = Vec::new();
    for id in table.paths.list(&*table.store, "consumer")? {
        consumers.extend(get(table, &id)?.map(|next| (id, next)));
    }
    consumers.sort();
    Ok(consumers)
}

/// Forgets the consumers that have not moved for `silence`.
pub fn expire(table: &Context, silence: Duration) -> Result<()> {
    let (dir, before) = (table.paths.dir("consumer"), table.now().saturating_sub(millis(silence)));
    let listed = table.store.list(&dir)?;
    let mut silent = listed.iter().filter(|file| file.name.starts_with("consumer-") && file.modified_millis < before);
    silent.try_for_each(|file| table.store.delete(&format!("{dir}/{}", file.name)))
}
