"""Times Forebay beside paimon-rust on MinIO on loopback, behind a proxy that delays each request."""

import argparse
import itertools
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
from pypaimon_rust import datafusion as paimon
from tests.python import forebay

from . import data
from .checksum import digest
from .engines.rust import READ_OPTIONS
from .model import DATABASE, Input

sys.path.append(str(Path(forebay.__file__).parent))

from fakes.delay import Delay
from fakes.minio import Minio

WAREHOUSE = "s3://lake/bench"
KEYED = {"primary-key": "id", "bucket": "4", "write-only": "true"}
APPEND = {"partition": "dt", "write-only": "true"}

Commit = Callable[[], object]
Prepare = Callable[[list[pa.RecordBatch]], Commit]


class Client(Protocol):
    """An engine with nothing in its caches."""

    def __init__(self, options: dict[str, str]) -> None: ...
    def job(self, name: str) -> Any: ...
    def scan(self, name: str) -> Iterable[pa.RecordBatch]: ...


class Forebay:
    def __init__(self, options: dict[str, str]) -> None:
        self.catalog = forebay.Catalog.open(WAREHOUSE, options, forebay.Engine.new())

    @contextmanager
    def job(self, name: str) -> Iterator[Prepare]:
        table, checkpoints = self.catalog.table(DATABASE, name), itertools.count()

        def prepare(batches: list[pa.RecordBatch]) -> Commit:
            for batch in batches:
                writer.write(batch)
            message = writer.prepare(checkpoint := next(checkpoints))
            return lambda: committer.commit(checkpoint, [message])

        with table.writer("bench") as writer, table.committer("bench") as committer:
            yield prepare

    def scan(self, name: str) -> Iterable[pa.RecordBatch]:
        return self.catalog.table(DATABASE, name).scan().read()


class Rust:
    """With one writer or one stream, as Forebay has."""

    def __init__(self, options: dict[str, str]) -> None:
        self.catalog = paimon.PaimonCatalog({"warehouse": WAREHOUSE, **options})

    @contextmanager
    def job(self, name: str) -> Iterator[Prepare]:
        builder, checkpoints = self.catalog.get_table((DATABASE, name)).new_stream_write_builder(), itertools.count()

        def prepare(batches: list[pa.RecordBatch]) -> Commit:
            for batch in batches:
                writer.write_arrow(batch)
            messages = writer.prepare_commit(False, checkpoint := next(checkpoints))
            return lambda: committer.commit(checkpoint, messages)

        with closing(builder.new_write()) as writer, closing(builder.new_commit()) as committer:
            yield prepare

    def scan(self, name: str) -> Iterable[pa.RecordBatch]:
        builder = self.catalog.get_table((DATABASE, name)).new_read_builder(READ_OPTIONS)
        return iter(builder.new_read().read_arrow(builder.new_scan().plan().splits()))


