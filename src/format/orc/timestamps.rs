//! ORC's timestamps: seconds from the start of 2015 in some zone, and nanoseconds without their trailing zeros.

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType as Arrow, Int64Type, TimeUnit};

use super::values::Picks;
use crate::error::Result;
use crate::types::{Zone, nanos_per, relabel};

const START_OF_2015: i64 = 1_420_070_400;
const START_OF_1900: i64 = -2_208_988_800;
const JULY_2015: i64 = START_OF_2015 + 181 * 86_400;
const FACTORS: [i64; 8] = [1, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

pub struct Clock {
    /// The instant that the seconds count from.
    base: i64,
    /// Java stores the instant at which this zone's clocks showed the value.
    zone: Zone,
    of_instants: bool,
}

impl Clock {
    pub fn of_timestamps(writer: Zone) -> Clock {
        Clock { base: START_OF_2015 - writer.offset_at(START_OF_2015), zone: writer, of_instants: false }
    }

    pub fn of_instants(shifted_by: Zone) -> Clock {
        Clock { base: START_OF_2015, zone: shifted_by, of_instants: true }
    }

    fn offset_at(&self, seconds: i64) -> i64 {
        // `java.util.TimeZone` knows no offset before 1900, and takes the zone's standard one.
        if seconds < START_OF_1900 {
            return self.zone.offset_at(START_OF_2015).min(self.zone.offset_at(JULY_2015));
        }
        self.zone.offset_at(seconds)
    }

    /// A file does not record the precision, so the array has the coarsest unit that loses nothing.
    pub fn array(&self, picks: &Picks<'_>, seconds: &[i64], nanos: &[i64]) -> Result<ArrayRef> {
        let nanos = picks.gather(nanos, 0, |stored| (stored >> 3).wrapping_mul(FACTORS[(stored & 7) as usize]));
        let mut seconds = picks.gather(seconds, 0, |stored| stored.wrapping_add(self.base));
        // Before 1970 the seconds are rounded up, unless the fraction is below a millisecond.
        for (seconds, nanos) in seconds.iter_mut().zip(&nanos) {
            *seconds = seconds.wrapping_sub((*seconds < 0 && *nanos > 999_999).into());
        }
        if self.zone != Zone::UTC {
            seconds.iter_mut().for_each(|seconds| *seconds = seconds.wrapping_add(self.offset_at(*seconds)));
        }
        let exact = (in_unit::<1_000_000>(&seconds, &nanos).map(|values| (TimeUnit::Millisecond, values)))
            .or_else(|| Some((TimeUnit::Microsecond, in_unit::<1000>(&seconds, &nanos)?)))
            .or_else(|| Some((TimeUnit::Nanosecond, in_unit::<1>(&seconds, &nanos)?)));
        let (unit, values) = exact.ok_or_else(|| err!(Unsupported, "a timestamp lies outside the range of Arrow's"))?;
        relabel(&picks.array::<Int64Type>(values), Arrow::Timestamp(unit, self.of_instants.then(|| "UTC".into())))
    }
}

/// `None` if a value is too fine or too large for a unit of `NANOS`.
fn in_unit<const NANOS: i64>(seconds: &[i64], nanos: &[i64]) -> Option<Vec<i64>> {
    let (per_second, mut exact) = (i128::from(nanos_per(TimeUnit::Second) / NANOS), true);
    let values = Vec::from_iter(seconds.iter().zip(nanos).map(|(seconds, nanos)| {
        let value = i128::from(*seconds) * per_second + i128::from(nanos / NANOS);
        exact &= nanos % NANOS == 0 && i64::try_from(value).is_ok();
        value as i64
    }));
    exact.then_some(values)
}
