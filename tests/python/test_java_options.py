"""Options beside Java: the tables that it refuses, automatic tags, changelog retention, and where reads start."""

import datetime
import json
import time
from contextlib import closing

import pytest

from forebay import Code, Error
from support import layout
from support.host import APPEND, KEYED, LOOKUP, VECTORS, fails, prepare
from support.peers import JavaError, drained, insert, keep_last
from support.tables import Location, Spec, assert_same, inserts

NEWEST = pytest.mark.parametrize("java", ["2.1"], indirect=True)
HOUR = 3_600_000

PARTIAL, AGGREGATION = "merge-engine=partial-update", "merge-engine=aggregation"
MIXES = f"""
bucket=0
bucket=-3
bucket=2
bucket-key=k
bucket=2 bucket-key=k
bucket=2 bucket-key=v
bucket=2 bucket-key=r
bucket=2 bucket-key=none
changelog-producer=input
changelog-producer=sometimes
changelog-producer=lookup streaming-read-overwrite=true
changelog-producer=lookup full-compaction.delta-commits=2
changelog-producer=full-compaction deletion-vectors.enabled=true
changelog-producer=input deletion-vectors.enabled=true
streaming-read-overwrite=true
full-compaction.delta-commits=2
snapshot.num-retained.min=0
snapshot.num-retained.max=9
changelog.num-retained.min=0
changelog.num-retained.max=9
changelog.num-retained.max=20
target-file-row-num=0
scan.mode=from-snapshot
scan.mode=from-timestamp
scan.mode=latest
scan.mode=latest scan.snapshot-id=1
scan.snapshot-id=1 scan.timestamp-millis=1
sequence.field=v
sequence.field=none
sequence.field=v,v
rowkind.field=s
rowkind.field=none
record-level.time-field=none
record-level.time-field=s
record-level.time-field=v record-level.expire-time=1d
fields.none.stats-mode=none
fields.r.x.aggregate-function=sum
file-index.bloom-filter.columns=v
file-index.bloom-filter.columns=none
manifest-sort.enabled=true
table-read.sequence-number.enabled=true
clustering.incremental=true clustering.columns=v
merge-engine=first-row changelog-producer=input
merge-engine=first-row changelog-producer=lookup
merge-engine=first-row deletion-vectors.enabled=true
merge-engine=first-row sequence.field=v
{AGGREGATION} fields.v.aggregate-function=sum
{AGGREGATION} fields.v.aggregate-function=median
{AGGREGATION} fields.v.aggregate-function=sum sequence.field=v
{PARTIAL} fields.v.aggregate-function=sum
{PARTIAL} fields.v.aggregate-function=last_non_null_value
{PARTIAL} fields.v.sequence-group=s
{PARTIAL} fields.v.sequence-group=k
{PARTIAL} fields.v.sequence-group=none
{PARTIAL} fields.v.sequence-group=r fields.s.sequence-group=r
{PARTIAL} fields.v.sequence-group=s partial-update.remove-record-on-delete=true
{PARTIAL} fields.v.sequence-group=s partial-update.remove-record-on-sequence-group=s
{PARTIAL} fields.v.sequence-group=s partial-update.remove-record-on-sequence-group=v ignore-delete=true
{PARTIAL} partial-update.remove-record-on-delete=true ignore-delete=true
"""


@NEWEST
@pytest.mark.parametrize("key", ["k", ""], ids=["keyed", "append"])
def test_we_create_the_tables_that_java_does_and_no_others(key, java, ours, tmp_path):
    def creates(peer, table):
        try:
            peer.create(table)
        except (Error, JavaError):
            return False
        return True

    differing = []
    for number, mix in enumerate(MIXES.strip().splitlines()):
        spec = Spec("k INT, v INT, s STRING, r ROW<x INT>", key, options=dict(pair.split("=") for pair in mix.split()))
        made = {peer.name: creates(peer, Location(tmp_path, spec, f"{peer.name[0]}{number}")) for peer in (ours, java)}
        differing += [(mix, made)] * (len(set(made.values())) - 1)
    assert not differing, str(differing)


