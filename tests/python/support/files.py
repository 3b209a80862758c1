"""Plain file tables, as a host uses them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import forebay
from support.tables import Row, Spec


@dataclass(frozen=True)
class Files:
    path: Path | str
    format: str
    spec: Spec | None = None
    """None to have the columns inferred."""
    options: Mapping[str, object] = field(default_factory=dict)

    def open(self, engine: forebay.Engine | None = None) -> forebay.Table:
        options = {"connector": "filesystem", "path": self.path, "format": self.format, **self.options}
        if self.spec is None:
            return forebay.Table.of_files(None, options, engine)
        return forebay.Table.of_files(self.spec.arrow_schema(), {**options, "partition": self.spec.partition}, engine)

    def rows(self, where: str | None = None) -> list[Row]:
        scan = self.open().scan()
        stream = (scan.where(where) if where else scan).read()
        return self.spec.rows(stream) if self.spec else [list(row.values()) for row in stream.read_all().to_pylist()]

    def prepare(self, checkpoint: int, rows: Sequence[Row]) -> bytes:
        assert self.spec
        with self.open().writer("job") as writer:
            writer.write(self.spec.batch(rows))
            return writer.prepare(checkpoint)

    def committer(self, user: str = "job") -> forebay.Committer:
        return self.open().committer(user)

    def insert(self, checkpoint: int, rows: Sequence[Row]) -> None:
        assert self.committer().commit(checkpoint, [self.prepare(checkpoint, rows)]).applied

    def stored(self) -> list[Path]:
        return sorted(path for path in Path(self.path).rglob("*") if path.is_file())

    def visible(self) -> list[Path]:
        return [path for path in self.stored() if path.name.startswith("part-")]


def put(path: Path, content: str | bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
