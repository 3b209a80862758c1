//! `create` and `load`.

use std::sync::Arc;

use arrow::array::{NullArray, RecordBatch};
use arrow::datatypes::Schema;
use clap::Args;
use forebay::{Code, CommitOptions, Options, Result, Table, parse_columns};

use crate::app::{App, interruptible, schema_of};
use crate::change::{Change, amount};
use crate::failure;
use crate::input::{Input, Layout};
use crate::output::say;
use crate::progress::{Unit, showing};
use crate::settings::{flag, given};

/// The one checkpoint of a job that ends, as Paimon numbers it.
const CHECKPOINT: i64 = i64::MAX;
const COMMIT_ATTEMPTS: usize = 3;

/// Creates a table, and its database if that is missing
///
/// The options are stored in the table, except those of the store and of the engine.
#[derive(Args)]
#[command(after_help = "Examples:
  forebay create lake/shop.db/orders 'dt STRING, id BIGINT, total DECIMAL(10, 2)' --primary-key dt,id --partition dt
  forebay create lake/shop.db/clicks 'at TIMESTAMP(3), url STRING' -o file.format=avro")]
pub struct Create {
    /// The new table's directory or URL: WAREHOUSE/DATABASE.db/TABLE
    table: String,
    /// Names and SQL types, such as 'id BIGINT NOT NULL, `first name` STRING'
    columns: String,
    #[command(flatten)]
    keys: Keys,
    /// Succeeds if the table exists, and leaves it as it is
    #[arg(long)]
    if_not_exists: bool,
}

#[derive(Args)]
struct Keys {
    /// The columns of the primary key. Without one, rows are only appended
    #[arg(long, value_name = "NAME,...")]
    primary_key: Option<String>,
    /// The columns to partition by
    #[arg(long, value_name = "NAME,...")]
    partition: Option<String>,
}

impl Keys {
    fn options(&self, app: &App) -> Options {
        app.options(given([("primary-key", self.primary_key.clone()), ("partition", self.partition.clone())]))
    }

    /// Rows that were meant to update others must not be appended to a table that has other keys.
    fn check(&self, table: &Table) -> Result<()> {
        let schema = schema_of(table)?;
        for (flag, wanted, key) in
            [("primary-key", &self.primary_key, "primaryKeys"), ("partition", &self.partition, "partitionKeys")]
        {
            if wanted
                .as_ref()
                .is_some_and(|names| schema[key] != serde_json::Value::from_iter(names.split(',').map(str::trim)))
            {
                return Err(failure(Code::Exists, format!("the table exists with another --{flag}: {}", schema[key])));
            }
        }
        Ok(())
    }

    fn create(&self, app: &App, location: &str, columns: &Schema, if_not_exists: bool) -> Result<()> {
        let (catalog, database, name) = app.locate(location)?;
        catalog.create_database(database, true)?;
        catalog.create_table(database, name, columns, &self.options(app), if_not_exists)
    }
}

pub fn create(app: &App, arguments: Create) -> Result<()> {
    arguments.keys.create(app, &arguments.table, &parse_columns(&arguments.columns)?, arguments.if_not_exists)?;
    say(format_args!(
        "{} {}.",
        if arguments.if_not_exists { "There is a table at" } else { "Created" },
        arguments.table
    ))
}

/// Adds the rows of Parquet, ORC, Avro, CSV or JSON files to a table, in one atomic commit
///
/// Columns match by name. In a table with a primary key, a row updates the one that has its key.
#[derive(Args)]
#[command(after_help = "Examples:
  forebay load lake/shop.db/orders january.csv february.csv.gz --create --primary-key id
  forebay load lake/shop.db/orders s3://bucket/export/ --format parquet --overwrite --dry-run
  curl -s $URL | forebay load lake/shop.db/events - --format json")]
#[command(mut_arg("primary_key", |it| it.requires("create")), mut_arg("partition", |it| it.requires("create")))]
pub struct Load {
    #[command(flatten)]
    change: Change,
    /// Files, directories or URLs, or - for the standard input
    #[arg(required = true)]
    files: Vec<String>,
    /// Replaces the partitions that the files have rows for, or all rows if the table has no partitions
    #[arg(long)]
    overwrite: bool,
    /// The files hold only these of the table's columns, and the others get NULL
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    only: Vec<String>,
    #[command(flatten)]
    layout: Layout,
    /// Creates the table if it does not exist, with the first file's columns
    #[arg(long)]
    create: bool,
    /// The new table's names and SQL types, such as 'id BIGINT, zip STRING', in the place of the file's
    #[arg(long, requires = "create")]
    columns: Option<String>,
    #[command(flatten)]
    keys: Keys,
}

