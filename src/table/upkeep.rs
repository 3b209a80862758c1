//! A table's tags, branches and consumers, and the upkeep that a host asks for.

use std::sync::Arc;
use std::time::Duration;

use super::{Kind, Table, committer, compact, rescale};
use crate::commit::Replace;
use crate::error::Result;
use crate::expr::{Expr, Filter};
use crate::files;
use crate::maintain::{self, AutoTags, branches, partitions, tags};
use crate::meta::{Context, changelogs, consumers, references, snapshot};
use crate::options::{self, Access, Options};

/// No job is expected to take longer than this between writing a file and committing it.
const ORPHAN_AGE: Duration = Duration::from_secs(24 * 3600);

impl Table {
    /// The table under more options, if it is still there and all that refers to its files is understood.
    fn writable(&self, options: &Options) -> Result<Arc<Context>> {
        let table = self.with(options)?;
        options::refuse_missing_features(&table.options.all, Access::Write)?;
        table.check_exists().map(|()| table)
    }

    fn changeable(&self) -> Result<Arc<Context>> {
        self.writable(&Options::new())
    }

    fn partitions_meeting(&self, condition: &str) -> Result<Expr> {
        let (on_partitions, rest) =
            Filter::parse(condition)?.bind(&self.context.schema.fields)?.split(&self.context.shape.partition.indexes);
        ensure!(rest.is_true(), Invalid, "the condition may test only partition columns");
        Ok(on_partitions)
    }

    /// The partitions that the option `where` narrows a call to.
    fn partitions_where(&self, options: &Options) -> Result<Option<Expr>> {
        options.get("where").map(|condition| self.partitions_meeting(condition)).transpose()
    }

    /// Compacts fully and commits. The option `where` is a condition on partition columns; others are table options.
    pub fn compact(&self, options: &Options) -> Result<()> {
        let table = self.with(options)?;
        compact::fully(&table, &self.partitions_where(options)?.unwrap_or(Expr::TRUE))?;
        let latest = snapshot::latest_id(&table)?;
        committer::expire_after_commit(&table, &mut AutoTags::new(&table)?, &mut Default::default(), latest);
        Ok(())
    }

    /// Makes the automatic tags that are due, expires snapshots by the table's options under `options`, and gives
    /// their number.
    pub fn expire(&self, options: &Options) -> Result<u64> {
        let table = self.writable(options)?;
        AutoTags::new(&table)?.tag_periods(&table)?;
        maintain::expire(&table, snapshot::latest_id(&table)?)
    }

    /// The options are `snapshot`, by default the latest, and `time-retained`.
    pub fn create_tag(&self, name: &str, options: &Options) -> Result<()> {
        options::allow_only(options, &["snapshot", "time-retained"])?;
        self.stored()?.check_exists()?;
        tags::create(self.stored()?, name, options::get(options, "snapshot")?, options::get(options, "time-retained")?)
    }

    pub fn rename_tag(&self, name: &str, new_name: &str) -> Result<()> {
        tags::rename(self.stored()?, name, new_name)
    }

    pub fn delete_tag(&self, name: &str) -> Result<()> {
        tags::delete(&*self.changeable()?, name)
    }

    /// Oldest snapshot first.
    pub fn tags(&self) -> Result<Vec<String>> {
        Ok(references::tags(self.stored()?)?.into_iter().map(|(name, _)| name).collect())
    }

    /// Deletes the tags whose time has passed, and gives their names.
    pub fn expire_tags(&self) -> Result<Vec<String>> {
        tags::expire(&*self.changeable()?)
    }

    /// The option `tag` names where it starts. Without one it is empty.
    pub fn create_branch(&self, name: &str, options: &Options) -> Result<()> {
        options::allow_only(options, &["tag"])?;
        self.stored()?.check_exists()?;
        branches::create(self.stored()?, name, options.get("tag").map(String::as_str))
    }

    pub fn delete_branch(&self, name: &str) -> Result<()> {
        branches::delete(&*self.changeable()?, name)
    }

    pub fn branches(&self) -> Result<Vec<String>> {
        references::branch_names(self.stored()?)
    }

    pub fn fast_forward(&self, branch: &str) -> Result<()> {
        branches::fast_forward(&*self.changeable()?, branch)
    }

    pub fn rollback(&self, snapshot: i64) -> Result<()> {
        maintain::rollback(&*self.changeable()?, &references::snapshot_or_tag(self.stored()?, snapshot)?)
    }

    pub fn rollback_to_tag(&self, name: &str) -> Result<()> {
        maintain::rollback(&*self.changeable()?, &references::require_tag(self.stored()?, name)?)
    }

    /// Sets the next snapshot that a consumer will read, making the consumer if it is new.
    pub fn reset_consumer(&self, id: &str, next: i64) -> Result<()> {
        let table = self.stored()?;
        table.check_exists()?;
        let (first, last) = (changelogs::earliest_id(table)?, snapshot::latest_id(table)?);
        let range = first.unwrap_or(1)..=last + 1;
        ensure!(range.contains(&next), NotFound, "snapshot {next} has expired, or is not the next to come");
        consumers::set(table, id, next)
    }

    pub fn delete_consumer(&self, id: &str) -> Result<()> {
        consumers::delete(self.stored()?, id)
    }

    pub fn consumers(&self) -> Result<Vec<String>> {
        Ok(consumers::all(self.stored()?)?.into_iter().map(|(id, _)| id).collect())
    }

    pub fn truncate(&self) -> Result<()> {
        self.delete_where(Expr::TRUE)
    }

    /// Drops the partitions that meet a SQL condition on partition columns.
    pub fn drop_partitions(&self, condition: &str) -> Result<()> {
        ensure!(!self.stored()?.schema.partition_keys.is_empty(), Invalid, "the table has no partitions");
        self.delete_where(self.partitions_meeting(condition)?)
    }

    fn delete_where(&self, partitions: Expr) -> Result<()> {
        partitions::replace(self.stored()?, &Replace::Matching(partitions), &[]).map(drop)
    }

    /// Drops partitions by the table's options under `options`, and gives their names.
    pub fn expire_partitions(&self, options: &Options) -> Result<Vec<String>> {
        partitions::expire(&self.writable(options)?)
    }

    /// The option `where` is a condition on partition columns; others are table options.
    pub fn rescale(&self, buckets: i32, options: &Options) -> Result<()> {
        let only = self.partitions_where(options)?;
        rescale::rescale(&*self.writable(options)?, buckets, only.as_ref())
    }

    /// The options are `older-than`, `dry-run` and `external-paths`. Gives the files' paths.
    pub fn remove_orphans(&self, options: &Options) -> Result<Vec<String>> {
        options::allow_only(options, &["older-than", "dry-run", "external-paths"])?;
        let age = options::get(options, "older-than")?.unwrap_or(ORPHAN_AGE);
        let dry_run = options::is_on(options, "dry-run")?;
        if let Kind::Files(_) = self.kind {
            return files::remove_orphans(&self.context, age, dry_run);
        }
        maintain::remove_orphans(&*self.changeable()?, age, dry_run, options::is_on(options, "external-paths")?)
    }
}
