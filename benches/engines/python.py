"""pypaimon's own reader and writer, which are Python over Arrow C++. They take the calls that paimon-rust's do."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from pypaimon import CatalogFactory

from ..model import DATABASE, TABLE
from .rust import READ_OPTIONS, Batches, Rust


class Python(Rust):
    def _open(self, warehouse: Path) -> Any:
        return CatalogFactory.create({"warehouse": str(warehouse)}).get_table(f"{DATABASE}.{TABLE}")

    def _flush(self, writer: Any, checkpoint: int, batches: Batches) -> Any:
        for batch, bucket in batches:
            writer.write_arrow_batch(batch.cast(writer.table_pyarrow_schema), bucket)
        return writer.prepare_commit(checkpoint)

    def _commit(self, committer: Any, checkpoint: int, messages: list[Any]) -> None:
        committer.commit(messages, checkpoint)

    def _tuned_read_builder(self, table: Any) -> Any:
        return table.copy(READ_OPTIONS).new_read_builder()

    def _where(self, builder: Any, method: str, column: str, value: int) -> Any:
        tests = builder.new_predicate_builder()
        return builder.with_filter({"equal": tests.equal, "lessThan": tests.less_than}[method](column, value))

    def _read(self, builder: Any, splits: list[Any]) -> Iterator[pa.RecordBatch]:
        yield from builder.new_read().to_arrow_batch_reader(splits)