class Bench:
    def __init__(self, minio: Minio, proxy: Delay, arguments: argparse.Namespace) -> None:
        self.proxy, self.delay, self.repeats, self.scale = (
            proxy,
            arguments.delay / 1000,
            arguments.repeats,
            arguments.scale,
        )
        # With a region and keys given, neither engine looks for any elsewhere.
        self.options = minio.options | {"s3.endpoint": f"http://{proxy.address}", "s3.region": "us-east-1"}
        self._names = (f"t{number}" for number in itertools.count())

    def create(self, spec: Input, options: dict[str, str]) -> str:
        self.proxy.seconds = 0
        Forebay(self.options).catalog.create_table(DATABASE, name := next(self._names), data.schema(spec), options)
        return name

    def measure(self, delay: float, setup: Callable[[], Commit]) -> tuple[float, float]:
        """The median seconds, and round trips in sequence, of the work that `setup` gives. The first run warms up."""
        runs = []
        for _ in range(self.repeats + 1):
            self.proxy.seconds = 0
            work = setup()
            # What the last run left going, such as expiry, ends first.
            time.sleep(0.2)
            self.proxy.seconds = delay
            self.proxy.take()
            started = time.perf_counter()
            work()
            runs.append((time.perf_counter() - started, max(exchange.depth for exchange in self.proxy.take())))
        return statistics.median(run[0] for run in runs[1:]), statistics.median(run[1] for run in runs[1:])

    def latency(self, setup: Callable[[], Commit]) -> str:
        seconds, trips = self.measure(self.delay, setup)
        return f"{trips:.0f} round trips, {seconds * 1000:.0f} ms"

    def slowdown(self, setup: Callable[[], Commit]) -> str:
        (near, _), (far, _) = self.measure(0, setup), self.measure(self.delay, setup)
        return f"{far / near:.2f}x: {far:.2f} s, {near:.2f} s with no delay"

    def load(self, kind: type[Client], spec: Input, name: str) -> Commit:
        checkpoints, client = [data.batches(rows) for rows in data.checkpoints(spec)], kind(self.options)

        def work() -> None:
            with client.job(name) as prepare:
                for batches in checkpoints:
                    prepare(batches)()

        return work

    def commits(self, kind: type[Client]) -> list[str]:
        spec = Input("orders", 1, 100)
        batches = data.batches(data.rows(spec))
        with kind(self.options).job(self.create(spec, KEYED)) as prepare:
            for _ in range(12):
                prepare(batches)()
            return [self.latency(lambda: prepare(batches)), self.latency(lambda: lambda: prepare(batches)())]

    def reads(self, kind: type[Client], name: str, first_only: bool) -> Callable[[], Commit]:
        def setup() -> Commit:
            client = kind(self.options)
            return lambda: sum(map(len, itertools.islice(client.scan(name), 1 if first_only else None)))

        return setup

    def idle_polls(self, name: str) -> str:
        follower = Forebay(self.options).catalog.table(DATABASE, name, {"scan.mode": "latest"}).scan().follow()
        self.proxy.take()
        counts = [(follower.next(), len(self.proxy.take()))[1] for _ in range(100)]
        return f"1 request on {counts.count(1)} of 100 polls"

    def rows(self) -> Iterator[list[str]]:
        kinds: list[type[Client]] = [Forebay, Rust]
        commits, checkpoints = zip(*map(self.commits, kinds), strict=True)
        yield ["Commit of a small checkpoint", "4 round trips", *commits]
        yield ["The same with its write and flush", "", *checkpoints]
        for label, options, spec in [
            ("append table", APPEND, Input("orders", 2, 4_000_000).scaled(self.scale)),
            ("keyed table", KEYED, Input("orders", 4, 2_000_000, ids=4_000_000).scaled(self.scale)),
        ]:
            self.load(Forebay, spec, name := self.create(spec, options))()
            if len({str(digest(kind(self.options).scan(name))) for kind in kinds}) > 1:
                sys.exit(f"FAILED: the engines read different rows of the {label}")
            firsts = [self.latency(self.reads(kind, name, True)) for kind in kinds]
            yield [f"Opening and first batch, {label}", "7 round trips", *firsts]
            yield [f"Large scan, {label}", "1.5x", *(self.slowdown(self.reads(kind, name, False)) for kind in kinds)]
            writes = [self.slowdown(self.writes(kind, spec, options)) for kind in kinds]
            yield [f"Large write, {label}", "1.5x", *writes]
        yield ["Idle follower", "1 request on most polls", self.idle_polls(name), "not measured"]

    def writes(self, kind: type[Client], spec: Input, options: dict[str, str]) -> Callable[[], Commit]:
        def setup() -> Commit:
            # MinIO keeps its files in memory.
            Forebay(self.options).catalog.drop_table(DATABASE, "load", if_exists=True)
            Forebay(self.options).catalog.create_table(DATABASE, "load", data.schema(spec), options)
            return self.load(kind, spec, "load")

        return setup


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benches.cloud", description=__doc__)
    parser.add_argument("--delay", type=float, default=20, help="milliseconds added to each request (default: 20)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies rows and distinct keys (default: 1)")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs after the warm-up (default: 3)")
    arguments = parser.parse_args()
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    print(f"| With {arguments.delay:g} ms a request | Goal | Forebay | paimon-rust |\n|---|---|---|---|")
    with closing(Minio()) as minio, closing(Delay(minio.address, 0)) as proxy:
        for row in Bench(minio, proxy, arguments).rows():
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
