//! Tags that commits make by `tag.automatic-creation`: one for each period that has ended, or for each batch job.

use chrono::{DateTime, NaiveDateTime};

use super::tags;
use crate::error::{Code, Result, if_found};
use crate::meta::{Context, Snapshot, references, snapshot};
use crate::options::{TagCreation, TagFormat, TagPeriod};
use crate::runtime::millis;
use crate::types::Zone;

const HOUR: i64 = 3_600_000;
const BATCH_PREFIX: &str = "batch-write-";

/// Times here are what the zone's clocks show, in milliseconds.
pub struct AutoTags {
    zone: Zone,
    period: i64,
    /// A period's name, from its start.
    format: &'static str,
    /// The start of the first period that has no tag, and the first snapshot that has not been looked at.
    next: Option<(i64, i64)>,
}

impl AutoTags {
    /// Fails if the table asks for tags that cannot be made.
    pub fn new(table: &Context) -> Result<AutoTags> {
        let options = &table.options;
        let (period, format) = match (options.tag_period_length, options.tag_period, options.tag_format) {
            (Some(length), ..) => (millis(length), "%Y%m%d%H%M"),
            (_, TagPeriod::Daily, TagFormat::Dashes) => (24 * HOUR, "%Y-%m-%d"),
            (_, TagPeriod::Daily, _) => (24 * HOUR, "%Y%m%d"),
            (_, TagPeriod::TwoHours, _) => (2 * HOUR, "%Y-%m-%d %H"),
            (_, TagPeriod::Hourly, TagFormat::Dashes) => (HOUR, "%Y-%m-%d %H"),
            (_, TagPeriod::Hourly, TagFormat::NoDashes) => (HOUR, "%Y%m%d %H"),
            (_, TagPeriod::Hourly, TagFormat::Digits) => (HOUR, "%Y%m%d%H"),
        };
        let (key, zone) = match options.tag_creation {
            TagCreation::None => return Ok(AutoTags { zone: Zone::UTC, period, format, next: None }),
            TagCreation::Watermark => ("'sink.watermark-time-zone'", Some(&options.watermark_zone)),
            _ => ("'sink.process-time-zone'", options.process_zone.as_ref()),
        };
        let zone = zone.map_or(Ok(Zone::Local), |id| Zone::parse(id)).map_err(|error| error.within(key))?;
        ensure!(millis(options.tag_delay) < period, Invalid, "option 'tag.creation-delay' must be below one period");
        ensure!(options.tag_limit != Some(0), Invalid, "option 'tag.num-retained-max' must be above 0");
        Ok(AutoTags { zone, period, format, next: None })
    }

    /// Whether a period has ended by the clock, so that even a checkpoint with no rows must make a snapshot to tag.
    pub fn wants_snapshot(&mut self, table: &Context) -> Result<bool> {
        if table.options.tag_creation != TagCreation::ProcessTime {
            return Ok(false);
        }
        if self.next.is_none() {
            self.catch_up(table)?;
        }
        Ok(self.is_due(table, self.clock(table.now())))
    }

    /// Tags the first snapshot after the end of each period, and then deletes the tags that are too many.
    pub fn tag_periods(&mut self, table: &Context) -> Result<()> {
        let periodic = matches!(table.options.tag_creation, TagCreation::ProcessTime | TagCreation::Watermark);
        let Some(latest) = periodic.then(|| snapshot::latest(table)).transpose()?.flatten() else { return Ok(()) };
        // A rollback takes tags with it.
        self.next.take_if(|(_, unseen)| *unseen > latest.id + 1);
        if !self.time_of(table, &latest).is_some_and(|time| self.is_due(table, time)) {
            self.next.iter_mut().for_each(|(_, unseen)| *unseen = latest.id + 1);
            return Ok(());
        }
        let mut made = self.catch_up(table)?;
        let earliest = snapshot::earliest_id(table)?.unwrap_or(latest.id);
        for id in self.next.map_or(earliest, |(_, unseen)| unseen.max(earliest))..=latest.id {
            let time = snapshot::get(table, id)?.and_then(|snapshot| self.time_of(table, &snapshot));
            let Some(time) = time.filter(|time| self.is_due(table, *time)) else { continue };
            let missing = self.next.filter(|_| table.options.tag_completion).map(|(start, _)| start);
            let start = missing.unwrap_or((time.div_euclid(self.period) - 1) * self.period);
            // A watermark beyond all dates marks the end of the input.
            let Some(name) = format(start, self.format) else { continue };
            match tags::create(table, &name, Some(id), None) {
                Err(error) if error.code != Code::Exists => return Err(error),
                _ => self.next = Some((start + self.period, id + 1)),
            }
            made.extend((made.last() != Some(&name)).then_some(name));
        }
        keep_newest(table, &made)
    }

