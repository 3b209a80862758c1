"""Compaction, manifest merging and expiry."""

from contextlib import closing

import pytest

from forebay import Code
from support import history, layout
from support.host import APPEND, KEYED, LOOKUP, fails
from support.layout import levels
from support.peers import commit, insert, keep_last
from support.tables import Spec, assert_same, inserts

UNCOMPACTED = APPEND.with_options({"compaction.min.file-num": 1000})


@pytest.mark.parametrize(
    "options", [{"bucket": 2}, {"dynamic-bucket.target-row-num": 100, **LOOKUP}], ids=["fixed", "dynamic-lookup"]
)
def test_a_table_written_for_long_keeps_a_bounded_number_of_files(options, ours, create):
    table = create(Spec("k INT, v INT", "k", options={**options, **keep_last(10)}))
    rng, state, most_files = history.seeded("long"), {}, 0
    with closing(ours.open_job(table)) as job:
        for n in range(300):
            rows = [[rng.randrange(200), n] for _ in range(5)]
            state.update(rows)
            job.write(inserts(rows))
            job.commit(wait_compaction=n == 299)
            if n % 10 == 0:
                most_files = max(most_files, len(layout.all_files(table)))

    assert_same(ours.scan(table), map(list, state.items()))
    assert len(layout.snapshot_ids(table)) == 10
    assert len(levels(table)) <= 2 * 8
    assert len(layout.data_manifests(table, layout.snapshots(table)[-1])) <= 31
    assert most_files < 200
    layout.assert_no_stray_files(table)


def test_a_write_only_table_is_compacted_and_expired_only_on_demand(ours, create):
    table = create(KEYED.with_options({"write-only": True, **keep_last(2)}))
    insert(ours, table, *([[1, n], [n + 2, n]] for n in range(12)))
    rows = ours.scan(table)
    assert (levels(table), len(layout.snapshot_ids(table))) == ([0] * 12, 12)

    ours.compact(table)
    ours.expire(table, keep_last(1))
    assert (levels(table), len(layout.data_files(table))) == ([5], 1)
    assert_same(ours.scan(table), rows)


def test_full_compaction_drops_deletes_and_then_has_nothing_to_do(ours, create):
    table = create(KEYED)
    ours.compact(table)
    assert layout.snapshot_ids(table) == []
    commit(ours, table, [("+I", [1, 10]), ("-D", [2, 20])])
    ours.compact(table)
    ours.compact(table)
    assert [snapshot["totalRecordCount"] for snapshot in layout.snapshots(table)] == [2, 1]

    commit(ours, table, [("-D", [1, 10])])
    ours.compact(table)
    assert layout.live_entries(table) == ours.scan(table) == []


def test_a_condition_narrows_compaction_to_some_partitions(ours, create):
    table = create(Spec("p INT, k INT, v INT", "p,k", "p", {"bucket": 1}))
    insert(ours, table, *([[p, 1, v] for p in range(3)] for v in range(2)))
    handle = ours.open(table)
    handle.compact({"where": "p >= 1"})
    assert {split.partition: split.file_count for split in handle.scan().plan().splits()} == {
        "p=0": 2,
        "p=1": 1,
        "p=2": 1,
    }
    with fails(Code.INVALID, "partition"):
        handle.compact({"where": "v = 1"})


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, 15),
        ({"snapshot.num-retained.max": 12}, 12),
        ({"snapshot.time-retained": "0 ms"}, 10),
        ({"snapshot.time-retained": "0 ms", "snapshot.num-retained.min": 1}, 1),
        ({**keep_last(1), "snapshot.expire.limit": 4}, 11),
    ],
    ids=str,
)
def test_expiry_follows_the_retention_options(options, kept, ours, create):
    table = create(UNCOMPACTED)
    insert(ours, table, *([[n, n]] for n in range(15)))
    assert ours.expire(table, options) == 15 - kept
    assert layout.snapshot_ids(table) == list(range(16 - kept, 16))
    assert len(ours.scan(table, {"scan.snapshot-id": 16 - kept})) == 16 - kept
    layout.assert_no_stray_files(table)


def test_expiry_keeps_a_file_that_compaction_promoted(ours, create):
    table = create(KEYED)
    insert(ours, table, [[1, 10], [2, 20]])
    ours.compact(table)
    assert ours.expire(table, keep_last(1)) == 1
    assert ours.scan(table) == [[1, 10], [2, 20]]
    layout.assert_no_stray_files(table)


def test_an_expired_snapshot_is_not_found(ours, create):
    table = create(APPEND)
    insert(ours, table, [[1, 10]], [[2, 20]])
    ours.expire(table, keep_last(1))
    with fails(Code.NOT_FOUND, "snapshot"):
        ours.scan(table, {"scan.snapshot-id": 1})


@pytest.mark.parametrize("hint", [None, "", "1", "99", "rubbish"])
def test_the_hint_files_are_only_hints(hint, ours, create):
    table = create(UNCOMPACTED)
    insert(ours, table, *([[n, n]] for n in range(4)))
    ours.expire(table, keep_last(3))
    for name in ("EARLIEST", "LATEST"):
        path = table.path / "snapshot" / name
        path.unlink() if hint is None else path.write_text(hint)
    assert len(ours.scan(table)) == 4
    insert(ours, table, [[4, 4]])
    assert ours.expire(table, keep_last(2)) == 2
    assert layout.snapshot_ids(table) == [4, 5]
