"""What section.html shows: the sentence to cite, and a heat map of the pairs of workers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from crowd.agreement.measures import Measures
from crowd.agreement.seriation import similar_together
from pipelines.common.wording import count_of, number, shorten
from pipelines.labels.agreement.figures import MIN_SHARED, headline_figures, pairs_of
from pipelines.labels.load.crowd import Crowd

WORKERS_DRAWN = 30
WORKERS_CONSIDERED = 60  # in the report of `aggregate`, which must stay quick
AGREE, DISAGREE = "86, 180, 233", "230, 120, 40"  # dark text is legible on both, at full strength


class Square(NamedTuple):
    text: str = ""
    title: str = ""
    colour: str = ""


def report_section(crowd: Crowd, measures: Measures) -> dict[str, Any]:
    pairs = pairs_of(crowd, measures, MIN_SHARED, WORKERS_CONSIDERED)
    return section_of(headline_figures(crowd, measures) | {"pairs": pairs, "min_shared": MIN_SHARED})


def section_of(found: Mapping[str, Any]) -> dict[str, Any]:
    rows = _heat_map([pair for pair in found["pairs"] if pair["cohen_kappa"] is not None])
    return {
        "sentence": found["sentence"],
        "rows": rows,
        "workers": found["compared"]["workers"],
        "min_shared": found["min_shared"],
        "is_weighted": found["answers"] != "class" or found["gwet_ac"]["name"] == "AC2",
        "key": [(number(kappa, 1), _colour(kappa)) for kappa in (-1.0, -0.5, 0.0, 0.5, 1.0)],
    }


def _heat_map(pairs: Sequence[Mapping[str, Any]]) -> list[tuple[str, list[Square]]]:
    """A row for each of the workers who share the most tasks with others."""
    shared = Counter[Any]()
    for pair in pairs:
        shared[pair["a"]] += pair["tasks"]
        shared[pair["b"]] += pair["tasks"]
    busiest = {worker for worker, _ in shared.most_common(WORKERS_DRAWN)}
    drawn = [pair for pair in pairs if pair["a"] in busiest and pair["b"] in busiest]
    if not drawn:
        return []
    workers = list(dict.fromkeys(pair[end] for pair in drawn for end in "ab"))
    kappa = np.full((len(workers), len(workers)), np.nan)
    squares = {}
    for pair in drawn:
        a, b = workers.index(pair["a"]), workers.index(pair["b"])
        kappa[a, b] = kappa[b, a] = pair["cohen_kappa"]
        squares[a, b] = squares[b, a] = _square(pair)
    order = similar_together(kappa).tolist()
    return [(shorten(workers[a], 24), [squares.get((a, b), Square()) for b in order]) for a in order]


def _square(pair: Mapping[str, Any]) -> Square:
    kappa = pair["cohen_kappa"]
    names = f"{shorten(pair['a'], 60)} and {shorten(pair['b'], 60)}"
    text = number(round(kappa, 2) + 0.0).replace("0.", ".")
    return Square(text, f"{names}: {number(kappa)} on {count_of(pair['tasks'], 'task')}", _colour(kappa))


def _colour(kappa: float) -> str:
    return f"rgba({AGREE if kappa >= 0 else DISAGREE}, {min(abs(kappa), 1):.2f})"
