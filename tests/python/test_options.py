"""Options that change one small thing each."""

import time
from contextlib import closing

import pytest

from forebay import Code
from support import layout
from support.host import APPEND, KEYED, fails
from support.peers import drained, insert
from support.tables import Spec, assert_same, inserts


@pytest.mark.parametrize("options", [{"commit.force-create-snapshot": True}, {"snapshot.ignore-empty-commit": False}])
def test_an_empty_checkpoint_makes_one_snapshot_on_request(options, ours, create):
    table = create(KEYED.with_options(options))
    handle = ours.open(table)
    message = handle.writer("u").prepare(1)
    assert [handle.committer("u").commit(1, [message]).applied for _ in range(2)] == [True, False]
    assert layout.snapshot_ids(table) == [1]


def test_a_consumer_may_ignore_its_progress(ours, create):
    table = create(APPEND)
    insert(ours, table, [[1, 1]], [[2, 2]])
    ours.open(table).reset_consumer("c", 2)
    assert drained(ours.follow(table, {"consumer-id": "c"})) == inserts([[2, 2]])
    fresh = ours.follow(table, {"consumer-id": "c", "consumer.ignore-progress": True})
    assert_same(drained(fresh), inserts([[1, 1], [2, 2]]))


@pytest.mark.parametrize("wanted", [False, True])
def test_a_follower_gets_an_append_tables_overwrite_on_request(wanted, ours, create):
    table = create(APPEND)
    insert(ours, table, [[1, 1]])
    feed = ours.follow(table, {"scan.mode": "latest", "streaming-read-append-overwrite": wanted})
    with closing(ours.open_job(table, {})) as job:
        job.write(inserts([[2, 2]]))
        job.commit()
    assert drained(feed) == inserts([[2, 2]] if wanted else [])


def test_two_tags_may_stand_for_their_snapshots(ours, create):
    table = create(KEYED)
    insert(ours, table, [[1, 1]], [[1, 2]], [[1, 3]])
    ours.create_tag(table, "a", 1)
    ours.create_tag(table, "b", 3)
    between = {"incremental-between": "a,b"}
    assert ours.scan(table, between) == [[1, 3]]
    assert_same(ours.scan(table, {**between, "incremental-between-tag-to-snapshot": True}), [[1, 2], [1, 3]])


@pytest.mark.parametrize("expires", [False, True])
def test_a_commit_deletes_a_tag_whose_default_time_has_passed(expires, ours, create):
    table = create(KEYED.with_options({"tag.default-time-retained": "1 ms", "tag.time-expire-enabled": expires}))
    insert(ours, table, [[1, 1]])
    ours.create_tag(table, "a", 1)
    time.sleep(0.01)
    insert(ours, table, [[2, 2]])
    assert ours.open(table).tags() == ([] if expires else ["a"])


def test_only_so_many_partitions_expire_at_a_time(ours, create):
    table = create(Spec("dt STRING, v INT", "", "dt"))
    insert(ours, table, [[f"2020-01-0{day}", day] for day in (3, 1, 2)])
    ours.open(table).expire_partitions({"partition.expiration-time": "1 d", "partition.expiration-max-num": 2})
    assert ours.scan(table) == [["2020-01-03", 3]]


def test_changes_of_columns_follow_their_options(ours, create):
    options = {"add-column-before-partition": True, "disable-explicit-type-casting": True}
    table = create(Spec("v INT, dt STRING", "", "dt", options))
    ours.alter(table, {"action": "add", "column": "w", "type": "INT"})
    assert ours.open(table).schema().names == ["v", "w", "dt"]
    ours.alter(table, {"action": "retype", "column": "v", "type": "BIGINT"})
    with fails(Code.INVALID, "disable-explicit-type-casting"):
        ours.alter(table, {"action": "retype", "column": "v", "type": "INT"})
