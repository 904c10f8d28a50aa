"""One timed call, in the environment of labelvet or of a peer: contestant.py labelvet|peer KIND WORK DATA OUT.npz.

Data is loaded first, and a small warm-up call pays for imports and compilation.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd

PX_PER_DEGREE, DISPERSION_DEGREES, MIN_FIXATION_MS = 35, 1.0, 100
REPEAT_SECONDS, MOST_REPEATS = 3.0, 7
PEER_GLAD_ITERATIONS = 20
NEVER = -np.inf  # a tolerance that keeps crowd-kit iterating


def crowd_work(ours: bool, work: str, folder: Path) -> tuple[Callable[[Any], Any], Any]:
    library = import_module("labelvet" if ours else "crowdkit.aggregation")
    frame = pd.read_csv(folder / "labels.csv")
    frame["worker"] = frame["worker"].str[1:].astype(int)  # integer IDs, on which crowd-kit is fastest
    if work == "dawid-skene-text":
        frame = frame.assign(task="t" + frame["task"].astype(str), worker="w" + frame["worker"].astype(str))
        frame = frame.sample(frac=1, random_state=0, ignore_index=True)
    if work == "auto" and ours:
        gold = pd.read_csv(folder / "gold.csv", index_col="task")["label"]
        return lambda data: library.aggregate(data, gold if data is frame else None).labels["label"], frame
    if work == "glad":  # a cap for crowd-kit, which is as accurate as labelvet by then
        return lambda data: library.GLAD(**({} if ours else {"n_iter": PEER_GLAD_ITERATIONS})).fit_predict(data), frame
    if work == "mace":
        return lambda data: library.MACE(n_restarts=10, n_iter=50).fit_predict(data), frame
    return lambda data: library.DawidSkene(n_iter=20, tol=0 if ours else NEVER).fit_predict(data), frame


def text_work(ours: bool, work: str, folder: Path) -> tuple[Callable[[Any], Any], Any]:
    """Without case or full stops, which crowd-kit's ROVER would take for differences."""
    library = import_module("labelvet" if ours else "crowdkit.aggregation")
    frame = pd.read_csv(folder / "labels.csv", keep_default_na=False)
    frame = frame.assign(worker=frame["worker"].str[1:].astype(int), label=frame["label"].str.lower().str.strip("."))
    frame = frame[frame["label"] != ""].sort_values(["task", "worker"])
    if work == "text-auto" and ours:
        return lambda data: library.aggregate(data, answers="text").labels["label"], frame
    return library.ROVER(str.split, " ".join).fit_predict, frame.rename(columns={"label": "text"})


def tags_work(ours: bool, work: str, folder: Path) -> tuple[Callable[[Any], Any], Any]:
    library = import_module("labelvet" if ours else "crowdkit.aggregation")
    frame = pd.read_csv(folder / "labels.csv", converters={"label": json.loads})
    frame["worker"] = frame["worker"].str[1:].astype(int)
    if work == "tags-auto" and ours:
        return lambda data: library.aggregate(data, answers="tags").labels["label"], frame
    return library.BinaryRelevance(library.DawidSkene(n_iter=20, tol=0 if ours else NEVER)).fit_predict, frame


def pairs_work(ours: bool, work: str, folder: Path) -> tuple[Callable[[Any], Any], Any]:
    """Without ties, which crowd-kit does not take."""
    library = import_module("labelvet" if ours else "crowdkit.aggregation")
    frame = pd.read_csv(folder / "labels.csv").query("label != 'tie'")
    if work != "bradley-terry-names":
        frame = frame.apply(lambda ids: ids.str.lstrip(ascii_lowercase).astype(int))
    if work != "pairs-auto":  # with a tolerance above 0, crowd-kit stops after two iterations
        return library.BradleyTerry(n_iter=100, tol=0).fit_predict, frame
    if ours:
        return lambda data: library.aggregate(data, answers="pairs").labels["label"], frame
    return library.NoisyBradleyTerry().fit_predict, frame


def idt_work(ours: bool, _: str, folder: Path) -> tuple[Callable[[Any], Any], Any]:
    """Both give each fixation's first and last millisecond."""

    def labelvet(samples: np.ndarray) -> np.ndarray:
        settings = {
            "px_per_degree": PX_PER_DEGREE,
            "dispersion": DISPERSION_DEGREES,
            "min_duration_ms": MIN_FIXATION_MS,
        }
        found = import_module("labelvet").detect_fixations(*samples.T, detector="idt", **settings)
        return np.column_stack([found["start_ms"], found["start_ms"] + found["duration_ms"] - 1])

    def pymovements(samples: np.ndarray) -> np.ndarray:
        positions, times = samples[:, 1:] / PX_PER_DEGREE, samples[:, 0].astype(int)
        found = import_module("pymovements.events").idt(positions, times, MIN_FIXATION_MS, DISPERSION_DEGREES)
        return found.frame.select("onset", "offset").to_numpy()

    return labelvet if ours else pymovements, np.asfortranarray(np.load(folder / "samples.npy"))


WORKS = {"class": crowd_work, "text": text_work, "tags": tags_work, "pairs": pairs_work, "gaze": idt_work}


def main(side: str, kind: str, work: str, folder: str, out: str) -> None:
    warnings.simplefilter("ignore")
    call, data = WORKS[kind](side == "labelvet", work, Path(folder))
    call(data[:1000])
    seconds: list[float] = []
    while not seconds or (sum(seconds) < REPEAT_SECONDS and len(seconds) < MOST_REPEATS):
        start = time.perf_counter()
        answer = call(data)
        seconds.append(time.perf_counter() - start)
    if isinstance(answer, pd.Series):
        answer = answer.rename(lambda task: int(str(task).lstrip(ascii_lowercase))).sort_index()
        answer = np.array((answer.map(" ".join) if kind == "tags" else answer).tolist())
    np.savez(out, seconds=np.median(seconds), answer=answer)


if __name__ == "__main__":
    main(*sys.argv[1:])
