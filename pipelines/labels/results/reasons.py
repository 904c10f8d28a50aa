"""Each verdict's reason, in words that a worker could be shown: the finding, and then the facts behind it."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import partial, reduce
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crowd.classes.quality.workers import FEWEST_TO_KEEP, FEWEST_TO_STOP, INVERTED, KEEP, STOP, UNSURE
from crowd.core.kind import Kind
from crowd.quality.records import ExpertRecord
from crowd.quality.verdicts import Skills
from labelvet_base.arrays import Floats, Ints, Mask
from pipelines.common.cases import worded
from pipelines.common.wording import count_of, percent, shorten

Facts: TypeAlias = pa.Array  # text by worker; "" where there is nothing to say

QUICK = 0.5  # of the typical worker's time; a slower pace is not worth a mention
QUESTIONS_QUOTED = 3
_FINDINGS = {KEEP: "clearly better than guessing", STOP: "little better than guessing", INVERTED: "consistently wrong"}
_UNCHECKED = "no other worker or expert did the same tasks"
_TOO_FEW = "too few tasks to tell"
_UNCLEAR = "not clear either way"
_NO_AGREEMENT = "the crowd agrees too little to judge anyone"
NO_GROUNDS = (_FINDINGS[KEEP], _UNCHECKED, _TOO_FEW, _UNCLEAR, _NO_AGREEMENT)  # for a rejection or a block


def reasons(skills: Skills, facts: Facts) -> pa.Array:
    can_compare = bool(np.isfinite(skills.skill).any())
    findings = worded(
        lambda verdict, checked: _FINDINGS.get(verdict) or _why_unsure(checked, can_compare),
        skills.verdict,
        skills.checked,
    )
    return _between(": ", findings.dictionary_decode(), facts)


def _why_unsure(checked: int, can_compare: bool) -> str:
    if not checked:
        return _UNCHECKED
    if checked < FEWEST_TO_STOP:
        return _TOO_FEW
    return _UNCLEAR if can_compare else _NO_AGREEMENT


def brief(reason: str) -> str:
    """For the report, whose other columns have the accuracy or skill. Facts that tell against a worker stand alone."""
    finding, _, facts = reason.partition(": ")
    facts = re.sub(r"(; )?(an estimated|a skill of) [^;)]*", "", facts).replace(" ()", "").strip("; ")
    if finding in (_FINDINGS[STOP], _FINDINGS[INVERTED]):
        return facts or finding
    return f"{finding}: {facts}" if facts else finding


def joined(*facts: Facts) -> Facts:
    return reduce(partial(_between, "; "), facts)


def _between(mark: str, first: Facts, second: Facts) -> Facts:
    """With the mark only where both say something."""
    has_both = pc.and_(pc.not_equal(first, ""), pc.not_equal(second, ""))
    return pc.binary_join_element_wise(first, second, pc.if_else(has_both, *_facts([mark, ""])))


def _facts(texts: Sequence[str]) -> Facts:
    return pa.array(texts, pa.large_string())


def accuracy_facts(accuracy: Floats, checked: Ints) -> Facts:
    known = np.isfinite(accuracy)
    crowd = percent(np.average(accuracy[known], weights=checked[known])) if known.any() else ""
    # Near the ends, `percent` does more than round.
    shares, share = np.unique(np.where(abs(accuracy - 0.5) < 0.49, accuracy.round(2), accuracy), return_inverse=True)

    def words(code: int, tasks: int) -> str:
        own = f"an estimated {percent(shares[code])} right on {count_of(tasks, 'task')}"
        return f"{own}, against the crowd's {crowd}" if tasks else ""

    return worded(words, share, checked).dictionary_decode()


def skill_facts(skills: Skills) -> Facts:
    return _facts(
        [
            f"a skill of {skill:z.2f} on {count_of(answers, 'answer')}, where guessing has 0 and a good worker 1"
            if math.isfinite(skill)
            else ""
            for skill, answers in zip(skills.skill.tolist(), skills.checked.tolist(), strict=True)
        ]
    )


def sameness_facts(never_varies: Mask, skills: Skills, kind: str) -> Facts:
    words = "always the same side" if kind == "pairs" else "always the same answer"
    telling = never_varies & (skills.checked >= FEWEST_TO_KEEP) & (skills.verdict != KEEP)
    return pc.if_else(telling, *_facts([words, ""]))


def expert_facts(record: ExpertRecord, kind: Kind | None) -> Facts:
    """`kind` is None for classes."""
    facts = [""] * len(record.tasks)
    crowd_loss, crowd_tasks = record.loss.sum(), record.tasks.sum()
    for worker in np.flatnonzero(record.tasks):
        tasks = count_of(round(record.tasks[worker]), "expert task")
        if kind is None:
            facts[worker] = f"wrong on {round(record.loss[worker]):,} of {tasks}"
        else:
            own = _score(record.loss[worker] / record.tasks[worker], kind)
            crowd = _score(crowd_loss / crowd_tasks, kind)
            facts[worker] = f"{kind.measure} {own} on {tasks}, against the crowd's {crowd}"
    return _facts(facts)


def _score(distance: float, kind: Kind) -> str:
    return _short(math.sqrt(distance), 3) if kind.is_numeric else f"{1 - distance:.2f}"


def time_facts(seconds: Floats, typical: float) -> Facts:
    against = _short(typical, 2)
    return _facts(
        [
            f"a median of {_short(own, 2)} s a task against {against} s" if own <= QUICK * typical else ""
            for own in seconds.tolist()
        ]
    )


def _short(value: float, digits: int) -> str:
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def question_facts(verdict: Ints, by_question: Mapping[str, tuple[Skills, Sequence[str]]]) -> Facts:
    """The facts of the questions whose own verdict is the overall one. Each question has its skills and facts."""
    quoted: list[list[str]] = [[] for _ in verdict]
    for name, (skills, facts) in by_question.items():
        for worker in np.flatnonzero((skills.verdict == verdict) & (verdict != UNSURE) & (verdict != KEEP)).tolist():
            quoted[worker].append(f"on {shorten(name, 40)} ({facts[worker]})")
    return _facts(["; ".join(own[:QUESTIONS_QUOTED]) for own in quoted])
