"""Checkpoints: replay, races, overwrite and abort."""

import pytest

import forebay
from forebay import Code, Commit
from support import layout
from support.host import APPEND, KEYED, LOOKUP, fails, in_new_process, prepare, processes
from support.peers import ForebayPeer, insert
from support.tables import Spec, assert_same, inserts

DYNAMIC = Spec("k INT, v INT", "k", options={"dynamic-bucket.target-row-num": 2})
SPECS = {"append": APPEND, "keyed": KEYED, "dynamic-lookup": DYNAMIC.with_options(LOOKUP)}
each_kind_of_table = pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)


@each_kind_of_table
def test_rows_appear_when_their_checkpoint_commits(spec, ours, create):
    table = create(spec)
    handle = ours.open(table)
    message = prepare(handle.writer("u"), table, 0, [[1, 10]])
    assert ours.scan(table) == []
    result = handle.committer("u").commit(0, [message], {"watermark": 123, "property.offset": "42"})

    assert ours.scan(table) == [[1, 10]]
    assert result == Commit(layout.snapshot_ids(table)[-1], applied=True)
    first = layout.snapshots(table)[0]
    assert (first["commitKind"], first["commitUser"], first["commitIdentifier"]) == ("APPEND", "u", 0)
    assert (first["watermark"], first["properties"]) == (123, {"offset": "42"})


def test_a_checkpoint_with_no_changes_makes_no_snapshot(ours, create):
    table = create(KEYED)
    writer, committer = ours.open(table).writer("u"), ours.open(table).committer("u")
    assert committer.commit(0, [writer.prepare(0)]) == Commit(0, applied=False)
    committer.commit(1, [prepare(writer, table, 1, [[1, 10]])])
    assert committer.commit(2, [writer.prepare(2)]) == committer.commit(3, []) == Commit(1, applied=False)
    assert layout.snapshot_ids(table) == [1]


def replay(table, messages):
    committer = ForebayPeer().open(table).committer("u")
    return [committer.commit(checkpoint, [message]).applied for checkpoint, message in messages.items()]


@each_kind_of_table
def test_a_restarted_job_commits_only_what_is_missing(spec, ours, create):
    table = create(spec)
    with ours.open(table).writer("u") as writer:
        messages = {n: prepare(writer, table, n, [[n, n * 10]]) for n in (1, 2)}
    ours.open(table).committer("u").commit(1, [messages[1]])

    assert in_new_process(replay, table, messages) == [False, True]
    before = layout.snapshot_ids(table)
    assert replay(table, messages) == [False, False]
    assert layout.snapshot_ids(table) == before
    assert_same(ours.scan(table), [[1, 10], [2, 20]])


def test_a_replay_is_recognised_behind_other_users_commits(ours, create):
    table = create(APPEND)
    message = prepare(ours.open(table).writer("u"), table, 1, [[1, 10]])
    assert replay(table, {1: message}) == [True]
    insert(ours, table, [[2, 20]], [[3, 30]])
    assert replay(table, {1: message}) == [False]
    assert len(ours.scan(table)) == 3


def test_a_replay_adds_the_compaction_that_a_crash_cut_off(ours, create):
    table = create(KEYED.with_options(LOOKUP))
    message = prepare(ours.open(table).writer("u"), table, 1, [[1, 10]])
    ours.open(table).committer("u").commit(1, [message])
    (table.path / "snapshot" / "snapshot-2").unlink()
    (table.path / "snapshot" / "LATEST").write_text("1")

    assert in_new_process(replay, table, {1: message}) == [True]
    assert [snapshot["commitKind"] for snapshot in layout.snapshots(table)] == ["APPEND", "COMPACT"]
    assert ours.follow(table, {"scan.snapshot-id": 1}).drain() == [(2, inserts([[1, 10]]))]