    /// Tags the latest snapshot at the end of a batch job, in place of an earlier job's tag of the same name.
    pub fn tag_batch(&self, table: &Context) -> Result<()> {
        let batch = table.options.tag_creation == TagCreation::Batch;
        let Some(latest) = batch.then(|| snapshot::latest(table)).transpose()?.flatten() else { return Ok(()) };
        let day = format(self.clock(latest.time_millis), "%Y-%m-%d").unwrap_or_default();
        let name = table.options.batch_tag.clone().unwrap_or_else(|| format!("{BATCH_PREFIX}{day}"));
        if !references::tag(table, &name)?.is_some_and(|tag| tag.is_same(&latest)) {
            if_found(tags::delete(table, &name))?;
            tags::create(table, &name, Some(latest.id), None)?;
        }
        let names = references::tags(table)?.into_iter().map(|(name, _)| name);
        keep_newest(table, &Vec::from_iter(names.filter(|other| other.starts_with(BATCH_PREFIX) || *other == name)))
    }

    /// Takes in the tags that any job has made, and gives their names, oldest first.
    fn catch_up(&mut self, table: &Context) -> Result<Vec<String>> {
        let names = table.paths.list(&*table.store, "tag")?;
        let mut made = Vec::from_iter(names.into_iter().filter_map(|name| Some((self.start_of(&name)?, name))));
        made.sort();
        if let Some((start, name)) = made.last()
            && let Some(tag) = references::tag(table, name)?
        {
            self.next = self.next.max(Some((start + self.period, tag.id + 1)));
        }
        Ok(made.into_iter().map(|(_, name)| name).collect())
    }

    fn start_of(&self, name: &str) -> Option<i64> {
        let digits = String::from_iter(name.chars().filter(char::is_ascii_digit));
        let start = NaiveDateTime::parse_from_str(&format!("{digits:0<12}"), "%Y%m%d%H%M").ok()?;
        Some(start.and_utc().timestamp_millis()).filter(|start| format(*start, self.format).as_deref() == Some(name))
    }

    fn is_due(&self, table: &Context, time: i64) -> bool {
        self.next.is_none_or(|(start, _)| time - millis(table.options.tag_delay) >= start + self.period)
    }

    fn time_of(&self, table: &Context, snapshot: &Snapshot) -> Option<i64> {
        let by_watermark = table.options.tag_creation == TagCreation::Watermark;
        let instant = if by_watermark { snapshot.watermark? } else { snapshot.time_millis };
        DateTime::from_timestamp_millis(instant).map(|_| self.clock(instant))
    }

    fn clock(&self, instant: i64) -> i64 {
        instant + 1000 * self.zone.offset_at(instant.div_euclid(1000))
    }
}

fn format(time: i64, format: &str) -> Option<String> {
    Some(DateTime::from_timestamp_millis(time)?.format(format).to_string())
}

fn keep_newest(table: &Context, names: &[String]) -> Result<()> {
    let surplus = names.len().saturating_sub(table.options.tag_limit.unwrap_or(usize::MAX));
    names[..surplus].iter().try_for_each(|name| if_found(tags::delete(table, name)).map(drop))
}
