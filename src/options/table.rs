//! Every table option that Forebay acts on, declared once. `docs/options.md` is made from this list.

use std::time::Duration;

use super::declare::{choices, declare_options};
use super::{Names, Options, PerLevel, Size, StatsMode, Value, get, parse};
use crate::error::Result;

choices! {
    MergeEngine { Deduplicate = "deduplicate", PartialUpdate = "partial-update", Aggregation = "aggregation", FirstRow = "first-row" }
    ChangelogProducer { None = "none", Input = "input", Lookup = "lookup", FullCompaction = "full-compaction" }
    FileFormat { Parquet = "parquet", Avro = "avro", Orc = "orc" }
    ExternalStrategy {
        None = "none", RoundRobin = "round-robin", SpecificFs = "specific-fs", Weighted = "weight-robin",
        EntropyInject = "entropy-inject"
    }
    IncrementalMode { Auto = "auto", Delta = "delta", Changelog = "changelog", Diff = "diff" }
    TagCreation { None = "none", ProcessTime = "process-time", Watermark = "watermark", Batch = "batch" }
    TagPeriod { Daily = "daily", Hourly = "hourly", TwoHours = "two-hours" }
    TagFormat { Dashes = "with_dashes", NoDashes = "without_dashes", Digits = "without_dashes_and_spaces" }
    SortOrder { Ascending = "ascending", Descending = "descending" }
    ScanMode {
        Default = "default", LatestFull = "latest-full", Full = "full", Latest = "latest",
        CompactedFull = "compacted-full", FromTimestamp = "from-timestamp", FromSnapshot = "from-snapshot",
        FromSnapshotFull = "from-snapshot-full", FromFileCreationTime = "from-file-creation-time",
        FromCreationTimestamp = "from-creation-timestamp", Incremental = "incremental"
    }
}

