//! Ways to learn what is wrong with a table, and what a change would do to it, that leave it as it is.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Table;
use crate::compact::small_file_bytes;
use crate::error::Result;
use crate::maintain::{self, CheckProgress, Checked};
use crate::meta::{Context, check_name, snapshot};
use crate::options::{self, Options};
use crate::storage::Rehearsal;

/// How a table's options ask for its files to be laid out.
pub struct Layout {
    /// In each partition. 0 if their number is not fixed.
    pub buckets: usize,
    pub small_file_bytes: u64,
    /// How many a bucket may have before it is compacted. `None` without a primary key.
    pub sorted_runs: Option<usize>,
}

impl Table {
    pub fn layout(&self) -> Result<Layout> {
        let table = self.stored()?;
        Ok(Layout {
            buckets: table.options.bucket.try_into().unwrap_or(0),
            small_file_bytes: small_file_bytes(table) as u64,
            sorted_runs: table.shape.keyed().then_some(table.options.compaction_trigger),
        })
    }

    /// Verifies the files of the latest snapshot, or of those that the option `snapshot`, `tag` or `all` chooses.
    /// With `quick`, data files need only be there and have their sizes.
    pub fn check(&self, options: &Options, progress: CheckProgress<'_>) -> Result<Checked> {
        options::allow_only(options, &["snapshot", "tag", "all", "quick"])?;
        let table = self.stored()?;
        let paths = &table.paths;
        table.check_exists()?;
        let states =
            match (options::get::<i64>(options, "snapshot")?, options.get("tag"), options::is_on(options, "all")?) {
                (Some(id), None, false) => vec![paths.item("snapshot", id)],
                (None, Some(tag), false) => check_name("tag", tag).map(|()| vec![paths.item("tag", tag)])?,
                (None, None, false) => Vec::from_iter(snapshot::ids(table)?.pop().map(|id| paths.item("snapshot", id))),
                (None, None, true) => {
                    let ids = snapshot::ids(table)?;
                    // Ids have no gaps, so the one after each but the last must be there too.
                    let with_next = ids.windows(2).flat_map(|pair| [pair[0], pair[0] + 1]).chain(ids.last().copied());
                    let snapshots = BTreeSet::from_iter(with_next).into_iter().map(|id| paths.item("snapshot", id));
                    snapshots
                        .chain(paths.list(&*table.store, "tag")?.iter().map(|tag| paths.item("tag", tag)))
                        .collect()
                }
                _ => return Err(err!(Invalid, "only one of the options 'snapshot', 'tag' and 'all' can be set")),
            };
        maintain::check(table, &states, options::is_on(options, "quick")?, progress)
    }

    /// The same table for a dry run: it sees its own changes, but they reach only the rehearsal.
    pub fn rehearse(&self) -> Result<(Table, Arc<Rehearsal>)> {
        let mut context = Context::clone(self.stored()?);
        let rehearsal = Arc::new(Rehearsal::new(context.store)?);
        context.store = rehearsal.clone();
        Ok((Table { context: Arc::new(context), ..self.clone() }, rehearsal))
    }
}
