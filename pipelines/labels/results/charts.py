"""The layout of the report's bars and scatter plot, which `charts.html` draws as CSS and SVG.

Every other page uses `pages/plots.py`. This one does not, since matplotlib would add over half a second to every run.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pipelines.common.wording import percent, shorten

LEFT, RIGHT, TOP, BOTTOM = 64, 454, 12, 232  # of the plotting area, in a view box of 480 × 280
MAX_POINTS = 1500
ROUND_STEPS = (1, 2, 5)


class Bar(NamedTuple):
    name: str
    total: int
    share: float
    length: float  # against the longest


def bars(counts: Sequence[tuple[str, int]]) -> list[Bar]:
    total = sum(count for _, count in counts)
    longest = max((count for _, count in counts), default=0)
    return [Bar(name, count, count / total, count / longest) for name, count in counts if total]


def worker_plot(workers: pd.DataFrame) -> dict[str, Any] | None:
    """Accuracy against the number of labels, on a logarithmic axis."""
    known = np.flatnonzero(workers["accuracy"].notna())
    if not len(known):
        return None
    shown = workers[["accuracy", "verdict", "labels"]].iloc[known[:: math.ceil(len(known) / MAX_POINTS)]]
    labels = shown["labels"].to_numpy()
    low, high = labels.min() / 1.3, labels.max() * 1.3

    def x_of(count: Any) -> Any:
        return np.round(LEFT + (RIGHT - LEFT) * np.log(count / low) / np.log(high / low), 1)

    columns = shown.index, x_of(labels), shown["accuracy"], shown["verdict"], labels
    points = [
        (x, _y_of(accuracy), verdict, f"{shorten(worker, 60)}: {percent(accuracy)} of {count:,}")
        for worker, x, accuracy, verdict, count in zip(*(column.tolist() for column in columns), strict=True)
    ]
    return {
        "frame": (LEFT, RIGHT, TOP, BOTTOM),
        "points": sorted(points, key=lambda point: point[2] in ("stop", "inverted")),  # these on top
        "x_ticks": [(x_of(tick), f"{tick:,}") for tick in _log_ticks(low, high) or [int(labels[0])]],
        "y_ticks": [(_y_of(share), percent(share)) for share in (0, 0.25, 0.5, 0.75, 1)],
        "left_out": len(workers) - len(shown),
    }


def _y_of(share: float) -> float:
    return round(BOTTOM - (BOTTOM - TOP) * share, 1)


def _log_ticks(low: float, high: float) -> list[int]:
    steps = ROUND_STEPS if high / low < 300 else ROUND_STEPS[:1]
    ticks = (step * 10**power for power in range(11) for step in steps)
    return [tick for tick in ticks if low <= tick <= high]
