"""Open a crowd for review, and serve the desk while the model refits in the background."""

import getpass
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from cluster.locations import is_store
from crowd.classes.assess import GoldIs
from crowd.core.kind_names import CLASS
from crowd.core.registry import DEFAULT_METHOD, check_method_exists
from labelvet_base.errors import InputError
from labelvet_base.options import option
from labelvet_base.settings import check_settings
from pipelines.common.lock import locked
from pipelines.common.outputs import held_folder
from pipelines.common.progress import Progress, listening, warn
from pipelines.labels.aggregate import aggregate
from pipelines.labels.answers.notation import find_notation
from pipelines.labels.assess import assess
from pipelines.labels.evidence.load import EvidenceRequest
from pipelines.labels.load.crowd import Labels, label_paths, open_questions
from pipelines.labels.load.experts.desk_log import logged_labels
from pipelines.labels.load.experts.sources import read_experts
from pipelines.labels.load.task_columns import TaskColumns
from pipelines.labels.question import QuestionJob
from pipelines.labels.read.keywords import ReadKeywords, read_options
from pipelines.labels.read.questions import Request
from pipelines.labels.results.own_columns import exported_columns
from pipelines.labels.results.table_formats import format_in
from pipelines.labels.review.rounds import is_among
from pipelines.tables.cells import listing
from pipelines.web.review.content import Content
from pipelines.web.review.desk import Desk
from pipelines.web.review.fitted import Fitted
from pipelines.web.review.log import LOG_FILE, Entry, Log
from pipelines.web.review.media import Media
from pipelines.web.review.routes import desk_site
from pipelines.web.server import Site

REFIT_PAUSE_SECONDS = 0.5


@contextmanager
def review_site(
    labels: Labels,
    gold: list[str],
    out: str | Path,
    *,
    expert: str | None = None,
    items: str | Path | None = None,
    media: str | Path | None = None,
    remote_media: bool = False,
    **options: Any,
) -> Iterator[Site]:
    """The desk, ready to be served. `options` are those of `aggregate`."""
    log = Path(out, LOG_FILE)
    gold = [path for path in gold if not is_among(Path(path), [log])]
    folder = _media_folder(media, options.get("tasks"), labels)
    content = partial(
        Content, media=Media(folder, media is not None, remote_media), items=Path(items) if items else None
    )

    def write_results() -> list[Path]:
        own = [log] if desk.log.standing() else []
        with listening(lambda _: None):  # the terminal's progress bar is not the page's
            result = aggregate(labels, [*gold, *own], out=out, out_format=format_in(Path(out)), **options)
        return list(result.files.values())

    with open_desk(labels, gold, out, question_job(**options), expert, content) as desk, _refitting(desk):
        yield desk_site(desk, write_results)


@contextmanager
def open_desk(
    labels: Labels,
    gold: list[str],
    out: str | Path,
    job: QuestionJob,
    expert: str | None,
    content: Callable[[Fitted], Content],
) -> Iterator[Desk]:
    path = Path(out, LOG_FILE)
    if is_among(path, list(map(Path, label_paths(labels)))):
        raise InputError(f"the desk would write its answers into the input {path}. Choose another {option('out')}.")
    with held_folder(out):  # only checked: `aggregate` may write here while the desk is open
        pass
    of_files = TaskColumns()
    with open_questions(labels, job.options, Request(job.accepts), None, None, of_files.add) as questions, locked(path):
        if len(questions) > 1:
            raise InputError(f"the labels have the questions {listing(questions)}. Name one with {option('question')}.")
        [coded] = questions.values()
        exported = exported_columns(labels, questions, job.options, of_files)
        options = replace(job.options, question=coded.read_summary["question"] or job.options.question)
        log = Log(path, options.question or "")

        # The other expert labels are read once, with any rounds of review that `aggregate` would add to them.
        parts = () if coded.kind == CLASS else find_notation(coded.kind).fields
        _, *sources = read_experts([*gold, *([path] if log.standing() else [])], coded.gold, options, parts)
        others = [source for source in sources if not is_among(Path(source.name), [path])]

        def fit(answers: list[Entry]) -> Fitted:
            rows = [(entry.task, entry.label, entry.asked) for entry in answers]
            own = [logged_labels(str(path), rows)] if rows else []
            return Fitted(job.fit(coded, [*others, *own], None, None, progress.advance, exported))

        with Progress(f"{job.method}, steps") as progress:
            desk = Desk(fit, content, log, _expert_name(expert), job.seed)
        for warning in desk.fitted.crowd.warnings:
            warn(warning)
        yield desk


def question_job(
    method: str = DEFAULT_METHOD, seed: int = 0, repeats: str = "latest", gold_is: GoldIs | None = None, **options: Any
) -> QuestionJob:
    """From the options of `aggregate` that the desk has."""
    check_method_exists(method)
    check_settings(assess, {"seed": seed, "gold_is": gold_is})
    evidence = {field.name: options.pop(field.name) for field in fields(EvidenceRequest) if field.name in options}
    reading = read_options(cast(ReadKeywords, options))
    return QuestionJob(reading, method, seed, {}, None, repeats, False, gold_is, EvidenceRequest(**evidence))


@contextmanager
def _refitting(desk: Desk) -> Iterator[None]:
    """Answers that arrive during one fit all go into the next. Closing does not wait for a fit."""
    closed = threading.Event()

    def keep_fitting() -> None:
        with listening(lambda _: None):
            while not closed.wait(REFIT_PAUSE_SECONDS):
                desk.refit()

    threading.Thread(target=copy_context().run, args=(keep_fitting,), daemon=True).start()
    try:
        yield
    finally:
        closed.set()


def _media_folder(media: str | Path | None, tasks: Any, labels: Labels) -> Path | None:
    if media is not None:
        if not media or not Path(media).is_dir():
            raise InputError(f"{option('media', str(media))} is no folder.")
        return Path(media)
    if isinstance(tasks, str | Path):
        return Path(tasks).parent
    first = next(map(Path, label_paths(labels)), None)
    return first and (first if first.is_dir() and not is_store(first) else first.parent)


def _expert_name(given: str | None) -> str:
    try:
        return (given or "").strip() or getpass.getuser()
    except (KeyError, OSError):  # a user without a name, as in some containers
        return "expert"