declare_options! {
    TableOptions;
    "Layout" {
        bucket: i32 = "bucket", "-1", "Buckets in each partition. -1 means dynamic buckets with a primary key, and none without.";
        bucket_key: Names = "bucket-key", "", "The columns that choose a fixed bucket. The primary key if unset.";
        bucket_rows: usize = "dynamic-bucket.target-row-num", "2000000", "Keys that a dynamic bucket takes before another opens.";
        max_buckets: i32 = "dynamic-bucket.max-buckets", "-1", "The most dynamic buckets in a partition. -1 means 32,767.";
        default_partition: String = "partition.default-name", "__DEFAULT_PARTITION__", "The directory name of a NULL or blank partition value.";
        legacy_partition_names: bool = "partition.legacy-name", "true", "Names a date's directory by its day number. If false, by its SQL text.";
        data_directory: Option<String> = "data-file.path-directory", "", "A directory inside the table that holds the partitions.";
        index_beside_data: bool = "index-file-in-data-file-dir", "false", "Keeps index files in their bucket's directory.";
        external_paths: Names = "data-file.external-paths", "", "URLs, with commas between them, of directories outside the table for its data files.";
        external_strategy: ExternalStrategy = "data-file.external-paths.strategy", "none", "How new files are spread over those directories. With none, they stay in the table.";
        external_scheme: String = "data-file.external-paths.specific-fs", "", "The scheme, such as oss, of the directories that specific-fs uses.";
        external_weights: Names = "data-file.external-paths.weights", "", "Each directory's share under weight-robin, with commas between them.";
    }
    "Files" {
        file_format: FileFormat = "file.format", "parquet", "The format of new data files. A table set to orc gets Parquet files.";
        compression: String = "file.compression", "zstd", "zstd, snappy or none; also lz4 and gzip for Parquet, and deflate and bzip2 for Avro.";
        level_formats: PerLevel<FileFormat> = "file.format.per.level", "", "Formats for some levels of a table with a primary key.";
        level_compressions: PerLevel<String> = "file.compression.per.level", "", "Codecs for some levels of a table with a primary key.";
        changelog_format: Option<FileFormat> = "changelog-file.format", "", "The format of changelog files, if not that of their level.";
        changelog_compression: Option<String> = "changelog-file.compression", "", "The codec of changelog files, if not that of their level.";
        avro_codec: Option<String> = "avro.codec", "", "The codec of all Avro files, whatever the options above say.";
        parquet_codec: Option<String> = "parquet.compression", "", "The codec of all Parquet files, whatever the options above say.";
        legacy_orc_instants: bool = "orc.timestamp-ltz.legacy.type", "true", "Whether Java shifted the instants in ORC files by its time zone.";
        use_file_index: bool = "file-index.read.enabled", "true", "Lets filters use the bloom filters and bitmap indexes that Java wrote.";
        zstd_level: i32 = "file.compression.zstd-level", "1", "The level of zstd.";
        block_size: Size = "file.block-size" | "parquet.block.size", "128 mb", "The largest row group. The memory budget may make it smaller.";
        page_rows: usize = "parquet.page.row.count.limit", "20000", "The most rows in a Parquet page.";
        target_file_size: Option<Size> = "target-file-size", "", "The size at which a data file ends: 128 mb with a primary key, else 256 mb.";
        target_file_rows: Option<usize> = "target-file-row-num", "", "The most rows in a data file.";
        data_prefix: String = "data-file.prefix", "data-", "The start of a data file's name.";
        changelog_prefix: String = "changelog-file.prefix", "changelog-", "The start of a changelog file's name.";
        thin_mode: bool = "data-file.thin-mode", "false", "Leaves out the `_KEY_` columns. Java Paimon 0.9 cannot read such files.";
        stats_mode: StatsMode = "metadata.stats-mode", "truncate(16)", "The column statistics in manifests. `fields.NAME.stats-mode` sets one column's.";
        manifest_format: FileFormat = "manifest.format", "avro", "The format of manifests. Forebay writes only avro.";
        manifest_size: Size = "manifest.target-file-size", "8 mb", "The size at which a manifest ends.";
        manifest_merge_count: usize = "manifest.merge-min-count", "30", "The number of small manifests that starts a merge.";
    }
    "Merging" {
        merge_engine: MergeEngine = "merge-engine", "deduplicate", "How the versions of a key become one row.";
        sequence_fields: Names = "sequence.field", "", "Columns that order the versions of a key, before arrival does.";
        sequence_order: SortOrder = "sequence.field.sort-order", "ascending", "Whether the largest or the smallest sequence value is the newest.";
        row_kind_field: Option<String> = "rowkind.field", "", "A string column that holds each row's kind: +I, -U, +U or -D.";
        ignore_delete: bool = "ignore-delete" | "first-row.ignore-delete" | "deduplicate.ignore-delete" | "partial-update.ignore-delete", "false", "Drops -U and -D rows.";
        ignore_update_before: bool = "ignore-update-before", "false", "Drops -U rows.";
        default_function: Option<String> = "fields.default-aggregate-function", "", "The function of columns that have no `fields.NAME.aggregate-function`.";
        aggregation_removes: bool = "aggregation.remove-record-on-delete", "false", "Makes a -D remove the row of an aggregation table.";
        partial_update_removes: bool = "partial-update.remove-record-on-delete", "false", "Makes a -D remove the row of a partial-update table.";
        removing_groups: Names = "partial-update.remove-record-on-sequence-group", "", "Sequence columns of the groups in which a -D removes the row.";
        changelog_producer: ChangelogProducer = "changelog-producer", "none", "What followers read.";
        row_deduplicate: bool = "changelog-producer.row-deduplicate", "false", "Leaves updates that change nothing out of the changelog.";
        row_deduplicate_ignores: Names = "changelog-producer.row-deduplicate-ignore-fields", "", "Columns whose change does not count as one.";
        changelog_omits_before: bool = "changelog-producer.ignore-update-before", "false", "Leaves -U rows out of a lookup or full-compaction changelog.";
        changelog_omits_delete: bool = "changelog-producer.ignore-delete", "false", "Leaves -D rows out of it.";
        deletion_vectors: bool = "deletion-vectors.enabled", "false", "Marks replaced rows as deleted at write time, so that scans need no merge.";
        deletion_vectors_64: bool = "deletion-vectors.bitmap64", "false", "Writes 64-bit deletion vectors.";
        merge_on_read: bool = "deletion-vectors.merge-on-read", "false", "Lets scans of a deletion-vector table see rows that are not yet compacted.";
        force_lookup: bool = "force-lookup", "false", "Merges new rows with the stored ones at each checkpoint.";
    }
    "Writing and compaction" {
        write_only: bool = "write-only" | "write.compaction-skip", "false", "Leaves compaction and expiry to another job.";
        write_buffer_size: Option<Size> = "write-buffer-size", "", "The rows that one writer holds before it flushes. If unset, the engine's budget decides.";
        compaction_trigger: usize = "num-sorted-run.compaction-trigger", "5", "The number of sorted runs that starts a compaction.";
        stop_trigger: Option<usize> = "num-sorted-run.stop-trigger", "", "The number of sorted runs above which a writer waits: 3 more than the trigger if unset.";
        levels: Option<usize> = "num-levels", "", "Levels in a bucket: 1 more than the trigger if unset.";
        size_amplification: usize = "compaction.max-size-amplification-percent", "200", "Compacts fully when newer runs reach this share of the oldest.";
        size_ratio: usize = "compaction.size-ratio", "1", "How much larger, in percent, a run may be and still join the newer ones.";
        force_up_level_0: bool = "compaction.force-up-level-0", "false", "Compacts every new file out of level 0.";
        optimization_interval: Option<Duration> = "compaction.optimization-interval", "", "Compacts a bucket that is being written fully once its top level is this old.";
        total_size_threshold: Option<Size> = "compaction.total-size-threshold", "", "Compacts a bucket fully while it is smaller than this.";
        incremental_size_threshold: Option<Size> = "compaction.incremental-size-threshold", "", "Compacts a bucket fully once it holds more than this below the top level.";
        record_lifetime: Option<Duration> = "record-level.expire-time", "", "Makes compactions drop the rows whose time is older than this.";
        record_time_field: Option<String> = "record-level.time-field", "", "The column of that time: a timestamp, seconds in an INT, or seconds or milliseconds in a BIGINT.";
        min_small_files: usize = "compaction.min.file-num", "5", "The number of small files that starts a compaction in an append table.";
        full_compaction_commits: Option<i64> = "full-compaction.delta-commits", "", "Compacts fully at each checkpoint whose number is a multiple of this: 1 with the full-compaction changelog.";
        force_compact: bool = "commit.force-compact", "false", "Makes every checkpoint wait for compaction.";
        force_snapshot: bool = "commit.force-create-snapshot", "false", "Makes a snapshot for a checkpoint with no changes.";
        ignore_empty_commit: bool = "snapshot.ignore-empty-commit", "true", "If false, does the same.";
        commit_timeout: Option<Duration> = "commit.timeout", "", "How long a commit retries after losing races. No limit if unset.";
        dynamic_overwrite: bool = "dynamic-partition-overwrite", "true", "Makes an overwrite replace only the partitions that it writes.";
    }
    "Expiry" {
        retain_min: i64 = "snapshot.num-retained.min", "10", "The fewest snapshots to keep.";
        retain_max: i64 = "snapshot.num-retained.max", "2147483647", "The most snapshots to keep.";
        retain_time: Duration = "snapshot.time-retained", "1 h", "How long a snapshot is kept after the next one is made.";
        expire_limit: i64 = "snapshot.expire.limit", "50", "The most snapshots to expire at a time.";
        expire_mode: Option<String> = "snapshot.expire.execution-mode", "", "`sync` makes a commit to a remote store wait for expiry, which otherwise runs behind it.";
        clean_directories: bool = "snapshot.clean-empty-directories" | "snapshot.expire.clean-empty-directories", "false", "Deletes the directories that expiry leaves empty.";
        changelog_min: Option<i64> = "changelog.num-retained.min", "", "The fewest snapshots whose changes followers can read. As for snapshots if unset.";
        changelog_max: Option<i64> = "changelog.num-retained.max", "", "The most snapshots whose changes followers can read. As for snapshots if unset.";
        changelog_time: Option<Duration> = "changelog.time-retained", "", "How long followers can read a snapshot's changes. As for snapshots if unset.";
        consumers_keep_only_changelogs: bool = "consumer.changelog-only", "false", "Lets the snapshots that a consumer has yet to read expire, if their changelogs outlive them.";
        consumer_expiry: Option<Duration> = "consumer.expiration-time", "", "Forgets a consumer that has been silent this long.";
        tag_retention: Option<Duration> = "tag.default-time-retained", "", "How long a new tag is kept, unless its maker says. For ever if unset.";
        expire_tags: bool = "tag.time-expire-enabled", "true", "Makes commits delete the tags whose time has passed.";
        partition_expiry: Option<Duration> = "partition.expiration-time", "", "Drops partitions that are older than this.";
        partition_strategy: String = "partition.expiration-strategy", "values-time", "A partition's time: `values-time` reads it from its values, and `update-time` is that of its newest file.";
        partition_pattern: Option<String> = "partition.timestamp-pattern", "", "The text of a partition's time, such as `$dt $hour:00:00`. The first partition column if unset.";
        partition_formatter: Option<String> = "partition.timestamp-formatter", "", "The form of that text, such as `yyyyMMdd`. If unset, `yyyy-MM-dd` with or without ` HH:mm:ss`.";
        partition_time_strict: bool = "partition.timestamp-format.strict", "false", "Fails the expiry of partitions if one spells no time. Otherwise that one is kept.";
        partition_check_interval: Duration = "partition.expiration-check-interval", "1 h", "How often a committer looks for expired partitions.";
        partition_check_at_end: bool = "end-input.check-partition-expire", "false", "Also looks at the checkpoint 2^63 - 1, which ends a bounded job.";
        partition_expire_limit: usize = "partition.expiration-max-num", "100", "The most partitions to expire at a time.";
    }
    "Automatic tags" {
        tag_creation: TagCreation = "tag.automatic-creation", "none", "Tags the first snapshot after each period, by the clock or the watermark, or the last of each batch job.";
        tag_period: TagPeriod = "tag.creation-period", "daily", "The period.";
        tag_period_length: Option<Duration> = "tag.creation-period-duration", "", "Any other period. Its tags are named `yyyyMMddHHmm`.";
        tag_delay: Duration = "tag.creation-delay", "0 ms", "How long after a period's end its tag is made.";
        tag_format: TagFormat = "tag.period-formatter", "with_dashes", "Whether an hour is named `2024-01-08 12`, `20240108 12` or `2024010812`.";
        tag_completion: bool = "tag.automatic-completion", "false", "Gives later snapshots the names of the periods that had none.";
        tag_limit: Option<usize> = "tag.num-retained-max", "", "The most automatic tags to keep.";
        batch_tag: Option<String> = "tag.batch.customized-name", "", "The name of a batch job's tag, if not `batch-write-yyyy-MM-dd`.";
        tag_success_file: bool = "tag.create-success-file", "false", "Writes `tag/tag-success-file/NAME_SUCCESS` for each new tag.";
        watermark_zone: String = "sink.watermark-time-zone", "UTC", "The time zone of periods by watermark.";
        process_zone: Option<String> = "sink.process-time-zone", "", "The time zone of periods by the clock. The process's if unset.";
    }
    "Schema changes" {
        forbid_not_null: bool = "alter-column-null-to-not-null.disabled", "true", "Refuses to make a nullable column NOT NULL.";
        forbid_lossy_casts: bool = "disable-explicit-type-casting", "false", "Refuses a change of type that is not a widening.";
        add_before_partition: bool = "add-column-before-partition", "false", "Puts a new column before the first partition column, not last.";
        deletion_vectors_modifiable: bool = "deletion-vectors.modifiable", "false", "Lets a fully compacted table turn deletion vectors on or off.";
    }
    "Reading" {
        branch: String = "branch", "main", "The branch to read and write.";
        schema_id: Option<i64> = "forebay.schema-id", "", "Opens the table under this schema, so that a restarted job keeps the columns that it was planned with.";
        scan_mode: ScanMode = "scan.mode" | "log.scan", "default", "Where a scan or follower starts. By default the options below decide.";
        scan_snapshot: Option<i64> = "scan.snapshot-id", "", "The snapshot that a scan reads, or whose changes a follower starts with.";
        scan_tag: Option<String> = "scan.tag-name", "", "The tag that a scan reads.";
        scan_version: Option<String> = "scan.version", "", "A tag's name, a snapshot's id, or `watermark-N`.";
        scan_millis: Option<i64> = "scan.timestamp-millis" | "log.scan.timestamp-millis", "", "A scan reads the table as of this time. A follower starts with the changes from then on.";
        scan_timestamp: Option<String> = "scan.timestamp", "", "The same as a date and time, in the process's time zone.";
        scan_watermark: Option<i64> = "scan.watermark", "", "A scan reads the first snapshot whose watermark has reached this.";
        scan_file_creation: Option<i64> = "scan.file-creation-time-millis", "", "Starts with the files made at or after this time.";
        scan_creation: Option<i64> = "scan.creation-time-millis", "", "Starts at the first snapshot made from this time on, or with such files if no snapshot is older.";
        between: Option<String> = "incremental-between", "", "A scan reads the changes after one snapshot or tag, up to another: `3,5` or `monday,tuesday`.";
        between_times: Option<String> = "incremental-between-timestamp", "", "The same between two times, as milliseconds or as dates and times.";
        between_mode: IncrementalMode = "incremental-between-scan-mode", "auto", "Reads the new files, the changelog, or the difference of the two states. `auto` is the changelog if there is one.";
        between_tags_as_snapshots: bool = "incremental-between-tag-to-snapshot", "false", "Reads the snapshots between two tags, not the difference of their states.";
        bounded_watermark: Option<i64> = "scan.bounded.watermark", "", "Ends a follower at the first snapshot whose watermark is above this.";
        consumer: Option<String> = "consumer-id", "", "The name under which a follower's progress is stored. Expiry keeps what it has yet to read.";
        ignore_progress: bool = "consumer.ignore-progress", "false", "Starts by the scan options even if the consumer has stored progress.";
        follow_overwrites: bool = "streaming-read-overwrite", "false", "Gives followers of a primary-key table an overwrite's changes.";
        follow_append_overwrites: bool = "streaming-read-append-overwrite", "false", "Gives followers of an append table an overwrite's new rows.";
        follower_delay: Option<Duration> = "streaming.read.snapshot.delay", "", "How old a snapshot must be before a follower gives its changes.";
        discovery_interval: Duration = "continuous.discovery-interval", "10 s", "The longest pause between a waiting follower's polls. It is at most 20 ms on local disk, and 500 ms elsewhere.";
        split_size: Size = "source.split.target-size", "128 mb", "The size that a split is filled to.";
        open_file_cost: Size = "source.split.open-file-cost", "4 mb", "The least that a file counts for in a split.";
    }
}

