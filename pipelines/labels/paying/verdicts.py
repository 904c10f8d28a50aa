"""The verdicts that decisions about pay rest on: a workers.csv, which the user may have edited, or its frame."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from crowd.classes.quality.workers import VERDICTS
from labelvet_base.errors import InputError
from pipelines.common.wording import shorten
from pipelines.labels.read.read_summary import printable
from pipelines.labels.results.reasons import NO_GROUNDS
from pipelines.labels.results.table_formats import format_in
from pipelines.tables.cells import listing
from pipelines.tables.read import read_table

COLUMNS = ("worker", "verdict", "reason")
LONGEST_REASON = 900  # MTurk takes 1,024 characters, and a few words go in front


def read_verdicts(workers: "str | Path | pd.DataFrame") -> pd.DataFrame:
    """By worker ID: verdict, reason, and labels (NaN where unknown)."""
    if isinstance(workers, pd.DataFrame):
        where, frame = "the frame of workers", workers if "worker" in workers else workers.reset_index()
    else:
        path = Path(workers, f"workers.{format_in(Path(workers))}") if Path(workers).is_dir() else Path(workers)
        table = read_table(path, COLUMNS)
        found = filter(table.find, (*COLUMNS, "labels"))
        where, frame = str(path), pd.DataFrame({name: table.text(name).to_pylist() for name in found})
    if missing := [name for name in COLUMNS if name not in frame]:
        raise InputError(f"{where}: has no column {listing(missing)}. Give the workers.csv that `aggregate` writes.")
    verdicts = frame[list(COLUMNS)].astype("string").fillna("").astype(str)
    verdicts["verdict"] = verdicts["verdict"].str.strip().str.lower()
    verdicts["reason"] = [shorten(printable(" ".join(text.split())), LONGEST_REASON) for text in verdicts["reason"]]
    verdicts["labels"] = pd.to_numeric(frame["labels"], errors="coerce") if "labels" in frame else float("nan")
    if unknown := sorted(set(verdicts["verdict"]) - {"", *VERDICTS}):
        raise InputError(f"{where}: has the verdict {listing(unknown)}. The verdicts are {', '.join(VERDICTS)}.")
    if len(twice := verdicts["worker"][verdicts["worker"].duplicated()]):
        raise InputError(f"{where}: has two rows for the worker {twice.iloc[0]!r}. Keep one.")
    return verdicts.set_index("worker")


def reasons_against(verdicts: pd.DataFrame, chosen: Collection[str]) -> pd.Series:
    """The reasons of the workers with one of the chosen verdicts. Nobody is acted against without one."""
    reasons = verdicts["reason"][verdicts["verdict"].isin(chosen)]
    if unexplained := [
        str(worker) for worker, reason in reasons.items() if not reason or reason.startswith(NO_GROUNDS)
    ]:
        raise InputError(
            f"the table of workers has no reason against {listing(unexplained)}. Write one, or change the verdict."
        )
    return reasons
