"""How many requests to a bucket must wait for one another. A proxy holds each up, so that those sent together show."""

import itertools
import time
from contextlib import closing

import pyarrow as pa
import pytest

from fakes.delay import Delay
from forebay import Change
from support.buckets import BLOBS, add, new_table, noise, open_catalog
from support.host import APPEND, LOOKUP
from support.tables import Spec

BUCKETED = Spec("k INT, v INT", "k", options={"bucket": 8, "write-only": True})
ROWS = [[k, k] for k in range(64)]


@pytest.fixture
def delay(oss):
    with closing(Delay(oss.address, 0)) as proxy:
        oss.options["fs.oss.endpoint"] = f"http://{proxy.address}"
        yield proxy


def assert_within(most, delay, prepare):
    """`prepare` gives the work to count. A busy machine can only add to the count, so it has some tries."""
    for seconds in (0.04, 0.1, 0.3, 1):
        delay.seconds = 0
        work = prepare()
        # Lets the expiry that follows a commit end.
        time.sleep(seconds)
        delay.seconds = seconds
        delay.take()
        work()
        exchanges, delay.seconds = delay.take(), 0
        if max(exchange.depth for exchange in exchanges) <= most:
            return
    pytest.fail("\n".join(f"{exchange.depth} {exchange.line}" for exchange in exchanges))


class Job:
    def __init__(self, table, checkpoints):
        self.writer, self.committer, self._ids = table.writer("u"), table.committer("u"), itertools.count(1)
        for _ in range(checkpoints):
            self.prepared()()

    def prepared(self):
        """Gives the commit."""
        self.writer.write(APPEND.batch(ROWS))
        message = self.writer.prepare(checkpoint := next(self._ids))
        return lambda: self.committer.commit(checkpoint, [message])


@pytest.mark.parametrize(
    ("spec", "most"),
    [
        (BUCKETED, 4),
        (APPEND.with_options({"compaction.min.file-num": 100}), 4),
        (Spec("k INT, v INT", "k", options={"num-sorted-run.compaction-trigger": 100}), 4),
        (Spec("k INT, v INT", "k", options=LOOKUP), 8),
    ],
    ids=["fixed", "append", "dynamic", "two-snapshots"],
)
def test_a_small_commit(spec, most, oss, delay):
    """Twelve snapshots are more than expiry must keep, so it has a look after each commit."""
    job = Job(new_table(open_catalog(oss.options), spec), 12)
    assert_within(most, delay, job.prepared)


def test_a_flush_of_many_buckets(oss, delay):
    job = Job(new_table(open_catalog(oss.options), BUCKETED), 2)

    def prepare():
        job.prepared()()
        return job.prepared

    assert_within(2, delay, prepare)


def test_a_new_commit_user_searches_a_long_history_in_strides(oss, delay):
    job = Job(table := new_table(open_catalog(oss.options), APPEND.with_options({"write-only": True})), 80)

    def prepare():
        job.committer = table.committer(f"user-{len(oss.requests)}")
        return job.prepared()

    assert_within(12, delay, prepare)


def first_batch(oss, opened, condition="TRUE"):
    def prepare():
        catalog = open_catalog(oss.options)
        table = catalog.table("default", "t") if opened else None
        return lambda: next((table or catalog.table("default", "t")).scan().where(condition).read())

    return prepare


@pytest.mark.parametrize(
    "options",
    [{}, {"deletion-vectors.enabled": True, "write-only": False}],
    ids=["merged", "deletion-vectors"],
)
def test_the_first_batch_of_many_small_files_with_the_opening_of_their_table(options, oss, delay):
    Job(new_table(open_catalog(oss.options), BUCKETED.with_options(options)), 10)
    assert_within(6, delay, first_batch(oss, opened=False))


@pytest.mark.parametrize("keyed", [False, True], ids=["append", "merged"])
def test_the_first_batch_of_large_files(keyed, oss, delay):
    spec = Spec(BLOBS.columns, "k", options={**BLOBS.options, "bucket": 1}) if keyed else BLOBS
    table = new_table(catalog := open_catalog(oss.options), spec)
    for _ in range(3):
        add(table, noise(6 if keyed else 2))
    assert_within(7, delay, first_batch(oss, opened=False))
    catalog.alter_table("default", "t", Change("ADD_COLUMN", "more", "INT"))
    assert_within(7, delay, first_batch(oss, opened=True, condition="k > 5"))


def test_a_scan_fetches_its_files_side_by_side_and_only_the_columns_wanted(oss, delay):
    table = new_table(open_catalog(oss.options), BLOBS)
    for _ in range(12):
        add(table, noise(2))

    def prepare():
        scan = open_catalog(oss.options).table("default", "t").scan().select(["k"])
        oss.requests.clear()
        return scan.read_all

    assert_within(6, delay, prepare)
    ranges = [request.headers["range"][6:].split("-") for request in oss.requests if "/data-" in request.path]
    assert sum(int(last) - int(first) for first, last in ranges) < 12 * (512 << 10)


@pytest.mark.parametrize("commits", [0, 2])
def test_an_idle_follower_makes_one_request_on_most_polls(commits, oss):
    job = Job(table := new_table(open_catalog(oss.options)), commits)
    follower, counts = table.scan().follow(), []
    follower.next()
    for _ in range(40):
        oss.requests.clear()
        assert follower.next() == (0, None)
        counts.append(len(oss.requests))
    assert counts.count(1) >= 36
    job.prepared()()
    assert pa.Table.from_batches(follower.next()[1]).num_rows == len(ROWS)
