"""paimon-rust, through its makers' Python wheel. The wheel releases the GIL while it works, so threads suffice."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from pypaimon_rust import datafusion as paimon

from .. import data, routing
from ..checksum import Digest, digest
from ..model import BATCH_ROWS, DATABASE, TABLE, Step, Workload
from .base import Engine, Timing, timed

Batches = list[tuple[pa.RecordBatch, int | None]]
Read = Callable[[], Iterator[pa.RecordBatch]]

# Large batches cross into Python less often, and small splits keep both threads busy.
READ_OPTIONS = {"read.batch-size": str(BATCH_ROWS), "source.split.target-size": "1 mb"}


class Rust(Engine):
    def __init__(self, workload: Workload) -> None:
        super().__init__(workload)
        # A pool of one for each thread, because a writer must stay on the thread that made it.
        self._threads = [ThreadPoolExecutor(1) for _ in range(workload.peer_threads)]

    @staticmethod
    def lacks(workload: Workload) -> str | None:
        if workload.timed is Step.KEY_LOOKUP:
            return "it has no key lookup"
        # A table with one checkpoint in it has nothing to compact.
        compacts = workload.timed is Step.WRITE and workload.table.compacts_on_write and workload.input.checkpoints > 1
        return "it has no compaction" if compacts or workload.timed is Step.COMPACT else None

    def create(self, warehouse: Path) -> None:
        table = self.workload.table
        columns = [
            f"{name} {kind.replace('ROW<', 'STRUCT<')}" for name, kind in data.sql_columns(self.workload.input).items()
        ]
        if table.key:
            columns.append(f"PRIMARY KEY ({', '.join(table.key)})")
        sql = f"CREATE TABLE paimon.{DATABASE}.{TABLE} ({', '.join(columns)})"
        if table.partition:
            sql += f" PARTITIONED BY ({', '.join(table.partition)})"
        if table.options:
            sql += f" WITH ({', '.join(f'{key!r} = {value!r}' for key, value in table.options.items())})"
        context = paimon.SQLContext()
        context.register_catalog("paimon", {"warehouse": str(warehouse)})
        context.sql(sql)

    @cached_property
    def _input(self) -> list[list[Batches]]:
        """By checkpoint, then by writer."""
        routed: list[list[Batches]] = [[[] for _ in self._threads] for _ in range(self.workload.input.checkpoints)]
        for share in routing.shares(self.workload):
            batches = data.batches(share.rows, self.workload.input.batch_rows)
            routed[share.checkpoint][share.writer] += [(batch, share.bucket) for batch in batches]
        return routed

    def write(self, warehouse: Path) -> Timing:
        checkpoints = self._input
        writers: dict[int, Any] = {}

        def flush(writer: int, checkpoint: int, batches: Batches) -> Any:
            return self._flush(writers[writer], checkpoint, batches)

        def work() -> None:
            builder = self._open(warehouse).new_stream_write_builder()
            committer = builder.new_commit()
            self._on_each_thread(lambda i: writers.update({i: builder.new_write()}))
            try:
                for checkpoint, shares in enumerate(checkpoints):
                    flushed = self._on_each_thread(flush, [checkpoint] * len(shares), shares)
                    self._commit(committer, checkpoint, [message for messages in flushed for message in messages])
            finally:
                self._on_each_thread(lambda i: writers.pop(i).close())
                committer.close()

        return timed(work)

    def compact(self, warehouse: Path) -> Timing:
        raise NotImplementedError("paimon-rust has no compaction")

    def read(self, warehouse: Path, keys: list[int] | None) -> Timing:
        def work() -> int:
            queue = iter(self._reads(warehouse, keys))
            return sum(self._on_each_thread(lambda _: sum(len(batch) for read in queue for batch in read())))

        return timed(work)

    def digest(self, warehouse: Path, keys: list[int] | None) -> Digest:
        return digest(batch for read in self._reads(warehouse, keys) for batch in read())

    def changelog_digest(self, warehouse: Path) -> Digest:
        raise NotImplementedError("paimon-rust makes no changelog by compaction")

    def close(self) -> None:
        for thread in self._threads:
            thread.shutdown()

    def _reads(self, warehouse: Path, keys: list[int] | None) -> list[Read]:
        """Independent pieces of work: one for each key, or one for each split of the table."""
        table = self._open(warehouse)

        def query(key: int) -> Iterator[pa.RecordBatch]:
            builder = self._where(table.new_read_builder(), "equal", self.workload.table.key[0], key)
            return self._read(builder, builder.new_scan().plan().splits())

        if keys is not None:
            return [partial(query, key) for key in keys]
        builder = self._tuned_read_builder(table)
        if self.workload.below:
            builder = self._where(builder, "lessThan", *self.workload.below)
        return [partial(self._read, builder, [split]) for split in builder.new_scan().plan().splits()]

    def _open(self, warehouse: Path) -> Any:
        return paimon.PaimonCatalog({"warehouse": str(warehouse)}).get_table((DATABASE, TABLE))

    def _flush(self, writer: Any, checkpoint: int, batches: Batches) -> Any:
        for batch, bucket in batches:
            writer.write_arrow(batch, bucket)
        return writer.prepare_commit(False, checkpoint)

    def _commit(self, committer: Any, checkpoint: int, messages: list[Any]) -> None:
        committer.commit(checkpoint, messages)

    def _tuned_read_builder(self, table: Any) -> Any:
        return table.new_read_builder(READ_OPTIONS)

    def _where(self, builder: Any, method: str, column: str, value: int) -> Any:
        return builder.with_filter({"method": method, "field": column, "literals": [value]})

    def _read(self, builder: Any, splits: list[Any]) -> Iterator[pa.RecordBatch]:
        yield from builder.new_read().read_arrow(splits)

    def _on_each_thread(self, work: Callable[..., Any], *arguments: list[Any]) -> list[Any]:
        """Calls `work` with each thread's index and its item from each list. A lone thread is the caller's own."""
        calls = list(zip(range(len(self._threads)), *arguments, strict=True))
        if len(calls) == 1:
            return [work(*calls[0])]
        futures = [thread.submit(work, *call) for thread, call in zip(self._threads, calls, strict=True)]
        return [future.result() for future in futures]