/// How many snapshots or changelogs are kept, and for how long.
#[derive(Clone, Copy)]
pub struct Retention {
    pub min: i64,
    pub max: i64,
    pub time: Duration,
}

impl TableOptions {
    pub fn snapshot_retention(&self) -> Retention {
        Retention { min: self.retain_min, max: self.retain_max, time: self.retain_time }
    }

    pub fn changelog_retention(&self) -> Retention {
        let (min, max) = (self.changelog_min.unwrap_or(self.retain_min), self.changelog_max.unwrap_or(self.retain_max));
        Retention { min, max, time: self.changelog_time.unwrap_or(self.retain_time) }
    }

    /// Whether changelogs outlive their snapshots.
    pub fn keeps_changelogs(&self) -> bool {
        let Retention { min, max, time } = self.changelog_retention();
        min > self.retain_min || max > self.retain_max || time > self.retain_time
    }

    pub fn check_retention(&self) -> Result<()> {
        for (of, keep) in [("snapshot", self.snapshot_retention()), ("changelog", self.changelog_retention())] {
            let fits = (1..=keep.max).contains(&keep.min);
            ensure!(
                fits,
                Invalid,
                "option '{of}.num-retained.min' must be at least 1, and at most '{of}.num-retained.max'"
            );
        }
        Ok(())
    }

    /// The option `fields.COLUMN.NAME`.
    pub fn of_column<T: Value>(&self, column: &str, name: &str) -> Result<Option<T>> {
        get(&self.all, &format!("fields.{column}.{name}"))
    }

    /// Whether level 0 is merged with the stored rows as it moves up, so that an upper level holds finished values.
    pub fn uses_lookup(&self) -> bool {
        self.changelog_producer == ChangelogProducer::Lookup
            || self.merge_engine == MergeEngine::FirstRow
            || self.deletion_vectors
            || self.force_lookup
    }

    /// How many checkpoints lie between full compactions, if writers make any.
    pub fn full_compaction_period(&self) -> Option<i64> {
        let implied = (self.changelog_producer == ChangelogProducer::FullCompaction).then_some(1);
        self.full_compaction_commits.or(implied).map(|period| period.max(1))
    }

    pub fn top_level(&self) -> i32 {
        i32::try_from(self.levels.unwrap_or(self.compaction_trigger.saturating_add(1))).unwrap_or(i32::MAX) - 1
    }

    pub fn file_size(&self, keyed: bool) -> usize {
        self.target_file_size.map_or(if keyed { 128 << 20 } else { 256 << 20 }, |size| size.0)
    }
}
