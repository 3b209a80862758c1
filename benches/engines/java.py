"""Java Paimon, in a JVM that takes one JSON request a line. java/Bench.java is the other end, and holds the clock."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .. import data, routing
from ..cache import TARGET
from ..checksum import Digest
from ..model import DATABASE, TABLE, Step, Workload
from .base import Engine, Timing

# The throughput collector: on two cores it beats the default one.
JVM_OPTIONS = ("-Xms8g", "-Xmx8g", "-XX:+UseParallelGC")


class Java(Engine):
    version = "2.1"
    warm_up_seconds = 10.0

    def __init__(self, workload: Workload) -> None:
        super().__init__(workload)
        classes = TARGET / "bench" / f"classes-{self.version}"
        if not (classes / "Bench.class").exists():
            raise FileNotFoundError(f"{classes} is not built: run `make bench-deps`")
        path = os.pathsep.join([str(classes), str(TARGET / f"paimon-{self.version}" / "*")])
        command = ["java", *JVM_OPTIONS, "-cp", path, "Bench"]
        self._jvm = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._loaded = False

    def create(self, warehouse: Path) -> None:
        table, columns = self.workload.table, data.sql_columns(self.workload.input)
        self._call(
            "create", warehouse, columns=columns, key=table.key, partition=table.partition, options=table.options
        )

    def write(self, warehouse: Path) -> Timing:
        if not self._loaded:
            self._load(warehouse)
        return Timing(**self._call("write", warehouse))

    def compact(self, warehouse: Path) -> Timing:
        return Timing(**self._call("compact", warehouse))

    def read(self, warehouse: Path, keys: list[int] | None) -> Timing:
        return Timing(**self._call("read", warehouse, keys=keys))

    def digest(self, warehouse: Path, keys: list[int] | None) -> Digest:
        return Digest(**self._call("digest", warehouse, keys=keys))

    def changelog_digest(self, warehouse: Path) -> Digest:
        return Digest(**self._call("changelog-digest", warehouse))

    def close(self) -> None:
        self._jvm.kill()
        self._jvm.communicate()

    def _load(self, warehouse: Path) -> None:
        """Hands over the routed input as the text that java/Input.java describes."""
        path = warehouse / "input.tsv"
        with path.open("wb") as file:
            for share in routing.shares(self.workload):
                bucket = -1 if share.bucket is None else share.bucket
                file.write(f"{share.checkpoint}\t{share.writer}\t{bucket}\t{len(share.rows)}\n".encode())
                columns = [_as_text(column.combine_chunks()) for column in share.rows.columns]
                lines = pc.binary_join_element_wise(*columns, "\t", null_handling="replace")
                file.write("\n".join([*lines.to_pylist(), ""]).encode())
        self._call("load", warehouse, path=str(path))
        path.unlink()
        self._loaded = True

    def _call(self, command: str, warehouse: Path, **arguments: object) -> dict[str, Any]:
        assert self._jvm.stdout is not None
        request = {
            "command": command,
            "warehouse": str(warehouse),
            "database": DATABASE,
            "table": TABLE,
            "lookup": self.workload.timed is Step.KEY_LOOKUP,
            "below": dict([self.workload.below] if self.workload.below else []),
            "threads": self.workload.peer_threads,
        }
        print(json.dumps(request | arguments), file=self._jvm.stdin, flush=True)
        line = self._jvm.stdout.readline()
        if not line:
            raise RuntimeError(f"the JVM exited with status {self._jvm.wait()}")
        reply: dict[str, Any] = json.loads(line)
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return reply


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_list(column.type):
        return pc.binary_join(column.cast(pa.list_(pa.string())), ",")
    if pa.types.is_struct(column.type):
        return pc.binary_join_element_wise(*(member.cast(pa.string()) for member in column.flatten()), ",")
    return (column.cast(pa.int64()) if pa.types.is_timestamp(column.type) else column).cast(pa.string())


class OldJava(Java):
    version = "0.9"
