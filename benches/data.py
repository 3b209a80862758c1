"""Seeded random input."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from .cache import cached
from .model import BATCH_ROWS, KEY_QUERIES, LOOKUP_SHARE, Input, Step, Workload

SEED = 20240108
DAYS = pa.array(["20240108", "20240109", "20240110", "20240111"])
DAY_START_MS = 1_704_672_000_000
DAY_MS = 86_400_000

SQL_TYPES = {
    pa.int32(): "INT",
    pa.int64(): "BIGINT",
    pa.float64(): "DOUBLE",
    pa.string(): "STRING",
    pa.timestamp("ms"): "TIMESTAMP(3)",
}


def _vocabulary() -> pa.Array:
    rng = np.random.default_rng(SEED)
    words: dict[str, None] = {}
    while len(words) < 5000:
        letters = rng.integers(ord("a"), ord("z") + 1, rng.integers(3, 10), dtype=np.uint8)
        words[letters.tobytes().decode()] = None
    return pa.array(list(words))


WORDS = _vocabulary()


def _word(rng: Generator, rows: int, choices: int = len(WORDS)) -> pa.Array:
    return WORDS.take(rng.integers(0, choices, rows))


def _phrase(rng: Generator, rows: int) -> pa.Array:
    return pc.binary_join_element_wise(*(_word(rng, rows) for _ in range(4)), " ")


def _hex(rng: Generator, rows: int, digits: int) -> pa.Array:
    text = rng.bytes(rows * digits // 2).hex().encode()
    offsets = np.arange(rows + 1, dtype=np.int32) * digits
    return pa.StringArray.from_buffers(rows, pa.py_buffer(offsets), pa.py_buffer(text))


def _wide(rng: Generator, rows: int, _ids: int) -> pa.Table:
    keys = rng.integers(-(2**31), 2**31, rows, dtype=np.int32)
    return pa.table({"k": keys} | {f"f{i}": _hex(rng, rows, 10) for i in range(20)})


def _orders(rng: Generator, rows: int, ids: int) -> pa.Table:
    keys = rng.integers(0, ids, rows)
    return pa.table(
        {
            "id": keys,
            "customer": rng.integers(0, 100_000, rows),
            "quantity": rng.integers(1, 50, rows, dtype=np.int32),
            "price": rng.random(rows) * 1000,
            "status": _word(rng, rows, 5),
            "city": _word(rng, rows, 500),
            "note": _phrase(rng, rows),
            "trace": _hex(rng, rows, 16),
            "updated": pa.array(DAY_START_MS + rng.integers(0, DAY_MS, rows), pa.timestamp("ms")),
            "dt": DAYS.take(keys % len(DAYS)),
        }
    )


def _sparse_orders(rng: Generator, rows: int, ids: int) -> pa.Table:
    """Orders in which each value but the id is NULL half of the time."""
    orders = _orders(rng, rows, ids)
    values = {name: pc.if_else(rng.random(rows) < 0.5, orders[name], None) for name in orders.column_names[1:]}
    return pa.table({"id": orders["id"]} | values)


def _events(rng: Generator, rows: int, ids: int) -> pa.Table:
    keys = rng.integers(0, ids, rows)
    return pa.table({"dt": DAYS.take(keys % len(DAYS)), "id": keys, "content": _phrase(rng, rows)})


SHAPES: dict[str, Callable[[Generator, int, int], pa.Table]] = {
    "wide": _wide,
    "orders": _orders,
    "sparse-orders": _sparse_orders,
    "events": _events,
}


def schema(spec: Input) -> pa.Schema:
    return SHAPES[spec.shape](np.random.default_rng(SEED), 1, 1).schema


def sql_columns(spec: Input) -> dict[str, str]:
    return {column.name: SQL_TYPES[column.type] for column in schema(spec)}


@lru_cache(maxsize=1)
def rows(spec: Input) -> pa.Table:
    """All of the input, in the order in which it is written."""
    count = spec.checkpoints * spec.rows

    def generate(path: Path) -> None:
        table = SHAPES[spec.shape](np.random.default_rng(SEED), count, spec.ids)
        with pa.ipc.new_file(str(path), table.schema) as file:
            file.write_table(table)

    with pa.OSFile(str(cached(spec.shape, (count, spec.ids), generate))) as file:
        return pa.ipc.open_file(file).read_all()


def checkpoints(spec: Input) -> list[pa.Table]:
    return [rows(spec).slice(i * spec.rows, spec.rows) for i in range(spec.checkpoints)]


def batches(table: pa.Table) -> list[pa.RecordBatch]:
    """Each batch owns its buffers, as a host's batches would, instead of being a view of one huge array."""
    slices = table.combine_chunks().to_batches(BATCH_ROWS)
    return [pa.record_batch([pa.concat_arrays([array]) for array in s.columns], schema=s.schema) for s in slices]


def query_keys(workload: Workload) -> list[int]:
    """Values of the table's one key column, all of which are in the table."""
    (key,) = workload.table.key
    column = rows(workload.input)[key]
    count = KEY_QUERIES if workload.timed is Step.KEY_QUERY else round(len(column) * LOOKUP_SHARE)
    return list(column.take(np.random.default_rng(SEED).integers(0, len(column), count)).to_pylist())
