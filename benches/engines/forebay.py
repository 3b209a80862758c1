"""Forebay through its C ABI, with default options: one writer or one stream, on one thread of the host's."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path

import pyarrow as pa
from tests.python import forebay
from tests.python.forebay import ffi, lib

from .. import data
from ..checksum import Digest, digest
from ..model import DATABASE, TABLE, Step
from .base import Engine, Timing, timed

COMMIT_USER = "bench"


class Forebay(Engine):
    def create(self, warehouse: Path) -> None:
        table = self.workload.table
        keys = {"primary-key": table.key, "partition": table.partition}
        options = table.options | {option: ",".join(columns) for option, columns in keys.items() if columns}
        with _catalog(warehouse) as catalog:
            catalog.create_table(DATABASE, TABLE, data.schema(self.workload.input), options)

    @cached_property
    def _input(self) -> list[list[pa.RecordBatch]]:
        return [data.batches(rows, self.workload.input.batch_rows) for rows in data.checkpoints(self.workload.input)]

    def write(self, warehouse: Path) -> Timing:
        with ExitStack() as stack:
            exported = [[stack.enter_context(forebay.exported(batch)) for batch in own] for own in self._input]
            catalog = stack.enter_context(_catalog(warehouse))

            def work() -> None:
                with (
                    catalog.table(DATABASE, TABLE) as table,
                    table.writer(COMMIT_USER) as writer,
                    table.committer(COMMIT_USER) as committer,
                ):
                    for checkpoint, batches in enumerate(exported):
                        for array, schema in batches:
                            forebay.check(lib.forebay_writer_write(writer.pointer, array, schema))
                        message = writer.prepare(checkpoint, wait_compaction=checkpoint == len(exported) - 1)
                        committer.commit(checkpoint, [message])

            return timed(work)

    def compact(self, warehouse: Path) -> Timing:
        def work() -> None:
            with catalog.table(DATABASE, TABLE) as table:
                table.compact()

        with _catalog(warehouse) as catalog:
            return timed(work)

    def read(self, warehouse: Path, keys: list[int] | None) -> Timing:
        with _catalog(warehouse) as catalog:
            streams = self._streams(catalog, keys)
            return timed(lambda: sum(map(_drain, streams)))

    def digest(self, warehouse: Path, keys: list[int] | None) -> Digest:
        columns = data.schema(self.workload.input).names
        with _catalog(warehouse) as catalog:
            return digest(batch.select(columns) for stream in self._streams(catalog, keys) for batch in stream)

    def changelog_digest(self, warehouse: Path) -> Digest:
        def changes(follower: forebay.Follower) -> Iterator[pa.RecordBatch]:
            while (stream := follower.next()[1]) is not None:
                with closing(stream):
                    yield from stream

        with (
            _catalog(warehouse) as catalog,
            catalog.table(DATABASE, TABLE, {"scan.snapshot-id": 1}) as table,
            table.scan() as scan,
            scan.follow() as follower,
        ):
            return digest(changes(follower))

    def close(self) -> None:
        pass

    def _streams(self, catalog: forebay.Catalog, keys: list[int] | None) -> Iterator[forebay.Stream]:
        """The work is done as the streams are taken."""
        if self.workload.timed is Step.KEY_LOOKUP:
            return _lookups(catalog, data.batches(pa.table({self.workload.table.key[0]: keys})))
        return self._scans(catalog, keys)

    def _scans(self, catalog: forebay.Catalog, keys: list[int] | None) -> Iterator[forebay.Stream]:
        below = self.workload.below and "{} < {}".format(*self.workload.below)
        conditions = [below] if keys is None else [f"{self.workload.table.key[0]} = {key}" for key in keys]
        with catalog.table(DATABASE, TABLE) as table:
            for condition in conditions:
                with table.scan() as scan, closing((scan.where(condition) if condition else scan).read()) as stream:
                    yield stream


def _lookups(catalog: forebay.Catalog, batches: list[pa.RecordBatch]) -> Iterator[forebay.Stream]:
    with catalog.table(DATABASE, TABLE) as table, table.scan() as scan, scan.lookup() as lookup:
        for batch in batches:
            with closing(lookup.find(batch)) as stream:
                yield stream


@contextmanager
def _catalog(warehouse: Path) -> Iterator[forebay.Catalog]:
    """On an engine of its own, because an engine holds caches."""
    with forebay.Engine.new() as engine, forebay.Catalog.open(warehouse, engine=engine) as catalog:
        yield catalog


def _drain(stream: forebay.Stream) -> int:
    """Takes, counts and releases each batch, with no Python object made for it."""
    pointer, array, rows = stream.pointer, forebay.new("struct ArrowArray *"), 0
    while (status := pointer.get_next(pointer, array)) == 0 and array.release != ffi.NULL:
        rows += array.length
        array.release(array)
    if status != 0:
        forebay.check(lib.forebay_stream_error(pointer))
        raise RuntimeError(f"a stream failed with status {status}")
    return rows
