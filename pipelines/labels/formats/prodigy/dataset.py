"""What only a pass over all of Prodigy's records tells: which are one task, and what the buttons mean."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from pipelines.labels.formats.prodigy.fields import (
    CHOICE,
    MARKING,
    SPANS,
    TYPED,
    Record,
    TaskKey,
    content_of,
    digest,
    key_of,
    marks_of,
    may_be_drawn,
    options_of,
    session_of,
    ticked,
    verdict_of,
    view_of,
)
from pipelines.tables.json_records import as_text

_MIXED = ("blocks", "")  # interfaces that may or may not have a manual part


@dataclass
class ProdigyDataset:
    own_ids: dict[TaskKey, str] = field(default_factory=dict)  # of tasks that share their input with others
    several_ticks: set[str] = field(default_factory=set)  # the sets of options of which more than one was ticked
    manual_views: set[str] = field(default_factory=set)  # interfaces where the buttons are not the answer
    marking_views: set[str] = field(default_factory=set)  # interfaces where annotators mark spans or boxes
    typed_fields: dict[str, set[str]] = field(default_factory=dict)  # by interface


def overview(records: Iterable[Record]) -> ProdigyDataset:
    tasks = _Tasks()
    buttons = _Buttons()
    several_ticks = set()
    typed_fields: dict[str, set[str]] = defaultdict(set)
    for record in records:
        key = key_of(record)
        tasks.add(key, record)
        if (typed := as_text(record.get("field_id")) or TYPED) in record:
            typed_fields[view_of(record)].add(typed)
        if key.question != CHOICE:
            buttons.add(key, record)
        elif len(ticked(record)) > 1:
            several_ticks.add(options_of(record))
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
        content = content_of(record), digest(marks_of(record))
        self._shown[source][key.task] = min(content, self._shown[source].get(key.task, content))
        self._view[source] = view_of(record)
        if may_be_drawn(record):
            self._drawn.add(source)
            if self._marks.setdefault(source, content[1]) != content[1]:
                self._marked_otherwise.add(source)
            session = session_of(record)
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
        view = view_of(record)
        if may_be_drawn(record):
            self._manual.add(view)
            if view in MARKING or (view != "text_input" and SPANS in record):
                self._marking.add(view)
        elif view in _MIXED:
            marks = digest(marks_of(record))
            if self._marks.setdefault(key, marks) != marks:
                self._manual.add(view)
                self._marking |= {view} if SPANS in record else set()
            counts = self._counts[view]
            counts[verdict_of(record)] += 1
            counts["marked"] += bool(marks_of(record))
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
