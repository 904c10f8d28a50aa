"""Prodigy's db-out: a record per answer, from a choice, a binary or a manual interface, or an A/B comparison."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from labelvet_base.errors import InputError
from labelvet_base.options import option
from pipelines.labels.formats.platform import Platform
from pipelines.labels.formats.shared.columns import rater_names
from pipelines.labels.formats.shared.project_exports import match_files
from pipelines.labels.formats.shared.records import (
    AnswerRow,
    choices,
    collect,
    field_of,
    grouped,
    index_in,
    inputs_in,
    mapping,
    text_in,
)
from pipelines.labels.formats.shared.regions import IN_TIME
from pipelines.labels.read.answers import Answer, Answers
from pipelines.labels.read.context import ReadContext
from pipelines.labels.read.each_file import full_name
from pipelines.tables.cells import Table
from pipelines.tables.header import name_key
from pipelines.tables.json_records import as_text, json_objects
from pipelines.tables.opening import kind_of

Record = dict[str, Any]

CHOICE = "accept"  # the question of the choice interface is named after its field
SPANS = "spans"  # also of boxes
TYPED = "user_input"
_ENTERED = "whatever the annotators entered in a custom interface, where 'accept' only submits the record"
_UNREAD_MARKS = {"audio_spans": IN_TIME, "relations": "relations between spans"}
_MARKING = ("ner_manual", "spans_manual", "pos_manual", "image_manual")
_MANUAL = (*_MARKING, "audio_manual", "relations", "text_input")
_MIXED = ("blocks", "")  # interfaces that may or may not have a manual part
_MARKS = ("spans", "audio_spans", "relations")
_PLACE = ("start", "end", "points", "head", "child", "label")  # of a mark, without a model's score
# These hold the answer, or may differ between the sessions that are shown one task.
_NOT_SHOWN = {"answer", CHOICE, "reject", "mapping", "user_input", "flagged", "config", "tokens", "score", "priority"}
_ENCODER = json.JSONEncoder(sort_keys=True)


class TaskKey(NamedTuple):
    question: str
    source: str  # the input's hash
    task: str


@dataclass
class ProdigyDataset:
    """What only a pass over all records tells."""

    own_ids: dict[TaskKey, str] = field(default_factory=dict)  # of tasks that share their input with others
    several_ticks: set[str] = field(default_factory=set)  # the sets of options of which more than one was ticked
    manual_views: set[str] = field(default_factory=set)  # interfaces where the buttons are not the answer
    marking_views: set[str] = field(default_factory=set)  # interfaces where annotators mark spans or boxes
    typed_fields: dict[str, set[str]] = field(default_factory=dict)  # by interface


def recognises(table: Table) -> bool:
    return "answer" in table.names and bool({"_input_hash", "_task_hash"} & set(table.names))


def read(paths: Sequence[Path], context: ReadContext) -> Iterator[Answers]:
    raters = dict(zip(map(full_name, paths), rater_names(paths), strict=True))
    dataset = _overview(record for path in paths for _, record in _records(path))
    chunks = partial(_read_raters_file, raters, dataset)
    return match_files(paths, chunks, context, numbered_tasks=False, numbered_users=False)


def _read_raters_file(
    raters: dict[str, str], dataset: ProdigyDataset, path: Path, context: ReadContext
) -> Iterator[Answers]:
    return _read_file(path, raters[full_name(path)], dataset, context)


def _records(path: Path) -> Iterator[tuple[int, Record]]:
    if kind_of(path) != "json":
        raise InputError(
            f"{path}: is Prodigy's export saved as a table, where 'answer' may not be the label. Give the JSON Lines "
            f"that db-out wrote, or give {option('format', 'long')} and name the column with {option('label_column')}."
        )
    return json_objects(path)


def _read_file(path: Path, rater: str, dataset: ProdigyDataset, context: ReadContext) -> Iterator[Answers]:
    options = context.options
    columns = {"task": options.task_column or "_input_hash", "worker": options.worker_column or "_annotator_id"}
    if dataset.own_ids:
        columns["task"] += ", and _task_hash where an input has several tasks"
    rows = (_response(line, record, rater, dataset, context) for line, record in _records(path))
    for same in chain.from_iterable(grouped(rows, lambda row: list(row.answers))):
        label = "{}" if same[0].answers.keys() & {CHOICE, *same[0].kinds} else "answer"
        for chunk in collect(path, same, columns | {"label": label, "time": "_timestamp"}):
            yield replace(chunk, all_asked=False)  # a record answers one question, and is no blank answer to the others


def _choice(record: Record, dataset: ProdigyDataset) -> Answer:
    """Nothing ticked is a blank among radio buttons, and a vote among checkboxes."""
    style = mapping(record.get("config")).get("choice_style")
    checkboxes = style == "multiple" if style else _options_of(record) in dataset.several_ticks
    return _ticked(record) or ([] if checkboxes else "")


def _preferred(record: Record, button: str) -> str:
    """The outputs are put on the two buttons at random, and `mapping` says whose is where."""
    sides = mapping(record.get("mapping"))
    system = next((name for name, side in sides.items() if side == button), sides.get(button))
    output = mapping(record.get(button))
    return as_text(system or output.get("id") or text_in(output))


def _systems(record: Record) -> dict[str, str]:
    """Those of a comparison, in case they are to be ranked."""
    if not _is_comparison(record):
        return {}
    return {"left": _preferred(record, "accept"), "right": _preferred(record, "reject")}


def _text(record: Record, shares_input: bool) -> str:
    fields = mapping(record.get("input")) | record
    text = text_in({name: fields[name] for name in ("text", "image", "audio", "video", "html") if name in fields})
    if not shares_input:
        return text
    about = [as_text(record.get("label"))]
    for span in _marks_of(record):
        start = index_in(span.get("start"))
        end = index_in(span.get("end"))
        about.append("" if start is None or end is None else text[start:end])
    return " | ".join(filter(None, [text, *about]))


def _response(line: int, record: Record, rater: str, dataset: ProdigyDataset, context: ReadContext) -> AnswerRow:
    options = context.options
    verdict = _verdict_of(record)
    key = _key_of(record)
    question = key.question
    task = key.source
    answers: dict[str, Answer] = {}
    unread = {}
    left_out = "" if verdict in ("accept", "reject") else "ignored"
    if question == CHOICE:
        answers[question] = _choice(record, dataset)
        left_out = "rejected" if verdict == "reject" else left_out
    elif _is_comparison(record):
        answers[question] = _preferred(record, verdict)
    elif _view_of(record) in dataset.manual_views:
        unread = {name: reason for name, reason in _UNREAD_MARKS.items() if record.get(name)}
        left_out = "rejected" if verdict == "reject" else left_out
    else:  # a binary question about a label or a span: accept and reject are its two classes
        answers[question] = verdict
        task = key.task if record.get("spans") and "_task_hash" in record else task
    entered, kinds = _entered(record, dataset)
    answers |= entered
    if not (answers or unread):
        unread["answer"] = _ENTERED
    fields = mapping(record.get("meta")) | record
    own_id = dataset.own_ids.get(key)
    if options.task_column:
        task = field_of(fields, options.task_column)
        task = f"{task}:{own_id}" if task and own_id and name_key(options.task_column) != "taskhash" else task
    else:
        task = own_id or task
    known = field_of(fields, options.gold_column)
    worker = _session_of(record) or rater
    return AnswerRow(
        line,
        task,
        field_of(fields, options.worker_column) if options.worker_column else worker,
        answers,
        field_of(fields, options.time_column) if options.time_column else as_text(record.get("_timestamp")),
        _text(record, own_id is not None),
        left_out,
        gold=dict.fromkeys(answers, known) if known else {},
        unread=unread,
        inputs=inputs_in({"text": record.get("text")}) | _systems(record),
        kinds=kinds,
    )


def _entered(record: Record, dataset: ProdigyDataset) -> tuple[dict[str, Answer], dict[str, str]]:
    """What the annotator marked or typed, and its kind. Prodigy leaves out a field that stayed empty."""
    answers: dict[str, Answer] = {}
    kinds = {}
    if _view_of(record) in dataset.marking_views:
        answers[SPANS] = json.dumps(record.get(SPANS) or [], ensure_ascii=False)
        kinds[SPANS] = "boxes" if "image" in record else "spans"
    for name in sorted(dataset.typed_fields.get(_view_of(record), ())):
        answers[name] = as_text(record.get(name))
        kinds[name] = "text"
    return answers, kinds


def _overview(records: Iterable[Record]) -> ProdigyDataset:
    tasks = _Tasks()
    buttons = _Buttons()
    several_ticks = set()
    typed_fields: dict[str, set[str]] = defaultdict(set)
    for record in records:
        key = _key_of(record)
        tasks.add(key, record)
        if (typed := as_text(record.get("field_id")) or TYPED) in record:
            typed_fields[_view_of(record)].add(typed)
        if key.question != CHOICE:
            buttons.add(key, record)
        elif len(_ticked(record)) > 1:
            several_ticks.add(_options_of(record))
    manual = buttons.manual_views()
    marking = buttons.marking_views() | tasks.views_with_own_marks()
    return ProdigyDataset(tasks.own_ids(marking & manual), several_ticks, manual, marking, typed_fields)


class _Tasks:
    """One input may be shown as several tasks: for each of its spans, or under several headings.

    Their task hashes differ. But so they do when the options are shuffled, or a record is hashed again with the spans
    that its annotator drew. So what the tasks show must differ too.
    """

    def __init__(self) -> None:
        self._shown: dict[tuple[str, str], dict[str, tuple[str, str]]] = defaultdict(dict)  # by task: fields, marks
        self._sessions: dict[tuple[str, str, str], str] = {}
        self._drawn: set[tuple[str, str]] = set()  # inputs whose marks may be the annotators' own
        self._shown_again: set[tuple[str, str]] = set()  # those that one session got twice, so the marks were given
        self._view: dict[tuple[str, str], str] = {}
        self._marks: dict[tuple[str, str], str] = {}
        self._marked_otherwise: set[tuple[str, str]] = set()  # inputs whose records differ in their marks

    def add(self, key: TaskKey, record: Record) -> None:
        source = key.question, key.source
        content = _content(record), _digest(_marks_of(record))
        self._shown[source][key.task] = min(content, self._shown[source].get(key.task, content))
        self._view[source] = _view_of(record)
        if _may_be_drawn(record):
            self._drawn.add(source)
            if self._marks.setdefault(source, content[1]) != content[1]:
                self._marked_otherwise.add(source)
            session = _session_of(record)
            if session and self._sessions.setdefault((*source, session), key.task) != key.task:
                self._shown_again.add(source)

    def views_with_own_marks(self) -> set[str]:
        """Beside a choice, spans may only show what it is about. They are answers if the annotators' differ."""
        return {self._view[source] for source in self._marked_otherwise - self._shown_again} & set(_MIXED)

    def own_ids(self, only_marking: set[str]) -> dict[TaskKey, str]:
        """In the interfaces `only_marking`, marks are always the answer, and never make a task."""
        ids: dict[TaskKey, str] = {}
        drawn = self._drawn - self._shown_again
        drawn |= {source for source, view in self._view.items() if view in only_marking and source[0] != CHOICE}
        for source, tasks in self._shown.items():
            shown = {task: content[:1] if source in drawn else content for task, content in tasks.items()}
            first = {content: task for task, content in sorted(shown.items(), reverse=True)}
            if len(first) > 1:
                ids |= {TaskKey(*source, task): first[content] for task, content in shown.items()}
        return ids


