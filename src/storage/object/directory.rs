//! Directories, which a bucket lacks: a directory is the keys under a prefix, or the empty object `dir/` that Hadoop's
//! file systems also write.

use std::collections::BTreeSet;

use futures_util::TryStreamExt;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};

use super::transport::MARKER;
use super::{Bucket, key};
use crate::error::{Result, if_found};
use crate::storage::{Listed, Store};

pub fn marker(dir: &str) -> String {
    format!("{dir}/{MARKER}")
}

pub fn exists(bucket: &Bucket, dir: &str) -> Result<bool> {
    bucket.run("look for", dir, async |key| {
        let (prefix, mut page_token) = (if key.is_root() { String::new() } else { format!("{key}/") }, None);
        loop {
            let options = PaginatedListOptions { max_keys: Some(1), page_token, ..Default::default() };
            let page = bucket.s3.list_paginated(Some(&prefix), options).await?;
            page_token = page.page_token;
            if !page.result.objects.is_empty() || page_token.is_none() {
                return Ok(!page.result.objects.is_empty());
            }
        }
    })
}

pub fn list(bucket: &Bucket, dir: &str) -> Result<Vec<Listed>> {
    let (own, found) =
        (key(dir)?, bucket.run("list", dir, async |key| bucket.s3.list_with_delimiter(Some(&key)).await)?);
    let name = |key: &Path| key.filename().unwrap_or_default().to_string();
    let dirs =
        found.common_prefixes.iter().map(|dir| Listed { name: name(dir), is_dir: true, size: 0, modified_millis: 0 });
    let files = found.objects.iter().filter(|file| file.location != own).map(|file| Listed {
        name: name(&file.location),
        is_dir: false,
        size: file.size,
        modified_millis: file.last_modified.timestamp_millis(),
    });
    Ok(dirs.chain(files).collect())
}

/// What follows `dir` in the path of each object below it. A listing shows a marker as it does an empty file, so
/// both are given for either.
fn contents(bucket: &Bucket, dir: &str) -> Result<BTreeSet<String>> {
    let found: Vec<ObjectMeta> = bucket.run("list", dir, async |key| bucket.s3.list(Some(&key)).try_collect().await)?;
    let (skip, mut names) = (key(dir)?.as_ref().len(), BTreeSet::new());
    for object in found {
        let name = &object.location.as_ref()[skip..];
        names.extend((object.size == 0).then(|| marker(name)));
        names.extend((!name.is_empty()).then(|| name.to_string()));
    }
    Ok(names)
}

fn delete_each(bucket: &Bucket, dir: &str, names: impl IntoIterator<Item = String>) -> Result<()> {
    let (store, dir) = (bucket.clone(), dir.to_string());
    bucket.runtime.network.overlap(names, move |name| store.delete(&format!("{dir}{name}"))).map(drop)
}

pub fn delete(bucket: &Bucket, dir: &str) -> Result<()> {
    delete_each(bucket, dir, contents(bucket, dir)?)
}

fn copy_each(bucket: &Bucket, from: &str, to: &str, names: &BTreeSet<String>) -> Result<()> {
    let (store, from, to) = (bucket.clone(), from.to_string(), to.to_string());
    let copy = move |name: String| {
        let target = key(&format!("{to}{name}"))?;
        if_found(store.run("copy", &format!("{from}{name}"), async |key| store.s3.copy(&key, &target).await))
    };
    bucket.runtime.network.overlap(names.iter().filter(|name| !name.ends_with(MARKER)).cloned(), copy).map(drop)
}

/// Copies and then deletes. A table is there while its schemas are, so these are the last to arrive and the first to
/// go: whenever this is cut short, a table is whole under one name at least, and partial under none.
pub fn rename(bucket: &Bucket, from: &str, to: &str) -> Result<()> {
    let (schemas, mut rest): (BTreeSet<_>, _) =
        contents(bucket, from)?.into_iter().partition(|name| name.contains("/schema/schema-"));
    if let Err(error) = copy_each(bucket, from, to, &rest).and_then(|()| copy_each(bucket, from, to, &schemas)) {
        // What stayed would give a later table of that name a history.
        let _ = delete_each(bucket, to, schemas).and_then(|()| delete_each(bucket, to, rest));
        return Err(error);
    }
    if rest.contains(&marker("")) {
        bucket.make_dir(to)?;
    }
    delete_each(bucket, from, schemas)?;
    // No commit can start now. These are the files of those that landed during the copy.
    let late = &contents(bucket, from)? - &rest;
    copy_each(bucket, from, to, &late)?;
    rest.extend(late);
    let (history, rest): (Vec<_>, _) = rest.into_iter().partition(|name| name.contains("/snapshot/"));
    delete_each(bucket, from, history).and_then(|()| delete_each(bucket, from, rest))
}
