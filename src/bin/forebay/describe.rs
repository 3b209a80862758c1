//! `describe`.

use arrow::util::display::array_value_to_string;
use clap::Args;
use forebay::{Layout, Options, Result, Table};
use indicatif::HumanBytes;
use serde_json::{Value, json};

use crate::aligned::Aligned;
use crate::app::{App, schema_of};
use crate::args::When;
use crate::change::amount;
use crate::health::{Amount, Health, Worst};
use crate::output::say;

/// From here on, one bucket's writer and readers hold up the others.
const HIGH_SKEW: f64 = 2.0;

/// Shows a table's columns, options, history and health
#[derive(Args)]
#[command(after_help = "Examples:
  forebay describe lake/shop.db/orders
  forebay describe lake/shop.db/orders --snapshot 3 --json")]
pub struct Describe {
    /// The table's directory or URL
    table: String,
    #[command(flatten)]
    when: When,
    /// Prints the schema and the health as JSON
    #[arg(long)]
    json: bool,
}

pub fn describe(app: &App, arguments: Describe) -> Result<()> {
    let table = app.open(&arguments.table, arguments.when.options())?;
    let system = |name| app.open_system(&arguments.table, name, arguments.when.options());
    let (schema, layout) = (schema_of(&table)?, table.layout()?);
    let health = Health::of(&system("files")?, &layout)?;
    if arguments.json {
        return say(format_args!("{:#}", json!({ "schema": schema, "health": health })));
    }
    let options: Options = serde_json::from_value(schema["options"].clone())?;
    let sections = [
        ("Comment", Vec::from_iter(schema["comment"].as_str().map(|comment| vec![comment.into()]))),
        ("Columns", columns(&table, &schema)),
        ("Options", options.into_iter().map(|(key, value)| vec![key, value]).collect()),
        ("History", history(&table, &system("snapshots")?, &system("consumers")?)?),
        ("Health", health_lines(&health, &layout)),
    ];
    let filled = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
    let texts = filled.map(|(title, lines)| {
        let mut aligned = Aligned::new([false; 5]);
        lines.into_iter().for_each(|cells| aligned.push([String::new()].into_iter().chain(cells)));
        format!("{title}\n{}", aligned.take())
    });
    say(Vec::from_iter(texts).join("\n").trim_end())
}

fn columns(table: &Table, schema: &Value) -> Vec<Vec<String>> {
    let line = |field: &arrow::datatypes::FieldRef| {
        let is_in = |keys: &str| schema[keys].as_array().is_some_and(|keys| keys.contains(&json!(field.name())));
        let roles = [("primaryKeys", "primary key"), ("partitionKeys", "partition")].into_iter();
        let roles = Vec::from_iter(roles.filter(|(keys, _)| is_in(keys)).map(|(_, role)| role));
        let [sql, comment] = ["paimon.type", "paimon.comment"].map(|key| field.metadata().get(key).cloned());
        vec![field.name().clone(), sql.unwrap_or_default(), roles.join(", "), comment.unwrap_or_default()]
    };
    table.schema().fields().iter().map(line).collect()
}

/// Two columns of a small table, as text.
fn pairs(table: &Table, columns: [&str; 2]) -> Result<Vec<[String; 2]>> {
    let (mut scan, mut rows) = (table.scan(), Vec::new());
    scan.select(&columns)?;
    for batch in scan.read()? {
        let batch = batch?;
        for row in 0..batch.num_rows() {
            rows.push([array_value_to_string(batch.column(0), row)?, array_value_to_string(batch.column(1), row)?]);
        }
    }
    Ok(rows)
}

fn history(table: &Table, snapshots: &Table, consumers: &Table) -> Result<Vec<Vec<String>>> {
    let snapshots = pairs(snapshots, ["snapshot_id", "commit_time"])?;
    let dated = |[id, time]: &[String; 2]| format!("{id}, of {:.19}", time.replace('T', " "));
    let consumers = pairs(consumers, ["consumer_id", "next_snapshot_id"])?;
    let lines = [
        ("snapshots", snapshots.len().to_string()),
        ("earliest", snapshots.first().map(dated).unwrap_or_default()),
        ("latest", snapshots.last().map(dated).unwrap_or_default()),
        ("tags", some_of(table.tags()?)),
        ("branches", some_of(table.branches()?)),
        ("consumers", some_of(consumers.iter().map(|[id, next]| format!("{id} at snapshot {next}")).collect())),
    ];
    Ok(lines.into_iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| vec![name.into(), text]).collect())
}

fn some_of(names: Vec<String>) -> String {
    match names.split_at(names.len().saturating_sub(5)) {
        ([], all) => all.join(", "),
        (others, last) => format!("{}, and {} before them", last.join(", "), others.len()),
    }
}

fn health_lines(health: &Health, layout: &Layout) -> Vec<Vec<String>> {
    fn place<T>(worst: &Worst<T>) -> String {
        let partition = if worst.partition == "{}" { String::new() } else { format!(" of {}", worst.partition) };
        format!("bucket {}{partition}", worst.bucket)
    }
    let sum =
        |it: &Amount| format!("{}, {}, {}", amount(it.files, "file"), amount(it.rows, "row"), HumanBytes(it.bytes));
    let advice = |is_due: bool, text: &str| if is_due { format!(" (!) {text}") } else { String::new() };
    let spread = format!("{} in {}", amount(health.buckets, "bucket"), amount(health.partitions, "partition"));

    let mut lines = vec![("stored".into(), sum(&health.total)), ("buckets".into(), spread)];
    if let Some((trigger, most)) = layout.sorted_runs.zip(health.most_sorted_runs.as_ref()) {
        lines.extend(health.levels.iter().map(|(level, amount)| (format!("level {level}"), sum(amount))));
        let advice = advice(most.value > trigger, "compaction is behind");
        lines.push(("sorted runs".into(), format!("at most {}, in {}{advice}", most.value, place(most))));
    }
    let advice_on_files = advice(health.small_files > 10 * health.buckets as u64, "compact the table");
    let small = format!("{} below {} that could be merged", health.small_files, HumanBytes(layout.small_file_bytes));
    lines.push(("small files".into(), small + &advice_on_files));
    if let Some(skew) = &health.skew {
        let advice = advice(layout.buckets > 0 && skew.value >= HIGH_SKEW, "the bucket key spreads rows unevenly");
        lines
            .push(("bucket skew".into(), format!("{} has {:.2} times the mean rows{advice}", place(skew), skew.value)));
    }
    lines.into_iter().map(|(name, text)| vec![name, text]).collect()
}