class _Buttons:
    """Whether accept and reject are the answer, or only submit what the annotator entered."""

    def __init__(self) -> None:
        self._manual: set[str] = set()
        self._marking: set[str] = set()
        self._marks: dict[TaskKey, str] = {}
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, key: TaskKey, record: Record) -> None:
        view = _view_of(record)
        if _may_be_drawn(record):
            self._manual.add(view)
            if view in _MARKING or (view != "text_input" and SPANS in record):
                self._marking.add(view)
        elif view in _MIXED:
            marks = _digest(_marks_of(record))
            if self._marks.setdefault(key, marks) != marks:
                self._manual.add(view)
                self._marking |= {view} if SPANS in record else set()
            counts = self._counts[view]
            counts[_verdict_of(record)] += 1
            counts["marked"] += bool(_marks_of(record))
            counts["spans"] += bool(record.get(SPANS))
            counts["typed"] += bool(record.get("user_input")) and not record.get("label")

    def manual_views(self) -> set[str]:
        counted = self._counts.items()
        typed = {view for view, counts in counted if 2 * counts["typed"] > counts["accept"] + counts["reject"]}
        never_rejected = {view for view, counts in counted if not counts["reject"] and (view or counts["marked"])}
        return self._manual | typed | never_rejected

    def marking_views(self) -> set[str]:
        """Spans on which all agree are the answer too, if a manual interface has nothing else."""
        counted = ((view, self._counts[view]) for view in self.manual_views() & self._counts.keys())
        return self._marking | {view for view, counts in counted if counts["spans"] and not counts["typed"]}


