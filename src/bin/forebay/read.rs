//! `scan` and `follow`.

use std::io::{IsTerminal, stdout};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use arrow::array::{AsArray, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Int8Type, Schema};
use clap::Args;
use forebay::{Next, Result, row_kind};

use crate::app::{App, interruptible};
use crate::args::{Selection, When};
use crate::output::{Destination, Format, say};
use crate::progress::{Unit, showing};
use crate::settings::given;

/// Prints a table's rows
#[derive(Args)]
#[command(after_help = "Examples:
  forebay scan lake/shop.db/orders --columns id,total --where 'total > 100' --limit 10
  forebay scan lake/shop.db/orders --as-of '2024-01-08 12:00' --output orders.parquet
  forebay scan 'lake/shop.db/orders$partitions'")]
pub struct Scan {
    /// The table's directory or URL. TABLE$NAME is one of its system tables
    table: String,
    #[command(flatten)]
    selection: Selection,
    /// Stops after this many rows
    #[arg(short = 'n', long, value_name = "ROWS")]
    limit: Option<u64>,
    /// Prints only the number of rows
    #[arg(long, conflicts_with_all = ["format", "output"])]
    count: bool,
    #[command(flatten)]
    when: When,
    #[command(flatten)]
    destination: Destination,
}

pub fn scan(app: &App, arguments: Scan) -> Result<()> {
    let (table, destination) = (app.open(&arguments.table, arguments.when.options())?, &arguments.destination);
    let table = if destination.output.is_some() { interruptible(&table)? } else { table };
    let mut scan = arguments.selection.scan(&table, &[])?;
    arguments.limit.into_iter().for_each(|rows| scan.limit(rows));
    if arguments.count {
        return say(scan.count()?);
    }
    let (stream, done) = (scan.read()?, AtomicU64::new(0));
    let schema = stream.schema();
    let counted =
        stream.inspect(|batch| _ = done.fetch_add(batch.as_ref().map_or(0, |it| it.num_rows() as u64), Relaxed));
    if destination.output.is_none() && stdout().is_terminal() {
        return destination.write(app, schema, counted);
    }
    let stored = LazyLock::new(|| Some(scan.plan().ok()?.splits.iter().map(|split| split.rows as u64).sum::<u64>()));
    let most = || stored.map(|rows| rows.min(arguments.limit.unwrap_or(u64::MAX)));
    showing(app, ("Scanning", Unit::Rows), || done.load(Relaxed), most, || destination.write(app, schema, counted))
}

/// Prints a table's rows, and then its changes as they come
///
/// The first column, _ROW_KIND, is +I for an insert, -U and +U for the two halves of an update, and -D for a delete.
#[derive(Args)]
#[command(after_help = "Examples:
  forebay follow lake/shop.db/orders --new --where 'total > 100'
  forebay follow lake/shop.db/orders --consumer audit --until-idle 0 --format json >> changes.jsonl")]
pub struct Follow {
    /// The table's directory or URL
    table: String,
    #[command(flatten)]
    selection: Selection,
    /// Leaves out the rows that are there already
    #[arg(long, conflicts_with = "from")]
    new: bool,
    /// Starts with the changes of this snapshot
    #[arg(long, value_name = "ID")]
    from: Option<i64>,
    /// Stores its progress in the table under this name, and goes on from there the next time
    #[arg(long, value_name = "NAME")]
    consumer: Option<String>,
    /// Ends once no change has come for this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    until_idle: Option<Duration>,
    /// [default: table on a terminal, else csv]
    #[arg(short, long, value_parser = Format::streaming())]
    format: Option<Format>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or("it must be 0 or more")
}

pub fn follow(app: &App, arguments: Follow) -> Result<()> {
    let options = given([
        ("scan.mode", arguments.new.then(|| "latest".into())),
        ("scan.snapshot-id", arguments.from.map(|id| id.to_string())),
        ("consumer-id", arguments.consumer),
    ]);
    let is_consumer = app.options(options.clone()).contains_key("consumer-id");
    let scan = arguments.selection.scan(&app.open(&arguments.table, options)?, &[])?;
    let mut follower = scan.follow(None)?;

    let kinds = Arc::new(Field::new(row_kind::COLUMN, DataType::Utf8, false));
    let columns = scan.read_splits(&[])?.schema();
    let schema = Arc::new(Schema::new(Vec::from_iter([kinds].into_iter().chain(columns.fields().iter().cloned()))));
    let mut output = Destination { format: arguments.format, output: None }.open(app, schema.clone())?;
    loop {
        // A position is stored only once all before it has been printed.
        output.flush()?;
        follower.position()?.filter(|_| is_consumer).map_or(Ok(()), |position| follower.acknowledge(position))?;
        app.runtime.log.deliver();
        let Next::Changes(_, changes) = follower.next_changes(arguments.until_idle)? else { return output.finish() };
        for batch in changes {
            let mut columns = batch?.columns().to_vec();
            columns.rotate_right(1);
            let names =
                columns[0].as_primitive::<Int8Type>().values().iter().map(|kind| row_kind::NAMES[*kind as usize]);
            columns[0] = Arc::new(StringArray::from_iter_values(names));
            output.write(&RecordBatch::try_new(schema.clone(), columns)?)?;
        }
    }
}
