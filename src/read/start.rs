//! What the `scan.*` options choose: the snapshot that a scan reads, and where a follower starts.

use super::{Planner, Split};
use crate::error::Result;
use crate::expr::Expr;
use crate::meta::{CommitKind, Context, DataFile, Snapshot, changelogs, references, snapshot};
use crate::options::{ChangelogProducer, MergeEngine, ScanMode};
use crate::storage::Ask;
use crate::types::text::{date_time, millis_of_local, parse_timestamp};

enum Point {
    Latest,
    LastCompacted,
    Id(i64),
    Tag(String),
    Millis(i64),
    Watermark(i64),
    FilesSince(i64),
    /// The changes between two others.
    Between,
}

/// The point that the options name, and whether a follower starts with the whole state there.
fn point(table: &Context) -> Result<(Point, bool)> {
    let options = &table.options;
    let created = |millis| -> Result<Point> {
        let next = first_at(table, millis)?.filter(|(_, has_previous)| *has_previous);
        let next = next.map(|(id, _)| changelogs::or_snapshot(table, id)).transpose()?.flatten();
        Ok(next.map_or(Point::FilesSince(millis), |next| Point::Id(next.id)))
    };
    let named = [
        ("scan.snapshot-id", options.scan_snapshot.map(Point::Id)),
        ("scan.tag-name", options.scan_tag.clone().map(Point::Tag)),
        ("scan.version", options.scan_version.as_deref().map(|version| version_point(table, version)).transpose()?),
        ("scan.timestamp-millis", options.scan_millis.map(Point::Millis)),
        ("scan.timestamp", options.scan_timestamp.as_deref().map(local_millis).transpose()?.map(Point::Millis)),
        ("scan.watermark", options.scan_watermark.map(Point::Watermark)),
        ("scan.file-creation-time-millis", options.scan_file_creation.map(Point::FilesSince)),
        ("scan.creation-time-millis", options.scan_creation.map(created).transpose()?),
        ("incremental-between", options.between.as_ref().map(|_| Point::Between)),
        ("incremental-between-timestamp", options.between_times.as_ref().map(|_| Point::Between)),
    ];
    let mut named = named.into_iter().filter_map(|(key, point)| Some((key, point?)));
    let (first, second) = (named.next(), named.next());
    if let (Some((a, _)), Some((b, _))) = (&first, second) {
        return Err(err!(Invalid, "options '{a}' and '{b}' cannot both be set"));
    }
    Ok(match (options.scan_mode, first) {
        (ScanMode::Default | ScanMode::LatestFull | ScanMode::Full, None) => (Point::Latest, true),
        (ScanMode::Default | ScanMode::Incremental, Some((_, Point::Between))) => (Point::Between, false),
        (ScanMode::Latest, None) => (Point::Latest, false),
        (ScanMode::CompactedFull, None) => (Point::LastCompacted, true),
        (ScanMode::FromSnapshotFull, Some((_, point @ Point::Id(_)))) => (point, true),
        (
            ScanMode::Default | ScanMode::FromFileCreationTime | ScanMode::FromCreationTimestamp,
            Some((_, point @ Point::FilesSince(_))),
        ) => (point, true),
        (ScanMode::Default | ScanMode::FromTimestamp, Some((_, point @ Point::Millis(_))))
        | (ScanMode::FromCreationTimestamp, Some(("scan.creation-time-millis", point)))
        | (
            ScanMode::Default | ScanMode::FromSnapshot,
            Some((_, point @ (Point::Id(_) | Point::Tag(_) | Point::Watermark(_)))),
        ) => (point, false),
        (_, Some((key, _))) => return Err(err!(Invalid, "option '{key}' does not go with this 'scan.mode'")),
        (_, None) => {
            return Err(err!(
                Invalid,
                "this 'scan.mode' needs an option that says where to start, such as 'scan.snapshot-id'"
            ));
        }
    })
}

/// Fails if the `scan.*` options do not go together.
pub fn check_start(table: &Context) -> Result<()> {
    point(table).map(drop)
}

fn version_point(table: &Context, version: &str) -> Result<Point> {
    let number = version
        .parse()
        .map(Point::Id)
        .ok()
        .or_else(|| version.strip_prefix("watermark-")?.parse().map(Point::Watermark).ok());
    let is_tag = references::tag(table, version)?.is_some();
    Ok(number.filter(|_| !is_tag).unwrap_or_else(|| Point::Tag(version.into())))
}

/// A date and time in the process's time zone, unless it names its offset.
pub fn local_millis(text: &str) -> Result<i64> {
    let millis = parse_timestamp(text).and_then(|(nanos, zoned)| {
        let time = date_time(nanos)?;
        if zoned { Some(time.and_utc().timestamp_millis()) } else { millis_of_local(time) }
    });
    millis.ok_or_else(|| err!(Invalid, "'{text}' is no timestamp, such as 2024-01-08 12:00:00"))
}

/// The id of the first snapshot that is not `before`, which may be the next to come, and whether there is one before
/// it. `None` if there are no snapshots.
fn first_after(table: &Context, before: impl Fn(&Snapshot) -> bool) -> Result<Option<(i64, bool)>> {
    let (Some(earliest), Some(latest)) = (changelogs::earliest_id(table)?, snapshot::latest(table)?) else {
        return Ok(None);
    };
    let mut ids = earliest..latest.id + 1;
    while !ids.is_empty() {
        let middle = ids.start.midpoint(ids.end);
        ids = if changelogs::or_snapshot(table, middle)?.is_none_or(|snapshot| before(&snapshot)) {
            middle + 1..ids.end
        } else {
            ids.start..middle
        };
    }
    Ok(Some((ids.start, ids.start > earliest)))
}

