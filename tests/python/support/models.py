"""Oracles: what a table must hold after each step of a history, and what a follower must be told."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from support.datatypes import canonical
from support.peers import JavaPeer
from support.steps import Checkpoint, Driver, Overwrite, Step
from support.tables import RETRACTIONS, Change, Location, Row, assert_same, inserts


class Model:
    def __init__(self, table: Location) -> None:
        self.spec = table.spec

    def apply(self, step: Step) -> None:
        raise NotImplementedError

    def rows(self) -> list[Row]:
        raise NotImplementedError

    def check_changes(self, changes: Sequence[Change], who: str) -> None:
        """Judges what a follower read, in order, for the last step."""
        raise NotImplementedError

    def normal(self, row: Row) -> Row:
        """The form in which a row is compared, for values that engines may spell differently."""
        return row

    def close(self) -> None:
        pass

    def _surviving(self, step: Overwrite) -> list[Row]:
        """The rows that an overwrite with Paimon's default, dynamic partition overwrite, leaves alone."""

        def partition(row: Row) -> str:
            return canonical(self.spec.project(row, self.spec.partition_names))

        replaced = {partition(row) for row in step.rows}
        return [row for row in self.rows() if self.spec.partition and partition(row) not in replaced]


class Append(Model):
    def __init__(self, table: Location) -> None:
        super().__init__(table)
        self._rows: list[Row] = []
        self._added: list[Row] = []

    def apply(self, step):
        self._added = [row for _, row in step.changes] if isinstance(step, Checkpoint) else []
        self._rows = [*self._surviving(step), *step.rows] if isinstance(step, Overwrite) else self._rows + self._added

    def rows(self):
        return self._rows

    def check_changes(self, changes, who):
        assert_same(changes, inserts(self._added), f"{who}'s changes")


class Deduplicate(Model):
    """The last row of a key wins. Knows the `none` and `lookup` changelogs."""

    def __init__(self, table: Location) -> None:
        super().__init__(table)
        self._state: dict[str, Row] = {}
        self._before: dict[str, Row] = {}
        self._written: dict[str, Change] = {}
        self._lookup = self.spec.options.get("changelog-producer") == "lookup"
        # A full write buffer is flushed before the checkpoint, and each flush may announce a key again.
        self._flushes_early = "write-buffer-size" in self.spec.options

    def apply(self, step):
        self._written = {}
        if isinstance(step, Overwrite):
            self._state = {self.spec.key(row): row for row in [*self._surviving(step), *step.rows]}
        self._before = dict(self._state)
        if isinstance(step, Checkpoint):
            self._written = {self.spec.key(row): (kind, row) for kind, row in step.changes}
            self._upsert(self._state, step.changes)

    def rows(self):
        return list(self._state.values())

    def check_changes(self, changes, who):
        if not self._flushes_early:
            assert_same(changes, self._net_changes() if self._lookup else self._written.values(), f"{who}'s changes")
        untouched = [row for _, row in changes if self.spec.key(row) not in self._written]
        assert not untouched, f"{who} announces keys that were not written"
        replayed = dict(self._before)
        if self._lookup:
            self._replay_strictly(replayed, changes, who)
        else:
            self._upsert(replayed, changes)
        assert_same(replayed.values(), self.rows(), f"the state that {who}'s changes lead to")

    def _net_changes(self) -> list[Change]:
        changes: list[Change] = []
        for key in self._written:
            old, new = self._before.get(key), self._state.get(key)
            if old is not None:
                changes.append(("-D" if new is None else "-U", old))
            if new is not None:
                changes.append(("+I" if old is None else "+U", new))
        return changes

    def _upsert(self, state: dict[str, Row], changes: Sequence[Change]) -> None:
        for kind, row in changes:
            if kind in RETRACTIONS:
                state.pop(self.spec.key(row), None)
            else:
                state[self.spec.key(row)] = row

    def _replay_strictly(self, state: dict[str, Row], changes: Sequence[Change], who: str) -> None:
        """Each retraction takes back the key's current row, and each -U is followed at once by its +U."""
        updating = None
        for kind, row in changes:
            key = self.spec.key(row)
            assert updating == (key if kind == "+U" else None), f"{who} does not pair -U with +U at {kind} {row}"
            if kind in RETRACTIONS:
                assert canonical(state.pop(key, None)) == canonical(row), f"{who} retracts a row it never gave: {row}"
            else:
                assert key not in state, f"{who} adds a key twice: {kind} {row}"
                state[key] = row
            updating = key if kind == "-U" else None
        assert updating is None, f"{who} ends on -U"


class JavaAlone(Model):
    """Whatever Java makes of the same history on a table of its own. For options that have no model in Python.

    The results must not depend on when compaction runs.
    """

    def __init__(self, table: Location, java: JavaPeer) -> None:
        super().__init__(table)
        self._java, self._table = java, replace(table, name="oracle")
        java.create(self._table)
        self._driver = Driver(self._table, [java])
        self._feed = java.follow(self._table, {"scan.snapshot-id": 1})
        self._rows: list[Row] = []
        self._changes: list[Change] = []

    def apply(self, step):
        self._driver.perform(step)
        self._rows = [self.normal(row) for row in self._java.scan(self._table)]
        self._changes = [(kind, self.normal(row)) for _, changes in self._feed.drain() for kind, row in changes]

    def rows(self):
        return self._rows

    def check_changes(self, changes, who):
        assert_same(changes, self._changes, f"{who}'s changes")

    def close(self):
        self._driver.close()
        self._feed.close()


class JavaAloneUnordered(JavaAlone):
    """Columns named `set_...` hold their elements in any order: Java's is that of a hash table."""

    def normal(self, row):
        return [
            sorted(value, key=canonical) if value and name.startswith("set_") else value
            for name, value in zip(self.spec.names, row, strict=True)
        ]


def default_model(table: Location, _: JavaPeer | None = None) -> Model:
    return Deduplicate(table) if table.spec.primary_key else Append(table)
