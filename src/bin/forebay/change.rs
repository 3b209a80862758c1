//! What the commands that change a table share: a dry run, and a line on what was done.

use clap::Args;
use forebay::{Options, Result, Table};
use indicatif::{HumanBytes, HumanCount};

use crate::aligned::printable;
use crate::app::App;
use crate::output::say;

#[derive(Args)]
pub struct Change {
    /// The table's directory or URL
    pub table: String,
    /// Changes nothing, and lists the files that would be deleted
    #[arg(long)]
    pub dry_run: bool,
}

impl Change {
    /// A dry run must not reach a metastore.
    pub fn open(&self, app: &App) -> Result<Table> {
        if self.dry_run { app.open(&self.table, Options::new()) } else { app.open_to_change(&self.table) }
    }

    /// `work` says what it did, as in "expired 2 snapshots".
    pub fn run(&self, app: &App, work: impl FnOnce(&Table) -> Result<String>) -> Result<()> {
        self.run_on(&self.open(app)?, work)
    }

    pub fn run_on(&self, table: &Table, work: impl FnOnce(&Table) -> Result<String>) -> Result<()> {
        if !self.dry_run {
            let done = work(table)?;
            return say(format_args!("{}{}.", done[..1].to_uppercase(), &done[1..]));
        }
        let (table, rehearsal) = table.rehearse()?;
        let (done, deleted) = (work(&table)?, rehearsal.deleted()?);
        deleted.iter().try_for_each(|(path, _)| say(printable(path)))?;
        let (files, bytes) = (amount(deleted.len(), "file"), HumanBytes(deleted.iter().map(|(_, size)| size).sum()));
        say(format_args!("Dry run: would have {done}, deleting {files} ({bytes})."))
    }
}

/// Such as "1 file" or "1,200 files".
pub fn amount(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(0);
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}
