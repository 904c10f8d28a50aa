"""`labelvet repost`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from labelvet.commands.flags import flags_of, formats_help
from pipelines.common.progress import warn
from pipelines.common.wording import count_of
from pipelines.labels import repost as job
from pipelines.labels.aggregate import aggregate
from pipelines.labels.read.read_summary import describe_briefly, printable

_NO_BEARING = ("method", "pairs", "settings", "gather", "out_format", "dataset", "ordinal")


@flags_of(aggregate, without=_NO_BEARING, format=formats_help())
def repost(
    labels: Sequence[str],
    /,
    *,
    out: str,
    budget: int,
    max_votes: int | None = None,
    gold: Sequence[str] = (),
    **options: Any,
) -> None:
    """
    Parameters
    ----------
    labels
        Label files or folders, or a store made by `import`.
    out
        The CSV file to write: the tasks, their own columns, and how many votes to buy for each.
    budget
        How many more votes to buy in all.
    max_votes
        The most votes that a task may have, with those that it has already.
    gold
        Expert labels (task,label), or a filled-in review.csv. These tasks need no votes. May be repeated.
    """
    result, tasks, upload = job.repost(labels, gold, budget, max_votes, out, **options)
    for warning in result.summary["warnings"]:
        warn(printable(warning))
    for own in result.questions.values() or [result]:
        print(describe_briefly(own.summary["input"]))
    votes = int(tasks["votes"].sum())
    print(f"Buy {count_of(votes, 'more vote')} on {count_of(len(tasks), 'task')}.")
    if votes < budget:
        print(f"That leaves {budget - votes:,} of the budget: the other votes would not help, or pass a task's limit.")
    print(printable(f"Wrote {out}."))
    if upload != Path(out):
        print(printable(f"Upload {upload}, which has the inputs exactly. Open only {out} in a spreadsheet."))
