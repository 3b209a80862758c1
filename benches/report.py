"""The results as a Markdown table."""

from collections.abc import Callable

from .model import Workload
from .runner import Result

SUBJECT = "forebay"

Outcomes = dict[str, Result | str]
"""By engine: a result, or the reason that there is none."""


def markdown(engines: list[str], results: list[tuple[Workload, Outcomes]]) -> str:
    each = " / ".join(engines)
    rows = [["Workload", *(f"{name} (s)" for name in engines), "Ratio", "Goal", "Cores busy", "MB written"]]
    notes = [f"Ratio: the fastest peer's time over Forebay's. Cores busy (CPU over wall time) and MB written: {each}."]
    for workload, outcomes in results:
        rows.append(
            [
                f"`{workload.name}`",
                *_cells(outcomes, lambda result: f"{result.wall:.3f}"),
                _ratio(outcomes),
                f"{workload.goal:g}x",
                " / ".join(_cells(outcomes, lambda result: f"{result.cores:.1f}")),
                " / ".join(_cells(outcomes, lambda result: f"{result.bytes_written / 1e6:.1f}")),
            ]
        )
        notes += [f"- `{workload.name}`, {name}: {why}" for name, why in outcomes.items() if isinstance(why, str)]
    return "\n".join([*table(rows), "", *notes])


def _cells(outcomes: Outcomes, show: Callable[[Result], str]) -> list[str]:
    return [show(outcome) if isinstance(outcome, Result) else "-" for outcome in outcomes.values()]


def _ratio(outcomes: Outcomes) -> str:
    walls = {name: outcome.wall for name, outcome in outcomes.items() if isinstance(outcome, Result)}
    ours = walls.pop(SUBJECT, None)
    return f"{min(walls.values()) / ours:.2f}x" if ours and walls else "-"


def table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return ["| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines]
