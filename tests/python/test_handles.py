"""Lifetimes, threads and memory."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest

import forebay
from forebay import Code, ffi, lib
from support import history
from support.host import APPEND, KEYED, LOOKUP, fails, in_new_process, prepare
from support.peers import ForebayPeer, insert
from support.tables import Spec, assert_same, inserts

MB = 2**20


@pytest.mark.parametrize("seed", range(8))
def test_handles_are_freed_in_any_order(seed, ours, create):
    table = create(KEYED.with_options(LOOKUP))
    insert(ours, table, [[1, 10]])
    engine = forebay.Engine.new({"threads": 2})
    catalog = forebay.Catalog.open(table.warehouse, engine=engine)
    handle = catalog.table("db", "t")
    condition = forebay.Filter.compare("k", "=", 1)
    scan = handle.scan().filter(condition)
    writer, committer, follower, plan, stream = (
        handle.writer("u"),
        handle.committer("u"),
        scan.follow(),
        scan.plan(),
        scan.read(),
    )
    finished = scan.read()
    batch = next(finished)

    # Each handle is used for the last time just before it is freed, when any of the others may be gone.
    uses = {
        engine: lambda: "db" in forebay.Catalog.open(table.warehouse, engine=engine).databases(),
        catalog: lambda: catalog.tables("db") == ["t"],
        handle: lambda: handle.schema().names == ["k", "v"],
        condition: lambda: condition.negated().pointer != ffi.NULL,
        scan: lambda: KEYED.rows(scan.read()) == [[1, 10]],
        writer: lambda: len(prepare(writer, table, 1, [[2, 20]])) > 0,
        committer: lambda: not committer.commit(1, []).applied,
        follower: lambda: KEYED.changes(follower.next()[1]) == inserts([[1, 10]]),
        plan: lambda: [split.row_count for split in plan.splits()] == [1],
        stream: lambda: KEYED.rows(stream) == [[1, 10]],
        finished: lambda: list(finished) == [],
    }
    for owner in history.seeded("frees", seed).sample(list(uses), len(uses)):
        assert uses[owner](), owner
        owner.close()
    assert KEYED.rows([batch]) == [[1, 10]]


def test_every_free_accepts_null():
    frees = set(re.findall(r"\bforebay_\w+_free\b", forebay.declarations()))
    assert {"forebay_error_free", "forebay_buffer_free", "forebay_table_free"} <= frees
    for name in frees:
        getattr(lib, name)(ffi.NULL)


def test_a_stream_is_dropped_half_read(ours, create):
    table = create(APPEND)
    insert(ours, table, *([[k, n] for k in range(20_000)] for n in range(4)))
    scan = ours.open(table).scan()
    for _ in range(20):
        stream = scan.read()
        assert 0 < next(stream).num_rows < 80_000
        stream.close()
    assert scan.read_all().num_rows == 80_000


def test_threads_share_a_table_and_see_whole_commits(ours, create):
    table = create(KEYED.with_options({"bucket": 3}))
    insert(ours, table, [[k, 0] for k in range(50)])
    handle = ours.open(table)

    def read_often():
        return [KEYED.rows(handle.scan().read()) for _ in range(30)]

    with ThreadPoolExecutor(3) as pool:
        readers = [pool.submit(read_often) for _ in range(3)]
        writer, committer = handle.writer("u"), handle.committer("u")
        for n in range(1, 20):
            committer.commit(n, [prepare(writer, table, n, [[k, n] for k in range(50)])])
    for rows in (rows for reader in readers for rows in reader.result()):
        assert_same(rows, [[k, rows[0][1]] for k in range(50)])


def test_a_cancel_token_stops_the_work_of_its_handle_only(ours, create):
    table = create(KEYED)
    insert(ours, table, [[1, 10]])
    cancel, plain = forebay.Cancel.new(), ours.open(table, {"scan.mode": "latest"})
    handle = plain.with_cancel(cancel)
    writer, follower = handle.writer("u"), handle.scan().follow()
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(follower.next, 60_000)
        cancel.trigger()
        with fails(Code.CANCELLED):
            waiting.result()
    with fails(Code.CANCELLED):
        handle.scan().read_all()
    with fails(Code.CANCELLED):
        prepare(writer, table, 1, [[2, 20]])
    assert KEYED.rows(plain.scan().read()) == [[1, 10]]


def status_of_forked_scan(table):
    handle = ForebayPeer().open(table)
    handle.scan().read_all()
    if (child := os.fork()) == 0:
        try:
            handle.scan().read_all()
        except forebay.Error as error:
            os._exit(0 if "fork" in error.message else 2)
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def test_a_handle_inherited_across_fork_fails(ours, create):
    table = create(KEYED)
    insert(ours, table, [[1, 10]])
    assert in_new_process(status_of_forked_scan, table) == 0


@pytest.mark.parametrize("spec", [APPEND, KEYED], ids=["append", "keyed"])
def test_the_hosts_batches_are_released(spec, ours, create):
    table = create(spec)
    before = pa.total_allocated_bytes()
    writer = ours.open(table).writer("u")
    prepare(writer, table, 1, [[k, k] for k in range(1000)])
    assert pa.total_allocated_bytes() <= before
    with pytest.raises(forebay.Error):
        writer.write(spec.batch([[1, 10]]).select(["v"]).rename_columns(["other"]))
    writer.write(spec.batch([[k, k] for k in range(1000)]))
    writer.close()
    assert pa.total_allocated_bytes() <= before


def resident(field):
    return int(re.findall(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())[0]) * 1024


def write_and_read_large_values(table, budget, count):
    """The growth of this process at its peak, and the number of bytes read back."""
    pa.set_memory_pool(pa.system_memory_pool())
    handle = ForebayPeer(forebay.Engine.new({"memory": f"{budget} b", "threads": 2})).open(table)
    value = os.urandom(1024) * 4096
    table.spec.batch([[0, "00"]])
    before = resident("VmRSS")
    writer = handle.writer("u")
    for k in range(count):
        writer.write(pa.record_batch({"k": pa.array([k], pa.int32()), "v": pa.array([value])}))
    handle.committer("u").commit(1, [writer.prepare(1)])
    read = sum(len(item.as_buffer()) for batch in handle.scan().read() for item in batch["v"])
    return resident("VmHWM") - before, read


@pytest.mark.parametrize("key", ["k", ""], ids=["keyed", "append"])
def test_large_values_in_many_buckets_stay_near_the_memory_budget(key, create):
    table = create(Spec("k INT, v BYTES", key, options={"bucket": 256, "bucket-key": "k"}))
    growth, read = in_new_process(write_and_read_large_values, table, 128 * MB, 256)
    assert read == 256 * 4 * MB
    assert growth < 2 * 128 * MB
