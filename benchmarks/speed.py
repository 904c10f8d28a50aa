"""labelvet beside its peers, on the same simulated data in the same run: python benchmarks/speed.py [WORD...].

The peers are installed in benchmarks/.peers on first use. Words pick the rows whose names contain them.
The exit status is 1 if the answers of some row do not agree.
"""

import argparse
import subprocess
import sys
import tempfile
import timeit
import venv
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measure import LABELVET, Cost, measure, simulate

HERE = Path(__file__).resolve().parent
CROWD_KIT_SCRIPT = """
import sys, pandas as pd
from crowdkit.aggregation import DawidSkene
DawidSkene().fit_predict(pd.read_csv(sys.argv[1])).to_csv(sys.argv[2])
"""
SAME_ANSWERS = 0.999  # of tasks, for one model fitted for equally many iterations
SAME_MODEL = ("dawid-skene", "rover", "bradley-terry", "binary-relevance")
ACCURACY_MARGIN = 0.005  # otherwise, labelvet may be at most this much less accurate
MEASURES = {"class": "right", "text": "word accuracy", "tags": "F1", "pairs": "rank correlation"}
ANSWERS_A_WORKER = 250  # for the kinds other than classes
TURNS, PEER_SECONDS = 5, 60
SAME_SAMPLES = 0.95  # in a fixation or not; the two treat a fixation's edges differently


class Row(NamedTuple):
    name: str
    work: str
    labels: int = 1_000_000
    classes: int = 2  # or tags, or items
    kind: str = "class"


ROWS = (
    Row("Dawid-Skene, 1M labels, 2 classes, 20 iterations", "dawid-skene"),
    Row("the same with 5 classes", "dawid-skene", classes=5),
    Row("the same with 2 classes, text IDs, shuffled rows", "dawid-skene-text"),
    Row("GLAD, 100,000 labels", "glad", 100_000),
    Row("MACE, 100,000 labels, 10 restarts", "mace", 100_000),
    Row("auto with 20 expert labels, 1M labels, against Dawid-Skene", "auto"),
    Row("ROVER, 20,000 sentences", "rover", 20_000, kind="text"),
    Row("auto for text, 20,000 sentences, against ROVER", "text-auto", 20_000, kind="text"),
    Row("Bradley-Terry, 100,000 choices, 1,000 items, 100 iterations", "bradley-terry", 100_000, 1000, "pairs"),
    Row("Bradley-Terry, 1M choices, 100 named items, 100 iterations", "bradley-terry-names", classes=100, kind="pairs"),
    Row("Bradley-Terry, the same with integer items", "bradley-terry", classes=100, kind="pairs"),
    Row(
        "auto for pairs, 100,000 choices, 1,000 items, against NoisyBradleyTerry", "pairs-auto", 100_000, 1000, "pairs"
    ),
    Row(
        "binary relevance by Dawid-Skene, 100,000 answers, 8 tags, 20 iterations",
        "binary-relevance",
        100_000,
        8,
        "tags",
    ),
    Row("auto for tags, 100,000 answers, 8 tags, against binary relevance", "tags-auto", 100_000, 8, "tags"),
    Row("I-DT, 1M samples", "idt", kind="gaze"),
)


