"""Tables whose primary key lacks a partition column, so that a key may move."""

from contextlib import closing
from random import Random

import pyarrow as pa
import pytest

import forebay
from forebay import Code
from support import history
from support.history import Case, with_each_java
from support.host import LOOKUP, fails, prepare
from support.models import JavaAlone
from support.peers import ForebayPeer, insert
from support.tables import Spec, assert_same

MOVING = Spec("k INT, dt STRING, v INT", "k", "dt")
SUM = {"merge-engine": "aggregation", "fields.n.aggregate-function": "sum"}


def moving(name, options, key="k", partition="dt", **case):
    spec = Spec("v STRING, dt STRING, k BIGINT, n INT, zone INT", key, partition, options)
    domains = {"dt": ["a", "b", "c", None], "zone": [1, 2], "n": [1, 2, 3, None]}
    return Case(name, spec, "WWwwCWwcWWE", model=JavaAlone, javas=["2.1"], domains=domains, **case)


CASES = [
    moving("deduplicate", LOOKUP),
    moving("deletion-vectors", {"deletion-vectors.enabled": True, **LOOKUP}),
    moving("key-holds-a-partition-column", LOOKUP, key="k,zone", partition="dt,zone"),
    moving("partial-update", {"merge-engine": "partial-update", **LOOKUP}, kinds=["+I"]),
    moving("aggregation", {**SUM, **LOOKUP}, kinds=["+I"]),
    moving("first-row", {"merge-engine": "first-row", **LOOKUP}, kinds=["+I"]),
]


@with_each_java(CASES)
@pytest.mark.parametrize("turns", ["ours", "java,ours"])
def test_keys_move_as_with_java(case, java, ours, tmp_path, turns):
    actors = [{"ours": ours, "java": java}[name] for name in turns.split(",")]
    history.run(case, tmp_path, actors, [java, ours], java)


@pytest.mark.parametrize("java", ["2.1"], indirect=True)
def test_full_buckets_overflow(java, ours, create):
    table, rng, model = create(MOVING.with_options({"dynamic-bucket.target-row-num": 5})), Random(1), {}
    for turn, peer in enumerate([ours, java, ours, ours, java]):
        rows = [[rng.randrange(60), rng.choice("ab"), turn] for _ in range(40)]
        model |= {row[0]: row for row in rows}
        insert(peer, table, rows[:20], rows[20:])
        assert_same(java.scan(table), model.values())
        splits = ours.open(table).scan().plan().splits()
        assert max(len(ours.open(table).scan().read_splits([split.data]).read_all()) for split in splits) == 5


def test_java_reads_moved_keys(java, ours, create):
    table = create(MOVING)
    insert(ours, table, [[1, "a", 1], [2, "a", 2]], [[1, "b", 3], [2, "b", 4], [2, "a", 5]])
    assert_same(java.scan(table), [[1, "b", 3], [2, "a", 5]])


def test_an_index_larger_than_the_budget_still_knows_every_key(create):
    table, ours = create(MOVING), ForebayPeer(forebay.Engine.new({"memory": "1 mb"}))
    rng, model = Random(1), {}
    for _ in range(2):
        handle = ours.open(table)
        with handle.writer("u") as writer, handle.committer(str(rng.random())) as committer:
            for checkpoint in range(3):
                rows = [[rng.randrange(40_000), rng.choice("abc"), checkpoint] for _ in range(10_000)]
                model |= {row[0]: row for row in rows}
                committer.commit(checkpoint, [prepare(writer, table, checkpoint, rows)])
    assert_same(ours.scan(table), model.values())


def test_of_two_writers_one_conflicts(ours, create):
    table = create(MOVING)
    handle = ours.open(table)
    first, second = (prepare(handle.writer("u"), table, 1, [[1, dt, 0]]) for dt in "ab")
    with fails(Code.CONFLICT, "one writer"):
        handle.committer("both").commit(1, [first, second])
    handle.committer("a").commit(1, [first])
    with fails(Code.CONFLICT, "one writer"):
        handle.committer("b").commit(1, [second])
    assert ours.scan(table) == [[1, "a", 0]]


def test_a_writer_may_run_ahead_of_its_commits(ours, create):
    table = create(MOVING)
    handle = ours.open(table)
    writer, committer = handle.writer("u"), handle.committer("u")
    messages = [prepare(writer, table, n, [[1, dt, n]]) for n, dt in enumerate("abc")]
    committer.commit(0, messages[:1])
    messages.append(prepare(writer, table, 3, [[1, "a", 3]]))
    committer.commit(2, messages[1:3])
    committer.commit(3, messages[3:])
    assert ours.scan(table) == [[1, "a", 3]]


@pytest.mark.parametrize("kept", [1, 100])
def test_an_open_writer_learns_of_other_commits_and_of_its_aborts(ours, create, kept):
    table = create(MOVING.with_options({"snapshot.num-retained.min": 1, "snapshot.num-retained.max": kept}))
    handle = ours.open(table)
    writer, committer = handle.writer("u"), handle.committer("u")
    committer.commit(1, [prepare(writer, table, 1, [[1, "a", 1]])])
    insert(ours, table, [[1, "b", 2]], [[2, "b", 2]])
    committer.commit(2, [prepare(writer, table, 2, [[1, "c", 3]])])
    committer.abort([prepare(writer, table, 3, [[1, "d", 4]])])
    committer.commit(4, [prepare(writer, table, 4, [[1, "d", 5]])])
    assert_same(ours.scan(table), [[1, "d", 5], [2, "b", 2]])


def test_an_overwrite_cannot_leave_a_key_in_two_partitions(ours, create):
    table = create(MOVING)
    insert(ours, table, [[1, "a", 1], [2, "b", 2]])

    def overwrite(rows):
        with closing(ours.open_job(table, {})) as job:
            job.write([("+I", row) for row in rows])
            job.commit()

    with fails(Code.INVALID, "dt=a"):
        overwrite([[1, "b", 3]])
    overwrite([[1, "b", 3], [3, "a", 4], [4, "a", 5], [4, "b", 6]])
    assert_same(ours.scan(table), [[1, "b", 3], [3, "a", 4], [4, "b", 6]])


def test_all_rows_go_to_one_writer(ours, create):
    table = create(MOVING)
    batch = pa.record_batch({"k": [1, 2], "dt": ["a", "b"], "v": [0, 0]})
    assert list(ours.open(table).route_to_writers(batch, 4)) == [0, 0]


def test_a_key_cannot_move_where_deletes_are_ignored(ours, create):
    """Java lets it, and leaves a row in each partition."""
    table = create(MOVING.with_options({"ignore-delete": True}))
    insert(ours, table, [[1, "a", 1]], [[1, "a", 2]])
    with fails(Code.UNSUPPORTED, "ignore-delete"):
        insert(ours, table, [[1, "b", 3]])
    assert ours.scan(table) == [[1, "a", 2]]


def test_a_key_moves_whatever_kind_its_own_column_names(ours, create):
    table = create(Spec("k INT, dt STRING, op STRING", "k", "dt", {"rowkind.field": "op"}))
    insert(ours, table, [[1, "a", "+I"], [2, "a", "+I"]], [[1, "b", "+U"], [2, "b", "-D"]])
    assert ours.scan(table) == [[1, "b", "+U"]]
