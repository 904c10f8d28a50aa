"""Warnings about rounds of review (review.csv, review-2.csv and so on) that a run goes without."""

from contextlib import suppress
from pathlib import Path

from labelvet_base.errors import InputError
from labelvet_base.options import option
from pipelines.common.ledger import untouched_files
from pipelines.common.wording import count_of
from pipelines.labels.read.own_files import ROUND_NAME, is_round
from pipelines.labels.review.rounds import earlier_rounds, is_among, rounds_in, typed_labels


def unused_rounds(out: Path | None, expert_tasks: set[str], gold: list[Path]) -> list[str]:
    """Warnings about labels that an expert typed nearby, and that this run was not given in any form."""
    given = [path for path in gold if path.is_file() and is_round(path)]
    nearby = [] if out is None else [*rounds_in(out, without=untouched_files(out)), *earlier_rounds(out)]
    for path in given:  # outside a folder of results, a file of such a name may belong to another project
        nearby += sorted(other for other in path.parent.iterdir() if ROUND_NAME.fullmatch(other.name))
    warnings = []
    seen = list(gold)
    for path in nearby:
        with suppress(InputError):  # a file that we were not asked to read must not stop the run
            if path.is_file() and not is_among(path, seen) and is_round(path):
                seen.append(path)
                if unused := {task for task, _ in typed_labels(path)} - expert_tasks:
                    labels = count_of(len(unused), "expert label")
                    warnings.append(f"{path} has {labels} that went unused: add {option('gold', str(path))}")
    return warnings + _lost_rounds(given)


def _lost_rounds(given: list[Path]) -> list[str]:
    lost = {
        (path.parent, earlier)
        for path in given
        for earlier in earlier_rounds(path.parent)
        if not earlier.exists() and earlier.parent != path.parent.resolve()  # one renamed in its folder is still found
    }
    return [
        f"the results in {folder} rest on {earlier}, which is gone: if it was moved, give it with {option('gold')}"
        for folder, earlier in sorted(lost)
    ]