def store_option(table, key, value):
    path = table.path / "schema" / "schema-0"
    schema = json.loads(path.read_text())
    path.write_text(json.dumps(schema | {"options": schema["options"] | {key: value}}))


@pytest.mark.parametrize(
    ("key", "value", "readable"),
    [
        ("data-evolution.enabled", "true", False),
        ("bucket", "-2", False),
        ("type", "format-table", False),
        ("file.format", "lance", False),
        ("blob-field", "v", False),
        ("primary-key.nullable", "true", False),
        ("scan.fallback-branch", "b", False),
        ("fields.v.map.storage-layout", "shared-shredding", False),
        ("fields.v.default-value", "1", False),
        ("row-tracking.enabled", "true", True),
        ("bucket-function.type", "mod", True),
        ("metadata.iceberg.storage", "hadoop-catalog", True),
        ("tag.callbacks", "com.example.Notify", True),
        ("partition.idle-time-to-done", "1 h", True),
    ],
)
def test_a_feature_that_we_lack_is_refused_by_name(key, value, readable, ours, create):
    table = create(KEYED)
    insert(ours, table, [[1, 1]])
    store_option(table, key, value)
    files = layout.all_files(table)
    for refused in (
        lambda: create(KEYED.with_options({key: value}), "new"),
        lambda: insert(ours, table, [[2, 2]]),
        lambda: ours.compact(table),
        lambda: ours.truncate(table),
        lambda: ours.expire(table, keep_last(1)),
        lambda: ours.open(table).remove_orphans(),
        *([] if readable else [lambda: ours.scan(table)]),
    ):
        with fails(Code.UNSUPPORTED, key):
            refused()
    assert layout.all_files(table) == files
    assert not readable or ours.scan(table) == [[1, 1]]


@pytest.mark.parametrize(("key", "value"), [("merge-engine", "first-row"), ("bucket-key", "v"), *VECTORS.items()])
def test_an_option_that_stored_rows_rely_on_cannot_be_overridden(key, value, ours, create):
    table = create(KEYED)
    for override in (
        ours.open(table).compact,
        lambda more: ours.open(table, more),
        lambda more: ours.open(table).writer("u", more),
    ):
        with fails(Code.INVALID, key):
            override({key: value})


