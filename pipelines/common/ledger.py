"""The record of what labelvet wrote in a folder, which tells its files from the user's."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

LEDGER = ".labelvet.json"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Ledger:
    files: dict[str, str] = field(default_factory=dict)  # name -> digest
    rounds: list[str] = field(default_factory=list)  # filled-in review queues that the result used, by relative path


def read_ledger(folder: Path) -> Ledger:
    """A folder within the results, such as that of one of several questions, has its files in the ledger above."""
    ledger = _read(folder)
    if ledger.files or not isinstance(folder, Path):  # it may lie in a zip archive
        return ledger
    folder = folder.resolve()
    own = f"{folder.name}/"
    above = _read(folder.parent).files
    return Ledger({name.removeprefix(own): digest for name, digest in above.items() if name.startswith(own)})


def _read(folder: Path) -> Ledger:
    try:
        record = json.loads((folder / LEDGER).read_bytes())
        return Ledger(dict(record["files"]), [str(path) for path in record.get("rounds", [])])
    except (OSError, ValueError, KeyError, TypeError):
        return Ledger()  # then every file counts as the user's


def untouched_files(folder: Path) -> set[str]:
    """The names of those that are still as labelvet wrote them."""
    written = read_ledger(folder).files
    present = [file for file in folder.glob("*") if file.name in written and file.is_file()]
    return {file.name for file in present if digest_of(file) == written[file.name]}


def write_ledger(ledger: Ledger, folder: Path) -> None:
    (folder / LEDGER).write_text(json.dumps({"format_version": FORMAT_VERSION, **asdict(ledger)}, indent=1))


def digest_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
