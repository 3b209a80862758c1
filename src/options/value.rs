//! The spellings of option values, which are Paimon's.

use std::time::Duration;

pub trait Value: Sized {
    /// Whether spaces around the text mean nothing.
    const TRIMMED: bool = true;

    fn parse(text: &str) -> Option<Self>;
    /// Completes "must be ...".
    fn expected() -> String;
}

macro_rules! parsed {
    ($($type:ty => $expected:literal),*) => {$(
        impl Value for $type {
            fn parse(text: &str) -> Option<Self> {
                text.to_ascii_lowercase().parse().ok()
            }
            fn expected() -> String {
                $expected.into()
            }
        }
    )*};
}

parsed!(bool => "true or false", i32 => "an integer", i64 => "an integer", usize => "a count");

impl Value for String {
    fn parse(text: &str) -> Option<Self> {
        Some(text.into())
    }
    fn expected() -> String {
        "text".into()
    }
}

/// An empty text leaves the option unset.
impl<T: Value> Value for Option<T> {
    const TRIMMED: bool = T::TRIMMED;

    fn parse(text: &str) -> Option<Self> {
        if text.is_empty() { Some(None) } else { T::parse(text).map(Some) }
    }
    fn expected() -> String {
        T::expected()
    }
}

/// Column names with commas between them.
#[derive(Clone, Debug, Default)]
pub struct Names(pub Vec<String>);

impl Value for Names {
    fn parse(text: &str) -> Option<Self> {
        Some(Names(text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(String::from).collect()))
    }
    fn expected() -> String {
        "a list of names".into()
    }
}

/// Values for some levels of a bucket, as in `0:avro,5:parquet`.
#[derive(Clone, Debug)]
pub struct PerLevel<T>(pub Vec<(i32, T)>);

impl<T> PerLevel<T> {
    pub fn get(&self, level: i32) -> Option<&T> {
        self.0.iter().find(|(other, _)| *other == level).map(|(_, value)| value)
    }
}

impl<T: Value> Value for PerLevel<T> {
    fn parse(text: &str) -> Option<Self> {
        let pair = |pair: &String| {
            let (level, value) = pair.split_once(':')?;
            Some((level.trim().parse().ok()?, T::parse(value.trim())?))
        };
        Names::parse(text)?.0.iter().map(pair).collect::<Option<_>>().map(PerLevel)
    }
    fn expected() -> String {
        format!("a list of `level:value`, each value {}", T::expected())
    }
}

fn number_and_unit(text: &str) -> Option<(u64, String)> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    Some((number.parse().ok()?, unit.trim().to_lowercase()))
}

/// A number of bytes.
#[derive(Clone, Copy, Debug)]
pub struct Size(pub usize);

impl Value for Size {
    fn parse(text: &str) -> Option<Self> {
        let (number, unit) = number_and_unit(text)?;
        let shift = match unit.as_str() {
            "" | "b" | "bytes" => 0,
            "k" | "kb" | "kib" | "kibibytes" => 10,
            "m" | "mb" | "mib" | "mebibytes" => 20,
            "g" | "gb" | "gib" | "gibibytes" => 30,
            "t" | "tb" | "tib" | "tebibytes" => 40,
            _ => return None,
        };
        Some(Size(number.checked_mul(1 << shift)?.try_into().ok()?))
    }
    fn expected() -> String {
        "a size, such as 64 mb".into()
    }
}

impl Value for Duration {
    fn parse(text: &str) -> Option<Self> {
        let (number, unit) = number_and_unit(text)?;
        Some(match unit.as_str() {
            "ns" | "nano" | "nanos" | "nanosecond" | "nanoseconds" => Duration::from_nanos(number),
            "µs" | "micro" | "micros" | "microsecond" | "microseconds" => Duration::from_micros(number),
            "" | "ms" | "milli" | "millis" | "millisecond" | "milliseconds" => Duration::from_millis(number),
            "s" | "sec" | "secs" | "second" | "seconds" => Duration::from_secs(number),
            "m" | "min" | "minute" | "minutes" => Duration::from_secs(number.checked_mul(60)?),
            "h" | "hour" | "hours" => Duration::from_secs(number.checked_mul(3600)?),
            "d" | "day" | "days" => Duration::from_secs(number.checked_mul(86_400)?),
            _ => return None,
        })
    }
    fn expected() -> String {
        "a duration, such as 30 s".into()
    }
}

/// How much a manifest records about a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StatsMode {
    None,
    Counts,
    /// Bounds, with strings cut to this many characters.
    Bounds(usize),
}

impl Value for StatsMode {
    fn parse(text: &str) -> Option<Self> {
        Some(match text.to_ascii_lowercase().as_str() {
            "none" => StatsMode::None,
            "counts" => StatsMode::Counts,
            "full" => StatsMode::Bounds(usize::MAX),
            other => {
                let length = other.strip_prefix("truncate(")?.strip_suffix(')')?.parse().ok();
                StatsMode::Bounds(length.filter(|length| *length > 0)?)
            }
        })
    }
    fn expected() -> String {
        "none, counts, truncate(n) or full".into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_durations_take_paimon_spellings() {
        assert_eq!(Size::parse("128 MB").map(|size| size.0), Some(128 << 20));
        assert_eq!(Size::parse("1b").map(|size| size.0), Some(1));
        assert!(Size::parse("99999999999 tb").is_none());
        assert_eq!(Duration::parse("1 h"), Some(Duration::from_secs(3600)));
        assert_eq!(Duration::parse("250"), Some(Duration::from_millis(250)));
        assert_eq!(Duration::parse("-1 s"), None);
    }
}
