"""Moving a run's files into a folder that may also hold the user's own, which are never replaced."""

from collections.abc import Collection, Iterator
from itertools import chain, count
from pathlib import Path

from labelvet_base.atomic import move_together
from pipelines.common.ledger import LEDGER, Ledger, digest_of, read_ledger, write_ledger
from pipelines.common.progress import warn

SAVED_AS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers", ".tsv", ".txt")  # what a spreadsheet makes of a CSV file


def publish(
    source: Path,
    target: Path,
    files: list[str],
    filled_in: Collection[str],
    outdated: list[str],
    rounds: list[str] | None,
) -> dict[str, str]:
    """Move the files, and return the name that each has in the target. The outdated ones go, as if replaced."""
    ledger = read_ledger(target)

    def is_users(name: str) -> bool:
        file = target / name
        return file.exists() and (file.is_dir() or ledger.files.get(name) != digest_of(file))

    def is_filled_in(name: str) -> bool:
        """Also if the user saved it in another format: saving the next one would overwrite that."""
        return is_users(name) or any((target / name).with_suffix(ending).exists() for ending in SAVED_AS)

    names = {name: name for name in files}
    kept = {}
    for name in files + outdated:
        if name in filled_in:
            names[name] = next(other for other in chain([name], _numbered(name, "-", 2)) if not is_filled_in(other))
        elif is_users(name):
            kept[name] = next(other for other in _numbered(name, ".kept-", 1) if not (target / other).exists())
    digests = {new_name: digest_of(source / name) for name, new_name in names.items()}
    earlier = {name: digest for name, digest in ledger.files.items() if name not in outdated}
    write_ledger(Ledger(earlier | digests, ledger.rounds if rounds is None else rounds), source)
    moves = {target / name: target / new_name for name, new_name in kept.items()}
    moves |= {target / name: source / name for name in outdated if name not in kept and (target / name).exists()}
    moves |= {source / name: target / new_name for name, new_name in (names | {LEDGER: LEDGER}).items()}
    move_together(moves if target.exists() else {source: target})
    for name, new_name in kept.items():
        warn(f"{target / name} was not as labelvet wrote it, and is kept as {new_name}")
    return names


def _numbered(name: str, mark: str, first: int) -> Iterator[str]:
    return (Path(name).with_stem(f"{Path(name).stem}{mark}{number}").as_posix() for number in count(first))
