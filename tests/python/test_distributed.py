"""What a distributed host needs: splits that any process can read, and routing to several writers."""

from collections import defaultdict

import pyarrow as pa
import pytest

import forebay
from forebay import Code
from support import history, layout
from support.audit import audit
from support.history import Case, Generator
from support.host import KEYED, LOOKUP, fails, in_new_process
from support.models import default_model
from support.peers import ForebayPeer, commit, insert
from support.steps import Checkpoint
from support.tables import Spec, assert_same, inserts

COLUMNS = "p STRING, k BIGINT, v INT"
SPECS = {
    "fixed": Spec(COLUMNS, "p,k", "p", {"bucket": 4}),
    "dynamic": Spec(COLUMNS, "p,k", "p", {"dynamic-bucket.target-row-num": 10, **LOOKUP}),
    "append": Spec(COLUMNS, partition="p"),
    "append-bucketed": Spec(COLUMNS, options={"bucket": 4, "bucket-key": "k"}),
}


def read_each(table, splits, threads):
    scan = ForebayPeer(forebay.Engine.new({"threads": threads})).open(table).scan()
    return [table.spec.rows(scan.read_splits([split])) for split in splits]


@pytest.mark.parametrize("key", ["k", ""], ids=["keyed", "append"])
def test_a_split_gives_the_same_rows_in_the_same_order_anywhere(key, ours, create):
    table = create(Spec("k INT, v INT", key, options={"bucket": 2, "bucket-key": "k", "write-only": True}))
    rng = history.seeded("splits")
    insert(ours, table, *([[k, n] for k in rng.sample(range(60_000), 25_000)] for n in range(3)))
    splits = [split.data for split in ours.open(table).scan().plan().splits()]
    expected = ours.scan(table)
    insert(ours, table, [[1, -1]])

    here = read_each(table, splits, threads=1)
    assert sorted(row for rows in here for row in rows) == sorted(expected)
    assert here == in_new_process(read_each, table, splits, 4)
    backwards = table.spec.rows(ours.open(table).scan().read_splits(splits[::-1]))
    assert backwards == [row for rows in here[::-1] for row in rows]


def test_a_split_shows_its_partition_bucket_and_size(ours, create):
    table = create(Spec("dt STRING, k INT", "dt,k", "dt", {"bucket": 2}))
    insert(ours, table, [[dt, k] for dt in ("20240108", "20240109") for k in range(20)])
    plan = ours.open(table).scan().plan()
    assert plan.snapshot == 1
    assert sorted((split.partition, split.bucket) for split in plan.splits()) == [
        (f"dt={dt}", bucket) for dt in ("20240108", "20240109") for bucket in (0, 1)
    ]
    for split in plan.splits():
        (file,) = (table.path / split.partition / f"bucket-{split.bucket}").iterdir()
        rows = table.spec.rows(ours.open(table).scan().read_splits([split.data]))
        assert (split.file_count, split.row_count, split.file_bytes) == (1, len(rows), file.stat().st_size)
    with fails(Code.INVALID):
        plan.split(4)


def test_splits_are_read_with_the_reading_scans_columns_filter_and_limit(ours, create):
    table = create(KEYED)
    insert(ours, table, [[k, 0] for k in range(6)], [[k, k] for k in range(6)])
    handle = ours.open(table)
    splits = [split.data for split in handle.scan().plan().splits()]
    assert KEYED.rows(handle.scan().select(["k"]).where("v = 0").read_splits(splits)) == [[0]]
    assert len(KEYED.rows(handle.scan().limit(2).read_splits(splits))) == 2
    assert KEYED.rows(handle.scan().read_splits([])) == []


def test_a_followers_splits_carry_row_kinds_to_another_process(ours, create):
    table = create(KEYED.with_options(LOOKUP))
    insert(ours, table, [[1, 10], [2, 20]])
    follower = ours.open(table).scan().follow()
    plans = [follower.next_plan()]
    commit(ours, table, [("+I", [1, 11]), ("-D", [2, 20])])
    plans.append(follower.next_plan())

    assert [(snapshot, plan.snapshot) for snapshot, plan in plans] == [(2, 2), (4, 4)]
    splits = [split.data for _, plan in plans for split in plan.splits()]
    assert in_new_process(read_each, table, splits, 2) == [
        [[1, 10, 0], [2, 20, 0]],
        [[1, 10, 1], [1, 11, 2], [2, 20, 3]],
    ]


