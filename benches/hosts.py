"""Times writes and scans through C++ and through the command, beside the same work through the C ABI."""

import argparse
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pyarrow.parquet
from tests.python.forebay import LIBRARY

from . import data
from .cache import TARGET
from .model import Input
from .report import table as markdown_table

COMMAND = LIBRARY.parent / "forebay"
HOSTS = TARGET / "bench" / "hosts"
ORDERS = Input("orders", 1, 4_000_000)
TMPFS = Path("/dev/shm")


def run(*command: object) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True)
    return time.perf_counter() - start, done.stdout


class Bench:
    """A Parquet file, and a table to put its rows in."""

    def __init__(self, directory: Path, spec: Input, rows: int) -> None:
        self.columns = ", ".join(f"{name} {sql}" for name, sql in data.sql_columns(spec).items())
        self.parquet, self.table = directory / f"{rows}.parquet", directory / "bench.db" / str(rows)
        given = data.rows(spec).slice(0, rows)
        self.keys = len(given["id"].unique())
        pyarrow.parquet.write_table(given, self.parquet)

    def seconds(self, host: str, work: str, whole_process: bool) -> float:
        """For one call. A scan reads what the last write has left."""
        writes = not work.startswith("scan")
        if writes:
            shutil.rmtree(self.table, ignore_errors=True)
            run(COMMAND, "create", self.table, self.columns, "--primary-key", "id", "-o", "bucket=4")
        if host == "command":
            arguments = ["load", self.table, self.parquet] if writes else ["scan", self.table, "-farrow", "-O/dev/null"]
            seconds = run(COMMAND, "--quiet", *arguments)[0]
        else:
            seconds, output = run(HOSTS, host, work, self.table, self.parquet)
            inside, count = output.split()
            if work == "scan" and int(count) != self.keys:
                raise RuntimeError(f"{host} scanned {count} rows, not {self.keys}")
            seconds = seconds if whole_process else float(inside) / int(count)
        if writes and int(run(COMMAND, "scan", self.table, "--count")[1]) != self.keys:
            raise RuntimeError(f"{host} did not write {self.keys} keys")
        return seconds


def line(title: str, hosts: list[str], measure: Callable[[str], float], repeats: int) -> list[str]:
    """The hosts take turns, so that a drift in the machine's speed meets them all. The first round warms up."""
    rounds = [[measure(host) for host in hosts] for _ in range(repeats + 1)][1:]
    times = [median(own) for own in zip(*rounds, strict=True)]
    unit, name = next((unit, name) for unit, name in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")) if times[0] >= unit / 10)
    cells = [f"{times[0] / unit:.3g} {name}"]
    cells += [f"{seconds / unit:.3g} {name} ({seconds / times[0] - 1:+.1%})" for seconds in times[1:]]
    return [title, *cells, "-"][:4]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benches.hosts", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the 4 million rows (default: 1)")
    parser.add_argument("--repeats", type=int, default=7, help="timed runs after the warm-up (default: 7)")
    arguments = parser.parse_args()
    spec, rows = ORDERS.scaled(arguments.scale), [["Work", "C ABI", "C++", "Command"]]
    with TemporaryDirectory(prefix="forebay-bench-", dir=TMPFS if TMPFS.is_dir() else None) as directory:
        large, small = Bench(Path(directory), spec, spec.rows), Bench(Path(directory), spec, 10)

        def add(title: str, bench: Bench, work: str, whole_process: bool) -> None:
            hosts = ["c", "c++", "command"] if whole_process else ["c", "c++"]
            rows.append(line(title, hosts, lambda host: bench.seconds(host, work, whole_process), arguments.repeats))

        add(f"Write {spec.rows:,} rows from memory", large, "write", False)
        add("Load them from Parquet, as a process", large, "load", True)
        add("Scan the table, as a process", large, "scan", True)
        add("One write call of 10 rows", small, "write-10", False)
        add("Load 10 rows, as a process", small, "load", True)
        add("One scan of 10 rows", small, "scan-10", False)
        add("Scan 10 rows, as a process", small, "scan", True)
    print("\n".join(markdown_table(rows)))


if __name__ == "__main__":
    main()
