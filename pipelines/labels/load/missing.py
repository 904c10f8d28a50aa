"""Deciding, once all labels are known, which of them are missing codes, and whether a blank is an answer."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from itertools import chain

import numpy as np

from cluster.client import Client
from crowd.core.kind_names import CLASS
from crowd.core.parts import Part
from labelvet_base.arrays import Floats, Mask
from labelvet_base.options import option
from pipelines.labels.load.coded import CodedLabels
from pipelines.labels.read.missing_codes import MissingCodes, kept_warning, left_out_warning, recognise
from pipelines.labels.read.options import BlankIsAVote, ReadOptions
from pipelines.labels.read.read_summary import BLANK
from pipelines.labels.read.spellings import are_joined_ticks
from pipelines.labels.read.ticks import NONE_APPLIES

MIN_PAIRS = 20  # of answers to one task, on which to judge a kappa
MIN_KAPPA_OF_CLASSES = 0.3
MAX_KAPPA_OF_CODE = 0.2  # as a share of the classes' kappa


def without_missing_codes(
    code: Callable[[Mapping[str, ReadOptions]], dict[str, CodedLabels]],
    options: ReadOptions,
    client: "Client | None" = None,
) -> dict[str, CodedLabels]:
    """Code each question's labels. If some turn out to be missing codes, code them again as if those had been declared.

    `code` takes the options of the questions that need others than `options`.
    """
    coded = code({})
    found = {question: _undeclared_codes(labels, options, client) for question, labels in coded.items()}
    amended = {}
    for question, (sure, _) in found.items():
        blank_is_a_vote = not options.keep_spellings and _blank_is_a_vote(coded[question])
        own = BlankIsAVote(**asdict(options)) if blank_is_a_vote else options
        if sure or blank_is_a_vote:
            amended[question] = replace(own, missing=(*options.missing, *sure))
    if amended:
        del coded  # frees its memory first
        coded = code(amended)
    for question, (sure, doubtful) in found.items():
        warnings = coded[question].summary.warnings
        if amended.get(question, options).blank_is_a_vote and NONE_APPLIES not in options.missing:
            warnings.append(
                f"answers tick several options, so an empty one is read as {NONE_APPLIES}: none applies. "
                f"If it means that no answer was given, give {option('missing', NONE_APPLIES)}."
            )
        warnings += [*map(left_out_warning, sure), *map(kept_warning, doubtful)]
    return coded


def _blank_is_a_vote(coded: CodedLabels) -> bool:
    """Only where a row is an answer. In other layouts, an empty cell is a task that the worker was not given."""
    summary = coded.summary
    if summary.format not in ("long", "frame") or not summary.skipped[BLANK] or NONE_APPLIES in coded.classes:
        return False
    if coded.kind != CLASS:
        return coded.is_joined
    return are_joined_ticks([*coded.classes, *chain.from_iterable(summary.merged.values())])


def _undeclared_codes(coded: CodedLabels, options: ReadOptions, client: "Client | None") -> MissingCodes:
    """Where the labels alone do not tell, agreement does: workers agree on a class, but not on what they skip."""
    if "" in options.missing or coded.kind != CLASS:
        return MissingCodes([], [])
    sure, doubtful = recognise(coded.classes)
    if len(sure) == len(coded.classes):
        return MissingCodes([], sure)
    if doubtful:
        pairs = coded.add_up(_coincidences, client)
        is_class = ~np.isin(coded.classes, [*sure, *doubtful])
        sure += [name for name in doubtful if _given_at_random(pairs, coded.classes.index(name), is_class)]
    return MissingCodes(sorted(sure), [name for name in doubtful if name not in sure])


def _coincidences(part: Part) -> Floats:
    """(classes, classes): the ordered pairs of answers to one task."""
    from scipy import sparse  # slow to import, and seldom needed

    shard = part.labels("keep")
    ones = np.ones(shard.n_labels)
    votes = sparse.csr_array((ones, (shard.task_of_label(), shard.label)), (shard.n_tasks, shard.n_classes))
    return np.asarray((votes.T @ votes).toarray() - np.diag(votes.sum(axis=0)))


def _given_at_random(pairs: Floats, code: int, is_class: Mask) -> bool:
    among_classes = pairs[np.ix_(is_class, is_class)]
    mixed = pairs[code, is_class].sum()
    code_or_class = np.array([[pairs[code, code], mixed], [mixed, among_classes.sum()]])
    if min(code_or_class[0].sum(), among_classes.sum()) < MIN_PAIRS:
        return False
    usual = _kappa(among_classes)
    return usual > MIN_KAPPA_OF_CLASSES and _kappa(code_or_class) < MAX_KAPPA_OF_CODE * usual


def _kappa(pairs: Floats) -> float:
    by_chance = float(np.square(pairs.sum(axis=0) / pairs.sum()).sum())
    return (float(np.trace(pairs) / pairs.sum()) - by_chance) / (1 - by_chance) if by_chance < 1 else 0.0
