"""What a host does around the C ABI, in the few forms that many tests need."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

import pytest

import forebay
from support.tables import Location, Row, Spec

KEYED = Spec("k INT, v INT", "k", options={"bucket": 1})
APPEND = Spec("k INT, v INT")
LOOKUP = {"changelog-producer": "lookup"}
VECTORS = {"deletion-vectors.enabled": True}
# With no run similar in size to another, each checkpoint gets a level of its own, and is looked up in the older ones.
LAYERED = {"compaction.size-ratio": 0, "num-levels": 8}


def prepare(writer: forebay.Writer, table: Location, checkpoint: int, rows: Sequence[Row]) -> bytes:
    writer.write(table.spec.batch(rows))
    return writer.prepare(checkpoint)


@contextmanager
def fails(code: forebay.Code, *named: str) -> Iterator[None]:
    """Expects an error with this code, whose message holds each of the words."""
    with pytest.raises(forebay.Error) as caught:
        yield
    assert caught.value.code == code, caught.value
    for word in named:
        assert word in caught.value.message


def processes(count: int) -> ProcessPoolExecutor:
    """Fresh processes, which share no engine, cache or handle with this one."""
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with processes(1) as pool:
        return pool.submit(function, *arguments).result()