fn first_at(table: &Context, millis: i64) -> Result<Option<(i64, bool)>> {
    first_after(table, |snapshot| snapshot.time_millis < millis)
}

/// The last snapshot made at or before a time.
pub fn as_of(table: &Context, millis: i64) -> Result<Option<Snapshot>> {
    first_at(table, millis.saturating_add(1))?.map_or(Ok(None), |(id, _)| snapshot::get(table, id - 1))
}

fn resolve(table: &Context, point: &Point) -> Result<Option<Snapshot>> {
    let found = |snapshot: Option<Snapshot>, what: String| {
        snapshot.map(Some).ok_or_else(|| err!(NotFound, "the table has no {what}"))
    };
    match point {
        Point::Latest | Point::FilesSince(_) | Point::Between => snapshot::latest(table),
        Point::Id(id) => snapshot::require(table, *id).map(Some),
        Point::Tag(name) => found(references::tag(table, name)?, format!("tag '{name}'")),
        Point::Millis(millis) => found(as_of(table, *millis)?, format!("snapshot from {millis} ms or earlier")),
        Point::Watermark(watermark) => {
            let id = first_after(table, |snapshot| snapshot.watermark < Some(*watermark))?.map_or(0, |(id, _)| id);
            let id = id.max(snapshot::earliest_id(table)?.unwrap_or(0));
            found(snapshot::get(table, id)?, format!("snapshot whose watermark has reached {watermark}"))
        }
        Point::LastCompacted => {
            let (every, latest) = (table.options.full_compaction_period().unwrap_or(1), snapshot::latest(table)?);
            for snapshot in snapshot::backwards(table, latest.clone()) {
                let snapshot = snapshot?;
                let id = snapshot.commit_identifier;
                if snapshot.commit_kind == CommitKind::Compact && (id % every == 0 || id == i64::MAX) {
                    return Ok(Some(snapshot));
                }
            }
            Ok(latest)
        }
    }
}

/// The snapshot that the options tie a scan to, if they do. A follower's start may lie in the future.
pub fn pinned_snapshot(table: &Context) -> Result<Option<Snapshot>> {
    match point(table)?.0 {
        Point::Latest | Point::LastCompacted | Point::FilesSince(_) | Point::Between => Ok(None),
        point => Ok(crate::error::if_found(resolve(table, &point))?.flatten()),
    }
}

/// The snapshot whose state a scan reads.
pub fn scanned_snapshot(table: &Context) -> Result<Option<Snapshot>> {
    match point(table)?.0 {
        Point::Between | Point::FilesSince(_) => Err(err!(Invalid, "the scan options name changes, not a snapshot")),
        point => resolve(table, &point),
    }
}

fn made_since(point: &Point, file: &DataFile) -> bool {
    !matches!(point, Point::FilesSince(millis) if file.created_at() < Some(*millis))
}

/// Whether a scan sees the file. Tables that scans do not merge show rows once they have left level 0.
pub fn is_visible(table: &Context, file: &DataFile) -> bool {
    let options = &table.options;
    let unmerged =
        if options.deletion_vectors { !options.merge_on_read } else { options.merge_engine == MergeEngine::FirstRow };
    file.level > 0 || !(table.shape.keyed() && unmerged)
}

/// The id of the snapshot that a scan reads, or 0 if there is none, and its splits.
pub fn scan_splits(table: &Context, filter: &Expr) -> Result<(i64, Vec<Split>)> {
    let point = point(table)?.0;
    if let Point::Between = point {
        return super::between::splits(&Planner { table, filter, kind: None });
    }
    table.fetch_older_schemas();
    let table = &*table.pipelined();
    let _schema =
        table.expect(|| (table.schema.id > 0).then(|| Ask::Contents(table.paths.item("schema", table.schema.id))));
    let Some(snapshot) = resolve(table, &point)? else { return Ok((0, Vec::new())) };
    let _indexes = table.expect(|| snapshot.ask_indexes(table));
    if snapshot.schema_id > 0 {
        // A fast-forward may have given the schema's id to another.
        table.check_exists()?;
    }
    let splits = Planner { table, filter, kind: None }
        .state(&snapshot, &|file| is_visible(table, file) && made_since(&point, file))?;
    Ok((snapshot.id, splits))
}

/// The lowest level whose rows the changelog has announced.
pub fn first_announced_level(table: &Context) -> i32 {
    match table.options.changelog_producer {
        ChangelogProducer::Lookup => 1,
        ChangelogProducer::FullCompaction => table.options.top_level(),
        _ => 0,
    }
}

#[derive(Clone)]
pub enum Start {
    /// With the changes of this snapshot.
    Changes(i64),
    /// With the state at this snapshot, from the files made since a time.
    State(Box<Snapshot>, Option<i64>),
}

pub fn follower_start(table: &Context) -> Result<Start> {
    Ok(match point(table)? {
        (point, true) => match resolve(table, &point)? {
            Some(snapshot) => {
                Start::State(snapshot.into(), if let Point::FilesSince(millis) = point { Some(millis) } else { None })
            }
            None => Start::Changes(1),
        },
        (Point::Latest, _) => Start::Changes(snapshot::latest_id(table)? + 1),
        (Point::Between, _) => return Err(err!(Invalid, "an incremental read has an end, and cannot be followed")),
        (Point::Id(id), _) => Start::Changes(id.max(1)),
        (Point::Millis(millis), _) => Start::Changes(first_at(table, millis)?.map_or(1, |(id, _)| id)),
        _ => return Err(err!(Invalid, "a follower cannot start at a tag or a watermark; set 'scan.snapshot-id'")),
    })
}
