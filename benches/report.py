"""The results as Markdown tables, and as a chart."""

from collections.abc import Callable

from .model import Workload
from .runner import Result

SUBJECT = "forebay"
BARE = "bare"
COLOURS = {SUBJECT: "#0b7285", "java": "#e8590c", "rust": "#9c36b5", "python": "#f2b705", BARE: "#adb5bd"}

Outcomes = dict[str, Result | str]
"""By engine: a result, or the reason that there is none."""


def markdown(engines: list[str], results: list[tuple[Workload, Outcomes]]) -> str:
    times = [["Workload", *(f"{name} (s)" for name in engines), "Ratio", "Goal"]]
    costs = [["Workload", "CPU (s)", "Peak memory (MB)", "Written (MB)"]]
    notes = [f"Ratio: the fastest peer's time over Forebay's. Each cell of the second table: {' / '.join(engines)}."]
    shown: list[Callable[[Result], str]] = [
        lambda result: f"{result.cores * result.wall:.2f}",
        lambda result: f"{result.memory / 1e6:.0f}",
        lambda result: f"{result.bytes_written / 1e6:.0f}",
    ]
    for workload, outcomes in results:
        name, walls = f"`{workload.name}`", _cells(outcomes, lambda result: f"{result.wall:.3f}")
        times.append([name, *walls, _ratio(outcomes), f"{workload.goal:g}x"])
        costs.append([name, *(" / ".join(_cells(outcomes, show)) for show in shown)])
        notes += [f"- {name}, {engine}: {why}" for engine, why in outcomes.items() if isinstance(why, str)]
    return "\n".join([*table(times), "", *table(costs), "", *notes])


def chart(results: list[tuple[Workload, Outcomes]]) -> str:
    """An SVG with a bar for each engine's time, on a scale of its own for each workload."""
    parts, y = [], 12
    for workload, outcomes in results:
        walls = _walls(outcomes)
        parts.append(f'<text x="8" y="{y + 11}" font-weight="bold">{workload.name}</text>')
        for engine, wall in walls.items():
            width = 440 * wall / max(walls.values())
            parts.append(
                f'<rect x="150" y="{y}" width="{width:.0f}" height="12" fill="{COLOURS.get(engine, "gray")}"/>'
            )
            parts.append(f'<text x="{156 + width:.0f}" y="{y + 11}">{engine} {wall:.2f} s</text>')
            y += 14
        y += 10
    start = f'<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{y}" font-family="sans-serif" font-size="12">'
    return "\n".join([start, f'<rect width="700" height="{y}" fill="white"/>', *parts, "</svg>", ""])


def _walls(outcomes: Outcomes) -> dict[str, float]:
    return {name: outcome.wall for name, outcome in outcomes.items() if isinstance(outcome, Result)}


def _cells(outcomes: Outcomes, show: Callable[[Result], str]) -> list[str]:
    return [show(outcome) if isinstance(outcome, Result) else "-" for outcome in outcomes.values()]


def _ratio(outcomes: Outcomes) -> str:
    walls = _walls(outcomes)
    ours, _ = walls.pop(SUBJECT, None), walls.pop(BARE, None)
    return f"{min(walls.values()) / ours:.2f}x" if ours and walls else "-"


def table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return ["| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines]
