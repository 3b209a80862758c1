"""Work that is larger than the memory budget, and costs that must not grow with a table's age.

benches/limits.py measures the same at full size.
"""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

import forebay
from forebay import Code
from support.host import APPEND, KEYED, fails, prepare
from support.peers import ForebayPeer
from support.tables import Spec

FILES, ROWS = 24, 1500
SUMS = {"merge-engine": "aggregation", "fields.v.aggregate-function": "sum"}


def overlapping(create, options):
    """A table whose files each have half of the keys, and its handle on an engine with no room for their decoders."""
    table = create(Spec("k INT, v INT, tags ARRAY<STRING>", "k", options={"bucket": 1, "write-only": True, **options}))
    handle = ForebayPeer().open(table)
    writer, committer = handle.writer("u"), handle.committer("u")
    for number in range(FILES):
        rows = [[2 * k + number % 2, number, [f"{k} of {number}"]] for k in range(ROWS)]
        committer.commit(number, [prepare(writer, table, number, rows)])
    return table, ForebayPeer(forebay.Engine.new({"memory": "1 mb", "threads": 2}))


@pytest.mark.parametrize("options", [{}, SUMS], ids=["deduplicate", "sums"])
def test_a_merge_that_spills_gives_the_same_rows(options, create):
    table, small = overlapping(create, options)
    numbers = [range(parity, FILES, 2) for parity in (0, 1)]
    value = sum if options else max
    expected = [[k, value(numbers[k % 2]), [f"{k // 2} of {max(numbers[k % 2])}"]] for k in range(2 * ROWS)]
    assert sorted(small.scan(table)) == expected
    small.compact(table)
    assert small.scan(table) == expected
    assert small.engine.counters()["memory_buffered_bytes"] == 0


def test_a_merge_that_cannot_spill_says_where(ours, create, tmp_path, monkeypatch):
    table, small = overlapping(create, SUMS)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "missing"))
    with fails(Code.UNAVAILABLE, "spill", "missing"):
        small.compact(table)
    assert len(ours.scan(table)) == 2 * ROWS


def test_rows_that_compress_well_come_in_small_batches(ours, create):
    handle = ours.open(create(Spec("text STRING")))
    writer = handle.writer("u")
    for _ in range(10):
        writer.write(pa.record_batch({"text": pa.array(np.full(1000, "x" * 10_000))}))
    handle.committer("u").commit(1, [writer.prepare(1)])
    sizes = [batch.nbytes for batch in handle.scan().read()]
    assert sum(sizes) > 100e6
    assert max(sizes) < 20e6


@pytest.mark.parametrize("spec", [APPEND.with_options({"write-only": True}), KEYED], ids=["append", "keyed"])
def test_a_commit_asks_no_more_of_the_store_as_the_table_ages(spec, create):
    engine, table, marks = forebay.Engine.new(), create(spec), {}
    handle = ForebayPeer(engine).open(table)
    writer = handle.writer("u")
    for number in range(1001):
        marks[number] = engine.counters()
        handle.committer("u").commit(number, [prepare(writer, table, number, [[number % 50, number]])])
    for name in ("requests", "bytes_read", "bytes_written"):
        assert marks[1000][name] - marks[800][name] <= 2 * (marks[200][name] - marks[0][name]), name


def test_the_benchmark_of_memory_runs(tmp_path):
    command = [sys.executable, "-m", "benches.limits", "--scale", "0.04", "--warehouse", tmp_path]
    subprocess.run([*command, "--only", "merge", "lookup", "plan"], cwd=forebay.ROOT, check=True)
