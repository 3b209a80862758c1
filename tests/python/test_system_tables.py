"""System tables and incremental reads, against Java Paimon's on the same table."""

import json
import time
from contextlib import closing
from dataclasses import replace

import pytest

from forebay import Change, Code
from support import layout
from support.history import Case, Generator, seeded
from support.host import APPEND, KEYED, LOOKUP, fails
from support.peers import commit, insert, keep_last
from support.steps import Driver
from support.tables import RETRACTIONS, Location, Spec, assert_same

pytestmark = pytest.mark.parametrize("java", ["2.1"], indirect=True)

COLUMNS = "v STRING, dt DATE, k BIGINT, n INT, at TIMESTAMP(3), price DECIMAL(9,2)"
DOMAINS = {"dt": [19000, 19001], "n": [1, 2, None], "v": ["a", "b", None], "at": [0, 10**15], "price": ["1.50", None]}
VECTORS = {"deletion-vectors.enabled": True}


def case(name, options, key="dt,k", script="WWwCwWW", **more):
    return Case(
        name, Spec(COLUMNS, key, "dt", options), script, domains=DOMAINS, keys=12, rows_per_checkpoint=12, **more
    )


def build(case, actors, tmp_path):
    table = Location(tmp_path, case.spec)
    actors[0].create(table)
    with closing(Driver(table, actors)) as driver:
        for step in Generator(case, seeded(case.name)).steps():
            driver.perform(step)
    return table


def system(ours, table, name):
    """The system table's location, with the columns that Forebay declares for it."""
    named = replace(table, name=f"{table.name}${name}")
    columns = ", ".join(f"{f.name} {f.metadata[b'paimon.type'].decode()}" for f in ours.open(named).schema())
    return replace(named, spec=Spec(columns))


def comparable(name, spec, rows):
    """JSON is parsed, and a branch's time is the file system's."""
    loose = {"schemas": {"fields": json.loads, "options": json.loads}, "branches": {"create_time": bool}}.get(name, {})
    convert = [loose.get(column, lambda value: value) for column in spec.names]
    return [json.dumps([f(value) for f, value in zip(convert, row, strict=True)], sort_keys=True) for row in rows]


@pytest.mark.parametrize(
    "case", [case("keyed", {"bucket": 2, **VECTORS, **LOOKUP}), case("append", {}, key="")], ids=["keyed", "append"]
)
def test_system_tables_equal_javas(case, java, ours, tmp_path):
    table = build(case, [ours, java], tmp_path)
    ours.catalog(table).alter_table("db", "t", Change("add_column", "extra", "INT"), Change("option", "a", "b"))
    handle = ours.open(table)
    handle.create_tag("first", {"snapshot": 1})
    handle.create_tag("kept", {"time-retained": "1530 min"})
    handle.create_branch("side", {"tag": "first"})
    handle.reset_consumer("reader", 2)
    names = "snapshots schemas options files partitions tags branches consumers audit_log"
    for name in [*names.split(), "branch_side$snapshots"]:
        view = system(ours, table, name)
        assert view.spec.names == java.call("columns", view)
        rows = ours.scan(view)
        assert rows, name
        assert_same(comparable(name, view.spec, rows), comparable(name, view.spec, java.scan(view)), name)
    files = system(ours, table, "files")
    assert_same(ours.scan(files, {"scan.snapshot-id": 2}), java.scan(files, {"scan.snapshot-id": 2}))


def test_a_system_table_is_scanned_like_any_other_and_cannot_be_changed(java, ours, create):
    table = create(KEYED)
    assert ours.scan(system(ours, table, "files")) == []
    insert(java, table, [[1, 1]], [[2, 2], [3, 3]], [[4, 4]])
    handle = ours.open(system(ours, table, "SNAPSHOTS"))
    scan = handle.scan().select(["delta_record_count"]).where("snapshot_id > 1").limit(1)
    assert scan.read_all().to_pylist() == [{"delta_record_count": 2}]
    assert scan.read_splits([split.data for split in scan.plan().splits()]).read_all() == scan.read_all()
    assert handle.scan().count() == 3
    for change in (handle.truncate, handle.compact, handle.scan().follow, lambda: handle.writer("u")):
        with fails(Code.INVALID, "system table"):
            change()
    with fails(Code.UNSUPPORTED, "'snapshot'", "'snapshots'"):
        ours.catalog(table).table("db", "t$snapshot")
    ours.catalog(table).drop_table("db", "t$files", if_exists=True)
    assert len(ours.scan(table)) == 4


def test_the_audit_log_is_filtered_and_followed(java, ours, create):
    table = create(KEYED)
    log = system(ours, table, "audit_log")
    feeds = [peer.follow(log, {"scan.snapshot-id": 1}) for peer in (ours, java)]
    commit(ours, table, [("+I", [1, 1]), ("+I", [2, 2])], [("-D", [1, 1]), ("+U", [2, 3])])
    assert feeds[0].drain() == feeds[1].drain() != []
    scan = ours.open(log).scan().select(["v"]).where("(rowkind = '-D' OR v = 9) AND k < 5")
    assert scan.read_all().to_pylist() == [{"v": 1}]


