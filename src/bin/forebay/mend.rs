//! The commands that check a table, tidy it, or take it back.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use clap::Args;
use forebay::{Code, Filter, Options, Result, Table};

use crate::aligned::printable;
use crate::app::{App, interruptible};
use crate::change::{Change, amount};
use crate::failure;
use crate::output::{Destination, say};
use crate::progress::{Unit, showing};
use crate::settings::{flag, given};

/// Merges each bucket's files, so that scans have less to do
///
/// Writers may run meanwhile. The old files stay until the snapshots that hold them expire.
#[derive(Args)]
#[command(after_help = "Examples:
  forebay compact lake/shop.db/orders
  forebay compact lake/shop.db/orders --where \"dt >= '20240101'\" -o memory=4gb")]
pub struct Compact {
    #[command(flatten)]
    change: Change,
    /// Only the partitions that meet this SQL condition
    #[arg(short = 'w', long = "where", value_name = "CONDITION")]
    condition: Option<String>,
}

pub fn compact(app: &App, arguments: Compact) -> Result<()> {
    let options = given([("where", arguments.condition.clone())]);
    arguments.change.run(app, |table| {
        let mut scan = table.scan();
        arguments.condition.iter().try_for_each(|condition| scan.filter(&Filter::parse(condition)?))?;
        let stored = || -> Result<(usize, u64)> {
            let splits = scan.plan()?.splits;
            Ok((splits.iter().map(|it| it.files).sum(), splits.iter().map(|it| it.file_bytes as u64).sum()))
        };
        let (table, (before, bytes)) = (interruptible(table)?, stored()?);
        let read = || app.counter(c"bytes_read");
        showing(app, ("Compacting", Unit::Bytes), read, || Some(bytes), || table.compact(&options))?;
        Ok(format!("compacted {} into {}", amount(before, "file"), amount(stored()?.0, "file")))
    })
}

/// Expires old snapshots, and deletes the files that only they need
///
/// With neither --keep nor --older-than, the table's snapshot.* options decide. What a tag, a branch or a consumer needs
/// is kept.
#[derive(Args)]
#[command(after_help = "Examples:
  forebay expire lake/shop.db/orders --keep 5 --dry-run
  forebay expire lake/shop.db/orders --older-than 7d --keep 1")]
pub struct Expire {
    #[command(flatten)]
    change: Change,
    /// Keeps the newest COUNT snapshots, and by itself no others
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(i32).range(1..))]
    keep: Option<i32>,
    /// Expires only the snapshots that were replaced longer ago than this, such as 7d or 30min
    #[arg(long, value_name = "DURATION")]
    older_than: Option<String>,
}

pub fn expire(app: &App, arguments: Expire) -> Result<()> {
    let most = if arguments.older_than.is_some() { Some(i32::MAX) } else { arguments.keep };
    let options = given([
        ("snapshot.num-retained.min", arguments.keep.map(|count| count.to_string())),
        ("snapshot.num-retained.max", most.map(|count| count.to_string())),
        ("snapshot.time-retained", arguments.older_than),
        // The table's limit keeps a commit short, and would leave this command's job half done.
        ("snapshot.expire.limit", Some(i32::MAX.to_string())),
    ]);
    arguments
        .change
        .run(app, |table| Ok(format!("expired {}", amount(deleting(app, || table.expire(&options))?, "snapshot"))))
}

fn deleting<T>(app: &App, work: impl FnOnce() -> T) -> T {
    showing(app, ("Deleting", Unit::Files), || app.counter(c"files_deleted"), || None, work)
}

/// Lists a table's tags, or creates, renames or deletes one
///
/// A tag keeps a snapshot readable after it has expired.
#[derive(Args)]
#[command(after_help = "Examples:
  forebay tag lake/shop.db/orders
  forebay tag lake/shop.db/orders before-migration --retain 30d
  forebay tag lake/shop.db/orders before-migration --delete --dry-run")]
pub struct Tag {
    #[command(flatten)]
    change: Change,
    /// The tag to create, rename or delete. Without one, the tags are listed
    #[arg(conflicts_with_all = ["format", "output"])]
    name: Option<String>,
    /// The snapshot to tag [default: the latest]
    #[arg(long, value_name = "ID", requires = "name")]
    snapshot: Option<i64>,
    /// Lets the tag expire after this long, such as 30d
    #[arg(long, value_name = "DURATION", requires = "name")]
    retain: Option<String>,
    /// Gives the tag this name
    #[arg(long, value_name = "NAME", requires = "name", conflicts_with_all = ["snapshot", "retain"])]
    rename: Option<String>,
    /// Deletes the tag, and the files that only it holds
    #[arg(long, requires = "name", conflicts_with_all = ["snapshot", "retain", "rename"])]
    delete: bool,
    #[command(flatten)]
    destination: Destination,
}

