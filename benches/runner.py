"""Runs one workload on one engine, and checks what comes out."""

import ctypes
import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from . import data, expected
from .cache import cached
from .engines.base import Engine, Timing
from .engines.java import Java
from .model import CORES, DATABASE, TABLE, Step, Workload


class WrongResult(Exception):
    pass


@dataclass(frozen=True)
class Settings:
    scratch: Path
    scale: float
    repeats: int
    check: bool
    cores: int = CORES


@dataclass(frozen=True)
class Result:
    """Medians over the timed runs."""

    wall: float
    cores: float
    bytes_written: float
    memory: float = 0


def measure(kind: type[Engine], workload: Workload, settings: Settings, witness: type[Engine] | None) -> Result:
    """A `witness` must also get the right rows from a table that the engine has changed."""
    return measure_in_turns([kind], workload, settings, witness)[0]


def measure_in_turns(
    kinds: list[type[Engine]], workload: Workload, settings: Settings, witness: type[Engine] | None = None
) -> list[Result]:
    """The engines take turns, so that a drift in the machine's speed meets them all."""
    start = _given_warehouse(workload, settings.scratch) if workload.given else None
    keys = data.query_keys(workload) if workload.timed.takes_keys else None

    def run(engine: Engine, check: bool) -> tuple[Timing, int]:
        with _warehouse(settings.scratch, start) as warehouse:
            if start is None:
                engine.create(warehouse)
            before = _size(warehouse)
            timing = _perform(engine, workload.timed, warehouse, keys)
            written = _size(warehouse) - before
            if settings.check and timing.rows is not None:
                _expect("the number of rows read", timing.rows, expected.contents(workload).rows)
            if check:
                _check(engine, warehouse, keys)
            if check and witness and written:
                with closing(witness(workload)) as other:
                    _check(other, warehouse, keys)
            return timing, written

    def warm_up(engine: Engine) -> Timing:
        """Only the first run shows all the memory that the work takes: later ones reuse what it has freed."""
        ctypes.CDLL(None).malloc_trim(0)
        first = run(engine, check=False)[0]
        spent = first.wall
        while spent < engine.warm_up_seconds * min(settings.scale, 1):
            spent += run(engine, check=False)[0].wall
        return first

    with ExitStack() as stack:
        engines = [stack.enter_context(closing(kind(workload))) for kind in kinds]
        firsts = [warm_up(engine) for engine in engines]
        rounds = [
            [run(engine, check=settings.check and engine.is_checked and n == settings.repeats) for engine in engines]
            for n in range(1, settings.repeats + 1)
        ]
    return [
        Result(
            wall=median(timing.wall for timing, _ in runs),
            cores=median(timing.cpu / timing.wall for timing, _ in runs),
            memory=first.memory,
            bytes_written=median(written for _, written in runs),
        )
        for first, runs in zip(firsts, zip(*rounds, strict=True), strict=True)
    ]


def _perform(engine: Engine, step: Step, warehouse: Path, keys: list[int] | None) -> Timing:
    match step:
        case Step.WRITE:
            return engine.write(warehouse)
        case Step.COMPACT:
            return engine.compact(warehouse)
        case Step.SCAN | Step.KEY_QUERY | Step.KEY_LOOKUP:
            return engine.read(warehouse, keys)


def _check(reader: Engine, warehouse: Path, keys: list[int] | None) -> None:
    workload, by = reader.workload, f"as {type(reader).__name__} reads it"
    contents = expected.contents(workload)
    _expect(f"the table, {by}", reader.digest(warehouse, keys), contents)
    if workload.table.has_changelog:
        _expect(f"the changelog, {by}", reader.changelog_digest(warehouse), expected.changelog(workload))
    if workload.timed is Step.COMPACT:
        _expect("the number of rows left in data files", _stored_rows(warehouse), contents.rows)


def _expect(what: str, actual: object, wanted: object) -> None:
    if actual != wanted:
        raise WrongResult(f"{what}: {actual}, but expected {wanted}")


def _given_warehouse(workload: Workload, scratch: Path) -> Path:
    threads = 1 if workload.table.buckets == 1 and not workload.table.partition else CORES

    def make(path: Path) -> None:
        with closing(Java(replace(workload, peer_threads=threads))) as java, _warehouse(scratch, None) as warehouse:
            java.create(warehouse)
            for step in workload.given:
                _perform(java, step, warehouse, None)
            shutil.copytree(warehouse, path)

    return cached("warehouse", (workload.table, workload.input, workload.given), make)


@contextmanager
def _warehouse(scratch: Path, start: Path | None) -> Iterator[Path]:
    with TemporaryDirectory(prefix="forebay-bench-", dir=scratch) as directory:
        if start:
            shutil.copytree(start, directory, dirs_exist_ok=True)
        yield Path(directory)


def _table_directory(warehouse: Path) -> Path:
    return warehouse / f"{DATABASE}.db" / TABLE


def _size(warehouse: Path) -> int:
    return sum(path.stat().st_size for path in _table_directory(warehouse).rglob("*") if path.is_file())


def _stored_rows(warehouse: Path) -> int:
    snapshots = (_table_directory(warehouse) / "snapshot").glob("snapshot-*")
    latest = max(snapshots, key=lambda path: int(path.name.removeprefix("snapshot-")))
    return int(json.loads(latest.read_text())["totalRecordCount"])
