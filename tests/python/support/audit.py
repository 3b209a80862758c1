"""Holds a table's manifests, as Java reads them, against the rows in its data files."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from support import layout
from support.datatypes import DataType, Nested, canonical
from support.peers import JavaPeer
from support.tables import RETRACTIONS, Location, Row, Spec


def audit(java: JavaPeer, table: Location) -> None:
    spec, files = table.spec, java.files(table)
    for file in files:
        try:
            _check_file(spec, file)
        except AssertionError as failure:
            failure.add_note(f"in {file['path']}")
            raise
    assert layout.snapshots(table)[-1]["totalRecordCount"] == sum(file["row_count"] for file in files)
    if spec.primary_key:
        _check_one_bucket_per_key(spec, files)
        _check_sorted_runs(spec, files)


def _key_names(spec: Spec) -> list[str]:
    """The key as files hold it: without the partition."""
    return [name for name in spec.key_names if name not in spec.partition_names]


def _key_order(spec: Spec, key: Row) -> list[Any]:
    return [spec.types[name].sort_key(value) for name, value in zip(_key_names(spec), key, strict=True)]


def _check_file(spec: Spec, file: dict[str, Any]) -> None:
    rows = [row for _, row in file["changes"]]
    assert file["size"] == Path(file["path"].removeprefix("file:")).stat().st_size
    assert file["row_count"] == len(rows) > 0
    assert file["delete_count"] == sum(kind in RETRACTIONS for kind, _ in file["changes"])
    assert {canonical(spec.project(row, spec.partition_names)) for row in rows} == {canonical(file["partition"])}
    assert set(file["hashed_buckets"]) <= {file["bucket"]}, "Java hashes some rows to another bucket"
    for name, stats in [*file["key_stats"].items(), *file["value_stats"].items()]:
        name = name.removeprefix("_KEY_")
        _check_stats(name, spec.types[name], [row[spec.names.index(name)] for row in rows], *stats)
    if spec.primary_key:
        keys = [_key_order(spec, spec.project(row, _key_names(spec))) for row in rows]
        assert all(a < b for a, b in itertools.pairwise(keys)), "keys out of order"
        assert _key_order(spec, file["min_key"]) == keys[0]
        # Java 0.9 may name a later key, one whose delete the compaction dropped.
        assert _key_order(spec, file["max_key"]) >= keys[-1]


def _check_stats(name: str, type_: DataType, values: list[Any], least: Any, most: Any, nulls: int | None) -> None:
    """Statistics may be missing or loose, but never wrong."""
    if isinstance(type_, Nested):
        return
    assert nulls in (None, values.count(None)), f"null count of {name}"

    def known(value: Any) -> bool:
        return value is not None and not (isinstance(value, float) and math.isnan(value))

    for value in filter(known, values):
        assert not known(least) or type_.sort_key(least) <= type_.sort_key(value), f"{name}: {value!r} < {least!r}"
        assert not known(most) or type_.sort_key(value) <= type_.sort_key(most), f"{name}: {value!r} > {most!r}"


def _check_one_bucket_per_key(spec: Spec, files: list[dict[str, Any]]) -> None:
    buckets: dict[str, int] = {}
    for file in files:
        for _, row in file["changes"]:
            key = canonical(spec.project(row, spec.partition_names + spec.key_names))
            assert buckets.setdefault(key, file["bucket"]) == file["bucket"], f"{row} is in two buckets"


def _check_sorted_runs(spec: Spec, files: list[dict[str, Any]]) -> None:
    runs = defaultdict(list)
    for file in files:
        if file["level"] > 0:
            key_range = (_key_order(spec, file["min_key"]), _key_order(spec, file["max_key"]))
            runs[canonical(file["partition"]), file["bucket"], file["level"]].append(key_range)
    for run, ranges in runs.items():
        assert all(a[1] < b[0] for a, b in itertools.pairwise(sorted(ranges))), f"files overlap in {run}"
