"""Recognising labelvet's own results, and the files in which experts answer them."""

import re
from pathlib import Path

from labelvet_base.errors import InputError
from pipelines.common.ledger import read_ledger
from pipelines.labels.review.row_keys import ROW_KEY
from pipelines.tables import column_names as names
from pipelines.tables.cells import Table
from pipelines.tables.read import stream_table

TABLE_ENDINGS = r"\.(?:csv|tsv|tab|txt|xlsx|xlsm|xls|ods|json|jsonl|ndjson|parquet|pq)(?:\.gz)?"
_TABLE_NAME = re.compile(rf"(?!\.|~\$).*{TABLE_ENDINGS}", re.IGNORECASE)  # ~$ marks a workbook's lock file
ROUND_NAME = re.compile(rf"(?:review|tasks)(?:-\d+)?{TABLE_ENDINGS}", re.IGNORECASE)
# Every folder of results has one of these, and simulated data has none.
_PAGES = {"report.html", "plan.html", "agreement.html", "history.json"}
# By these a folder is known when it was copied without its hidden ledger.
_USUAL = (
    {"labels.csv", "workers.csv", "summary.json", "report.html"},
    {"labels.parquet", "workers.parquet", "summary.json", "report.html"},
    {"plan.json", "curves.csv", "plan.html"},
)
_BESIDE = {  # written beside that file, with or without an entry in the ledger
    "sweep.json": {"results.jsonl", "night.json", "summary.txt"},
    "workers.csv": {"batches.csv", "changes.csv"},
    "workers.parquet": {"batches.parquet", "changes.csv"},
}
_SIMULATED = {"gold.csv", "truth.csv"}


def result_names(folder: Path) -> set[str]:
    """The names of the results in a folder; none if it holds no results."""
    found = set(read_ledger(folder).files)
    if not found & _PAGES:
        found = {name for usual in _USUAL if all((folder / name).exists() for name in usual) for name in usual}
    return found.union(*(_BESIDE.get(name, ()) for name in found)) - _SIMULATED


def without_results(files: list[Path]) -> list[Path]:
    """For the files of an input folder, which may hold an earlier run's results."""
    folders = {str(file.parent): file.parent for file in files}  # a folder in a zip archive cannot be a key
    results = {name: result_names(folder) for name, folder in folders.items()}
    return [file for file in files if not _is_result(file, results[str(file.parent)])]


def is_for_expert(table: Table) -> bool:
    """Whether it is a review queue, or the tasks that `plan` chose."""
    if not table.find(names.EXPERT_LABEL) or table.find(*names.SURE_WORKER):
        return False
    has_our_columns = table.find(ROW_KEY) or (table.find("confidence") and table.find("reason"))
    return bool(has_our_columns or ROUND_NAME.fullmatch(table.path.name))


def is_round(file: Path) -> bool:
    """Whether a file of any name and format is for the expert, filled in or not."""
    head = _head(file)
    return head is not None and is_for_expert(head)


def _is_result(file: Path, results: set[str]) -> bool:
    if not results:
        return file.name == "answers.csv" and is_round(file)  # the review desk's log, before any result
    name = re.sub(r"\.kept-\d+(?=\.\w+$)", "", file.name)
    if name == "labels.csv":  # also the likeliest name for the crowd's own answers
        head = _head(file)
        return head is not None and all(map(head.find, ("confidence", "votes", "flag")))
    return name in results or is_round(file)


def _head(file: Path) -> Table | None:
    if not _TABLE_NAME.fullmatch(file.name):
        return None
    try:
        return next(stream_table(file, ("task", "label", "confidence", names.EXPERT_LABEL)))
    except InputError:  # a file that nobody asked for must not stop the run
        return None