def commit_at(peer, table, *watermarks):
    with closing(peer.open_job(table)) as job:
        for watermark in watermarks:
            job.write(inserts([[watermark // HOUR, 0]]))
            job.commit(watermark=watermark)


@NEWEST
@pytest.mark.parametrize(
    "options",
    [
        {"sink.watermark-time-zone": "Asia/Shanghai", "tag.period-formatter": "without_dashes"},
        {"tag.creation-period": "hourly", "tag.creation-delay": "20 min", "tag.num-retained-max": 3},
        {"tag.creation-period": "hourly", "tag.period-formatter": "without_dashes_and_spaces"},
        {"tag.creation-period": "two-hours", "tag.automatic-completion": True, "tag.create-success-file": True},
        {"tag.creation-period-duration": "90 min"},
    ],
    ids=str,
)
def test_watermarks_make_the_tags_that_they_do_in_java(options, java, ours, tmp_path):
    spec = APPEND.with_options(
        {"tag.automatic-creation": "watermark", "compaction.min.file-num": 99, **keep_last(2), **options}
    )
    start = 1_704_672_000_000
    jobs = [
        [start + int(hours * HOUR) for hours in job] for job in ([0.5, 1.1, 1.5, 2.4], [7, 7.5, 17], [17.2, 25, 49])
    ]
    made = []
    for name, peers in (("java", [java] * 3), ("ours", [ours] * 3), ("turns", [ours, java, ours])):
        table = Location(tmp_path, spec, name)
        peers[0].create(table)
        for peer, watermarks in zip(peers, jobs, strict=True):
            commit_at(peer, table, *watermarks)
        tags = layout.tags(table)
        made.append((tags, sorted(path.name for path in table.path.glob("tag/*/*"))))
        assert all(len(ours.scan(table, {"scan.tag-name": tag})) == snapshot for tag, snapshot in tags.items())
        assert ours.open(table).tags() == sorted(tags)
    assert made[0] == made[1] == made[2]
    assert len(made[0][0]) >= 3


def test_the_clock_gets_its_tag_from_a_checkpoint_with_no_rows(ours, create):
    # The zone makes it noon, so that no day ends during the test.
    zone = datetime.timezone(datetime.timedelta(hours=12 - datetime.datetime.now(datetime.UTC).hour))
    now = datetime.datetime.now(zone)
    table = create(
        KEYED.with_options(
            {"tag.automatic-creation": "process-time", "sink.process-time-zone": f"GMT{now.isoformat()[-6:]}"}
        )
    )
    committer = ours.open(table).committer("u")
    assert [committer.commit(n, []).applied for n in range(2)] == [True, False]
    insert(ours, table, [[1, 1]])
    assert layout.tags(table) == {str(now.date() - datetime.timedelta(1)): 1}


def test_a_batch_job_replaces_the_tag_of_the_one_before(ours, create):
    table = create(KEYED.with_options({"tag.automatic-creation": "batch", "tag.batch.customized-name": "daily"}))
    for n in (1, 2):
        handle = ours.open(table)
        handle.committer(f"job{n}").commit(2**63 - 1, [prepare(handle.writer(f"job{n}"), table, 0, [[n, n]])])
        assert layout.tags(table) == {"daily": n}


@pytest.mark.parametrize("producer", ["none", "input"])
def test_changelogs_outlive_their_snapshots_under_either_engine(producer, java, ours, create):
    retention = {**keep_last(2), "changelog.num-retained.min": 8, "changelog.num-retained.max": 8}
    table = create(KEYED.with_options({"changelog-producer": producer, **retention}))
    written = {}
    for n, peer in enumerate([ours, ours, java, ours, java, java, ours, ours, ours, ours]):
        insert(peer, table, [[1, n], [n + 2, n]])
        written[layout.snapshot_ids(table)[-1]] = inserts([[1, n], [n + 2, n]])
        peer.compact(table)
        if n == 1:
            ours.open(table).create_tag("early")
        if n % 3 == 0:
            orphans = ours.open(table).remove_orphans({"older-than": "0 ms"})
            assert n > 1 or orphans == []
        latest = layout.snapshot_ids(table)[-1]
        expected = [(id_, changes) for id_, changes in written.items() if id_ > latest - 8]
        assert layout.snapshot_ids(table) == [latest - 1, latest]
        for reader in (ours, java):
            assert reader.follow(table, {"scan.snapshot-id": max(latest - 7, 1)}).drain() == expected
        assert ours.follow(table, {"scan.timestamp-millis": 0}).drain() == expected
    assert ours.open(table).remove_orphans({"older-than": "0 ms"}) == []
    assert len(list(table.path.glob("changelog/changelog-*"))) == 6

    ours.rollback(table, "early")
    assert_same(java.scan(table), [[1, 1], [2, 0], [3, 1]])
    layout.assert_no_stray_files(table)


def test_a_replay_is_recognised_while_only_a_changelog_holds_its_file(ours, create):
    table = create(KEYED.with_options({**keep_last(1), "changelog.num-retained.max": 50}))
    message = prepare(ours.open(table).writer("u"), table, 1, [[1, 1]])
    ours.open(table).committer("u").commit(1, [message])
    ours.truncate(table)
    insert(ours, table, [[2, 2]])
    assert not ours.open(table).committer("u").commit(1, [message]).applied
    assert ours.scan(table) == [[2, 2]]


@NEWEST
@pytest.mark.parametrize("options", [{}, LOOKUP, VECTORS, {"changelog-producer": "input"}], ids=str)
def test_scans_and_followers_start_where_javas_do(options, java, ours, create):
    table = create(KEYED.with_options(options))
    for n, peer in enumerate([ours, java, ours, java]):
        with closing(peer.open_job(table)) as job:
            job.write(inserts([[0, n], [n + 1, n]]))
            job.commit(watermark=100 * n)
        if n == 1:
            peer.compact(table)
        time.sleep(0.005)
    ours.create_tag(table, "tag", 2)
    middle = layout.snapshots(table)[2]["timeMillis"]
    text = datetime.datetime.fromtimestamp(middle / 1000, datetime.UTC).strftime("%Y-%m-%d %H:%M:%S.%f")[:-3]
    starts = [
        *({"scan.mode": mode} for mode in ("default", "latest-full", "latest", "compacted-full")),
        *({"scan.mode": mode, "scan.snapshot-id": 3} for mode in ("from-snapshot", "from-snapshot-full")),
        *({"scan.timestamp-millis": middle + shift} for shift in (-1, 0, 1)),
        {"scan.file-creation-time-millis": middle + 1},
        {"scan.creation-time-millis": middle + 1},
        *[{"scan.timestamp": text}] * (time.timezone == 0),
    ]
    points = [{"scan.tag-name": "tag"}, {"scan.version": "tag"}, {"scan.version": 3}, {"scan.watermark": 150}]
    for start in starts + points:
        assert_same(ours.scan(table, start), java.scan(table, start), f"scan {start}")

    feeds = [(start, ours.follow(table, start), java.follow(table, start)) for start in starts]
    for _ in range(2):
        for start, our_feed, java_feed in feeds:
            assert_same(drained(our_feed), drained(java_feed), f"follower {start}")
        insert(ours, table, [[0, 9]])


def test_a_consumer_moves_between_the_engines_and_holds_back_both(java, ours, create):
    table, consumer = create(APPEND), {"consumer-id": "c", "consumer.expiration-time": "1 d"}
    for n, (reader, other) in enumerate([(ours, java), (java, ours), (ours, java)]):
        insert(ours, table, [[n, 0]], [[n, 1]])
        if n > 0:
            other.expire(table, keep_last(1))
        feed = reader.follow(table, consumer)
        assert_same(drained(feed), inserts([[n, 0], [n, 1]]))
        feed.acknowledge()


def test_a_follower_can_wait_for_snapshots_to_age_and_end_at_a_watermark(ours, create):
    table = create(APPEND)
    commit_at(ours, table, HOUR, 2 * HOUR, 3 * HOUR)
    assert drained(ours.follow(table, {"scan.snapshot-id": 1, "streaming.read.snapshot.delay": "1 h"})) == []
    bounded = {"scan.snapshot-id": 1, "scan.bounded.watermark": 2 * HOUR, "streaming.read.snapshot.delay": "0 s"}
    follower = ours.open(table, bounded).scan().follow()
    assert [follower.next()[0] for _ in range(3)] == [1, 2, -1]


@NEWEST
@pytest.mark.parametrize("type_", ["DATE", "TIME(3)", "TIMESTAMP(0)", "TIMESTAMP(3)", "TIMESTAMP(6)", "DECIMAL(5, 2)"])
def test_partitions_named_by_their_sql_text_are_shared(type_, java, ours, create):
    options = {"partition.legacy-name": False, "partition.default-name": "none"}
    table = create(Spec(f"p {type_}, v INT", "", "p", options))
    values = ["0.00", "-1.50"] if "DECIMAL" in type_ else [0, 10**9 if "STAMP" in type_ else 1500]
    rows = [[value, 1] for value in [*values, None]]
    insert(ours, table, rows)
    names = layout.partition_directories(table)
    insert(java, table, rows)
    assert layout.partition_directories(table) == names
    assert "p=none" in names
    for peer in (ours, java):
        assert_same(peer.scan(table), rows * 2)
