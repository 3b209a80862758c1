"""Measures Forebay's peak memory under a budget, and how its time grows: `make bench-limits`.

Each step runs in a new process, whose whole resident size counts, the interpreter and Arrow included. The write that
fills all of the budget runs in a C++ host, which has neither.
"""

import argparse
import io
import json
import math
import multiprocessing
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import fastavro
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from tests.python import forebay

from .cache import TARGET

MIB = 1 << 20
BUDGET = 256 * MIB
BATCH_BYTES = 4 * MIB
SCHEMA = pa.schema([("k", pa.int64()), ("v", pa.int64()), ("text", pa.string())])
Keys = NDArray[np.int64]
Step = Callable[[Path, float], object]


def catalog(warehouse: Path) -> forebay.Catalog:
    return forebay.Catalog.open(warehouse, engine=forebay.Engine.new({"memory": f"{BUDGET} b", "threads": 2}))


def create(warehouse: Path, options: dict[str, object], schema: pa.Schema = SCHEMA) -> forebay.Table:
    catalog(warehouse).create_table("default", "t", schema, options)
    return reopen(warehouse)


def reopen(warehouse: Path) -> forebay.Table:
    return catalog(warehouse).table("default", "t")


def batches(keys: Keys, width: int) -> Iterator[pa.RecordBatch]:
    """Rows of `width` bytes, whose text differs for each key and compresses well."""
    for part in np.array_split(keys, math.ceil(len(keys) * width / BATCH_BYTES)):
        text = pc.ascii_rpad(pa.array(part).cast(pa.string()), width - 16, "x")
        yield pa.record_batch([part, np.ones(len(part), np.int64), text], schema=SCHEMA)


def load(table: forebay.Table, checkpoints: Iterable[Iterable[pa.RecordBatch]]) -> None:
    writer, committer = table.writer("load"), table.committer("load")
    for number, checkpoint in enumerate(checkpoints):
        for batch in checkpoint:
            writer.write(batch)
        committer.commit(number, [writer.prepare(number)])


def totals(stream: Iterable[pa.RecordBatch]) -> tuple[int, int]:
    """The number of rows, and the sum of `v`."""
    parts = [(batch.num_rows, pc.sum(batch["v"]).as_py()) for batch in stream]
    return sum(rows for rows, _ in parts), sum(total for _, total in parts)


def write_buckets(warehouse: Path, scale: float) -> int:
    """Ten checkpoints of a gigabyte each. Gives the host's peak resident size."""
    create(warehouse, {"primary-key": "k", "bucket": 1000})
    table, rows = warehouse / "default.db" / "t", int(1_000_000 * scale)
    command = [TARGET / "bench" / "many_buckets", table, f"{BUDGET} b", rows]
    read, status = subprocess.check_output([str(word) for word in command], text=True).split("\n", 1)
    assert tuple(map(int, read.split())) == (10 * rows, 10 * rows)
    return resident("VmHWM", status)


