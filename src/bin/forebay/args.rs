//! The commands, and the arguments that several of them share. Their comments are the text of `--help`.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use forebay::{Filter, Options, Result, Table};

use crate::{describe, list, load, mend, read, settings, trial};

/// Looks at Apache Paimon tables, loads them and mends them, with no cluster.
///
/// A table is named by its directory or URL, such as lake/shop.db/orders or oss://bucket/lake/shop.db/orders.
#[derive(Parser)]
#[command(
    name = "forebay",
    version,
    after_help = "Examples:
  forebay load lake/shop.db/orders orders.csv --create --primary-key id
  forebay scan lake/shop.db/orders --where 'id < 100' --limit 10
  forebay describe s3://bucket/lake/shop.db/orders -o s3.endpoint=http://localhost:9000

Exit codes:
  0 done      2 invalid input  3 not found  4 exists   5 unsupported   6 conflict
  7 store unavailable  8 denied  9 corrupt  10 batch too large
  11 outcome of a commit unknown  130 interrupted  1 a bug in Forebay"
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    Ls(list::Ls),
    Describe(describe::Describe),
    Snapshots(list::Snapshots),
    Files(list::Files),
    Scan(read::Scan),
    Follow(read::Follow),
    Create(load::Create),
    Load(load::Load),
    Compact(mend::Compact),
    Expire(mend::Expire),
    Tag(mend::Tag),
    Rollback(mend::Rollback),
    RemoveOrphans(mend::RemoveOrphans),
    Check(mend::Check),
    Try(trial::Try),
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    /// An option of the table, of its store, or of the engine (threads, memory)
    #[arg(short = 'o', long = "option", global = true, value_name = "KEY=VALUE", value_parser = settings::pair)]
    pub options: Vec<(String, String)>,
    /// A file with a KEY=VALUE on each line. FOREBAY_OPTIONS may hold such lines too
    #[arg(long, global = true, value_name = "FILE", env = "FOREBAY_OPTIONS_FILE")]
    pub options_file: Option<PathBuf>,
    /// Shows no progress bar and no warning
    #[arg(short, long, global = true)]
    pub quiet: bool,
    /// Shows the engine's log
    #[arg(short, long, global = true, conflicts_with = "quiet")]
    pub verbose: bool,
}

/// Time travel.
#[derive(Args)]
#[group(multiple = false)]
pub struct When {
    /// The table as it was at this snapshot
    #[arg(long, value_name = "ID")]
    snapshot: Option<i64>,
    /// The table as it was at this tag
    #[arg(long, value_name = "NAME")]
    tag: Option<String>,
    /// The table as it was at a time, such as '2024-01-08 12:00', which is local unless it names its offset
    #[arg(long, value_name = "TIME")]
    as_of: Option<String>,
}

impl When {
    pub fn options(&self) -> Options {
        settings::given([
            ("scan.snapshot-id", self.snapshot.map(|id| id.to_string())),
            ("scan.tag-name", self.tag.clone()),
            ("scan.timestamp", self.as_of.clone()),
        ])
    }
}

/// Which columns and rows to show.
#[derive(Args)]
pub struct Selection {
    /// The columns to show, in order, or * for all
    #[arg(short, long, value_name = "NAME,...", value_delimiter = ',')]
    columns: Vec<String>,
    /// A SQL condition, such as "dt = '20240108' AND id < 100"
    #[arg(short = 'w', long = "where", value_name = "CONDITION")]
    conditions: Vec<String>,
}

impl Selection {
    /// `usual` are the columns to show unless the user names some. None means all.
    pub fn scan(&self, table: &Table, usual: &[&str]) -> Result<forebay::Scan> {
        let (mut scan, named) = (table.scan(), Vec::from_iter(self.columns.iter().map(|name| name.trim())));
        let columns = if named.is_empty() { usual } else { &named };
        if !matches!(columns, [] | ["*"]) {
            scan.select(columns)?;
        }
        self.conditions.iter().try_for_each(|condition| scan.filter(&Filter::parse(condition)?))?;
        Ok(scan)
    }
}
