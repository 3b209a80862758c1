"""What the runner asks of an engine."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..checksum import Digest
from ..model import Workload


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    rows: int | None
    """How many rows a read returned."""
    memory: int = 0
    """The most bytes in use beyond those at the start."""


class Engine(ABC):
    """An engine at work on one workload. Each call opens the warehouse afresh, so no cache outlives a run.

    The timed calls cover opening the table, the work, and closing what was opened.
    """

    warm_up_seconds = 0.0
    """At full scale, warm-up runs are repeated until they add up to this."""

    is_checked = True
    """Whether it makes and reads Paimon tables, whose rows can be compared."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload

    @staticmethod
    def lacks(workload: Workload) -> str | None:
        """Why the engine cannot run this workload, if that is known beforehand."""
        return None

    @abstractmethod
    def create(self, warehouse: Path) -> None: ...

    @abstractmethod
    def write(self, warehouse: Path) -> Timing: ...

    @abstractmethod
    def compact(self, warehouse: Path) -> Timing: ...

    @abstractmethod
    def read(self, warehouse: Path, keys: list[int] | None) -> Timing:
        """A scan or a lookup of each key, or one scan of the whole table."""

    @abstractmethod
    def digest(self, warehouse: Path, keys: list[int] | None) -> Digest:
        """Of the rows that `read` returns."""

    @abstractmethod
    def changelog_digest(self, warehouse: Path) -> Digest:
        """Of all changes since the table was made, with the row kind as the last column."""

    @abstractmethod
    def close(self) -> None: ...


def timed(work: Callable[[], int | None]) -> Timing:
    """Times work that is done in this process, on any of its threads."""
    Path("/proc/self/clear_refs").write_text("5")
    memory, cpu, wall = _peak_memory(), time.process_time(), time.perf_counter()
    rows = work()
    return Timing(time.perf_counter() - wall, time.process_time() - cpu, rows, _peak_memory() - memory)


def _peak_memory() -> int:
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