def make_overlapping(warehouse: Path, scale: float) -> None:
    sums = {"merge-engine": "aggregation", "fields.v.aggregate-function": "sum"}
    table = create(warehouse, {"primary-key": "k", "bucket": 1, "write-only": True, **sums})
    load(table, (batches(np.arange(int(50_000 * scale)) * 100 + number // 2, 100) for number in range(200)))


def merge_overlapping(warehouse: Path, scale: float) -> None:
    table, rows = reopen(warehouse), 100 * int(50_000 * scale)
    assert [split.file_count for split in table.scan().plan().splits()] == [200]
    assert totals(table.scan().read()) == (rows, 2 * rows)
    table.compact()
    assert totals(table.scan().select(["v"]).read()) == (rows, 2 * rows)


def make_many_keys(warehouse: Path, scale: float) -> None:
    """Its keys take 400 MB. An overwrite has no changelog."""
    table = create(warehouse, {"primary-key": "text", "bucket": 2, "changelog-producer": "lookup"})
    writer, rows = table.writer("first", {"overwrite": True}), int(1_000_000 * scale)
    for start in range(0, 10 * rows, rows):
        for batch in batches(np.arange(start, start + rows), 56):
            writer.write(batch)
    table.committer("first").overwrite(0, [writer.prepare(0, wait_compaction=True)])


def follow_lookups(warehouse: Path, scale: float) -> None:
    table, rows, updates = reopen(warehouse), 10 * int(1_000_000 * scale), int(100_000 * scale)
    follower, chance = table.scan().follow(), np.random.default_rng(0)
    _, state = follower.next()
    assert totals(state or ()) == (rows, rows)
    load(table, (batches(np.arange(updates) * 100 + chance.integers(0, 100, updates), 56) for _ in range(5)))
    kinds = np.zeros(4, np.int64)
    while changes := follower.next()[1]:
        kinds += sum(np.bincount(batch["_ROW_KIND"].to_numpy(), minlength=4) for batch in changes)
    assert list(kinds) == [0, 5 * updates, 5 * updates, 0]


def read_avro(path: Path) -> tuple[Any, list[Any]]:
    reader = fastavro.reader(io.BytesIO(path.read_bytes()))
    return reader.writer_schema, list(reader)


def encode_avro(schema: Any, records: list[Any]) -> bytes:
    fastavro.writer(encoded := io.BytesIO(), schema, records)
    return encoded.getvalue()


def make_many_files(warehouse: Path, scale: float) -> None:
    """The metadata of 1,000 commits that each add a file to every one of 1,000 partitions, so that no manifest can be
    passed over. It is copied from one real commit, since planning opens no data file."""
    load(create(warehouse, {"partition": "k", "write-only": True}), [batches(np.arange(1000), 20)])
    root = warehouse / "default.db" / "t"
    snapshot = json.loads((root / "snapshot" / "snapshot-1").read_text())
    list_schema, [listed] = read_avro(root / "manifest" / snapshot["deltaManifestList"])
    schema, entries = read_avro(root / "manifest" / listed["_FILE_NAME"])
    for entry in entries:
        entry["_FILE"]["_FILE_NAME"] = "COPY" + entry["_FILE"]["_FILE_NAME"]
    manifest, copies = encode_avro(schema, entries), range(int(1000 * scale) - 1)
    for copy in copies:
        (root / "manifest" / f"manifest-{copy}").write_bytes(manifest.replace(b"COPY", b"%04x" % copy))
    base = encode_avro(
        list_schema, [listed | {"_FILE_NAME": f"manifest-{n}", "_FILE_SIZE": len(manifest)} for n in copies]
    )
    (root / "manifest" / "manifest-list-base").write_bytes(base)
    del snapshot["forebay"]
    snapshot |= {"baseManifestList": "manifest-list-base", "baseManifestListSize": len(base)}
    (root / "snapshot" / "snapshot-1").write_text(json.dumps(snapshot))


def plan_partition(warehouse: Path, scale: float) -> None:
    splits = reopen(warehouse).scan().where("k = 7").plan().splits()
    assert sum(split.file_count for split in splits) == int(1000 * scale)


def plan_and_merge_manifests(warehouse: Path, scale: float) -> None:
    plan_partition(warehouse, scale)
    table = reopen(warehouse)
    writer = table.writer("more")
    writer.write(next(batches(np.arange(1), 20)))
    table.committer("more").commit(0, [writer.prepare(0)])
    plan_partition(warehouse, scale)


def write_keys(warehouse: Path, scale: float) -> None:
    keys = np.random.default_rng(0).permutation(int(10_000_000 * scale))
    load(create(warehouse, {"primary-key": "k", "bucket": 4}), (batches(part, 40) for part in np.array_split(keys, 10)))


def scan_keys(warehouse: Path, scale: float) -> None:
    assert totals(reopen(warehouse).scan().read())[0] == int(10_000_000 * scale)


def commit_costs(warehouse: Path, commits: int, options: dict[str, object]) -> tuple[float, float]:
    """The mean processor seconds of a checkpoint in the 200 around the 100th, and in the last fifth. A mean over
    that many counts the merges of manifests and the compactions that come now and then."""
    table, seconds = create(warehouse, options), []
    writer, committer = table.writer("u"), table.committer("u")
    for number in range(commits):
        batch = next(batches(np.arange(10) + 10 * (number % 100), 40))
        started = time.process_time()
        writer.write(batch)
        committer.commit(number, [writer.prepare(number)])
        seconds.append(time.process_time() - started)
    return float(np.mean(seconds[:200])), float(np.mean(seconds[-commits // 5 :]))


NATIVE = "write"
MEMORY: dict[str, list[Step]] = {
    "merge": [make_overlapping, merge_overlapping],
    "lookup": [make_many_keys, follow_lookups],
    "plan": [make_many_files, plan_and_merge_manifests],
}
# The steps, and the number of rows or files at scale 1.
GROWTH: dict[str, tuple[list[Step], int]] = {
    "grow-rows": ([write_keys, scan_keys], 10_000_000),
    "grow-files": ([make_many_files, plan_partition], 1_000_000),
}
COMMITS: dict[str, dict[str, object]] = {
    "commits-keyed": {"primary-key": "k", "bucket": 1},
    "commits-append": {},
    "commits-uncompacted": {"write-only": True},
}


def resident(field: str, status: str = "") -> int:
    """From a process's status, by default this one's."""
    return int(re.findall(rf"{field}:\s+(\d+) kB", status or Path("/proc/self/status").read_text())[0]) << 10


def measured(step: Step, warehouse: Path, scale: float) -> tuple[int, int, float]:
    pa.set_memory_pool(pa.system_memory_pool())
    next(batches(np.arange(1), 20))
    before, started = resident("VmRSS"), time.process_time()
    step(warehouse, scale)
    return before, resident("VmHWM"), time.process_time() - started


def run(steps: list[Step], directory: Path, scale: float) -> list[tuple[int, int, float]]:
    """For each step: the resident bytes before it and at its peak, and its processor seconds."""
    with (
        TemporaryDirectory(dir=directory) as warehouse,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        return [pool.submit(measured, step, Path(warehouse), scale).result() for step in steps]


def report(name: str, directory: Path, scale: float) -> Iterator[tuple[str, bool]]:
    """Lines of figures, each with whether it is within its limit."""
    if name == NATIVE:
        with TemporaryDirectory(dir=directory) as warehouse:
            peak = write_buckets(Path(warehouse), scale)
        yield f"{name}: peak {peak // MIB} MiB ({peak / BUDGET:.2f} of the budget)", peak <= 1.5 * BUDGET
    elif name in MEMORY:
        for step, (before, peak, seconds) in zip(MEMORY[name], run(MEMORY[name], directory, scale), strict=True):
            figures = f"peak {peak // MIB} MiB ({peak / BUDGET:.2f} of the budget), {before // MIB} MiB at the start"
            yield f"{step.__name__}: {figures}, {seconds:.1f} s", peak <= 1.5 * BUDGET
    elif name in GROWTH:
        steps, size = GROWTH[name]
        limit = 10 * math.log(size * scale) / math.log(size * scale / 10)
        results = zip(steps, run(steps, directory, scale / 10), run(steps, directory, scale), strict=True)
        for step, (*_, small), (*_, large) in results:
            figures = f"{small:.2f} s, and {large:.2f} s at ten times the size"
            yield f"{step.__name__}: {figures} ({large / small:.1f}x; n log n is {limit:.1f}x)", large <= limit * small
    else:
        with TemporaryDirectory(dir=directory) as warehouse:
            early, late = commit_costs(Path(warehouse), commits := int(10_000 * scale), COMMITS[name])
        figures = f"{early * 1e3:.2f} ms at commit 100, {late * 1e3:.2f} ms at {commits} ({late / early:.2f}x)"
        yield f"{name}: {figures}", late <= 2 * early


def main() -> None:
    names = [NATIVE, *MEMORY, *GROWTH, *COMMITS]
    parser = argparse.ArgumentParser(prog="python -m benches.limits", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--scale", type=float, default=1, help="multiplies rows, files and commits (default: 1)")
    parser.add_argument("--warehouse", type=Path, default=Path(gettempdir()), metavar="DIRECTORY")
    arguments, passed = parser.parse_args(), True
    for name in arguments.only:
        for line, within in report(name, arguments.warehouse, arguments.scale):
            print(line + ("" if within else "  OVER THE LIMIT"), flush=True)
            passed &= within
    sys.exit(not passed)


if __name__ == "__main__":
    main()