def divide(batch, targets, n):
    assert all(targets < n)
    return [batch.filter(pa.array(targets == target)) for target in range(n)]


class Cluster:
    """One run of a job with n assigners, n writers and a committer."""

    def __init__(self, handle, n):
        self.handle, self.n = handle, n
        self.assigners = [handle.assigner(index, n) for index in range(n)] if handle.needs_assigner() else []
        self.writers = [handle.writer("job") for _ in range(n)]
        self.committer = handle.committer("job")
        self.busy_writers = set()

    def write(self, batch):
        parts = [batch]
        if self.assigners:
            shares = divide(batch, self.handle.route_to_assigners(batch, self.n), self.n)
            parts = [assigner.assign(share) for assigner, share in zip(self.assigners, shares, strict=True)]
        for part in parts:
            for index, share in enumerate(divide(part, self.handle.route_to_writers(part, self.n), self.n)):
                self.writers[index].write(share)
                self.busy_writers |= {index} if share.num_rows else set()

    def commit(self, checkpoint):
        self.committer.commit(checkpoint, [writer.prepare(checkpoint, True) for writer in self.writers])


@pytest.mark.parametrize("kind", SPECS)
def test_the_number_of_writers_can_change_between_runs(kind, java, ours, create):
    table = create(SPECS[kind])
    case = Case(kind, table.spec, keys=150, domains={"p": ["a", "b"]})
    generator, model = Generator(case, history.seeded(kind)), default_model(table)
    feed, checkpoint = ours.follow(table, {"scan.snapshot-id": 1}), 0
    for n in (2, 3, 1, 5, 2):
        cluster = Cluster(ours.open(table), n)
        for _ in range(2):
            step = Checkpoint(0, [generator.changes(40) for _ in range(2)])
            for batch in step.batches:
                cluster.write(table.spec.change_batch(batch))
            cluster.commit(checkpoint := checkpoint + 1)
            model.apply(step)
            assert_same(ours.scan(table), model.rows())
            model.check_changes([change for _, changes in feed.drain() for change in changes], "Forebay")
        assert len(cluster.busy_writers) >= min(n, 2)
    assert [snapshot["commitKind"] for snapshot in layout.snapshots(table)].count("APPEND") == checkpoint

    step = Checkpoint(0, [generator.changes(80)])
    commit(java, table, step.changes)
    model.apply(step)
    assert_same(java.scan(table), model.rows())
    audit(java, table)


def test_an_assigner_adds_a_bucket_and_fills_buckets_to_their_target(ours, create):
    table = create(Spec("k INT, v INT", "k", options={"dynamic-bucket.target-row-num": 3}))
    batch = table.spec.change_batch(inserts([[k % 9, k] for k in range(18)]))
    assigned = ours.open(table).assigner(0, 1).assign(batch)

    assert (assigned.schema.names[-1], assigned.schema.types[-1]) == ("_BUCKET", pa.int32())
    assert assigned.select(batch.schema.names).to_pylist() == batch.to_pylist()
    keys = defaultdict(set)
    for row in assigned.to_pylist():
        keys[row["_BUCKET"]].add(row["k"])
    assert {bucket: len(found) for bucket, found in keys.items()} == {0: 3, 1: 3, 2: 3}


def test_routing_that_would_put_a_key_in_two_buckets_is_refused(ours, create):
    table = create(Spec("k INT, v INT", "k"))
    handle, batch = ours.open(table), table.spec.batch([[k, 0] for k in range(20)])
    with fails(Code.INVALID, "_BUCKET"):
        handle.route_to_writers(batch, 2)
    with fails(Code.INVALID, "assigner"):
        handle.assigner(0, 2).assign(batch)
    with fails(Code.INVALID):
        handle.assigner(2, 2)
    with fails(Code.INVALID):
        handle.route_to_assigners(batch, 0)


def test_only_dynamic_buckets_need_an_assigner(ours, create):
    needing = [name for name, spec in SPECS.items() if ours.open(create(spec, name)).needs_assigner()]
    assert needing == ["dynamic"]
