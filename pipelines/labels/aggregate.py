"""The main job, and the whole way from files to results: read the labels, fit a method, write the files."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Literal, Unpack, get_args

from cluster.client import Client, connect
from crowd.classes.assess import GoldIs
from crowd.core.registry import check_method_exists
from labelvet_base.errors import InputError
from labelvet_base.options import option
from labelvet_base.settings import check_settings
from pipelines.common.outputs import Staging, output_folder
from pipelines.common.progress import Listener, Progress, listening
from pipelines.labels.assess import assess
from pipelines.labels.evidence.load import EvidenceRequest, Predictions
from pipelines.labels.evidence.task_table import TableSource
from pipelines.labels.load.crowd import Labels, label_paths, open_questions
from pipelines.labels.load.experts import Gold, gold_paths
from pipelines.labels.load.experts.by_question import gold_by_question
from pipelines.labels.load.task_columns import TaskColumns
from pipelines.labels.question import QuestionJob
from pipelines.labels.read.keywords import ReadKeywords, read_options
from pipelines.labels.read.questions import Request
from pipelines.labels.results.changes import CHANGES_FILE, write_changes
from pipelines.labels.results.dataset import dataset_file, write_dataset
from pipelines.labels.results.ordinal import Ordinal
from pipelines.labels.results.outputs import REVIEW_FILE, Outputs, file_names
from pipelines.labels.results.own_columns import exported_columns
from pipelines.labels.results.result import Result
from pipelines.labels.results.several import SeveralOutputs, folder_names
from pipelines.labels.results.table_formats import TableFormat, earlier_labels, earlier_tables
from pipelines.labels.review.rounds import other_rounds, rounds_to_record
from pipelines.tables.cells import listing


def aggregate(
    labels: Labels,
    gold: Gold = None,
    method: str = "auto",
    seed: int = 0,
    client: "Client | None" = None,
    *,
    out: str | Path | None = None,
    out_format: TableFormat = "csv",
    dataset: str | Path | None = None,
    gold_is: GoldIs | None = None,
    tasks: TableSource | None = None,
    features: TableSource | None = None,
    predictions: Predictions | None = None,
    encoder: str | None = None,
    score_only: bool = False,
    repeats: Literal["latest", "keep"] = "latest",
    pairs: Literal["closed-form", "sharded"] | None = None,
    settings: Mapping[str, Any] | None = None,
    ordinal: Ordinal = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    gather: bool = True,
    on_progress: Listener | None = None,
    **reading: Unpack[ReadKeywords],
) -> Result:
    """Turn crowd labels, and any expert labels, into one label a task.

    A label may be a class, a rating, a number, tags, spans, boxes or text. Pairwise choices give a score for each item.

    Parameters
    ----------
    labels : path, list of paths or DataFrame
        A file, a folder or a store; several files; or a frame with the columns task, worker and label.
    gold : path, Series, DataFrame or a list of these, optional
        Expert labels: a file, a Series by task, a filled-in `Result.review`, or a list of these. For several
        questions, a table has a column for each, or a column `question`.
    method : str
        The method's name, such as "dawid-skene".
    seed : int
        The seed of all randomness.
    client : distributed.Client, optional
        Run on this client's cluster. Without `client`, `jobs` or `scheduler`, the job runs in this process.
    jobs : int, optional
        Run on a new LocalCluster of so many Dask workers.
    scheduler : str, optional
        Run on the cluster with this address or scheduler file.
    out : path, optional
        A folder for the result's files.
    out_format : {"csv", "parquet"}
        The format of the tables of labels, workers and batches there. The review queue is always CSV.
    dataset : path, optional
        A .csv, .jsonl or .parquet file for the training table: each task's own columns, its label, and its votes and
        probabilities by class.
    gold_is : {"sample", "corrections"}, optional
        Whether the expert labels are a sample of the tasks, or only those that were wrong. By default the data
        decides, or you are asked.
    tasks : path or DataFrame, optional
        A table of task and the task's own columns, for the review queue and the training table. A classifier that is
        trained on its text counts beside the votes.
    features : path or DataFrame, optional
        A table of task and columns of numbers or categories, on which a classifier is trained likewise.
    predictions : path, DataFrame, or a list or dict of these, optional
        A model's predictions: task, and either label or a column of probabilities for each class. Give one table
        for each model.
    encoder : str, optional
        Also read the text with this sentence encoder, such as sentence-transformers/all-MiniLM-L6-v2. It needs
        the extra "encoder".
    score_only : bool
        Score the models, but let them change no label.
    repeats : {"latest", "keep"}
        Which of one worker's several answers to a task count: the latest, or all.
    pairs : {"closed-form", "sharded"}, optional
        How elice3 compares all pairs. The default is closed-form.
    settings : dict, optional
        The method's own settings, such as `{"n_iter": 20}`.
    ordinal : bool or list
        Also compute ordinal alpha, and judge the workers as raters: True for classes that are numbers, or else the
        classes from lowest to highest.
    gather : bool
        On Dask, whether to bring the tables with a row for each task into this process. Without them, a crowd of
        any size can be written to `out`.
    on_progress : callable, optional
        A function that is called with each `Step` and `Message`.
    **reading
        How the labels are read, such as `question="colour"`. See `ReadKeywords`.

    Returns
    -------
    Result
        The final labels, the workers' verdicts and the review queue.

    Raises
    ------
    InputError
        If an input cannot be used. The message names the cause.

    Examples
    --------
    >>> frame = pd.DataFrame({"task": [1, 1, 1, 2, 2, 2], "worker": list("abcabc"), "label": list("xxyyyy")})
    >>> labelvet.aggregate(frame).labels["label"].to_dict()
    {1: 'x', 2: 'y'}
    """
    _check_formats(out, out_format, reading.get("format"))
    options = read_options(reading)
    check_method_exists(method)
    check_settings(assess, {"seed": seed, "gold_is": gold_is})
    evidence = EvidenceRequest(tasks, features, predictions, encoder, score_only)
    job = QuestionJob(options, method, seed, settings or {}, pairs, repeats, ordinal, gold_is, evidence)

    with listening(on_progress), ExitStack() as stack:
        # Lock and check the folder before the work.
        staging = None
        inputs: list[str | Path] = [*label_paths(labels), *gold_paths(gold), *evidence.paths]
        names = [*file_names(out_format), *([] if out is None else earlier_tables(Path(out)))]
        draft = None if dataset is None else stack.enter_context(dataset_file(dataset, inputs, out, names))
        if out is not None:
            staging = stack.enter_context(output_folder(out, inputs, names=names, filled_in=[REVIEW_FILE]))

        # Read the labels as integer codes, in this process or into a store for the Dask workers.
        client = stack.enter_context(connect(jobs, scheduler, client))
        scratch = staging.path if staging else None
        of_files = TaskColumns()
        questions = stack.enter_context(
            open_questions(labels, options, Request(job.accepts), client, scratch, of_files.add)
        )
        exported = exported_columns(labels, questions, options, of_files)
        folders = _folders(list(questions), out)
        progress = stack.enter_context(Progress(f"{method}, steps"))

        # Fit the method to each question. Earlier rounds of review are expert labels too.
        fitted, results = {}, {}
        for name, own_gold in gold_by_question(gold, questions, options).items():
            folder = None if out is None else Path(out, folders[name])
            rounds = other_rounds(gold_paths(own_gold), folder)
            with _naming(name if len(questions) > 1 else None):
                fitted[name] = job.fit(
                    questions[name], [*own_gold, *rounds], folder, client, progress.advance, exported
                )
            results[name] = Result(fitted[name], rounds)
        rounds = [path for result in results.values() for path in result.rounds]
        files = sorted({file for coded in questions.values() for file in coded.files})
        outputs = SeveralOutputs(fitted, files) if len(fitted) > 1 else next(iter(fitted.values()))
        result = Result(outputs, rounds, results if len(fitted) > 1 else None)
        for each in (outputs, *fitted.values()):
            each.out_format = out_format

        # The outputs compute each table from the fit when it is first asked for.
        if staging and out is not None:
            staging.rounds = rounds_to_record([*gold_paths(gold), *rounds], Path(out))
            staging.filled_in += [f"{folder}/{REVIEW_FILE}" for folder in folders.values()]
            outputs.write(staging.path)
            for name, own in (result.questions or {next(iter(fitted)): result}).items():
                own.changes = _compare(Path(out), staging, folders[name], fitted[name])
            earlier = (name for folder in {"", *folders.values()} for name in earlier_tables(Path(out), folder))
            staging.outdated = sorted(name for name in earlier if not name.endswith(out_format))
        if draft:
            write_dataset(outputs.dataset, draft)
        if client is not None:
            outputs.leave_cluster(gather)

    if staging:  # the files moved into place as the block ended
        result.files = staging.placed
        for name, own in result.questions.items():
            own.files = {
                Path(file).name: path for file, path in result.files.items() if Path(file).parent.name == folders[name]
            }
    return result


def _check_formats(out: str | Path | None, out_format: TableFormat, input_format: str | None) -> None:
    formats = get_args(TableFormat)
    if out_format not in formats:
        raise InputError(f"{option('out_format')} must be {' or '.join(formats)}, got {out_format!r}")
    if out is None and out_format != "csv":
        raise InputError(f"{option('out_format')} is the format of the files in {option('out')}. Give that too.")
    if input_format in formats:
        raise InputError(
            f"{option('format')} names the layout of the labels that are read, and CSV and Parquet files are "
            f"recognised without it. For results as {input_format}, give {option('out_format', input_format)}."
        )


def _compare(out: Path, staging: Staging, folder: str, outputs: Outputs) -> tuple[int, int] | None:
    """Write a question's changes.csv, if it has an earlier run, or an earlier changes.csv to replace."""
    before = earlier_labels(out, folder)
    if before is None and not (out / folder / CHANGES_FILE).exists():
        return None
    return write_changes(before, staging.path / folder / f"labels.{outputs.out_format}", outputs.rows_written)


def _folders(questions: list[str], out: str | Path | None) -> dict[str, str]:
    """Where each question's results go, inside `out`."""
    if len(questions) == 1:
        return {questions[0]: ""}
    # It would stay where programs look for it, beside newer results.
    if out is not None and earlier_labels(Path(out)):
        raise InputError(
            f"{out} holds the results of one question, and these labels have the questions {listing(questions)}. "
            f"Name the one with {option('question')}, or choose another {option('out')} for all of them."
        )
    return folder_names(questions)


@contextmanager
def _naming(question: str | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if question is None:
            raise
        raise type(error)(f"the question {question!r}: {error}") from None