pub fn load(app: &App, arguments: Load) -> Result<()> {
    let inputs = arguments.files.iter().map(|file| Input::new(app, file, &arguments.layout));
    let (inputs, change) = (inputs.collect::<Result<Vec<_>>>()?, &arguments.change);
    let (table, new_columns) = match change.open(app) {
        Err(error) if error.code == Code::NotFound && arguments.create => {
            let columns = arguments.columns.as_deref().map_or_else(|| inputs[0].columns(), parse_columns)?;
            let (catalog, database, name) = app.locate(&change.table)?;
            (catalog.draft_table(database, name, &columns, &arguments.keys.options(app))?, Some(columns))
        }
        Err(error) if error.code == Code::NotFound => {
            return Err(failure(error.code, format!("{error}; --create makes it")));
        }
        opened => (opened.and_then(|table| arguments.keys.check(&table).map(|()| table))?, None),
    };
    let user = format!("load-{}", uuid::Uuid::new_v4());
    change.run_on(&table, |table| {
        let (message, rows) = arguments.write(app, &interruptible(table)?, &inputs)?;
        let committed = match &new_columns {
            Some(_) if change.dry_run => Ok(()),
            Some(columns) => arguments
                .keys
                .create(app, &change.table, columns, false)
                .and_then(|()| arguments.commit(&change.open(app)?, &user, &message)),
            None => arguments.commit(table, &user, &message),
        };
        if committed.as_ref().is_err_and(|error| error.code != Code::CommitUnknown) {
            // The first error is the one to report, and `remove-orphans` finds what this leaves.
            let _ = table.committer(&user, &Options::new()).and_then(|mut committer| committer.abort(&[&message]));
        }
        committed.map(|()| match (&new_columns, amount(rows, "row")) {
            (Some(_), rows) => format!("created the table and loaded {rows}"),
            (None, rows) if arguments.overwrite => format!("loaded {rows} in the place of the old ones"),
            (None, rows) => format!("loaded {rows}"),
        })
    })
}

impl Load {
    /// Gives the commit message and the number of rows.
    fn write(&self, app: &App, table: &Table, inputs: &[Input<'_>]) -> Result<(Vec<u8>, usize)> {
        let (columns, mut scan) = (table.schema(), table.scan());
        scan.select(&Vec::from_iter(self.only.iter().map(|name| name.trim())))?;
        let is_given = |name: &str| self.only.is_empty() || self.only.iter().any(|only| only.trim() == name);
        let (read, absent): (Vec<_>, Vec<_>) = columns.fields().iter().cloned().partition(|it| is_given(it.name()));
        let read = Schema::new(read);
        let scans = inputs.iter().map(|input| input.scan(&read)).collect::<Result<Vec<_>>>()?;

        let (mut writer, mut rows) = (table.writer(&given([("overwrite", flag(self.overwrite))]))?, 0);
        let work = || {
            for (input, scan) in inputs.iter().zip(&scans) {
                for batch in scan.read().map_err(|error| input.blame(error))? {
                    let batch = batch.map_err(|error| input.blame(error))?;
                    let named = read.fields().iter().map(|field| field.name()).zip(batch.columns().iter().cloned());
                    let nulls =
                        absent.iter().map(|field| (field.name(), Arc::new(NullArray::new(batch.num_rows())) as _));
                    writer.write(&RecordBatch::try_from_iter(named.chain(nulls))?)?;
                    rows += batch.num_rows();
                }
            }
            // An empty input is more often a failure upstream than a wish.
            if rows == 0 && self.overwrite {
                return Err(failure(
                    Code::Invalid,
                    "the files have no rows, so --overwrite would only empty the table",
                ));
            }
            writer.prepare(CHECKPOINT, true)
        };
        let size =
            |scan: &forebay::Scan| Some(scan.plan().ok()?.splits.iter().map(|it| it.file_bytes as u64).sum::<u64>());
        let (done, total) = (|| app.counter(c"bytes_read"), || scans.iter().map(size).sum());
        showing(app, ("Loading", Unit::Bytes), done, total, work).map(|message| (message, rows))
    }

    /// Repeating a commit settles an unknown outcome.
    fn commit(&self, table: &Table, user: &str, message: &[u8]) -> Result<()> {
        let mut committer = table.committer(user, &given([("dynamic-partition-overwrite", flag(true))]))?;
        let mut attempt = || match self.overwrite {
            true => committer.overwrite(CHECKPOINT, &[message], &Options::new(), &CommitOptions::default()),
            false => committer.commit(CHECKPOINT, &[message], &CommitOptions::default()),
        };
        match attempt() {
            Err(error) if error.code == Code::CommitUnknown && (1..COMMIT_ATTEMPTS).any(|_| attempt().is_ok()) => {
                Ok(())
            }
            outcome => outcome.map(drop),
        }
    }
}
