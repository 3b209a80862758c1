"""A row count and a checksum over all columns, whatever the rows' order. java/Checksum.java computes the same.

All arithmetic wraps at 64 bits. A row's hash folds its values from the left with `mix(hash + value)`, and the
checksum is the sum of the rows' hashes. A number stands for itself (a double by its bits, a timestamp by its
milliseconds), and a string for its length plus the sum of `byte[i] * BASE ** (i + 1)`. A ROW stands for its hash as
a row, and an array for the sum of `mix(element)`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .model import BATCH_ROWS

BASE = 0x9E3779B97F4A7C15
NULL = 0x5555555555555555

Words = NDArray[np.uint64]


@dataclass(frozen=True)
class Digest:
    rows: int
    checksum: int

    def __str__(self) -> str:
        return f"{self.rows} rows with checksum {self.checksum:016x}"


def digest(batches: Iterable[pa.RecordBatch]) -> Digest:
    rows = checksum = 0
    for batch in batches:
        rows += len(batch)
        for start in range(0, len(batch), BATCH_ROWS):
            checksum += int(_hashes(batch.slice(start, BATCH_ROWS).columns).sum())
    return Digest(rows, checksum % 2**64)


def _hashes(columns: list[pa.Array]) -> Words:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes = _mix(hashes + _values(column))
    return hashes


def _mix(words: Words) -> Words:
    words = (words ^ (words >> np.uint64(32))) * np.uint64(BASE)
    return words ^ (words >> np.uint64(29))


def _values(column: pa.Array) -> Words:
    if pa.types.is_string(column.type):
        values = _strings(column)
    elif pa.types.is_struct(column.type):
        values = _hashes(column.flatten())
    elif pa.types.is_list(column.type):
        offsets = column.offsets.to_numpy()
        values = np.add.reduceat(_mix(_values(column.flatten())), offsets[:-1] - offsets[0])
    else:
        integers = column.view(pa.int64()) if pa.types.is_float64(column.type) else column.cast(pa.int64())
        values = integers.fill_null(0).to_numpy().view(np.uint64)
    if column.null_count:
        return np.where(column.is_valid().to_numpy(zero_copy_only=False), values, np.uint64(NULL))
    return values


def _strings(column: pa.Array) -> Words:
    """Takes one running sum over all the bytes, then divides each string's part by the power at which it starts."""
    _, offset_buffer, text_buffer = column.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(column) + 1, column.offset * 4)
    text = np.frombuffer(text_buffer, np.uint8)[offsets[0] : offsets[-1]]
    offsets = offsets - offsets[0]
    powers, inverses = _powers(len(text).bit_length())
    sums = np.zeros(len(text) + 1, np.uint64)
    np.cumsum(text * powers[1 : len(text) + 1], out=sums[1:])
    values: Words = np.diff(sums[offsets]) * inverses[offsets[:-1]] + np.diff(offsets).astype(np.uint64)
    return values


@cache
def _powers(bits: int) -> tuple[Words, Words]:
    """The first `2 ** bits` powers of BASE and of its inverse."""

    def series(base: int) -> Words:
        factors = np.full(2**bits, base, np.uint64)
        factors[0] = 1
        return np.cumprod(factors, dtype=np.uint64)

    return series(BASE), series(pow(BASE, -1, 2**64))
