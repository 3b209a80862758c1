"""The terms in which a workload is described."""

from dataclasses import dataclass, field, replace
from enum import Enum

BATCH_ROWS = 8192
CORES = 2
KEY_QUERIES = 50
LOOKUP_SHARE = 0.2
MIN_CHECKPOINT_ROWS = 100

# Every workload keeps one table, under this name, in a warehouse of its own.
DATABASE = "default"
TABLE = "bench"


class Step(Enum):
    WRITE = "write"  # Every checkpoint of the input; the last one waits for compaction.
    COMPACT = "compact"
    SCAN = "scan"
    KEY_QUERY = "key-query"  # KEY_QUERIES scans, each planned anew with `key = constant`.
    KEY_LOOKUP = "key-lookup"  # As many keys as LOOKUP_SHARE of the input's rows, in batches, from a cold cache.

    @property
    def takes_keys(self) -> bool:
        return self in (Step.KEY_QUERY, Step.KEY_LOOKUP)


@dataclass(frozen=True)
class Table:
    """A table's definition. Its columns are those of the input."""

    key: tuple[str, ...] = ()
    partition: tuple[str, ...] = ()
    options: dict[str, str] = field(default_factory=dict)

    def with_options(self, options: dict[str, str]) -> "Table":
        return replace(self, options=self.options | options)

    @property
    def buckets(self) -> int:
        return int(self.options.get("bucket", -1))

    @property
    def compacts_on_write(self) -> bool:
        return bool(self.key) and self.options.get("write-only") != "true"

    @property
    def has_changelog(self) -> bool:
        """Whether its changelog is the difference between checkpoints."""
        return self.options.get("changelog-producer") in ("lookup", "full-compaction")


@dataclass(frozen=True)
class Input:
    """Checkpoints of `rows` rows each, of one of the shapes in `data.SHAPES`."""

    shape: str
    checkpoints: int
    rows: int
    ids: int = 2_000_000
    batch_rows: int = BATCH_ROWS

    def scaled(self, scale: float) -> "Input":
        """Checkpoints shrink first; once they are tiny, there are fewer of them."""
        rows = max(round(self.rows * scale), MIN_CHECKPOINT_ROWS)
        checkpoints = max(round(self.checkpoints * self.rows * scale / rows), 1)
        return replace(self, checkpoints=checkpoints, rows=rows, ids=max(round(self.ids * scale), MIN_CHECKPOINT_ROWS))


@dataclass(frozen=True)
class Workload:
    name: str
    table: Table
    input: Input
    timed: Step
    goal: float
    """The speed asked of Forebay, as a multiple of the fastest peer's."""
    given: tuple[Step, ...] = ()
    """What Java does beforehand, so that every engine starts from the same files."""
    peer_threads: int = CORES
    below: tuple[str, int] | None = None
    """A scan's condition: a BIGINT column, and the value that it must be less than."""

    def scaled(self, scale: float, cores: int = CORES) -> "Workload":
        return replace(self, input=self.input.scaled(scale), peer_threads=min(self.peer_threads, cores))
