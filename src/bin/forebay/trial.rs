//! Tries a store and a metastore with a real table, which it then removes.

use std::sync::Arc;
use std::time::Instant;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use clap::Args;
use forebay::{Catalog, Change, Code, ColumnChange, CommitOptions, Options, Result, Table};

use crate::app::App;
use crate::failure;
use crate::output::say;

const WRITERS: i64 = 4;
/// They take about 12 MB, which is uploaded in parts.
const MANY_ROWS: i64 = 1 << 18;

/// Tries a bucket, and with -o metastore=maxcompute a project, with a table that it then removes
#[derive(Args)]
#[command(after_help = "Examples:
  forebay try oss://bucket/lake --options-file oss.options
  forebay try s3://bucket/lake -o s3.endpoint=http://localhost:9000")]
pub struct Try {
    /// The warehouse's directory or URL. What it holds is left alone
    warehouse: String,
}

pub fn run(app: &App, arguments: Try) -> Result<()> {
    let catalog = step("Reach the store", || app.catalog(&arguments.warehouse))?;
    let name = format!("forebay_try_{}", &uuid::Uuid::new_v4().simple().to_string()[..12]);
    step("Create a database", || catalog.create_database(&name, false))?;
    let tried = exercise(&catalog, &name);
    let removed = step(&format!("Drop the database {name}"), || catalog.drop_database(&name, false, true));
    tried.and(removed).and_then(|()| say("All of it works."))
}

fn step<T>(what: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (started, result) = (Instant::now(), work());
    say(format_args!(
        "{:<6} {:>6} ms  {what}",
        if result.is_ok() { "ok" } else { "FAILED" },
        started.elapsed().as_millis()
    ))?;
    result
}

fn exercise(catalog: &Catalog, name: &str) -> Result<()> {
    let options = [("partition", "part"), ("file.compression", "none"), ("write-only", "true")];
    let options = Options::from(options.map(|(key, value)| (key.into(), value.into())));
    step("Create a table", || catalog.create_table(name, name, &rows("", 0..0)?.schema(), &options, false))?;
    let table = catalog.open_table(name, name, &Options::new())?;
    step("Commit from several writers at once, and lose nothing", || {
        let written = std::thread::scope(|scope| {
            let table = &table;
            let writers = Vec::from_iter((0..WRITERS).map(|id| scope.spawn(move || append(table, "a b", id..id + 1))));
            writers.into_iter().try_for_each(|writer| writer.join().unwrap_or_else(|it| std::panic::resume_unwind(it)))
        });
        written.and_then(|()| expect(&table, WRITERS))
    })?;
    step("Write a large file, and read it back", || {
        append(&table, "large", WRITERS..MANY_ROWS).and_then(|()| expect(&table, MANY_ROWS))
    })?;
    let change = Change::Column(vec!["more".into()], ColumnChange::Add("INT".into()));
    step("Add a column", || catalog.alter_table(name, name, &[change]))?;
    step("Rename the table", || {
        let new = format!("{name}_renamed");
        catalog.rename_table(name, name, name, &new)?;
        expect(&catalog.open_table(name, &new, &Options::new())?, MANY_ROWS)
    })
}

fn rows(partition: &str, ids: std::ops::Range<i64>) -> Result<RecordBatch> {
    let texts =
        |text: &dyn Fn(i64) -> String| Arc::new(StringArray::from_iter_values(ids.clone().map(text))) as ArrayRef;
    Ok(RecordBatch::try_from_iter([
        ("id", Arc::new(Int64Array::from_iter_values(ids.clone())) as ArrayRef),
        ("text", texts(&|id| format!("{id:036}"))),
        ("part", texts(&|_| partition.into())),
    ])?)
}

fn append(table: &Table, partition: &str, ids: std::ops::Range<i64>) -> Result<()> {
    let (user, mut writer) = (format!("writer-{}", ids.start), table.writer(&Options::new())?);
    writer.write(&rows(partition, ids)?)?;
    let message = writer.prepare(1, false)?;
    table.committer(&user, &Options::new())?.commit(1, &[&message], &CommitOptions::default()).map(drop)
}

/// Fails unless the table has each of the ids below `count`, once.
fn expect(table: &Table, count: i64) -> Result<()> {
    let mut ids = Vec::<i64>::new();
    for batch in table.scan().read()? {
        ids.extend(Int64Array::from(batch?.column(0).to_data()).values());
    }
    ids.sort_unstable();
    let whole = ids.iter().copied().eq(0..count);
    whole
        .then_some(())
        .ok_or_else(|| failure(Code::Corrupt, format!("{count} rows were written, and {} read", ids.len())))
}
