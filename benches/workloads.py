"""What is measured."""

from dataclasses import replace

from .model import CORES, Input, Step, Table, Workload

WRITE, COMPACT, SCAN, KEY_QUERY = Step.WRITE, Step.COMPACT, Step.SCAN, Step.KEY_QUERY

WIDE = Table(key=("k",), options={"bucket": "1"})
APPEND = Table(partition=("dt",))
COMPACTING = Table(key=("id",), options={"bucket": "4"})
UPSERT = COMPACTING.with_options({"write-only": "true"})
LOOKUP = Table(key=("dt", "id"), partition=("dt",), options={"changelog-producer": "lookup"})
PARTIAL_UPDATE = UPSERT.with_options({"merge-engine": "partial-update"})
AGGREGATION = UPSERT.with_options(
    {
        "merge-engine": "aggregation",
        "fields.quantity.aggregate-function": "sum",
        "fields.price.aggregate-function": "min",
        "fields.updated.aggregate-function": "max",
    }
)
DELETION_VECTORS = COMPACTING.with_options({"deletion-vectors.enabled": "true"})
ORC = UPSERT.with_options({"file.format": "orc"})

WIDE_ROWS = Input("wide", 1, 1_000_000)
STREAM = Input("orders", 20, 200_000)
RUNS = Input("orders", 5, 800_000)

CORE = (
    Workload("wide-load", WIDE, WIDE_ROWS, WRITE, goal=3, peer_threads=1),
    Workload("append", APPEND, Input("orders", 4, 1_000_000), WRITE, goal=2),
    Workload("upsert", UPSERT, STREAM, WRITE, goal=2),
    Workload("upsert-compacting", COMPACTING, STREAM, WRITE, goal=4),
    Workload("lookup-changelog", LOOKUP, Input("events", 20, 200_000), WRITE, goal=6),
    Workload("small-commits", UPSERT, Input("orders", 300, 100), WRITE, goal=4, peer_threads=1),
    Workload("full-compaction", UPSERT, RUNS, COMPACT, goal=3, given=(WRITE,)),
    Workload("merge-scan", UPSERT, RUNS, SCAN, goal=2, given=(WRITE,)),
    Workload("wide-scan", WIDE, WIDE_ROWS, SCAN, goal=2.5, given=(WRITE, COMPACT)),
    Workload("key-query", UPSERT, RUNS, KEY_QUERY, goal=10, given=(WRITE,)),
)

# These run only on request, and a peer that fails at one is left out of it instead of failing the run.
EXTRA = (
    Workload("partial-update-write", PARTIAL_UPDATE, Input("sparse-orders", 20, 200_000), WRITE, goal=1),
    Workload("partial-update-scan", PARTIAL_UPDATE, Input("sparse-orders", 5, 800_000), SCAN, goal=1, given=(WRITE,)),
    Workload("aggregation-write", AGGREGATION, STREAM, WRITE, goal=1),
    Workload("aggregation-scan", AGGREGATION, RUNS, SCAN, goal=1, given=(WRITE,)),
    Workload("deletion-vector-write", DELETION_VECTORS, STREAM, WRITE, goal=1),
    Workload("deletion-vector-scan", DELETION_VECTORS, STREAM, SCAN, goal=1, given=(WRITE,)),
    Workload("key-lookup", UPSERT, RUNS, Step.KEY_LOOKUP, goal=1, given=(WRITE,)),
    Workload("orc-scan", ORC, RUNS, SCAN, goal=1, given=(WRITE,)),
)


def _written(name: str, table: Table, shape: str, rows: int = 200_000, checkpoints: int = 5, **more: int) -> Workload:
    one_lane = table.buckets == 1 and not table.partition
    rows_in = Input(shape, checkpoints, rows, **more)
    return Workload(f"{name}-write", table, rows_in, WRITE, goal=1, peer_threads=1 if one_lane else CORES)


def _and_scanned(write: Workload) -> tuple[Workload, Workload]:
    name = write.name.removesuffix("write") + "scan"
    return write, replace(write, name=name, timed=SCAN, given=(WRITE,), peer_threads=CORES)


def _by_day(*key: str) -> Table:
    return Table(key=("dt", *key), partition=("dt",), options={"bucket": "1", "write-only": "true"})


SHAPES = (
    *_and_scanned(_written("string-key", _by_day("url"), "pages")),
    *_and_scanned(_written("composite-key", _by_day("site", "url", "id"), "pages")),
    *_and_scanned(_written("skewed", UPSERT, "skewed-orders")),
    *_and_scanned(_written("sorted", UPSERT, "rising-orders")),
    _written("reversed", UPSERT, "falling-orders"),
    *_and_scanned(_written("mostly-null", UPSERT, "empty-orders")),
    *_and_scanned(_written("nested", UPSERT, "nested")),
    *_and_scanned(_written("500-column", UPSERT, "many-columns", rows=10_000, ids=100_000)),
    _written("10-row-batch", UPSERT, "orders", rows=20_000, batch_rows=10),
    _written("million-row-batch", UPSERT, "orders", rows=1_000_000, checkpoints=1, batch_rows=1_000_000),
    *_and_scanned(_written("1-bucket", UPSERT.with_options({"bucket": "1"}), "orders")),
    *_and_scanned(_written("1000-bucket", UPSERT.with_options({"bucket": "1000"}), "orders", checkpoints=2)),
    *_and_scanned(_written("10000-partition", Table(partition=("shop",)), "shops", checkpoints=1)),
    _written("10000-snapshot", COMPACTING.with_options({"bucket": "1"}), "events", rows=100, checkpoints=10_000),
    _written("first-row", COMPACTING.with_options({"merge-engine": "first-row"}), "orders"),
    _written("input-changelog", UPSERT.with_options({"changelog-producer": "input"}), "orders"),
    _written("full-changelog", COMPACTING.with_options({"changelog-producer": "full-compaction"}), "orders"),
    *(
        Workload(f"filter-{share}%", UPSERT, RUNS, SCAN, goal=1, given=(WRITE,), below=("customer", int(share * 1000)))
        for share in (0.01, 1, 50)
    ),
    Workload("key-range-1%", UPSERT, RUNS, SCAN, goal=1, given=(WRITE,), below=("id", 20_000)),
)
