"""What a workload must give, computed from its input with no Paimon code."""

import json
from collections.abc import Callable, Iterator
from dataclasses import astuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import data
from .cache import cached
from .checksum import Digest, digest
from .model import Table, Workload

INSERT, UPDATE_BEFORE, UPDATE_AFTER = 0, 1, 2


def contents(workload: Workload) -> Digest:
    """The rows that the workload's reads return, or else the rows that it leaves in the table."""
    queries = workload.timed if workload.timed.takes_keys else None

    def batches() -> Iterator[pa.RecordBatch]:
        rows = _merge(data.rows(workload.input), workload.table)
        if queries:
            rows = rows.take(pc.index_in(pa.array(data.query_keys(workload)), rows[workload.table.key[0]]))
        if workload.below:
            rows = rows.filter(pc.field(workload.below[0]) < workload.below[1])
        yield from rows.to_batches()

    return _cached_digest("contents", (workload.table, workload.input, queries, workload.below), batches)


def changelog(workload: Workload) -> Digest:
    """The changes of a deduplicating table from each checkpoint to the next, with the row kind as the last column."""

    def batches() -> Iterator[pa.RecordBatch]:
        rows, key = data.rows(workload.input), list(workload.table.key)
        positions = np.arange(len(rows))
        numbered = rows.select(key).append_column("checkpoint", pa.array(positions // workload.input.rows))
        groups = numbered.append_column("at", pa.array(positions)).group_by([*key, "checkpoint"])
        versions = groups.aggregate([("at", "max")]).sort_by([(name, "ascending") for name in [*key, "checkpoint"]])
        at = versions["at_max"].to_numpy()
        updates = np.ones(len(at), bool)
        updates[0] = False
        for name in key:
            updates[1:] &= pc.equal(versions[name][1:], versions[name][:-1]).to_numpy()
        changes = {INSERT: at[~updates], UPDATE_BEFORE: at[:-1][updates[1:]], UPDATE_AFTER: at[updates]}
        for kind, chosen in changes.items():
            kinds = pa.array(np.full(len(chosen), kind, np.int8))
            yield from rows.take(chosen).append_column("_ROW_KIND", kinds).to_batches()

    return _cached_digest("changelog", (workload.table, workload.input), batches)


def _cached_digest(kind: str, key: object, batches: Callable[[], Iterator[pa.RecordBatch]]) -> Digest:
    path = cached(kind, key, lambda path: path.write_text(json.dumps(astuple(digest(batches())))))
    return Digest(*json.loads(path.read_text()))


def _merge(rows: pa.Table, table: Table) -> pa.Table:
    """One row for each key. A column takes its aggregate if it has one, and otherwise its last value."""
    if not table.key:
        return rows
    skips_nulls = table.options.get("merge-engine") in ("partial-update", "aggregation")
    functions = {name: table.options.get(f"fields.{name}.aggregate-function") for name in rows.column_names}
    positions = pa.array(np.arange(len(rows)))

    # The last value is the one at the greatest position.
    operands = {name: rows[name] for name in table.key}
    for name, function in functions.items():
        candidates = pc.if_else(rows[name].is_valid(), positions, None) if skips_nulls else positions
        operands[f"of_{name}"] = rows[name] if function else candidates
    chosen = "min" if table.options.get("merge-engine") == "first-row" else "max"
    aggregates = [(f"of_{name}", function or chosen) for name, function in functions.items()]
    grouped = pa.table(operands).group_by(list(table.key)).aggregate(aggregates)

    merged = {}
    for name, function in functions.items():
        result = grouped[f"of_{name}_{function or chosen}"]
        merged[name] = result.cast(rows[name].type) if function else rows[name].take(result)
    return pa.table(merged)
