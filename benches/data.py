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

POINT = pa.struct([("x", pa.float64()), ("label", pa.string())])
SQL_TYPES = {
    pa.list_(pa.int64()): "ARRAY<BIGINT>",
    POINT: "ROW<x DOUBLE, label STRING>",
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


def _sparse_orders(rng: Generator, rows: int, ids: int, nulls: float = 0.5) -> pa.Table:
    """Orders in which each value but the id may be NULL."""
    orders = _orders(rng, rows, ids)
    values = {name: pc.if_else(rng.random(rows) < 1 - nulls, orders[name], None) for name in orders.column_names[1:]}
    return pa.table({"id": orders["id"]} | values)


def _events(rng: Generator, rows: int, ids: int) -> pa.Table:
    keys = rng.integers(0, ids, rows)
    return pa.table({"dt": DAYS.take(keys % len(DAYS)), "id": keys, "content": _phrase(rng, rows)})


def _pages(rng: Generator, rows: int, ids: int) -> pa.Table:
    """Events whose keys are strings with a long common start."""
    events = _events(rng, rows, ids)
    numbers = events["id"].combine_chunks()
    url = pc.binary_join_element_wise("https://shop.example.com/catalog/products/item", numbers.cast(pa.string()), "-")
    site = pc.binary_join_element_wise("eu-central-1.storefront", WORDS.take(numbers.to_numpy() % 50), ".")
    return events.append_column("site", site).append_column("url", url)


def _with_ids(choose: Callable[[Generator, int, int], object]) -> Callable[[Generator, int, int], pa.Table]:
    return lambda rng, rows, ids: _orders(rng, rows, ids).set_column(0, "id", pa.array(choose(rng, rows, ids)))


def _nested(rng: Generator, rows: int, ids: int) -> pa.Table:
    offsets = np.concatenate([[0], np.cumsum(rng.integers(1, 10, rows))]).astype(np.int32)
    items = pa.ListArray.from_arrays(offsets, rng.integers(0, 100_000, offsets[-1]))
    point = pa.StructArray.from_arrays([pa.array(rng.random(rows)), _word(rng, rows)], fields=list(POINT))
    return pa.table({"id": rng.integers(0, ids, rows), "items": items, "point": point})


def _many_columns(rng: Generator, rows: int, ids: int) -> pa.Table:
    kinds: list[Callable[[], object]] = [
        lambda: rng.integers(0, 1000, rows),
        lambda: rng.random(rows),
        lambda: _word(rng, rows, 500),
    ]
    return pa.table({"id": rng.integers(0, ids, rows)} | {f"c{i}": kinds[i % 3]() for i in range(499)})


def _shops(rng: Generator, rows: int, ids: int) -> pa.Table:
    """Events of one shop for every 200 ids."""
    events = _events(rng, rows, ids)
    return events.append_column("shop", pa.array(events["id"].to_numpy() // 200))


SHAPES: dict[str, Callable[[Generator, int, int], pa.Table]] = {
    "pages": _pages,
    "skewed-orders": _with_ids(lambda rng, rows, ids: rng.zipf(1.1, rows) % ids),
    "rising-orders": _with_ids(lambda _rng, rows, _ids: np.arange(rows)),
    "falling-orders": _with_ids(lambda _rng, rows, _ids: np.arange(rows, 0, -1)),
    "empty-orders": lambda rng, rows, ids: _sparse_orders(rng, rows, ids, nulls=0.95),
    "nested": _nested,
    "many-columns": _many_columns,
    "shops": _shops,
    "wide": _wide,
    "orders": _orders,
    "sparse-orders": _sparse_orders,
    "events": _events,
}


def schema(spec: Input) -> pa.Schema:
    return SHAPES[spec.shape](np.random.default_rng(SEED), 1, 1).schema


def sql_columns(spec: Input) -> dict[str, str]:
    return {column.name: SQL_TYPES[column.type] for column in schema(spec)}


def path(spec: Input) -> Path:
    """The input as an Arrow file."""
    count = spec.checkpoints * spec.rows

    def generate(path: Path) -> None:
        table = SHAPES[spec.shape](np.random.default_rng(SEED), count, spec.ids)
        with pa.ipc.new_file(str(path), table.schema) as file:
            file.write_table(table)

    return cached(spec.shape, (count, spec.ids), generate)


@lru_cache(maxsize=1)
def rows(spec: Input) -> pa.Table:
    """All of the input, in the order in which it is written."""
    with pa.OSFile(str(path(spec))) as file:
        return pa.ipc.open_file(file).read_all()


def checkpoints(spec: Input) -> list[pa.Table]:
    return [rows(spec).slice(i * spec.rows, spec.rows) for i in range(spec.checkpoints)]


def batches(table: pa.Table, size: int = BATCH_ROWS) -> list[pa.RecordBatch]:
    """Each batch owns its buffers, as a host's batches would, instead of being a view of one huge array."""
    slices = table.combine_chunks().to_batches(size)
    return [pa.record_batch([pa.concat_arrays([array]) for array in s.columns], schema=s.schema) for s in slices]


def query_keys(workload: Workload) -> list[int]:
    """Values of the table's one key column, all of which are in the table."""
    (key,) = workload.table.key
    column = rows(workload.input)[key]
    count = KEY_QUERIES if workload.timed is Step.KEY_QUERY else round(len(column) * LOOKUP_SHARE)
    return list(column.take(np.random.default_rng(SEED).integers(0, len(column), count)).to_pylist())
