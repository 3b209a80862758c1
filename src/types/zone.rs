//! Time zones, for the few places where Java's results depend on one.

use chrono::{DateTime, Datelike, FixedOffset, Local, NaiveDate, NaiveDateTime, Offset, TimeZone};
use chrono_tz::Tz;

use super::text::NANOS_PER_SECOND;
use crate::error::Result;

const DAY: i64 = 86_400;
/// The tables of transitions end soon after these years, among which every calendar occurs.
const LATE_YEARS: std::ops::Range<i32> = 2060..2088;

#[derive(Clone, Copy, PartialEq)]
pub enum Zone {
    /// The process's.
    Local,
    /// Seconds ahead of UTC.
    Fixed(i64),
    Named(Tz),
}

impl Zone {
    pub const UTC: Zone = Zone::Fixed(0);

    /// A zone by Java's id for it, such as `Asia/Shanghai` or `GMT+08:00`.
    pub fn parse(id: &str) -> Result<Zone> {
        let id = match id {
            "UTC" | "GMT" | "Etc/UTC" | "Etc/GMT" => return Ok(Zone::UTC),
            "CTT" => "Asia/Shanghai",
            "JST" => "Asia/Tokyo",
            "IST" => "Asia/Kolkata",
            "PST" => "America/Los_Angeles",
            "CST" => "America/Chicago",
            other => other,
        };
        let fixed = || id.strip_prefix("GMT")?.parse::<FixedOffset>().ok();
        let zone = id.parse().ok().map(Zone::Named).or_else(|| Some(Zone::Fixed(fixed()?.local_minus_utc().into())));
        zone.ok_or_else(|| err!(Unsupported, "Forebay does not know the time zone '{id:.100}'"))
    }

    /// The seconds by which clocks are ahead of UTC, so many seconds after the epoch.
    pub fn offset_at(self, seconds: i64) -> i64 {
        let time = || within_tables(DateTime::from_timestamp(seconds, 0).unwrap_or_default().naive_utc());
        match self {
            Zone::Fixed(offset) => offset,
            Zone::Local => Local.offset_from_utc_datetime(&time()).local_minus_utc().into(),
            Zone::Named(zone) => zone.offset_from_utc_datetime(&time()).fix().local_minus_utc().into(),
        }
    }

    /// What clocks show at an instant. Both are in nanoseconds.
    pub fn clock_at(self, instant: i128) -> i128 {
        instant + i128::from(self.offset_at(instant.div_euclid(NANOS_PER_SECOND) as i64)) * NANOS_PER_SECOND
    }

    /// The instant at which clocks show a time. One that they skip or repeat gets the offset before the change.
    pub fn instant_at(self, clock: i128) -> i128 {
        let seconds = clock.div_euclid(NANOS_PER_SECOND) as i64;
        let offsets = [-DAY, DAY].map(|distance| self.offset_at(seconds.saturating_add(distance)));
        let valid = offsets.into_iter().find(|offset| self.offset_at(seconds.saturating_sub(*offset)) == *offset);
        clock - i128::from(valid.unwrap_or(offsets[0])) * NANOS_PER_SECOND
    }
}

/// Moves a far future time to a year with the same calendar, where the same rules for summer time are listed.
fn within_tables(time: NaiveDateTime) -> NaiveDateTime {
    if time.year() < LATE_YEARS.end {
        return time;
    }
    let calendar = |year| NaiveDate::from_yo_opt(year, 1).map(|first| (first.weekday(), first.leap_year()));
    let twin = LATE_YEARS.into_iter().find(|year| calendar(*year) == calendar(time.year()));
    twin.and_then(|year| time.with_year(year)).unwrap_or(time)
}
