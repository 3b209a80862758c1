"""Seeded random histories of a table. After every step, each engine's scan and changelog are judged by a model.

FOREBAY_SEED picks another set of histories.
"""

from __future__ import annotations

import math
import operator
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any

import pytest

from support import java_limits, layout
from support.audit import audit
from support.datatypes import DataType, Nested, canonical, distinct
from support.models import Model, default_model
from support.peers import JAVA_VERSIONS, Condition, Feed, JavaPeer, Peer
from support.steps import Checkpoint, Compact, Driver, Expire, Overwrite, Step
from support.tables import KINDS, Change, Location, Row, Spec, assert_same

SEED = os.environ.get("FOREBAY_SEED", "0")

COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

# A letter for each step: W a checkpoint, C full compaction, E expiry, O overwrite.
# Capitals are the first actor's and small letters the second's, so that each works on what the other has left.
TAKE_TURNS = "WwW"
SHORT = "WwCwWcE"
LONG = "WWWwwwCwwWWcEWOwWoWwe"
LONG_APPEND = "WWWwwwWWEwOwWoWwe"


@dataclass(frozen=True)
class Case:
    name: str
    spec: Spec
    script: str = SHORT
    model: Callable[[Location, JavaPeer], Model] = default_model
    javas: Sequence[str] = JAVA_VERSIONS
    """The releases that can run this case by themselves."""
    keys: int = 40
    rows_per_checkpoint: int = 30
    kinds: Sequence[str] = ("+I", "+I", "+U", *KINDS)
    domains: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """The values to draw from, for columns that should not take any value of their type."""


def with_each_java(cases: Sequence[Case]) -> Callable[[Any], Any]:
    """Parametrizes a test by `case` and by the `java` fixture."""
    pairs = [pytest.param(case, java, id=f"{case.name}-java{java}") for case in cases for java in case.javas]
    return pytest.mark.parametrize(("case", "java"), pairs, indirect=["java"], scope="function")


def seeded(*names: object) -> Random:
    return Random("/".join(map(str, (SEED, *names))))


def is_ordered(value: Any) -> bool:
    """False for NaN and negative zero, which Java's comparators and its hash do not agree on."""
    return not (isinstance(value, float) and (math.isnan(value) or canonical(value) == "-0.0"))


