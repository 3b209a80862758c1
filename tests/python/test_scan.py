"""Filters, projection, counts and limits."""

import math
from contextlib import closing

import pytest

from support import history, layout
from support.conditions import Conditions
from support.datatypes import zoned
from support.history import Case, Generator
from support.host import KEYED, LOOKUP
from support.models import default_model
from support.peers import ForebayPeer, commit, insert
from support.steps import Driver
from support.tables import Location, Spec, assert_same, inserts

COLUMNS = (
    "p STRING, k INT, s STRING, b BOOLEAN, n TINYINT, f FLOAT, x DOUBLE, m DECIMAL(5, 2), w DECIMAL(38, 10), "
    f"y BYTES, d DATE, t TIME(3), ts TIMESTAMP(3), ns TIMESTAMP(9), z {zoned(6)}"
)
FINITE = [None, -1e30, -1.5, 0.0, 0.25, 7.0]
DOMAINS = {"f": [None, -1.5, 0.0, 0.25, 7.0], "x": FINITE, "p": ["a", "b/c", ""]}
SMALL_PAGES = {"parquet.page.row.count.limit": 4, "file.block-size": "1 kb"}
TABLES = {
    "overlapping-runs": Spec(COLUMNS, "p,k", "p", {"bucket": 2, "write-only": True, **SMALL_PAGES}),
    "composite-key": Spec(COLUMNS, "s,k", options={"bucket": 3, "bucket-key": "k", **SMALL_PAGES}),
    "dynamic-lookup": Spec(COLUMNS, "k", options={"dynamic-bucket.target-row-num": 30, **LOOKUP}),
    "append": Spec(COLUMNS, partition="p", options=SMALL_PAGES),
    "append-bucketed": Spec(COLUMNS, options={"bucket": 3, "bucket-key": "n", "metadata.stats-mode": "truncate(2)"}),
    "no-statistics": Spec(COLUMNS, options={"metadata.stats-mode": "none"}),
}


@pytest.fixture(scope="module", params=TABLES)
def filled(request, tmp_path_factory):
    return fill(request.param, tmp_path_factory.mktemp("scan"))


def fill(name, warehouse):
    """A table of many files, and its rows."""
    spec, ours = TABLES[name], ForebayPeer()
    table = Location(warehouse, spec)
    ours.create(table)
    domains = DOMAINS if spec.primary_key else {**DOMAINS, "p": [*DOMAINS["p"], None]}
    case = Case(name, spec, "WWWCWWW" if spec.primary_key else "WWWWWW", keys=120, domains=domains)
    model = default_model(table)
    with closing(Driver(table, [ours])) as driver:
        for step in Generator(case, history.seeded(case.name)).steps():
            driver.perform(step)
            model.apply(step)
    return table, model.rows()


def count(stream):
    assert stream.schema.names == []
    return sum(batch.num_rows for batch in stream)


def test_random_filters_keep_exactly_the_rows_that_sql_would(filled, ours):
    table, rows = filled
    spec, handle, rng = table.spec, ours.open(table), history.seeded("filters")
    conditions = Conditions(spec, rows, rng)
    for _ in range(100):
        condition = conditions.random()
        names = rng.sample(spec.names, 3)
        expected = [spec.project(row, names) for row in rows if condition.holds(row)]
        assert_same(spec.rows(handle.scan().select(names).where(condition.sql).read()), expected, condition.sql)
        typed = handle.scan().filter(condition.filter).select(names)
        assert_same(spec.rows(typed.read()), expected, f"typed {condition.sql}")
        assert count(typed.select([]).read()) == len(expected), condition.sql


def test_conditions_add_up(filled, ours):
    table, rows = filled
    conditions = Conditions(table.spec, rows, history.seeded("sums"))
    for _ in range(10):
        a, b, c = (conditions.random() for _ in range(3))
        scan = ours.open(table).scan().where(a.sql).filter(b.filter).where(c.sql)
        assert_same(table.spec.rows(scan.read()), [row for row in rows if all(x.holds(row) for x in (a, b, c))])


def test_columns_come_in_the_order_selected(filled, ours):
    table, rows = filled
    for names in (["p"], ["k"], ["z", "k", "p"], table.spec.names[::-1]):
        stream = ours.open(table).scan().select(names).read()
        assert stream.schema.names == names
        assert_same(table.spec.rows(stream), [table.spec.project(row, names) for row in rows])


def test_no_columns_give_the_number_of_live_rows(filled, ours):
    table, rows = filled
    assert count(ours.open(table).scan().select([]).read()) == len(rows)


