"""What one record of Prodigy's says by itself."""

import hashlib
import json
from typing import Any, NamedTuple

from pipelines.labels.formats.shared.records import choices, mapping
from pipelines.tables.json_records import as_text

Record = dict[str, Any]

CHOICE = "accept"  # the question of the choice interface is named after its field
SPANS = "spans"  # also of boxes
TYPED = "user_input"
MARKING = ("ner_manual", "spans_manual", "pos_manual", "image_manual")
_MANUAL = (*MARKING, "audio_manual", "relations", "text_input")
_MARKS = ("spans", "audio_spans", "relations")
_PLACE = ("start", "end", "points", "head", "child", "label")  # of a mark, without a model's score
# These hold the answer, or may differ between the sessions that are shown one task.
_NOT_SHOWN = {"answer", CHOICE, "reject", "mapping", "user_input", "flagged", "config", "tokens", "score", "priority"}
_ENCODER = json.JSONEncoder(sort_keys=True)


class TaskKey(NamedTuple):
    question: str
    source: str  # the input's hash
    task: str


def key_of(record: Record) -> TaskKey:
    is_choice = "options" in record or (CHOICE in record and not is_comparison(record))
    question = CHOICE if is_choice else as_text(record.get("label")) or "answer"
    task = as_text(record.get("_task_hash"))
    task = task or digest([record.get("_input_hash"), record.get("label"), marks_of(record)])
    return TaskKey(question, as_text(record.get("_input_hash", task)), task)


def session_of(record: Record) -> str:
    return as_text(record.get("_annotator_id") or record.get("_session_id"))


def view_of(record: Record) -> str:
    return as_text(record.get("view_id") or record.get("_view_id"))  # a review keeps the original's as view_id


def verdict_of(record: Record) -> str:
    return as_text(record.get("answer")).strip().lower()


def options_of(record: Record) -> str:
    options = record.get("options")
    ids = [mapping(option).get("id", option) for option in options] if isinstance(options, list) else []
    return "\n".join(sorted(map(as_text, ids)))


def marks_of(record: Record) -> list[dict[str, Any]]:
    marks = (mapping(mark) for name in _MARKS if isinstance(record.get(name), list) for mark in record[name])
    return [{name: mark[name] for name in _PLACE if name in mark} for mark in marks]


def ticked(record: Record) -> list[str]:
    answer = choices(record.get(CHOICE)) or []
    return [answer] if isinstance(answer, str) else answer


def is_comparison(record: Record) -> bool:
    return isinstance(record.get(CHOICE), dict) and isinstance(record.get("reject"), dict)


def may_be_drawn(record: Record) -> bool:
    """Text is split into tokens so that spans can be drawn on it."""
    view = view_of(record)
    return view in _MANUAL or (view == "blocks" and "tokens" in record and any(name in record for name in _MARKS))


def content_of(record: Record) -> str:
    """All that a task shows but its marks, in whatever order it offers the options."""
    fields = {name: record[name] for name in record.keys() - _NOT_SHOWN - set(_MARKS) if not name.startswith("_")}
    offered = [record[CHOICE], record["reject"]] if is_comparison(record) else fields.pop("options", None)
    return digest([fields, sorted(map(repr, offered)) if isinstance(offered, list) else None])


def digest(value: Any) -> str:
    return hashlib.blake2b(_ENCODER.encode(value).encode(), digest_size=8).hexdigest() if value else ""
