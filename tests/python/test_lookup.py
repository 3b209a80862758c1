"""Key lookup and row counts, which must agree with a scan."""

from contextlib import closing

import pyarrow as pa
import pytest

import forebay
from forebay import Code
from support.history import Case, Generator, seeded
from support.host import APPEND, KEYED, LOOKUP, fails
from support.peers import ForebayPeer, commit, insert
from support.steps import Driver
from support.tables import Location, Spec, assert_same

COLUMNS = "v STRING, dt STRING, k BIGINT, n INT, s STRING, tags ARRAY<INT>"
DAYS = {"dt": ["a", "b"], "n": [1, 2, None]}
SUM = {"merge-engine": "aggregation", "fields.n.aggregate-function": "sum"}


def keyed(name, options, key="k", partition="", script="WWwwCWwOWWcEW", **case):
    return Case(name, Spec(COLUMNS, key, partition, options), script, domains=DAYS, **case)


CASES = [
    keyed("fixed", {"bucket": 3}),
    keyed("bucket-key", {"bucket": 3, "bucket-key": "s"}, key="s,k"),
    keyed("dynamic-partitioned", {"dynamic-bucket.target-row-num": 8, **LOOKUP}, key="dt,k", partition="dt"),
    keyed("cross-partition", {}, partition="dt", script="WWWCWEW"),
    keyed("deletion-vectors", {"bucket": 2, "deletion-vectors.enabled": True}),
    keyed("sequence-field", {"bucket": 1, "sequence.field": "n"}),
    keyed("partial-update", {"bucket": 1, "merge-engine": "partial-update"}, kinds=["+I"]),
    keyed("aggregation-lookup", {"bucket": 1, **SUM, **LOOKUP}, kinds=["+I"]),
    keyed("first-row", {"bucket": 1, "merge-engine": "first-row"}, kinds=["+I"]),
]


def found(lookup, spec, rows):
    """For each row found, the index of its key and the row."""
    table = lookup.find(spec.batch(rows)).read_all()
    values = spec.rows(table.drop_columns("_KEY_INDEX").to_batches())
    return list(zip(table["_KEY_INDEX"].to_pylist(), values, strict=True))


@pytest.mark.parametrize("java", ["2.1"], indirect=True)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_lookups_and_counts_follow_a_history_as_java_scans_it(case, java, ours, tmp_path):
    spec, table = case.spec, Location(tmp_path, case.spec)
    generator = Generator(case, seeded(case.name))
    ours.create(table)
    handle = ours.open(table)
    lookup, filtered = handle.scan().lookup(), handle.scan().where("n = 1").lookup()
    with closing(Driver(table, [ours, java])) as driver:
        for step in generator.steps():
            driver.perform(step)
            stored = {spec.key(row): row for row in java.scan(table)}
            asked = [generator.row() for _ in range(60)]
            expected = [(i, stored[spec.key(row)]) for i, row in enumerate(asked) if spec.key(row) in stored]
            assert found(lookup, spec, asked) == expected
            assert found(filtered, spec, asked) == [(i, row) for i, row in expected if row[3] == 1]
            assert handle.scan().count() == len(stored)
            assert handle.scan().where("n = 1").count() == sum(row[3] == 1 for row in stored.values())


def test_files_are_read_by_pages_and_then_kept_outside_a_small_budget(create):
    table = create(Spec("k INT, v STRING", "k", options={"bucket": 1, "parquet.page.row.count.limit": 100}))
    insert(
        ForebayPeer(), table, *([[k, f"{k * 7919 % 100_003}-{run}"] for k in range(0, 40_000, run)] for run in (1, 3))
    )
    lookup = ForebayPeer(forebay.Engine.new({"memory": "1 mb"})).open(table).scan().lookup()
    for keys in ([5], [6, 40_001], range(39_000, 0, -7), [9]):
        expected = [[k, f"{k * 7919 % 100_003}-{1 if k % 3 else 3}"] for k in keys if k < 40_000]
        assert [row for _, row in found(lookup, table.spec, [[k, None] for k in keys])] == expected


def test_a_key_that_is_too_long_finds_nothing(ours, create):
    insert(ours, table := create(Spec("k VARCHAR(2), v INT", "k")), [["ab", 1]])
    rows = ours.open(table).scan().lookup().find(pa.record_batch({"k": ["abc", "ab"]})).read_all()
    assert rows.to_pylist() == [{"k": "ab", "v": 1, "_KEY_INDEX": 1}]


def test_null_and_absent_keys_find_nothing_and_bad_ones_are_refused(ours, create):
    table = create(KEYED)
    lookup = ours.open(table).scan().select(["v"]).lookup()
    assert lookup.find(pa.record_batch({"k": [0]})).read_all().num_rows == 0
    insert(ours, table, [[0, 10]])
    assert lookup.find(pa.record_batch({"k": [None, 7, 0]})).read_all().to_pylist() == [{"v": 10, "_KEY_INDEX": 2}]
    assert lookup.find(pa.record_batch({"k": pa.array([], pa.int32())})).read_all().num_rows == 0
    with fails(Code.INVALID, "'k'"):
        lookup.find(pa.record_batch({"v": [0]}))
    with fails(Code.INVALID, "'k'"):
        lookup.find(pa.record_batch({"k": ["0"]}))
    with fails(Code.INVALID, "primary key"):
        ours.open(create(APPEND, "other")).scan().lookup()


def test_a_lookup_may_be_tied_to_a_snapshot_or_allowed_to_lag(ours, create):
    table = create(KEYED)
    insert(ours, table, [[1, 10]])
    pinned = ours.open(table, {"scan.snapshot-id": 1}).scan().lookup()
    lagging, current = (ours.open(table).scan().lookup(options) for options in ({"max-staleness": "1 h"}, None))
    for value, expected in ((10, [10, 10, 10]), (20, [10, 10, 20])):
        insert(ours, table, [[1, value]])
        assert [found(each, table.spec, [[1, 0]])[0][1][1] for each in (pinned, lagging, current)] == expected
    ours.open(table).rollback(1)
    insert(ours, table, [[1, 30]], [[2, 0]])
    assert found(current, table.spec, [[1, 0]]) == [(0, [1, 30])]


@pytest.mark.parametrize("wide", [False, True])
def test_counts_come_from_metadata_where_it_is_exact(ours, create, wide):
    options = {"deletion-vectors.enabled": True, "deletion-vectors.bitmap64": wide}
    keyed, plain = create(KEYED.with_options(options)), create(Spec("k INT, v INT", partition="v"), "plain")
    for table in keyed, plain:
        insert(ours, table, [[k, k % 2] for k in range(1000)])
    commit(ours, keyed, [("+U", [1, 1]), ("+U", [2, 1])])
    assert_same([ours.open(keyed).scan().limit(7).count()], [7])
    for table in keyed, plain:
        for path in table.path.rglob("*.parquet"):
            path.unlink()
        assert ours.open(table).scan().count() == 1000
    assert ours.open(plain).scan().where("v = 1").count() == 500
    with fails(Code.NOT_FOUND, ".parquet"):
        ours.open(plain).scan().where("k = 1").count()