@pytest.mark.parametrize("limit", [0, 1, 7, 2**64 - 1])
def test_a_limit_counts_rows_that_are_live_and_pass_the_filter(limit, filled, ours):
    table, rows = filled
    handle = ours.open(table)
    for scan, candidates in ((handle.scan(), rows), (handle.scan().where("b"), [row for row in rows if row[3]])):
        found = table.spec.rows(scan.limit(limit).read())
        assert len(found) == count(scan.select([]).read()) == min(limit, len(candidates))
        assert all(found.count(row) <= candidates.count(row) for row in found)


def test_an_empty_table_gives_its_schema_and_no_rows(ours, create):
    result = ours.open(create(KEYED)).scan().read_all()
    assert (result.schema.names, result.num_rows) == (["k", "v"], 0)


def test_the_snapshot_is_chosen_when_a_read_starts(ours, create):
    table = create(KEYED)
    scan = ours.open(table).scan()
    insert(ours, table, [[1, 10]])
    started = scan.read()
    insert(ours, table, [[1, 11]])
    assert KEYED.rows(started) == ours.scan(table, {"scan.snapshot-id": 1}) == [[1, 10]]
    assert KEYED.rows(scan.read()) == [[1, 11]]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("n < 1000", [-128, 0, 1, 127]),
        ("n = 256", []),
        ("n > 0.5", [1, 127]),
        ("n <> 0.5", [-128, 0, 1, 127]),
        ("n >= -128.5 and n < 1e0", [-128, 0]),
        ("n NOT IN (0, NULL)", []),
        ("x = 0", [-128, 0]),
        ("x < 0", []),
        ("x > 1e308", [1, 127]),
    ],
)
def test_constants_are_compared_exactly(sql, expected, ours, create):
    """The two zeros are equal, and NaN is above every number."""
    table = create(Spec("n TINYINT, x DOUBLE"))
    insert(ours, table, [[-128, -0.0]], [[0, 0.0]], [[1, math.inf]], [[127, math.nan]], [[None, None]])
    assert_same(table.spec.rows(ours.open(table).scan().where(sql).select(["n"]).read()), [[n] for n in expected])


def test_tiny_splits_do_not_return_old_versions(ours, create):
    table = create(KEYED.with_options({"num-sorted-run.compaction-trigger": 3, "num-levels": 6}))
    tiny = {"source.split.target-size": "1 b", "source.split.open-file-cost": "1 b"}
    padding = [[k, k * 7919 % 10007] for k in range(2, 5000)]
    insert(ours, table, [[1, 0], *padding])
    ours.compact(table)
    most_levels = 0
    with closing(ours.open_job(table)) as job:
        for value in range(10, 70, 10):
            job.write(inserts([[1, value]]))
            job.commit(wait_compaction=True)
            assert_same(ours.scan(table, tiny), [[1, value], *padding])
            levels = {entry["_FILE"]["_LEVEL"] for entry in layout.live_entries(table)}
            most_levels = max(most_levels, len(levels - {0}))
    assert most_levels >= 2, "the key never lay on two levels above 0"


@pytest.mark.parametrize("compacted", [False, True], ids=["level-0", "upper-level"])
def test_a_value_filter_does_not_revive_an_old_row(compacted, ours, create):
    table = create(
        KEYED.with_options({"write-only": True, "parquet.page.row.count.limit": 100, "file.block-size": "4 kb"})
    )
    insert(ours, table, [[k, k * 10] for k in range(5000)])
    if compacted:
        ours.compact(table)
    commit(ours, table, [("+U", [1, 11]), ("+U", [2500, None]), ("-D", [4999, 0])])
    for old in (10, 25000, 49990):
        assert ours.scan(table, where=[("v", "=", old)]) == []
    assert ours.scan(table, where=[("v", "=", 11)]) == [[1, 11]]
    assert ours.scan(table, where=[("v", "IS NULL", None)]) == [[2500, None]]
    assert ours.scan(table, where=[("v", ">", 49970)]) == [[4998, 49980]]
    assert ours.scan(table, where=[("k", "=", 2500), ("v", "IS NOT NULL", None)]) == []


def test_a_plan_leaves_out_partitions_buckets_and_files(ours, create):
    table = create(Spec("p INT, k INT, v INT", "p,k", "p", {"bucket": 4, "write-only": True}))
    insert(ours, table, *([[p, k, 0] for p in range(3) for k in range(start, start + 50)] for start in (0, 50)))

    def files(sql):
        return sum(split.file_count for split in ours.open(table).scan().where(sql).plan().splits())

    assert files("v = 0") == 24
    assert files("p = 1") == 8
    assert files("p = 1 AND k >= 50") == 4
    assert files("p = 1 AND k = 25") == 1
    assert files("p > 2") == 0