def _key_of(record: Record) -> TaskKey:
    is_choice = "options" in record or (CHOICE in record and not _is_comparison(record))
    question = CHOICE if is_choice else as_text(record.get("label")) or "answer"
    task = as_text(record.get("_task_hash"))
    task = task or _digest([record.get("_input_hash"), record.get("label"), _marks_of(record)])
    return TaskKey(question, as_text(record.get("_input_hash", task)), task)


def _session_of(record: Record) -> str:
    return as_text(record.get("_annotator_id") or record.get("_session_id"))


def _view_of(record: Record) -> str:
    return as_text(record.get("view_id") or record.get("_view_id"))  # a review keeps the original's as view_id


def _verdict_of(record: Record) -> str:
    return as_text(record.get("answer")).strip().lower()


def _options_of(record: Record) -> str:
    options = record.get("options")
    ids = [mapping(option).get("id", option) for option in options] if isinstance(options, list) else []
    return "\n".join(sorted(map(as_text, ids)))


def _marks_of(record: Record) -> list[dict[str, Any]]:
    marks = (mapping(mark) for name in _MARKS if isinstance(record.get(name), list) for mark in record[name])
    return [{name: mark[name] for name in _PLACE if name in mark} for mark in marks]


def _ticked(record: Record) -> list[str]:
    answer = choices(record.get(CHOICE)) or []
    return [answer] if isinstance(answer, str) else answer


def _is_comparison(record: Record) -> bool:
    return isinstance(record.get(CHOICE), dict) and isinstance(record.get("reject"), dict)


def _may_be_drawn(record: Record) -> bool:
    """Text is split into tokens so that spans can be drawn on it."""
    view = _view_of(record)
    return view in _MANUAL or (view == "blocks" and "tokens" in record and any(name in record for name in _MARKS))


def _content(record: Record) -> str:
    """All that a task shows but its marks, in whatever order it offers the options."""
    fields = {name: record[name] for name in record.keys() - _NOT_SHOWN - set(_MARKS) if not name.startswith("_")}
    offered = [record[CHOICE], record["reject"]] if _is_comparison(record) else fields.pop("options", None)
    return _digest([fields, sorted(map(repr, offered)) if isinstance(offered, list) else None])


def _digest(value: Any) -> str:
    return hashlib.blake2b(_ENCODER.encode(value).encode(), digest_size=8).hexdigest() if value else ""


PLATFORM = Platform("prodigy", recognises, read)
