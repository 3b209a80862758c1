//! The options of a plain file table, which have the names and the defaults of Flink's filesystem connector.

use std::time::Duration;

use super::declare::{choices, declare_options};
use super::{Names, Options, Size, Value, allow_only, get, parse};
use crate::error::Result;

choices! {
    PlainFormat { Parquet = "parquet", Orc = "orc", Avro = "avro", Csv = "csv", Json = "json", Raw = "raw" }
    TimestampFormat { Sql = "sql", Iso = "iso-8601" }
}

declare_options! {
    FileOptions;
    "Plain file tables" {
        path: String = "path", "", "A directory or a URL, or one file to read. Required.";
        format: Option<PlainFormat> = "format", "", "The format of every file, whatever its extension. Required.";
        partition: Names = "partition", "", "The columns that are directories, as in `dt=20240108`, and are not stored in the files.";
        metadata: Names = "metadata-columns", "", "Read-only columns, each `KEY` or `COLUMN=KEY`, with a key of `file.path`, `file.name`, `file.size` or `file.modification-time`.";
        path_pattern: Option<String> = "source.path.regex-pattern", "", "Reads only the files whose whole `file.path` matches.";
        refuses_extra: bool = "source.fail-on-extra-column", "false", "Refuses a file with a column that the table lacks.";
        refuses_missing: bool = "source.fail-on-missing-column", "false", "Refuses a file that lacks a column. JSON may leave out keys in any case.";
        monitor_interval: Duration = "source.monitor-interval", "1 s", "The pause between a waiting follower's listings.";
        file_size: Size = "sink.rolling-policy.file-size", "128 mb", "The size at which a file ends. Every checkpoint ends one too.";
        commit_policies: Names = "sink.partition-commit.policy.kind", "", "`success-file` puts an empty file into each directory that a commit writes to.";
        success_file: String = "sink.partition-commit.success-file.name", "_SUCCESS", "The name of that file.";
        utc_timestamps: bool = "parquet.utc-timezone", "false", "Lets a TIMESTAMP meet a stored instant, such as Parquet's INT96, in UTC and not in the process's time zone.";
        csv_delimiter: Option<Letter> = "csv.field-delimiter", "", "What separates fields: a comma if unset. `\\t` is a tab.";
        csv_header: Option<bool> = "csv.include-header", "", "Whether a file starts with the columns' names. If unset, none are written, and a first line of them is recognised.";
        csv_detects: bool = "csv.detect-header", "false", "Requires a header, and looks for it below title rows and with a comma, semicolon, tab or `|` as the delimiter.";
        csv_skipped: usize = "csv.skip-rows", "0", "Rows at the start of a file, such as a title, to pass over. Blank lines do not count.";
        csv_quote: Letter = "csv.quote-character", "\"", "What encloses a field.";
        csv_unquoted: bool = "csv.disable-quote-character", "false", "Reads quotes as plain text.";
        csv_escape: Option<Letter> = "csv.escape-character", "", "What may escape a quote inside quotes when reading.";
        csv_comments: bool = "csv.allow-comments", "false", "Passes over lines that start with `#`.";
        csv_null: Option<String> = "csv.null-literal", "", "The text of NULL. If unset, an empty field is NULL, also in a string column.";
        csv_lenient: bool = "csv.ignore-parse-errors", "false", "Reads a bad value as NULL, and passes over a bad row.";
        json_lenient: bool = "json.ignore-parse-errors", "false", "Reads a bad value as NULL, and passes over a bad object.";
        json_timestamps: TimestampFormat = "json.timestamp-format.standard", "sql", "Whether a space or a T is written between date and time. Both are read.";
        json_omits_nulls: bool = "json.encode.ignore-null-fields", "false", "Leaves NULL members out of written objects.";
    }
}

/// Flink's options that change nothing here.
const IDLE: &[&str] = &[
    "json.encode.decimal-as-plain-number",
    "sink.parallelism",
    "sink.rolling-policy.check-interval",
    "sink.rolling-policy.inactivity-interval",
    "sink.rolling-policy.rollover-interval",
    "sink.shuffle-by-partition.enable",
    "source.report-statistics",
    "source.split.",
];
/// Flink's options of which only the default is implemented.
const FIXED: &[(&str, &str)] = &[
    ("connector", "filesystem"),
    ("auto-compaction", "false"),
    ("json.fail-on-missing-field", "false"),
    ("primary-key", ""),
    ("raw.charset", "utf-8"),
    ("sink.partition-commit.trigger", "process-time"),
];
const DELAY: &str = "sink.partition-commit.delay";

/// One ASCII character.
#[derive(Clone, Copy, Debug)]
pub struct Letter(pub u8);

impl Value for Letter {
    const TRIMMED: bool = false;

    fn parse(text: &str) -> Option<Letter> {
        let code = text.strip_prefix("\\u").and_then(|code| u8::from_str_radix(code, 16).ok());
        let letter =
            if let [letter] = text.as_bytes() { Some(*letter) } else { code.or((text == "\\t").then_some(b'\t')) };
        letter.filter(|letter| letter.is_ascii() && !b"\r\n".contains(letter)).map(Letter)
    }
    fn expected() -> String {
        "an ASCII character".into()
    }
}

impl FileOptions {
    /// Fails on a misspelt option, and on one whose feature Forebay lacks.
    pub fn checked(all: Options) -> Result<FileOptions> {
        let ours = |key: &str| ["csv.", "json.", "raw.", "sink.", "source."].iter().any(|start| key.starts_with(start));
        let known = FileOptions::KEYS.iter().chain(IDLE).chain(FIXED.iter().map(|(key, _)| key)).chain([&DELAY]);
        allow_only(&all.clone().into_iter().filter(|(key, _)| ours(key)).collect(), &Vec::from_iter(known.copied()))?;
        let options = FileOptions::parse(all)?;
        let differs = |(key, only): &&(&str, &str)| {
            options.all.get(*key).is_some_and(|set| !set.trim().eq_ignore_ascii_case(only))
        };
        let delayed = get(&options.all, DELAY)?.is_some_and(|delay: Duration| !delay.is_zero());
        let other_policy = options.commit_policies.0.iter().any(|policy| policy != "success-file");
        let refused = FIXED.iter().find(differs).map(|(key, _)| *key).or(delayed.then_some(DELAY));
        if let Some(key) = refused.or(other_policy.then_some("sink.partition-commit.policy.kind")) {
            return Err(err!(Unsupported, "Forebay has no file table with '{key}' = '{}'", options.all[key]));
        }
        let hidden = options.success_file.starts_with(['_', '.']) && !options.success_file.trim_matches('.').is_empty();
        ensure!(
            hidden && !options.success_file.contains('/'),
            Invalid,
            "option 'sink.partition-commit.success-file.name' must be a name that starts with '_' or '.', or it would be read as data"
        );
        ensure!(
            options.delimiter() != options.csv_quote.0,
            Invalid,
            "option 'csv.field-delimiter' is the quote character"
        );
        Ok(options)
    }

    pub fn delimiter(&self) -> u8 {
        self.csv_delimiter.map_or(b',', |letter| letter.0)
    }
}
