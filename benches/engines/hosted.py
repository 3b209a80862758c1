"""Engines in a JVM, where jvm/Driver.java holds the clock. The C ABI makes and checks their tables."""

import subprocess
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .. import data
from ..cache import TARGET
from ..model import CORES, TABLE, Workload
from .base import Timing
from .forebay import Forebay
from .java import JVM_OPTIONS

OPENS = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("java.nio", "java.util", "java.lang")]


class Hosted(Forebay):
    main: str
    class_path: tuple[str, ...]
    """Under target/."""

    def __init__(self, workload: Workload) -> None:
        super().__init__(workload)
        path = ":".join(str(TARGET / entry) for entry in self.class_path)
        command = ["java", *JVM_OPTIONS, *OPENS, "-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-cp", path]
        command += ["-Djava.util.logging.config.file=/dev/null", self.main]
        self._jvm = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._loaded = False

    def write(self, warehouse: Path) -> Timing:
        if not self._loaded:
            self._load(warehouse / "input")
            self._loaded = True
        timing = self._call(*self._write_command(warehouse))
        return Timing(timing.wall, timing.cpu, None)

    def close(self) -> None:
        self._jvm.communicate()

    def _load(self, scratch: Path) -> None:
        raise NotImplementedError

    def _write_command(self, warehouse: Path) -> tuple[object, ...]:
        raise NotImplementedError

    def _call(self, *words: object) -> Timing:
        assert self._jvm.stdout is not None
        print(*words, sep="\t", file=self._jvm.stdin, flush=True)
        if not (reply := self._jvm.stdout.readline().split()):
            raise RuntimeError(f"the JVM exited with status {self._jvm.wait()}")
        return Timing(float(reply[0]), float(reply[1]), int(reply[2]))


class Binding(Hosted):
    """The JVM binding, with Arrow Java's roots and readers."""

    main = "Binding"
    class_path = ("bench/binding", "jars/forebay.jar", "java/lib/*")
    warm_up_seconds = 10.0

    def _load(self, scratch: Path) -> None:
        for batches in self._input:
            with pa.ipc.new_stream(str(scratch), batches[0].schema) as stream:
                for batch in batches:
                    stream.write_batch(batch)
            self._call("load", scratch)

    def _write_command(self, warehouse: Path) -> tuple[object, ...]:
        return "write", warehouse

    def read(self, warehouse: Path, keys: list[int] | None) -> Timing:
        return self._call("read", warehouse)


FLINK = ("bench/flink", "flink-1.20/tests", "flink-1.20/lib/*")


class Flink(Hosted):
    """Flink SQL with Forebay's connector. A scan takes each column's largest value, so that it reads them all."""

    main = "FlinkSql"
    class_path: tuple[str, ...] = (*FLINK, "jars/forebay-flink-1.20.jar")
    warm_up_seconds = 15.0
    target = TABLE

    @cached_property
    def _columns(self) -> dict[str, str]:
        return data.sql_columns(self.workload.input)

    def _load(self, scratch: Path) -> None:
        """All rows of a key go to one subtask, which keeps them in order."""
        row_type = f"ROW<{', '.join(f'`{name}` {kind}' for name, kind in self._columns.items())}>"
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
        for rows in data.checkpoints(self.workload.input):
            columns = [c.cast(pa.int64()) if pa.types.is_timestamp(c.type) else c for c in rows.columns]
            subtasks = pa.array(rows[(self.workload.table.key or ("id",))[-1]].to_numpy() // 4 % CORES)
            for subtask in range(CORES):
                share = pa.table(columns, rows.column_names).filter(pc.equal(subtasks, subtask))
                pyarrow.csv.write_csv(share, str(scratch), options)
                self._call("load", scratch, row_type)

    def _write_command(self, warehouse: Path) -> tuple[object, ...]:
        return "streaming", warehouse, f"INSERT INTO {self.target} SELECT * FROM source"

    def read(self, warehouse: Path, keys: list[int] | None) -> Timing:
        largest = ", ".join(f"MAX(`{name}`)" for name in self._columns)
        return self._call("batch", warehouse, f"SELECT COUNT(*), {largest} FROM {TABLE}")


class ApacheFlink(Flink):
    class_path = (*FLINK, "bench/paimon-flink/*")


class IdleFlink(Flink):
    """The same job with a sink that discards, or the same query of a table with no rows."""

    target = "discard"

    def read(self, warehouse: Path, keys: list[int] | None) -> Timing:
        if not (empty := warehouse / "empty").exists():
            self.create(empty)
        return super().read(empty, keys)
