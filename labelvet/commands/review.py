"""`labelvet review`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from labelvet.commands.flags import flags_of, formats_help
from labelvet.commands.serving import show_address
from pipelines.labels.aggregate import aggregate
from pipelines.web.review.job import review_site
from pipelines.web.review.log import LOG_FILE
from pipelines.web.server import serve

_NO_BEARING = ("pairs", "settings", "gather", "out_format", "dataset", "ordinal", "jobs", "scheduler")


@flags_of(
    aggregate,
    without=_NO_BEARING,
    format=formats_help(),
    question="The question to review, where a file has several.",
    tasks="A table of task and what to show of it, such as text, image or audio. Its text also counts as evidence.",
)
def review(
    labels: Sequence[str],
    /,
    *,
    out: str,
    expert: str | None = None,
    items: str | None = None,
    media: str | None = None,
    remote_media: bool = False,
    port: int = 0,
    no_browser: bool = False,
    gold: Sequence[str] = (),
    **options: Any,
) -> None:
    """
    Parameters
    ----------
    labels
        Label files or folders, or a store made by `import`.
    out
        The folder for answers.csv and the results. The same folder resumes a review.
    expert
        Who answers, for answers.csv. By default your login name.
    items
        For pairs: a table of item and what to show of it, such as text or image.
    media
        The folder with the images and audio that the tasks name. By default that of --tasks, or else of the labels.
    remote_media
        Also load the images and audio that the tasks name by a web address.
    port
        The port on this machine. 0 takes any free one.
    no_browser
        Only print the page's address, and do not open it.
    gold
        Expert labels that you have already. Their tasks are not asked. May be repeated.
    """
    shown: dict[str, Any] = {"items": items, "media": media, "remote_media": remote_media}
    with review_site(labels, list(gold), out, expert=expert, **shown, **options) as site:
        serve(site, port, not no_browser, show_address)
    print(f"The answers are in {Path(out, LOG_FILE)}. The same command resumes, and aggregate reads them with --gold.")