BETWEEN = [
    case("none", {"bucket": 2}),
    case("lookup", {"bucket": 1, **LOOKUP}, script="WWwOwW"),
    case("input", {"bucket": 1, "changelog-producer": "input"}),
    case("deletion-vectors", {"bucket": 1, **VECTORS}),
    case("append", {}, key="", script="WWwOwW"),
]


@pytest.mark.parametrize("case", BETWEEN, ids=lambda case: case.name)
def test_changes_between_snapshots_equal_javas(case, java, ours, tmp_path):
    table = build(case, [ours, java], tmp_path)
    log, last = system(ours, table, "audit_log"), layout.snapshot_ids(table)[-1]
    for start, end in ((0, last), (1, 2), (2, last - 1), (3, 3)):
        for mode in ("auto", "delta"):
            options = {"incremental-between": f"{start},{end}", "incremental-between-scan-mode": mode}
            changes = java.scan(log, options)
            assert_same(ours.scan(log, options), changes, f"changes for {options}")
            assert_same(ours.scan(table, options), [row[1:] for row in changes if row[0] not in RETRACTIONS])


DIFFERENT = [
    case("deduplicate", {"bucket": 2}),
    case("deletion-vectors", {"bucket": 1, **VECTORS}),
    case("partial-update", {"bucket": 1, "merge-engine": "partial-update"}, kinds=["+I"]),
    case("overwritten", {"bucket": 1}, script="WwOWC"),
]


@pytest.mark.parametrize("case", DIFFERENT, ids=lambda case: case.name)
def test_the_difference_of_two_tags_leads_from_one_state_to_the_other(case, java, ours, tmp_path):
    table = build(case, [ours, java], tmp_path)
    log, ids = system(ours, table, "audit_log"), layout.snapshot_ids(table)
    for id_ in ids:
        ours.open(table).create_tag(f"s{id_}", {"snapshot": id_})
    ours.expire(table, keep_last(1))
    states = {id_: java.scan(table, {"scan.tag-name": f"s{id_}"}) for id_ in ids}
    for start, end in [(ids[0], ids[-1]), *zip(ids, ids[2:], strict=False)]:
        options = {"incremental-between": f"s{start},s{end}"}
        state, changes = {case.spec.key(row): row for row in states[start]}, ours.scan(log, options)
        for kind, *row in changes:
            state[case.spec.key(row)] = None if kind in RETRACTIONS else row
        assert_same(filter(None, state.values()), states[end], f"the state after {options}")
        scan = ours.open(table, options).scan()
        rows = case.spec.rows(scan.read_splits([split.data for split in scan.plan().splits()]))
        assert_same(rows, [row for kind, *row in changes if kind not in RETRACTIONS])
        # Java leaves out the files that both states have, which is right only where the newest version wins.
        if case.name in ("deduplicate", "overwritten"):
            assert_same(changes, java.scan(log, options), f"changes for {options}")


def test_the_difference_of_an_append_table_has_no_old_row(java, ours, create):
    table = create(APPEND.with_options({"compaction.min.file-num": 2}))
    insert(java, table, [[1, 1]])
    ours.open(table).create_tag("a")
    insert(ours, table, [[2, 2]], [[3, 3]])
    ours.compact(table)
    ours.open(table).create_tag("b")
    assert_same(ours.scan(table, {"incremental-between": "a,b"}), [[2, 2], [3, 3]])
    ours.expire(table, keep_last(1))
    with fails(Code.UNSUPPORTED, "expired"):
        ours.scan(table, {"incremental-between": "a,b"})


def test_an_incremental_read_of_a_deletion_vector_table_sees_level_0(java, ours, create):
    table = create(KEYED.with_options(VECTORS))
    insert(java, table, [[1, 1]], [[2, 2]])
    assert ours.scan(table, {"incremental-between": "2,3"}) == [[2, 2]]


def test_changes_between_times_and_bad_ranges(java, ours, create):
    table = create(APPEND)
    for k in range(3):
        insert(ours, table, [[k, k]])
        time.sleep(0.005)
    first, second, third = (snapshot["timeMillis"] for snapshot in layout.snapshots(table))
    for start, end in ((first, second), (0, second), (second, third + 9), (0, first - 1), (third, third + 9)):
        options = {"incremental-between-timestamp": f"{start},{end}"}
        assert_same(ours.scan(table, options), java.scan(table, options))
    assert len(ours.scan(table, {"incremental-between-timestamp": "2001-01-01 00:00:00, 2999-01-01"})) == 3
    ours.expire(table, keep_last(1))
    for text, code in (("3", Code.INVALID), ("3,2", Code.INVALID), ("1,3", Code.NOT_FOUND), ("a,b", Code.NOT_FOUND)):
        with fails(code):
            ours.scan(table, {"incremental-between": text})
    with fails(Code.INVALID, "cannot be followed"):
        ours.follow(table, {"incremental-between": "2,3"})
