"""What is measured."""

from .model import Input, Step, Table, Workload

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
