//! `ls`, `snapshots` and `files`.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use clap::Args;
use forebay::{Code, Options, Result};

use crate::app::{App, split_database};
use crate::args::{Selection, When};
use crate::failure;
use crate::output::Destination;

/// Lists the tables of a warehouse, or of one of its databases
#[derive(Args)]
#[command(after_help = "Examples:
  forebay ls lake
  forebay ls oss://bucket/lake/shop.db --format json")]
pub struct Ls {
    /// The directory or URL of a warehouse, or of a database in it, whose name ends in .db
    #[arg(default_value = ".")]
    location: String,
    #[command(flatten)]
    destination: Destination,
}

pub fn tables(app: &App, arguments: Ls) -> Result<()> {
    let (warehouse, only) = match split_database(&arguments.location) {
        Some((warehouse, database)) => (warehouse, Some(database)),
        None => (arguments.location.as_str(), None),
    };
    let catalog = app.catalog(warehouse)?;
    let databases = only.map_or_else(|| catalog.list_databases(), |database| Ok(vec![database.into()]))?;
    let mut rows = Vec::new();
    for database in &databases {
        for table in catalog.list_tables(database)? {
            let path = format!("{}/{database}.db/{table}", warehouse.trim_end_matches('/'));
            rows.push([database.clone(), table, path]);
        }
    }
    // The default database is listed wherever one looks.
    if rows.is_empty() && databases == ["default"] {
        let hint =
            if app.open(warehouse, Options::new()).is_ok() { "; it is a table, which `describe` shows" } else { "" };
        return Err(failure(Code::NotFound, format!("{} holds no database with tables{hint}", arguments.location)));
    }
    let column = |index: usize| Arc::new(StringArray::from_iter_values(rows.iter().map(|row| &row[index]))) as ArrayRef;
    let batch = RecordBatch::try_from_iter([("database", column(0)), ("table", column(1)), ("path", column(2))])?;
    arguments.destination.write(app, batch.schema(), [Ok(batch)])
}

/// Lists a table's snapshots
#[derive(Args)]
#[command(after_help = "Examples:
  forebay snapshots lake/shop.db/orders
  forebay snapshots lake/shop.db/orders --where \"commit_kind = 'OVERWRITE'\" --columns '*' --format json")]
pub struct Snapshots {
    /// The table's directory or URL
    table: String,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    destination: Destination,
}

pub fn snapshots(app: &App, arguments: Snapshots) -> Result<()> {
    let usual =
        ["snapshot_id", "commit_time", "commit_kind", "total_record_count", "delta_record_count", "commit_user"];
    let table = app.open_system(&arguments.table, "snapshots", Options::new())?;
    arguments.destination.write_scan(app, &arguments.selection.scan(&table, &usual)?)
}

/// Lists a table's data files
#[derive(Args)]
#[command(after_help = "Examples:
  forebay files lake/shop.db/orders --where 'level = 0'
  forebay files lake/shop.db/orders --snapshot 3 --columns file_path,min_key,max_key")]
pub struct Files {
    /// The table's directory or URL
    table: String,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    when: When,
    #[command(flatten)]
    destination: Destination,
}

pub fn files(app: &App, arguments: Files) -> Result<()> {
    let usual = ["partition", "bucket", "level", "record_count", "file_size_in_bytes", "file_path"];
    let table = app.open_system(&arguments.table, "files", arguments.when.options())?;
    arguments.destination.write_scan(app, &arguments.selection.scan(&table, &usual)?)
}
