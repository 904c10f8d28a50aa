"""Labels that are whole numbers: the codes of classes, the steps of a scale, or measurements."""

from functools import partial

import numpy as np

from cluster.client import Client
from crowd.core.kind_names import CLASS
from crowd.core.parts import Part
from labelvet_base.arrays import Floats, Ints
from labelvet_base.errors import InputError
from labelvet_base.options import option
from pipelines.labels.answers.recognise import MOST_STEPS, Accepts
from pipelines.labels.load.coded import CodedLabels
from pipelines.labels.read.options import ReadOptions
from pipelines.tables.spellings import is_number, plain_number

FEWEST_STEPS = 3
MOST_EXACT = 0.5  # measurements are seldom exactly alike: the share of pairs on one task
DENSE = 0.8  # the share of their range that the codes of classes fill
NEAR_MISSES = 0.05  # by so much, agreement on the rank exceeds exact agreement; for classes they are about equal


def check_not_numbers(
    coded: CodedLabels, options: ReadOptions, accepts: Accepts, client: "Client | None" = None
) -> None:
    """Ask what many different whole numbers are, if workers seldom agree on one, and they have gaps or near misses."""
    is_open = coded.kind == CLASS and not (options.answers or options.keep_spellings)
    if not is_open or len(coded.classes) <= MOST_STEPS or not all(map(is_number, coded.classes)):
        return
    if not accepts("number"):  # last, since it imports the model of numbers
        return
    uses = coded.add_up(_uses, client)
    share = np.asarray(uses / np.sum(uses))
    rank = np.cumsum(share) - share / 2 - 0.5
    pairs, exact, products = coded.add_up(partial(_neighbours, rank), client)
    if not pairs or exact / pairs > MOST_EXACT:
        return
    by_chance = np.square(share).sum()
    kappa = (exact / pairs - by_chance) / (1 - by_chance)
    rank_correlation = products / pairs / (share * rank**2).sum()
    values = [float(plain_number(name) or 0) for name in coded.classes]
    has_gaps = len(values) < DENSE * (max(values) - min(values) + 1)
    if has_gaps or rank_correlation - kappa > NEAR_MISSES + 3 / np.sqrt(pairs):
        whose = f" to {coded.summary.question!r}" if coded.summary.question else ""
        raise InputError(
            f"the answers{whose} are {len(coded.classes):,} different whole numbers, and those to one task are "
            f"seldom equal. If they are measurements, give {option('answers', 'number')} or "
            f"{option('answers', 'rating')}. If each is a class, give {option('answers', CLASS)}."
        )


def rating_hint(classes: list[str]) -> list[str]:
    """For a few small whole numbers that were read as classes without being asked for."""
    if not FEWEST_STEPS <= len(classes) <= MOST_STEPS or not all(map(is_number, classes)):
        return []
    return [
        f"The labels {classes[0]} to {classes[-1]} were read as classes. If they are steps of a scale, "
        f"{option('answers', 'rating')} averages them, and allows for strict and lenient workers."
    ]


def _uses(part: Part) -> Ints:
    return np.bincount(part.arrays["label"], minlength=part.n_classes)


def _neighbours(rank: Floats, part: Part) -> Floats:
    """Over the pairs of successive answers to one task: their number, the equal ones, and their ranks' products."""
    shard = part.labels("latest")
    same_task = np.diff(shard.task_of_label()) == 0
    first, second = shard.label[:-1][same_task], shard.label[1:][same_task]
    return np.array([len(first), np.count_nonzero(first == second), (rank[first] * rank[second]).sum()])
