"""Tables in a bucket, for the tests of what only a bucket does."""

from __future__ import annotations

import os
import uuid
from collections.abc import Callable, Sequence

import pyarrow as pa

import forebay
from fakes.server import Intercept, Reply, Request
from support.host import APPEND
from support.tables import Row, Spec

QUICK = {"fs.oss.attempts.maximum": 2, "s3.attempts.maximum": 2}


def open_catalog(options: forebay.Options, warehouse: str = "oss://lake/wh") -> forebay.Catalog:
    """On an engine of its own, which knows nothing of the bucket yet."""
    return forebay.Catalog.open(warehouse, options, forebay.Engine.new())


def new_table(catalog: forebay.Catalog, spec: Spec = APPEND, name: str = "t") -> forebay.Table:
    keys = {"primary-key": spec.primary_key, "partition": spec.partition}
    catalog.create_table("default", name, spec.arrow_schema(), {**spec.options, **{k: v for k, v in keys.items() if v}})
    return catalog.table("default", name)


def message_of(table: forebay.Table, rows: Sequence[Row] | pa.Table, spec: Spec = APPEND) -> bytes:
    with table.writer("u") as writer:
        writer.write(rows if isinstance(rows, pa.Table) else spec.batch(rows))
        return writer.prepare(1)


def add(table: forebay.Table, rows: Sequence[Row] | pa.Table, spec: Spec = APPEND) -> None:
    with table.committer(str(uuid.uuid4())) as committer:
        committer.commit(1, [message_of(table, rows, spec)])


def rows_of(table: forebay.Table, spec: Spec = APPEND) -> list[Row]:
    return sorted(spec.rows(table.scan().read()))


BLOBS = Spec("k BIGINT, v BYTES", options={"file.compression": "none"})


def noise(megabytes: int) -> pa.Table:
    """Rows of BLOBS that do not compress."""
    count = megabytes << 10
    values = pa.FixedSizeBinaryArray.from_buffers(pa.binary(1024), count, [None, pa.py_buffer(os.urandom(count << 10))])
    return pa.table({"k": pa.array(range(count), pa.int64()), "v": values.cast(pa.binary())})


def when(matches: Callable[[Request], bool], intercept: Intercept, times: int = 1 << 30) -> Intercept:
    """Intercepts the first so many requests that match."""
    turns = iter(range(times))

    def choose(request: Request, answer: Callable[[], Reply]) -> Reply | None:
        return intercept(request, answer) if matches(request) and next(turns, None) is not None else answer()

    return choose


def publishes(request: Request) -> bool:
    return request.method == "PUT" and "/snapshot/snapshot-" in request.path


def lose_reply(_: Request, answer: Callable[[], Reply]) -> None:
    answer()