pub fn tag(app: &App, arguments: Tag) -> Result<()> {
    let Tag { change, name, snapshot, retain, rename, delete, destination } = arguments;
    let Some(name) = name else {
        return destination.write_scan(app, &app.open_system(&change.table, "tags", Options::new())?.scan());
    };
    let options = given([("snapshot", snapshot.map(|id| id.to_string())), ("time-retained", retain)]);
    change.run(app, |table| match rename {
        Some(new) => table.rename_tag(&name, &new).map(|()| format!("renamed tag '{name}' to '{new}'")),
        None if delete => deleting(app, || table.delete_tag(&name)).map(|()| format!("deleted tag '{name}'")),
        None => table.create_tag(&name, &options).map(|()| format!("created tag '{name}'")),
    })
}

/// Takes a table back to a snapshot or a tag, and deletes the snapshots and tags after it
#[derive(Args)]
#[command(after_help = "Examples:
  forebay rollback lake/shop.db/orders --snapshot 41 --dry-run
  forebay rollback lake/shop.db/orders --tag before-migration")]
pub struct Rollback {
    #[command(flatten)]
    change: Change,
    /// The snapshot to go back to
    #[arg(long, value_name = "ID", required_unless_present = "tag", conflicts_with = "tag")]
    snapshot: Option<i64>,
    /// The tag to go back to
    #[arg(long, value_name = "NAME")]
    tag: Option<String>,
}

pub fn rollback(app: &App, arguments: Rollback) -> Result<()> {
    let tag = arguments.tag.unwrap_or_default();
    let go_back = |table: &Table| match arguments.snapshot {
        Some(id) => table.rollback(id).map(|()| format!("rolled back to snapshot {id}")),
        None => table.rollback_to_tag(&tag).map(|()| format!("rolled back to tag '{tag}'")),
    };
    arguments.change.run(app, |table| deleting(app, || go_back(table)))
}

/// Deletes the files that no snapshot, tag or branch refers to, such as those of a writer that crashed
#[derive(Args)]
#[command(after_help = "Examples:
  forebay remove-orphans lake/shop.db/orders --dry-run
  forebay remove-orphans lake/shop.db/orders --older-than 6h")]
pub struct RemoveOrphans {
    #[command(flatten)]
    change: Change,
    /// Spares newer files. It must be longer than any job holds a file before committing it [default: 1d]
    #[arg(long, value_name = "DURATION")]
    older_than: Option<String>,
}

pub fn remove_orphans(app: &App, arguments: RemoveOrphans) -> Result<()> {
    let options = given([("older-than", arguments.older_than)]);
    arguments.change.run(app, |table| {
        Ok(format!("removed {}", amount(deleting(app, || table.remove_orphans(&options))?.len(), "orphan")))
    })
}

/// Verifies every file that a snapshot refers to
///
/// Each must be there, have its recorded size, and decode to its recorded number of rows. Those that do not are listed,
/// and the exit code is 9.
#[derive(Args)]
#[command(after_help = "Examples:
  forebay check lake/shop.db/orders
  forebay check oss://bucket/lake/shop.db/orders --all --quick")]
pub struct Check {
    /// The table's directory or URL
    table: String,
    /// The snapshot to check [default: the latest]
    #[arg(long, value_name = "ID", group = "which")]
    snapshot: Option<i64>,
    /// The tag to check
    #[arg(long, value_name = "NAME", group = "which")]
    tag: Option<String>,
    /// Checks all snapshots and tags
    #[arg(long, group = "which")]
    all: bool,
    /// Looks only at the sizes of data files, and does not decode them
    #[arg(long)]
    quick: bool,
}

pub fn check(app: &App, arguments: Check) -> Result<()> {
    let table = app.open(&arguments.table, Options::new())?;
    let options = given([
        ("snapshot", arguments.snapshot.map(|id| id.to_string())),
        ("tag", arguments.tag),
        ("all", flag(arguments.all)),
        ("quick", flag(arguments.quick)),
    ]);
    let (done, total) = (AtomicU64::new(0), OnceLock::new());
    let advance = |bytes, all| _ = (done.fetch_add(bytes, Relaxed), total.set(all));
    let work = || table.check(&options, &advance);
    let checked = showing(app, ("Checking", Unit::Bytes), || done.load(Relaxed), || total.get().copied(), work)?;
    checked.faults.iter().try_for_each(|fault| say(printable(fault)))?;
    match (checked.faults.len(), amount(checked.files, "file")) {
        (0, files) => say(format_args!("Checked {files}, and found no fault.")),
        (faults, files) => Err(failure(Code::Corrupt, format!("checked {files}: {faults} missing or damaged"))),
    }
}
