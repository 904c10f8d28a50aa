"""Where a job may write its results. They are whole or absent, and never overwrite an input."""

import errno
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from labelvet_base.atomic import scratch_folder, staged
from labelvet_base.errors import InputError
from labelvet_base.options import option
from pipelines.common.ledger import read_ledger
from pipelines.common.lock import locked
from pipelines.common.publishing import publish

NO_ROOM = (errno.EFBIG, errno.ENOSPC, errno.EDQUOT)


@dataclass
class Staging:
    """Write results under `path`. Afterwards, `placed` says where each went."""

    path: Path
    placed: dict[str, Path] = field(default_factory=dict)
    filled_in: list[str] = field(default_factory=list)  # as for `output_folder`; a job may add to it
    outdated: list[str] = field(default_factory=list)  # earlier results that these replace under other names
    rounds: list[str] | None = None  # for the ledger; None leaves it as it is


@contextmanager
def output_file(path: str | Path, inputs: Iterable[str | Path] = (), name: str = "out") -> Iterator[Path]:
    """Yield a path to write to, which becomes `path` if the block succeeds. `name` is its option."""
    check_place(path, name)
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{option(name, str(path))} is a folder, but the result is one file. Name a file.")
    _refuse_inputs([target], inputs, name)
    with locked(target), named_failures(target), staged(target) as draft:
        yield draft


@contextmanager
def held_folder(path: str | Path) -> Iterator[None]:
    """Check that `path` can take results, and keep other runs out of it."""
    check_place(path)
    if Path(path).exists() and not Path(path).is_dir():
        raise InputError(f"{option('out', str(path))} is a file, but the results need a folder. Name a folder.")
    if Path(path, "zarr.json").exists():
        raise InputError(f"{option('out', str(path))} is a store. Choose another folder for the results.")
    with locked(path, inside=True):
        yield


@contextmanager
def output_folder(
    path: str | Path,
    inputs: Iterable[str | Path] = (),
    *,
    names: Collection[str] = (),
    filled_in: Collection[str] = (),
) -> Iterator[Staging]:
    """Yield a folder to write to, whose files move to `path` if the block succeeds.

    `names` are files to come, so that a clash with an input is refused before the work. A file in
    the way that is not as we wrote it is renamed, never replaced. `filled_in` names files that users
    type in: such a file stays where it is, and the new one gets a number.
    """
    target = Path(path).resolve()
    inputs = list(inputs)
    with held_folder(path):
        _refuse_inputs([target / name for name in names if name not in filled_in], inputs)
        # Inside an existing folder, since its parent may be read-only or on another disk.
        with scratch_folder(target, inside=target.exists()) as folder, named_failures(path, folder):
            staging = Staging(folder, filled_in=list(filled_in))
            yield staging
            files = sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())
            replaced = [name for name in files + staging.outdated if name not in staging.filled_in]
            _refuse_inputs([target / name for name in replaced], inputs)
            published = publish(folder, target, files, staging.filled_in, staging.outdated, staging.rounds)
            staging.placed = {name: Path(path) / new_name for name, new_name in published.items()}


@contextmanager
def named_failures(place: str | Path, staging: Path | None = None) -> Iterator[None]:
    """The error of a full disk names no file. Add the place, and the file that was last written in `staging`."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM or error.filename:
            raise
        written = [file for file in staging.rglob("*") if file.is_file()] if staging else []
        if staging and written:
            last = max(written, key=lambda file: (file.stat().st_mtime_ns, file.stat().st_size)).relative_to(staging)
            if not last.parts[0].startswith("."):  # else a temporary store, whose name would tell the user nothing
                place = Path(place, last)
        cause = f"{os.strerror(error.errno)}. Make room or raise the limit there, or choose another {option('out')}."
        raise OSError(error.errno, cause, str(place)) from error


def check_place(path: str | Path, name: str = "out") -> None:
    if path == "":  # as from an unset shell variable
        raise InputError(f"{option(name)} is empty. Say where the results should go.")
    if file := next(filter(Path.is_file, Path(path).parents), None):
        raise InputError(f"{path} lies inside {file}, which is a file. Choose another {option(name)}.")
    if stores := [parent for parent in Path(path).resolve().parents if (parent / "zarr.json").exists()]:
        raise InputError(f"{path} lies inside the store {stores[-1]}. Choose another {option(name)}.")


def _refuse_inputs(targets: Iterable[Path], inputs: Iterable[str | Path], name: str = "out") -> None:
    sources = [Path(source) for source in inputs if Path(source).exists()]
    for target in filter(Path.exists, targets):
        # A folder of inputs, such as a study, protects its files, except those that we put there.
        in_folder = any(source.samefile(target.parent) for source in sources)
        if any(map(target.samefile, sources)) or (in_folder and target.name not in read_ledger(target.parent).files):
            raise InputError(f"writing {target} would overwrite an input. Choose another {option(name)}.")
