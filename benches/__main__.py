"""Times Forebay beside Java Paimon and paimon-rust on the same data, and checks every result."""

import argparse
import os
import sys
import traceback
from pathlib import Path
from tempfile import gettempdir

from .engines.bare import Bare
from .engines.base import Engine
from .engines.forebay import Forebay
from .engines.java import Java, OldJava
from .engines.python import Python
from .engines.rust import Rust
from .model import CORES, Workload
from .report import BARE, SUBJECT, Outcomes, chart, markdown
from .runner import Result, Settings, WrongResult, measure
from .workloads import CORE, EXTRA, SHAPES

ENGINES: dict[str, type[Engine]] = {
    SUBJECT: Forebay,
    "java": Java,
    "rust": Rust,
    "python": Python,
    BARE: Bare,
    "java-0.9": OldJava,
}
ALL = CORE + EXTRA + SHAPES
GROUPS = {"core": CORE, "extra": EXTRA, "shapes": SHAPES, "all": ALL} | {each.name: (each,) for each in ALL}
TMPFS = Path("/dev/shm")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benches", description=__doc__)

    def add_names(flag: str, choices: list[str], default: str) -> None:
        def names(text: str) -> list[str]:
            if unknown := set(text.split(",")) - set(choices):
                raise argparse.ArgumentTypeError(f"{', '.join(sorted(unknown))} is not one of {', '.join(choices)}")
            return list(dict.fromkeys(text.split(",")))

        about = f"any of {', '.join(choices)} (default: {default})".replace("%", "%%")
        parser.add_argument(flag, type=names, default=default, metavar="NAME,...", help=about)

    add_names("--workloads", list(GROUPS), "core")
    add_names("--engines", list(ENGINES), "forebay,java,rust,bare")
    parser.add_argument("--scale", type=float, default=1, help="multiplies rows and distinct keys (default: 1)")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs after the warm-up (default: 3)")
    parser.add_argument(
        "--warehouse",
        type=Path,
        default=TMPFS if TMPFS.is_dir() else Path(gettempdir()),
        metavar="DIRECTORY",
        help="where temporary warehouses are made (default: %(default)s)",
    )
    parser.add_argument("--cores", type=int, choices=[1, CORES], default=CORES, help="for every engine (default: 2)")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="also draws the times")
    parser.add_argument("--no-check", action="store_true", help="skip checking results, to keep a profile clean")
    arguments = parser.parse_args()
    if arguments.scale <= 0 or arguments.repeats < 1:
        parser.error("--scale and --repeats must be positive")
    if not arguments.warehouse.is_dir():
        parser.error(f"--warehouse: {arguments.warehouse} is not a directory")
    return arguments


def run(workload: Workload, engines: list[str], settings: Settings, failures: list[str]) -> Outcomes:
    outcomes: Outcomes = {}
    for name in engines:
        kind, scaled = ENGINES[name], workload.scaled(settings.scale, settings.cores)
        witness = Java if name == SUBJECT and "java" in engines else None
        try:
            outcome: Result | str = kind.lacks(workload) or measure(kind, scaled, settings, witness)
        except Exception as error:
            label = "wrong result" if isinstance(error, WrongResult) else type(error).__name__
            outcome = f"{label}: {error}".splitlines()[0]
            if name == SUBJECT or workload in CORE:
                traceback.print_exc()
                failures.append(f"FAILED {workload.name}, {name}: {outcome}")
        progress = f"{outcome.wall:.3f} s" if isinstance(outcome, Result) else outcome
        print(f"{workload.name}, {name}: {progress}", file=sys.stderr)
        outcomes[name] = outcome
    return outcomes


def main() -> None:
    arguments = parse_arguments()
    # Peers get a fixed number of threads, so Forebay must not get more cores than that. Child processes inherit this.
    if sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.cores])

    settings = Settings(
        arguments.warehouse.resolve(), arguments.scale, arguments.repeats, not arguments.no_check, arguments.cores
    )
    workloads = {workload.name: workload for name in arguments.workloads for workload in GROUPS[name]}
    failures: list[str] = []
    results = [(workload, run(workload, arguments.engines, settings, failures)) for workload in workloads.values()]
    print(markdown(arguments.engines, results))
    if arguments.chart:
        arguments.chart.write_text(chart(results))
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
