"""The same rows as plain Parquet, with no sort, merge or commit. bare.rs is the other end, and holds the clock."""

import json
import subprocess
from pathlib import Path

from tests.python import forebay

from .. import data
from ..cache import TARGET
from ..checksum import Digest
from ..model import DATABASE, TABLE, Step, Workload
from .base import Engine, Timing


class Bare(Engine):
    is_checked = False

    @staticmethod
    def lacks(workload: Workload) -> str | None:
        plain = workload.timed in (Step.WRITE, Step.SCAN) and "file.format" not in workload.table.options
        return None if plain and not workload.below else "plain Parquet has nothing like it"

    def create(self, warehouse: Path) -> None:
        _directory(warehouse).mkdir(parents=True)

    def write(self, warehouse: Path) -> Timing:
        return _run("write", _directory(warehouse), data.path(self.workload.input), self.workload.input.rows)

    def read(self, warehouse: Path, keys: list[int] | None) -> Timing:
        files = forebay.Catalog.open(warehouse).table(DATABASE, f"{TABLE}$files").scan().read_all()
        return _run("read", *files["file_path"].to_pylist())

    def compact(self, warehouse: Path) -> Timing:
        raise NotImplementedError

    def digest(self, warehouse: Path, keys: list[int] | None) -> Digest:
        raise NotImplementedError

    def changelog_digest(self, warehouse: Path) -> Digest:
        raise NotImplementedError

    def close(self) -> None:
        pass


def _directory(warehouse: Path) -> Path:
    return warehouse / f"{DATABASE}.db" / TABLE


def _run(*arguments: object) -> Timing:
    program = TARGET / "release" / "examples" / "bare"
    return Timing(rows=None, **json.loads(subprocess.check_output([program, *map(str, arguments)])))