@each_kind_of_table
def test_a_message_can_wait_for_a_later_checkpoint(spec, ours, create):
    table = create(spec)
    writer, committer = ours.open(table).writer("u"), ours.open(table).committer("u")
    messages = [prepare(writer, table, n, [[n, n * 10]]) for n in (1, 2, 3)]
    assert committer.commit(5, messages).applied
    assert not committer.commit(5, messages).applied
    assert [snapshot["commitKind"] for snapshot in layout.snapshots(table)].count("APPEND") == 1
    assert_same(ours.scan(table), [[1, 10], [2, 20], [3, 30]])
    assert committer.commit(6, [prepare(writer, table, 6, [[6, 60]])]).applied
    assert len(ours.scan(table)) == 4


def test_a_message_is_not_committed_under_an_earlier_checkpoint(ours, create):
    table = create(APPEND)
    message = prepare(ours.open(table).writer("u"), table, 5, [[1, 10]])
    with fails(Code.INVALID, "checkpoint"):
        ours.open(table).committer("u").commit(4, [message])
    assert ours.scan(table) == []


def test_new_rows_under_a_used_checkpoint_are_refused(ours, create):
    table = create(APPEND)
    handle = ours.open(table)
    handle.committer("u").commit(1, [prepare(handle.writer("u"), table, 1, [[1, 10]])])
    with fails(Code.INVALID, "checkpoint"):
        handle.committer("u").commit(1, [prepare(handle.writer("u"), table, 1, [[2, 20]])])
    assert handle.committer("other").commit(1, [prepare(handle.writer("other"), table, 1, [[3, 30]])]).applied
    assert_same(ours.scan(table), [[1, 10], [3, 30]])


def append_rows(table, process, commits):
    insert(ForebayPeer(), table, *([[process, n]] for n in range(commits)))


def test_racing_processes_lose_no_commit(ours, create):
    table = create(APPEND.with_options({"manifest.merge-min-count": 5}))
    with processes(4) as pool:
        list(pool.map(append_rows, [table] * 4, range(4), [50] * 4))
    assert_same(ours.scan(table), [[process, n] for process in range(4) for n in range(50)])
    assert [snapshot["commitKind"] for snapshot in layout.snapshots(table)].count("APPEND") == 200
    layout.assert_no_stray_files(table)


def test_two_writers_of_one_key_leave_a_value_that_compaction_keeps(ours, create):
    table = create(KEYED)
    handle = ours.open(table)
    messages = {user: prepare(handle.writer(user), table, 1, [[1, value]]) for user, value in (("a", 8), ("b", 9))}
    handle.committer("a").commit(1, [messages["a"]])
    try:
        handle.committer("b").commit(1, [messages["b"]])
        allowed = [[[1, 8]], [[1, 9]]]
    except forebay.Error as error:
        if error.code != Code.CONFLICT:
            raise
        allowed = [[[1, 8]]]
    before = ours.scan(table)
    assert before in allowed
    ours.compact(table)
    assert ours.scan(table) == before


@pytest.mark.parametrize("spec", [KEYED, DYNAMIC], ids=["fixed", "dynamic"])
def test_a_writer_opened_before_recovery_conflicts(spec, ours, create):
    table = create(spec)
    handle = ours.open(table)
    pending = prepare(handle.writer("u"), table, 1, [[1, 10], [2, 20], [3, 30]])
    stale = prepare(handle.writer("u"), table, 2, [[3, 31]])
    handle.committer("u").commit(1, [pending])
    with fails(Code.CONFLICT):
        handle.committer("u").commit(2, [stale])
    handle.committer("u").commit(2, [prepare(handle.writer("u"), table, 2, [[3, 31]])])
    assert_same(ours.scan(table), [[1, 10], [2, 20], [3, 31]])


def test_a_writer_goes_on_after_another_process_compacts(ours, create):
    table = create(KEYED.with_options({"write-only": True}))
    writer, committer = ours.open(table).writer("u"), ours.open(table).committer("u")
    for n in range(4):
        message = prepare(writer, table, n, [[1, n], [n + 2, n]])
        ours.compact(table)
        committer.commit(n, [message])
    assert_same(ours.scan(table), [[1, 3], [2, 0], [3, 1], [4, 2], [5, 3]])


PARTITIONED = Spec("p STRING, k INT", partition="p")
OLD = [["a", 1], ["b", 2], [None, 3]]
STATIC = {"dynamic-partition-overwrite": False}