def install_peers() -> Path:
    python = HERE / ".peers/bin/python"
    if not python.exists():
        venv.create(HERE / ".peers", with_pip=True, symlinks=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", HERE / "peers.txt"], check=True)
    return python


def simulate_gaze(folder: Path, samples: int = 1_000_000) -> Path:
    """At 1,000 Hz: rests of 150 to 400 ms with a pixel of noise, and saccades of 30 ms."""
    rng = np.random.default_rng(0)
    rests = rng.integers(150, 400, samples // 150)
    corners = np.cumsum(np.column_stack([np.full(len(rests), 30), rests]).ravel()) - 30
    time = np.arange(samples)
    places = np.repeat(rng.uniform(0, 1000, (2, len(rests))), 2, axis=1)
    x, y = (np.interp(time, corners, along) + rng.normal(0, 1, samples) for along in places)
    folder.mkdir(exist_ok=True)
    np.save(folder / "samples.npy", np.column_stack([time, x, y]))
    return folder


def take_turns(ours: Callable[[], Cost], theirs: Callable[[], Cost]) -> tuple[Cost, Cost]:
    """Each side's median. A shared machine's speed drifts, so neither may have a stretch of time to itself."""
    turns: list[tuple[Cost, Cost]] = []
    while len(turns) < TURNS and sum(cost.seconds for _, cost in turns) < PEER_SECONDS:
        turns.append((ours(), theirs()))
    our_cost, their_cost = map(Cost._make, np.median(turns, axis=0))
    return our_cost, their_cost


def contest(python: Path, side: str, kind: str, work: str, data: Path) -> Cost:
    """Leaves the side's answer in the data's folder."""
    out = data / f"{side}.npz"
    cost = measure(python, HERE / "contestant.py", side, kind, work, data, out, one_core=True)
    with np.load(out) as result:
        return cost._replace(seconds=float(result["seconds"]))


def column(path: Path) -> np.ndarray:
    """The labels, in the order of the tasks."""
    task, values = np.loadtxt(
        (line.lstrip("t") for line in path.read_text().splitlines()[1:]), int, delimiter=",", usecols=(0, 1)
    ).T
    return values[np.argsort(task)]


def quality(kind: str, data: Path, answer: np.ndarray) -> float:
    """Against the truth, by the measure of `MEASURES`."""
    if kind == "class":
        return float((answer == column(data / "truth.csv")).mean())
    import pandas as pd
    from answers import quality as against_truth

    truth = pd.read_csv(data / "truth.csv")["label"]
    return against_truth(kind, pd.Series(answer).str.split() if kind == "tags" else pd.Series(answer), truth)


def agreement(kind: str, work: str, data: Path, ours: np.ndarray, theirs: np.ndarray) -> tuple[bool, str]:
    if work == "idt":
        time = np.arange(1_000_000)
        inside = [np.searchsorted((spans + np.array([0, 1])).ravel(), time, "right") % 2 for spans in (ours, theirs)]
        same = (inside[0] == inside[1]).mean()
        return same >= SAME_SAMPLES, f"{same:.1%} of samples alike; {len(ours):,} and {len(theirs):,} fixations"
    same = (np.isclose(ours, theirs, rtol=1e-9, atol=0) if kind == "pairs" else ours == theirs).mean()
    with ProcessPoolExecutor(1) as pool:  # its imports would count in the peak memory of every later command
        our_quality, their_quality = pool.map(partial(quality, kind, data), (ours, theirs))
    agree = same >= SAME_ANSWERS if work.startswith(SAME_MODEL) else our_quality >= their_quality - ACCURACY_MARGIN
    alike = "" if work == "pairs-auto" else f"{same:.2%} alike; "  # the two score on different scales
    return agree, f"{alike}{our_quality:.1%} and {their_quality:.1%} {MEASURES[kind]}"


def calls(peer: Path, scratch: Path, rows: list[Row]) -> Iterator[tuple[str, Cost, Cost, tuple[bool, str]]]:
    for name, work, labels, classes, kind in rows:
        folder = scratch / f"{kind}-{labels}-{classes}"
        workers = 2000 if kind == "class" else labels // ANSWERS_A_WORKER
        data = simulate_gaze(folder) if work == "idt" else simulate(folder, labels, workers, classes, kind)
        costs = take_turns(
            partial(contest, Path(sys.executable), "labelvet", kind, work, data),
            partial(contest, peer, "peer", kind, "dawid-skene" if work == "auto" else work, data),
        )
        ours, theirs = (np.load(data / f"{side}.npz")["answer"] for side in ("labelvet", "peer"))
        yield name, *costs, agreement(kind, work, data, ours, theirs)


def first_run(scratch: Path, *arguments: object) -> Cost:
    """With an empty cache of compiled kernels, and a new output folder."""
    with tempfile.TemporaryDirectory(dir=scratch) as fresh:
        command = (*LABELVET, "aggregate", *arguments, "--out", Path(fresh, "out"))
        return measure(*command, env={"NUMBA_CACHE_DIR": str(Path(fresh, "kernels"))})


def commands(peer: Path, scratch: Path) -> Iterator[tuple[str, Cost, Cost, tuple[bool, str]]]:
    importing = partial(measure, peer, "-c", "import crowdkit.aggregation")
    ours, theirs = take_turns(partial(measure, *LABELVET, "--help"), importing)
    yield "command: --help, against importing crowd-kit", ours, theirs, (True, "")
    small = simulate(scratch / "class-99000-2", 99_000, 200) / "labels.csv"
    ours, theirs = take_turns(partial(first_run, scratch, small), importing)
    yield "command: first run, 99,000 labels to all output files, against importing crowd-kit", ours, theirs, (True, "")
    data = simulate(scratch / "class-1000000-2", 1_000_000, 2000)
    header, *lines = (data / "labels.csv").read_bytes().splitlines(keepends=True)
    (data / "text.csv").write_bytes(b"t".join([header, *lines]))
    del lines
    for kind, file in {"integer": data / "labels.csv", "text": data / "text.csv"}.items():
        script = partial(measure, peer, "-W", "ignore", "-c", CROWD_KIT_SCRIPT, file, scratch / "theirs.csv")
        command = (*LABELVET, "aggregate", file, "--method", "dawid-skene", "--out", scratch / "out")
        run = partial(measure, *command, env={"NUMBA_CACHE_DIR": str(scratch / "kernels")})
        run()
        ours, theirs = take_turns(run, script)
        verdict = agreement(
            "class", "command", data, column(scratch / "out/labels.csv"), column(scratch / "theirs.csv")
        )
        yield f"command: CSV to all output files, 1M labels, {kind} task IDs", ours, theirs, verdict
        if kind == "integer":
            ours, theirs = take_turns(partial(first_run, scratch, file, "--method", "dawid-skene"), script)
            yield "the same on its first run", ours, theirs, (True, "")


def iteration_cost() -> str:
    """One E-step and M-step, beside the time to read its arrays once."""
    from crowd.classes.kernels.confusion import expectations
    from crowd.classes.methods.dawid_skene import m_step
    from crowd.classes.simulate import simulate_crowd

    rng = np.random.default_rng(0)
    shard = simulate_crowd(rng.integers(2, size=200_000), 2, good=2000, random=0, malicious=0, votes=5, rng=rng).shard
    table, prior, arrays = (
        rng.uniform(0.1, 0.9, (2000, 2, 2)),
        np.full(2, 0.5),
        (shard.starts, shard.worker, shard.label),
    )
    step = min(timeit.repeat(lambda: m_step(expectations(shard, table, prior)), number=1, repeat=30))
    stream = min(timeit.repeat(lambda: [array.max() for array in arrays], number=1, repeat=30))
    size = sum(array.nbytes for array in arrays) / 1e6
    return f"A Dawid-Skene iteration: {step * 1e3:.2f} ms. Streaming its {size:.1f} MB once: {stream * 1e3:.2f} ms."


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--peers", type=Path, metavar="PYTHON", help="a Python that has the peers already")
    flags = parser.parse_args()

    def wanted(name: str) -> bool:
        return not flags.words or any(word.lower() in name.lower() for word in flags.words)

    peer, all_agree = flags.peers or install_peers(), True
    print("| work | labelvet | peer | ratio | peak memory, ours and theirs | answers |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        rows = calls(peer, Path(scratch), [row for row in ROWS if wanted(row.name)])
        for group in (rows, commands(peer, Path(scratch)) if wanted("command") else ()):
            for name, ours, theirs, (agree, answers) in group:
                ratio, all_agree = theirs.seconds / ours.seconds, all_agree and agree
                print(
                    f"| {name} | {ours.seconds:.3g} s | {theirs.seconds:.3g} s | {ratio:,.{int(ratio < 20)}f}× | "
                    f"{ours.megabytes:.0f} and {theirs.megabytes:.0f} MB | {'' if agree else 'DISAGREE: '}{answers} |",
                    flush=True,
                )
    print(f"\n{iteration_cost()}")
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
