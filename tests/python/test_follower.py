from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from forebay import Code
from support.host import APPEND, KEYED, LOOKUP, fails, prepare
from support.peers import commit, drained, insert, keep_last
from support.tables import Spec, assert_same, inserts

FROM_START = {"scan.snapshot-id": 1}


def test_a_consumer_sees_a_second_jobs_updates(ours, create):
    table = create(Spec("dt STRING, id BIGINT, content STRING", "dt,id", "dt", LOOKUP))
    apple, banana = ["20240108", 1, "apple"], ["20240108", 2, "banana"]
    cat, dog = ["20240109", 1, "cat"], ["20240109", 2, "dog"]
    hello, world = ["20240108", 1, "hello"], ["20240109", 2, "world"]
    insert(ours, table, [apple, banana, cat, dog])
    feed = ours.follow(table)
    assert_same(drained(feed), inserts([apple, banana, cat, dog]))
    insert(ours, table, [hello, world])
    assert drained(feed) == [("-U", apple), ("+U", hello), ("-U", dog), ("+U", world)]
    assert_same(ours.scan(table), [hello, banana, cat, world])


def test_where_a_follower_starts(ours, create):
    table = create(KEYED)
    commit(ours, table, inserts([[1, 10], [2, 20]]), [("+U", [1, 11])], [("-D", [2, 20])])
    current, latest, second = (ours.follow(table, o) for o in ({}, {"scan.mode": "latest"}, {"scan.snapshot-id": 2}))
    assert current.drain() == [(3, inserts([[1, 11]]))]
    assert latest.drain() == []
    assert second.drain() == [(2, [("+U", [1, 11])]), (3, [("-D", [2, 20])])]
    insert(ours, table, [[3, 30]])
    assert current.drain() == latest.drain() == second.drain() == [(4, inserts([[3, 30]]))]


@pytest.mark.parametrize("options", [{}, {"scan.mode": "latest"}, FROM_START], ids=str)
@pytest.mark.parametrize("spec", [APPEND, KEYED.with_options(LOOKUP)], ids=["append", "lookup"])
def test_a_follower_of_an_empty_table_gets_its_first_rows(spec, options, ours, create):
    table = create(spec)
    feed = ours.follow(table, options)
    assert feed.drain() == []
    insert(ours, table, [[1, 10]], [[2, 20]])
    assert_same(drained(feed), inserts([[1, 10], [2, 20]]))


def test_the_initial_state_leaves_out_what_the_changelog_has_yet_to_announce(ours, create):
    table = create(KEYED.with_options({**LOOKUP, "write-only": True}))
    insert(ours, table, [[1, 10]])
    ours.compact(table)
    insert(ours, table, [[1, 11], [2, 20]])
    feed = ours.follow(table)
    assert drained(feed) == inserts([[1, 10]])
    ours.compact(table)
    assert drained(feed) == [("-U", [1, 10]), ("+U", [1, 11]), ("+I", [2, 20])]


def test_snapshots_with_no_changes_are_passed_over(ours, create):
    table = create(KEYED)
    insert(ours, table, [[1, 10]])
    ours.compact(table)
    insert(ours, table, [[2, 20]])
    follower = ours.open(table, FROM_START).scan().follow()
    assert [follower.next()[0] for _ in range(3)] == [1, 3, 0]


@pytest.mark.parametrize("timeout_ms", [0, 30])
def test_a_time_out_gives_nothing_and_loses_nothing(timeout_ms, ours, create):
    table = create(KEYED)
    follower = ours.open(table).scan().follow()
    assert follower.next(timeout_ms) == follower.next_plan(timeout_ms) == (0, None)
    insert(ours, table, [[1, 10]])
    snapshot, stream = follower.next(timeout_ms)
    assert (snapshot, KEYED.changes(stream)) == (1, inserts([[1, 10]]))


def test_a_waiting_follower_gets_a_commit_from_another_thread(ours, create):
    table = create(KEYED)
    follower = ours.open(table).scan().follow()
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(follower.next, 60_000)
        insert(ours, table, [[1, 10]])
        snapshot, stream = waiting.result()
    assert (snapshot, KEYED.changes(stream)) == (1, inserts([[1, 10]]))


def test_a_follower_has_its_scans_columns_and_filter(ours, create):
    table = create(KEYED.with_options(LOOKUP))
    insert(ours, table, [[1, 10], [2, 20]], [[1, 11], [2, 21]])
    follower = ours.open(table, FROM_START).scan().select(["v"]).where("k = 2 AND v < 21").follow()
    streams = [follower.next()[1] for _ in range(2)]
    assert [(field.name, field.type) for field in streams[0].schema] == [("v", pa.int32()), ("_ROW_KIND", pa.int8())]
    assert [KEYED.changes(stream) for stream in streams] == [[("+I", [20])], [("-U", [20])]]


def test_a_follower_overtaken_by_expiry_fails_rather_than_skip(ours, create):
    table = create(APPEND)
    insert(ours, table, [[1, 10]])
    feed = ours.follow(table)
    feed.drain()
    insert(ours, table, [[2, 20]], [[3, 30]])
    ours.expire(table, keep_last(1))
    with fails(Code.NOT_FOUND, "expired"):
        feed.drain()


def test_a_follower_is_restored_at_a_saved_position(ours, create):
    table = create(KEYED)
    insert(ours, table, [[1, 10]], [[2, 20]])
    scan = ours.open(table).scan()
    follower = scan.follow()
    before_state = follower.position()
    follower.next()
    after_state = follower.position()
    insert(ours, table, [[3, 30]])

    assert (before_state, after_state) == (0, 3)
    assert len(KEYED.changes(scan.restore_follower(before_state).next()[1])) == 3
    assert KEYED.changes(scan.restore_follower(after_state).next()[1]) == inserts([[3, 30]])


def test_expiry_keeps_what_a_consumer_has_not_acknowledged(ours, create):
    table = create(KEYED)
    insert(ours, table, [[1, 10]])
    follower = ours.open(table, {"consumer-id": "c"}).scan().follow()
    follower.next()
    follower.acknowledge(follower.position())
    insert(ours, table, [[2, 20]], [[3, 30]])
    follower.next()

    assert ours.expire(table, keep_last(1)) == 1
    assert drained(ours.follow(table, {"consumer-id": "c"})) == inserts([[2, 20], [3, 30]])


@pytest.mark.parametrize("rewrite", ["overwrite", "rescale"])
def test_rewritten_rows_count_as_announced_by_full_compaction(rewrite, ours, create):
    table, rows = create(KEYED.with_options({"changelog-producer": "full-compaction"})), [[1, 10], [2, 20]]
    insert(ours, table, rows)
    handle = ours.open(table)
    if rewrite == "rescale":
        handle.rescale(2)
    else:
        message = prepare(handle.writer("u", {"overwrite": True}), table, 1, rows)
        handle.committer("u").overwrite(1, [message], {})
    feed = ours.follow(table)
    assert_same(drained(feed), inserts(rows))
    insert(ours, table, [[1, 11]])
    assert drained(feed) == [("-U", [1, 10]), ("+U", [1, 11])]