def overwrite(handle, table, rows, partition=None):
    message = prepare(handle.writer("o", {"overwrite": True}), table, 1, rows)
    return message, handle.committer("o").overwrite(1, [message], partition)


@pytest.mark.parametrize(
    ("options", "partition", "rows", "expected"),
    [
        ({}, {}, [["a", 7], ["c", 8]], [["a", 7], ["b", 2], ["c", 8], [None, 3]]),
        ({}, {}, [[None, 7]], [["a", 1], ["b", 2], [None, 7]]),
        ({}, {}, [], OLD),
        (STATIC, {}, [["a", 7]], [["a", 7]]),
        (STATIC, {}, [], []),
        (STATIC, {"p": "a"}, [["a", 7]], [["a", 7], ["b", 2], [None, 3]]),
        (STATIC, {"p": "b"}, [], [["a", 1], [None, 3]]),
        (STATIC, {"p": "__DEFAULT_PARTITION__"}, [], [["a", 1], ["b", 2]]),
    ],
)
def test_an_overwrite_replaces_the_partitions_that_java_would(options, partition, rows, expected, ours, create):
    table = create(PARTITIONED.with_options(options))
    insert(ours, table, OLD)
    overwrite(ours.open(table), table, rows, partition)
    assert_same(ours.scan(table), expected)


def test_an_overwrite_refuses_rows_outside_its_partition(ours, create):
    table = create(PARTITIONED.with_options(STATIC))
    insert(ours, table, OLD)
    with fails(Code.INVALID, "partition"):
        overwrite(ours.open(table), table, [["b", 7]], {"p": "a"})
    assert_same(ours.scan(table), OLD)


@each_kind_of_table
def test_a_repeated_overwrite_does_not_erase_later_rows(spec, ours, create):
    table = create(spec)
    insert(ours, table, [[k, 0] for k in range(5)])
    message, result = overwrite(ours.open(table), table, [[4, 40]])
    assert result.applied
    assert "OVERWRITE" in [snapshot["commitKind"] for snapshot in layout.snapshots(table)]
    insert(ours, table, [[0, 1]])
    assert not ours.open(table).committer("o").overwrite(1, [message]).applied
    assert_same(ours.scan(table), [[0, 1], [4, 40]])


@each_kind_of_table
def test_abort_deletes_a_checkpoints_files_and_no_others(spec, ours, create):
    table = create(spec)
    insert(ours, table, [[1, 10]])
    before = layout.all_files(table)
    with ours.open(table).writer("u") as writer:
        message = prepare(writer, table, 1, [[1, 11], [2, 20], [3, 30]])
    assert layout.all_files(table) != before
    for _ in range(2):
        ours.open(table).committer("u").abort([message])
        assert layout.all_files(table) == before
    assert ours.scan(table) == [[1, 10]]


def test_an_aborted_message_cannot_be_committed(ours, create):
    table = create(APPEND)
    message = prepare(ours.open(table).writer("u"), table, 1, [[1, 10]])
    ours.open(table).committer("u").abort([message])
    with fails(Code.NOT_FOUND, "data-"):
        ours.open(table).committer("u").commit(1, [message])
    assert ours.scan(table) == []


@each_kind_of_table
def test_abort_refuses_a_committed_message(spec, ours, create):
    table = create(spec)
    writer, committer = ours.open(table).writer("u"), ours.open(table).committer("u")
    committed, pending = (prepare(writer, table, n, [[n, 0]]) for n in (1, 2))
    committer.commit(1, [committed])
    before = layout.all_files(table)
    with fails(Code.INVALID, "committed"):
        committer.abort([pending, committed])
    assert layout.all_files(table) == before


@each_kind_of_table
def test_a_writer_freed_before_its_checkpoint_leaves_no_files(spec, ours, create):
    table = create(spec.with_options({"write-buffer-size": "64 kb", "dynamic-bucket.target-row-num": 9999}))
    insert(ours, table, [[1, 10]])
    with ours.open(table).writer("u") as writer:
        for start in range(0, 30_000, 10_000):
            writer.write(spec.batch([[k, k] for k in range(start, start + 10_000)]))
    layout.assert_no_stray_files(table)
    assert ours.scan(table) == [[1, 10]]
