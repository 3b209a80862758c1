"""Times the JVM binding beside the C ABI, or the Flink connector beside Apache's, and checks every result."""

import argparse
import os
from dataclasses import replace
from pathlib import Path

from ..__main__ import TMPFS
from ..engines.base import Engine
from ..engines.forebay import Forebay
from ..engines.hosted import ApacheFlink, Binding, Flink, IdleFlink
from ..model import CORES, Input, Step, Workload
from ..report import table
from ..runner import Settings, measure, measure_in_turns
from ..workloads import CORE

WORKLOADS = {workload.name: workload for workload in CORE if workload.timed in (Step.WRITE, Step.SCAN)}
CALL_ROWS = 10
CALLS = replace(WORKLOADS["upsert"], input=Input("orders", 1, 200_000, batch_rows=CALL_ROWS))


def seconds(kind: type[Engine], workload: Workload, settings: Settings) -> float:
    return measure(kind, workload.scaled(settings.scale), settings, None).wall


def binding(names: list[str] | None, settings: Settings) -> list[list[str]]:
    def both(workload: Workload) -> list[float]:
        results = measure_in_turns([Forebay, Binding], workload.scaled(settings.scale), settings)
        return [result.wall for result in results]

    rows = [["Workload", "C ABI", "Java", "Java's extra time"]]
    for name in names or ("upsert", "merge-scan"):
        ours, java = both(WORKLOADS[name])
        rows.append([f"`{name}`", f"{ours:.3f} s", f"{java:.3f} s", f"{java / ours - 1:+.0%}"])
    calls = CALLS.scaled(settings.scale).input.rows / CALL_ROWS
    ours, java = (wall / calls * 1e6 for wall in both(CALLS))
    return [*rows, [f"A write of {CALL_ROWS} rows", f"{ours:.1f} µs", f"{java:.1f} µs", f"{java - ours:+.1f} µs"]]


def flink(names: list[str] | None, settings: Settings) -> list[list[str]]:
    rows = [["Workload", "Forebay (s)", "Apache (s)", "Flink alone (s)", "Ratio beyond Flink alone"]]
    for name in names or ("upsert-compacting", "lookup-changelog", "merge-scan"):
        ours, theirs = (seconds(kind, WORKLOADS[name], settings) for kind in (Flink, ApacheFlink))
        idle = seconds(IdleFlink, WORKLOADS[name], replace(settings, check=False))
        ratio = f"{(theirs - idle) / (ours - idle):.2f}x" if ours > idle else "-"
        rows.append([f"`{name}`", f"{ours:.2f}", f"{theirs:.2f}", f"{idle:.2f}", ratio])
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benches.jvm", description=__doc__)
    parser.add_argument("host", choices=["java", "flink"])
    parser.add_argument("--workloads", nargs="+", choices=list(WORKLOADS), metavar="NAME")
    parser.add_argument("--scale", type=float, default=1, help="multiplies rows and distinct keys (default: 1)")
    parser.add_argument("--repeats", type=int, help="timed runs after the warm-up (default: 15, or 3 with Flink)")
    parser.add_argument("--warehouse", type=Path, default=TMPFS, help="where tables are made (default: %(default)s)")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    compare, repeats = (binding, 15) if arguments.host == "java" else (flink, 3)
    given = Settings(arguments.warehouse.resolve(), arguments.scale, arguments.repeats or repeats, check=True)
    print(*table(compare(arguments.workloads, given)), sep="\n")