class Generator:
    def __init__(self, case: Case, rng: Random, java_version: str = JAVA_VERSIONS[-1]) -> None:
        self.case, self.spec, self.rng, self._java_version = case, case.spec, rng, java_version
        self._domains = {name: self._domain(name) for name in self.spec.key_names + self.spec.partition_names}
        self._domains |= {name: list(values) for name, values in case.domains.items()}
        # The first keys run through each column's domain, so that every edge value is some key.
        self._keys = [
            {name: self._pick(self._domains[name], i) for name in self.spec.key_names} for i in range(case.keys)
        ]

    def _domain(self, name: str) -> list[Any]:
        type_ = self.spec.types[name]
        if name in self.spec.partition_names:
            return distinct([type_.ordinary(self.rng) for _ in range(2)])
        values = distinct([*type_.edges(), *(type_.ordinary(self.rng) for _ in range(self.case.keys))])
        return [value for value in values if is_ordered(value) and self._is_readable(type_, value)]

    def _is_readable(self, type_: DataType, value: Any) -> bool:
        return java_limits.reads_value(self._java_version, type_, value)

    def _pick(self, domain: Sequence[Any], index: int) -> Any:
        return domain[index] if index < min(len(domain), self.case.keys // 2) else self.rng.choice(domain)

    def row(self) -> Row:
        key = self.rng.choice(self._keys)
        return [key[name] if name in key else self._value(name, type_) for name, type_ in self.spec.types.items()]

    def _value(self, name: str, type_: DataType) -> Any:
        if name in self._domains:
            return self.rng.choice(self._domains[name])
        value = type_.random(self.rng)
        return value if self._is_readable(type_, value) else self._value(name, type_)

    def changes(self, count: int) -> list[Change]:
        kinds = self.case.kinds if self.spec.primary_key else ["+I"]
        return [(self.rng.choice(kinds), self.row()) for _ in range(count)]

    def steps(self) -> Iterator[Step]:
        rng, rows = self.rng, self.case.rows_per_checkpoint
        for letter in self.case.script:
            actor = int(letter.islower())
            match letter.upper():
                case "W":
                    batches = [self.changes(rng.randint(rows // 4, rows * 3 // 4)) for _ in range(2)]
                    yield Checkpoint(actor, batches, wait_compaction=rng.random() < 0.5, new_job=rng.random() < 0.2)
                case "O":
                    yield Overwrite(actor, [self.row() for _ in range(rng.choice([1, rows]))])
                case "C":
                    yield Compact(actor)
                case "E":
                    yield Expire(actor, keep=rng.randint(1, 3))


def matches(spec: Spec, row: Row, condition: Condition) -> bool:
    name, comparison, constant = condition
    value, order = row[spec.names.index(name)], spec.types[name].sort_key
    if comparison.endswith("NULL"):
        return (value is None) == (comparison == "IS NULL")
    return value is not None and COMPARISONS[comparison](order(value), order(constant))


def run(case: Case, warehouse: Path, actors: Sequence[Peer], readers: Sequence[Peer], java: JavaPeer) -> Location:
    """The actors create the table and take turns at its history; the readers check it after every step."""
    rng = seeded(case.name, *(actor.name for actor in actors))
    table = Location(warehouse, case.spec)
    actors[0].create(table)
    with ExitStack() as stack:
        model = stack.enter_context(closing(case.model(table, java)))
        driver = stack.enter_context(closing(Driver(table, actors)))
        feeds: list[Feed] = []
        for number, step in enumerate(Generator(case, rng, java.version).steps()):
            try:
                driver.perform(step)
                model.apply(step)
                feeds = feeds or [
                    stack.enter_context(closing(r.follow(table, {"scan.snapshot-id": 1}))) for r in readers
                ]
                _check_step(table, step, model, readers, feeds)
            except Exception as failure:
                actor = actors[step.actor % len(actors)].name
                failure.add_note(f"at step {number} of {case.script}, by {actor}: {step}; seed {SEED}; {table.path}")
                raise
        _check_initial_state(table, model, readers)
        _check_filters(table, model, readers, rng)
    audit(java, table)
    assert layout.needed_files(table) <= layout.stored_files(table)
    return table


def _check_step(table: Location, step: Step, model: Model, readers: Sequence[Peer], feeds: Sequence[Feed]) -> None:
    if isinstance(step, Expire):
        assert len(layout.snapshot_ids(table)) <= step.keep
    announced = []
    for reader, feed in zip(readers, feeds, strict=True):
        assert_same(map(model.normal, reader.scan(table)), model.rows(), f"{reader.name}'s scan")
        drained = feed.drain()
        announced.append([(id_, (kind, model.normal(row))) for id_, changes in drained for kind, row in changes])
        model.check_changes([change for _, change in announced[-1]], reader.name)
        assert_same(announced[-1], announced[0], f"{reader.name}'s changes by snapshot, against {readers[0].name}'s")


def _check_initial_state(table: Location, model: Model, readers: Sequence[Peer]) -> None:
    for reader in readers:
        with closing(reader.follow(table)) as feed:
            changes = [change for _, changes in feed.drain() for change in changes]
        # Java leaves +U on a row that was written so.
        assert_same([model.normal(row) for _, row in changes], model.rows(), f"{reader.name}'s initial state")
        assert {kind for kind, _ in changes} <= ({"+I", "+U"} if isinstance(reader, JavaPeer) else {"+I"})


def _check_filters(table: Location, model: Model, readers: Sequence[Peer], rng: Random) -> None:
    """Each engine prunes by the statistics and the buckets that the other wrote."""
    spec, rows = table.spec, model.rows()
    columns = [
        name
        for i, (name, type_) in enumerate(spec.types.items())
        if not isinstance(type_, Nested) and all(is_ordered(row[i]) for row in rows)
    ]
    filters: list[list[Condition]] = []
    for row in rng.sample(rows, min(2, len(rows))):
        values = dict(zip(spec.names, row, strict=True))
        bucket_key = spec.key_names or str(spec.options.get("bucket-key", "")).split(",")
        filters.append(
            [(name, "=", values[name]) for name in bucket_key if name in columns and values[name] is not None]
        )
        for name in rng.sample(columns, min(2, len(columns))):
            comparison = "IS NULL" if values[name] is None else rng.choice([*COMPARISONS, "IS NOT NULL"])
            filters.append([(name, comparison, values[name])])
    for where in filter(None, filters):
        expected = [row for row in rows if all(matches(spec, row, condition) for condition in where)]
        for reader in readers:
            if _can_filter(reader, spec, where):
                found = map(model.normal, reader.scan(table, where=where))
                assert_same(found, expected, f"{reader.name}'s scan where {where}")


def _can_filter(reader: Peer, spec: Spec, where: Sequence[Condition]) -> bool:
    types = [spec.types[name] for name, _, _ in where]
    return not isinstance(reader, JavaPeer) or all(java_limits.filters_type(reader.version, type_) for type_ in types)
