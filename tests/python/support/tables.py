"""A table's definition, and its rows as plain Python and as Arrow."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from support import stores
from support.datatypes import DataType, canonical, parse_fields

Row = list[Any]
Change = tuple[str, Row]

KINDS = ["+I", "-U", "+U", "-D"]
RETRACTIONS = ("-U", "-D")


@dataclass(frozen=True)
class Spec:
    """Columns as in `k INT, v STRING`; keys as in `dt,k`."""

    columns: str
    primary_key: str = ""
    partition: str = ""
    options: Mapping[str, object] = field(default_factory=dict)

    @functools.cached_property
    def types(self) -> dict[str, DataType]:
        return dict(parse_fields(self.columns))

    @functools.cached_property
    def names(self) -> list[str]:
        return list(self.types)

    @functools.cached_property
    def key_names(self) -> list[str]:
        return self.primary_key.split(",") if self.primary_key else []

    @functools.cached_property
    def partition_names(self) -> list[str]:
        return self.partition.split(",") if self.partition else []

    def with_options(self, options: Mapping[str, object]) -> Spec:
        return replace(self, options={**self.options, **options})

    def project(self, row: Row, names: Sequence[str]) -> Row:
        return [row[self.names.index(name)] for name in names]

    def key(self, row: Row) -> str:
        return canonical(self.project(row, self.key_names))

    def arrow_schema(self) -> pa.Schema:
        return pa.schema(pa.field(name, t.arrow, metadata={"paimon.type": t.sql}) for name, t in self.types.items())

    def batch(self, rows: Sequence[Row]) -> pa.RecordBatch:
        columns = [type_.to_arrow([row[i] for row in rows]) for i, type_ in enumerate(self.types.values())]
        return pa.record_batch(columns, names=self.names)

    def change_batch(self, changes: Sequence[Change]) -> pa.RecordBatch:
        kinds = pa.array([KINDS.index(kind) for kind, _ in changes], pa.int8())
        return self.batch([row for _, row in changes]).append_column("_ROW_KIND", kinds)

    def rows(self, batches: Iterable[pa.RecordBatch]) -> list[Row]:
        """The batches may hold any of the columns, in any order; _ROW_KIND comes out as its number."""
        rows: list[Row] = []
        for batch in batches:
            batch.validate(full=True)
            columns = [
                column.to_pylist() if name == "_ROW_KIND" else self.types[name].from_arrow(column)
                for name, column in zip(batch.schema.names, batch.columns, strict=True)
            ]
            rows.extend(map(list, zip(*columns, strict=True)))
        return rows

    def changes(self, batches: Iterable[pa.RecordBatch]) -> list[Change]:
        return [(KINDS[row[-1]], row[:-1]) for row in self.rows(batches)]


@dataclass(frozen=True)
class Location:
    """Where a table is, for any engine."""

    warehouse: Path
    spec: Spec
    name: str = "t"
    database: str = "db"

    @property
    def path(self) -> Path:
        return stores.refresh(self.last_seen)

    @property
    def last_seen(self) -> Path:
        """The same, but a copy of a table in a bucket is not brought up to date."""
        return self.warehouse / f"{self.database}.db" / self.name.partition("$branch_")[0]

    @property
    def branch_path(self) -> Path:
        """Where its schemas, snapshots, tags and consumers are."""
        branch = self.name.partition("$branch_")[2]
        return self.path / "branch" / f"branch-{branch}" if branch else self.path

    def on_branch(self, branch: str) -> Location:
        return replace(self, name=self.path.name + ("" if branch == "main" else f"$branch_{branch}"))


def inserts(rows: Iterable[Row]) -> list[Change]:
    return [("+I", row) for row in rows]


def edge_rows(spec: Spec) -> list[Row]:
    """Rows that hold each edge value of each column, and NULL."""
    edges = [[*type_.edges(), None] for type_ in spec.types.values()]
    return [[values[i % len(values)] for values in edges] for i in range(max(map(len, edges)))]


def assert_same(actual: Iterable[Any], expected: Iterable[Any], what: str = "rows") -> None:
    """Compares in any order, counting duplicates."""
    __tracebackhide__ = True
    got, wanted = Counter(map(canonical, actual)), Counter(map(canonical, expected))
    if got != wanted:
        lines = [f"{what}: got {got.total()}, expected {wanted.total()}"]
        for label, difference in (("unexpected", got - wanted), ("missing", wanted - got)):
            lines += [f"  {label}: {item}" for item in sorted(difference.elements())[:5]]
        raise AssertionError("\n".join(lines))
