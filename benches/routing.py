"""Shares the input among a peer's writers before the clock starts, as a distributed host's shuffle would."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from . import data
from .model import Workload


@dataclass(frozen=True)
class Share:
    """One checkpoint's rows for one bucket or one partition, in their original order."""

    checkpoint: int
    writer: int
    bucket: int | None
    rows: pa.Table


def shares(workload: Workload) -> Iterator[Share]:
    table, writers = workload.table, workload.peer_threads
    if writers == 1:
        for checkpoint, rows in enumerate(data.checkpoints(workload.input)):
            yield Share(checkpoint, 0, 0 if table.buckets == 1 else None, rows)
        return

    fixed = table.buckets > 0 and not table.partition
    (name,) = table.key if fixed else table.partition
    column = data.rows(workload.input)[name]
    lanes = _buckets(column.to_numpy(), table.buckets) if fixed else pc.index_in(column, column.unique()).to_numpy()
    for checkpoint, rows in enumerate(data.checkpoints(workload.input)):
        own = lanes[checkpoint * len(rows) :][: len(rows)]
        order = np.argsort(own, kind="stable")
        rows = rows.take(order)
        for lane, start, count in zip(*np.unique(own[order], return_index=True, return_counts=True), strict=True):
            bucket = int(lane) if fixed else 0 if table.buckets == 1 else None
            yield Share(checkpoint, int(lane) % writers, bucket, rows.slice(start, count))


def _buckets(keys: NDArray[np.int64], count: int) -> NDArray[np.int32]:
    """Paimon's bucket for one integer key: MurmurHash3, seed 42, of an empty 8-byte header and the key's slot."""
    slots = keys.view(f"u{keys.itemsize}").astype(np.uint64)
    zeros = np.zeros(len(keys), np.uint32)
    state = zeros + 42
    for word in (zeros, zeros, slots.astype(np.uint32), (slots >> 32).astype(np.uint32)):
        state = _rotate(state ^ (_rotate(word * 0xCC9E2D51, 15) * 0x1B873593), 13) * 5 + 0xE6546B64
    state ^= 16
    state = (state ^ (state >> 16)) * 0x85EBCA6B
    state = (state ^ (state >> 13)) * 0xC2B2AE35
    return np.abs(np.fmod((state ^ (state >> 16)).view(np.int32), count))


def _rotate(words: NDArray[np.uint32], bits: int) -> NDArray[np.uint32]:
    return (words << np.uint32(bits)) | (words >> np.uint32(32 - bits))
