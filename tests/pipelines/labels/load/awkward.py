"""Seeded label files with all that makes it unsafe to cut a file at some byte."""

import csv
import gzip
import io
import random

import pyarrow as pa
import pyarrow.parquet as pq

CLASSES = (
    ["cat", "dog", "Cat", "a bird"],
    ["0", "1", "2"],
    ["sí", "no", "NA"],
    ["a|b", "a", "b", ""],
    ["-1", "3", "4"],
)
TEXTS = ("plain", 'says "so"', "two\nlines", "t9,w9,cat\nt8,w8,dog", "a;b\tc", "José", " spaced ")
EXTRAS = ("text", "time", "gold", "status", "work_time", "batch", "topic", "remark", "question")


def write_awkward_files(seed, folder):
    """Returns their paths, and the options to read them with."""
    rng = random.Random(seed)
    layout = rng.choice(["long"] * 5 + ["wide", "wide", "numbered", "per-rater", "lists", "mturk"])
    extras = [name for name in EXTRAS if rng.random() < 0.25]
    classes = rng.choice([*CLASSES, [f"{rng.random():.4f}" for _ in range(3000)]])
    n_files = rng.choice([2, 5] if layout == "per-rater" else [1, 1, 1, 2, 7])
    has_faults = rng.random() < 0.3
    paths = []
    for number in range(n_files):
        first = 0 if layout == "per-rater" else 1000 * number
        tasks = range(first, first + rng.choice([3, 40, 150] if n_files > 1 else [60, 200]))
        rows = _rows(rng, layout, tasks, classes, extras)
        paths.append(_save(rng, folder / f"r{number}", _spoiled(rng, rows, has_faults), has_faults))
    return paths, {"batch": "week 1"} if rng.random() < 0.1 else {}


def _rows(rng, layout, tasks, classes, extras):
    def label(task):
        return classes[task % len(classes)] if rng.random() < 0.8 else rng.choice(classes)

    if layout in ("wide", "numbered"):
        rows = [["task", "rater1", "rater2", "rater3"], *([f"t{t}", label(t), label(t), label(t)] for t in tasks)]
        return [row[layout == "numbered" :] for row in rows]
    if layout == "lists":
        return [["text", "workers", "labels"], *([f"x{t}", "ann|bo", f"{t % 2}|{t % 3}"] for t in tasks)]
    if layout == "mturk":  # its rows lack the last two cells
        header = ["HITId", "WorkerId", "Answer.kind", "Approve", "Reject"]
        return [header, *([f"t{t}", f"w{w}", label(t)] for t in tasks for w in range(3))]
    date = rng.choice(["2024-{:02}-{:02}", "{:02}/{:02}/2024", "{1:02}/{0:02}/2024"])
    cell = {
        "text": lambda t: f"{t} {TEXTS[t % len(TEXTS)]}",
        "time": lambda t: date.format(rng.randint(1, 12), rng.randint(1, 28)) if t % 1000 > 20 else "",
        "gold": lambda t: classes[t % len(classes)] if t % 9 == 0 else "",
        "status": lambda t: rng.choice(["approved"] * 9 + ["rejected"]),
        "work_time": lambda t: str(rng.randint(1, 90)),
        "batch": lambda t: f"day {t // 25}" if t % 30 else "",
        "topic": lambda t: f"topic {t % 4}",
        "remark": lambda t: rng.choice(["", "", "hard"]) if t % 1000 > 50 else "",
        "question": lambda t: rng.choice(["colour", "size"] if t % 1000 < 45 else ["colour", "shape"]),
    }
    workers = [[]] if layout == "per-rater" else [[f"w{number}"] for number in range(4)]
    body = [[f"t{t}", *w, label(t), *(cell[name](t) for name in extras)] for t in tasks for w in workers]
    if rng.random() < 0.3:
        rng.shuffle(body)
    return [["task", *["worker"] * len(workers[0]), "label", *extras], *body]


def _spoiled(rng, rows, has_faults):
    header = rows[0]
    blank = [""] * len(header)
    for _ in range(rng.choice([0, 1, 2, 4])):
        place = rng.randint(2, len(rows) - 1)
        row = [*rows[place], *blank][: len(header)]
        odd = [[header], [[]], [blank] * 60, [row], [[*row[:-1], "soon"]]]
        totals = [[["Total", *row[1:]]] * 30, [["mean", *row[1:-1], "0.5"]]]
        faults = [[[row[0], "", *row[2:]]], [[*row, "more"]], [row[:1]], [[*row[:-1], "x" * 1500]]]
        rows[place:place] = rng.choice(odd + totals + faults * has_faults)
    ending = rng.choice([[], [], [], [["Total", *blank[2:], "77"]], [[*rows[-1][:-1], "ca"]], [[*rows[-1][:-1], ""]]])
    return rows + ending


def _save(rng, stem, rows, has_faults):
    if rng.random() < 0.15:
        body = [[*row, *[""] * len(rows[0])][: len(rows[0])] for row in rows[1:]]
        table = pa.table(list(map(list, zip(*body, strict=True))), names=rows[0])
        pq.write_table(table, path := stem.with_suffix(".parquet"), row_group_size=rng.choice([7, 50, 1000]))
        return path
    above = rng.choice([[], [], [["Our labels"], []]])
    under = rng.choice([[]] * 5 + [[["---"] * len(rows[0])], [[""] * len(rows[0])] * 400])
    newline = rng.choice(["\n", "\n", "\r\n", "\r"])
    quoting = rng.choice([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL])
    lines = []
    for row in [*above, rows[0], *under, *rows[1:]]:
        csv.writer(line := io.StringIO(), delimiter=",;\t"[len(rows) % 3], quoting=quoting).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n"))
    if has_faults and rng.random() < 0.15:
        place = rng.randrange(len(lines) // 2, len(lines))
        lines[place] = '"' + lines[place]
    encoding = rng.choice(["utf-8"] * 3 + ["utf-8-sig", "utf-16", "cp1252"])
    content = (newline.join(lines) + rng.choice([newline, ""])).encode(encoding)
    is_packed = rng.random() < 0.15
    path = stem.with_suffix(".csv.gz" if is_packed else ".csv")
    path.write_bytes(gzip.compress(content, 0) if is_packed else content)
    return path
