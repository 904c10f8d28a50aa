"""Sort workers into sides again, spreading outwards from the expert's tasks.

Where groups of workers share few tasks, each group follows its own majority, and no single naming fits them all.
Here nobody's side is known at first. It is then passed on, from the expert to the workers on those tasks, and from
them to their fellow workers.
"""

import numpy as np

from crowd.classes.auto.sides import Sides
from crowd.classes.auto.tables import Counts, Rates, coin_table, e_step, rates_of, responsibilities
from crowd.core.shard import Shard
from crowd.core.shards import Shards
from labelvet_base.arrays import Floats, Ints
from labelvet_base.compile import kernel

CONTESTED = 0.9  # a crowd whose largest side has more is left alone
ROUNDS = 12  # the sides' sizes count only in the second half, so that local majorities do not outrun the expert


def regroup(shards: Shards, sides: Sides, permutation: Ints) -> Counts | None:
    """Counts to fit the sides from again, or None if nobody changes side. `permutation` gives the true classes."""
    if not shards.size.gold or sides.shares[0] > CONTESTED:
        return None
    classes = len(permutation)
    meanings = permutation[np.argsort(sides.namings, axis=1)]
    tables = coin_table(sides.skill, classes)[meanings]  # [side, answer, true class, worker]
    settled = (sides.membership.max(axis=0) > 0.9) & (sides.skill > 0.2)

    def rates(membership: Floats) -> Rates:
        return rates_of(np.einsum("sakw,sw->akw", tables, membership), np.ones(classes))

    membership = np.ones(sides.membership.shape)
    for step in range(ROUNDS):
        evidence = np.einsum("wak,sakw->sw", shards.sum(_count_by_others, rates(membership)), np.log(tables))
        if step >= ROUNDS / 2:
            evidence += np.log(sides.shares)[:, None]
        membership = np.exp(evidence - evidence.max(axis=0))
        membership /= membership.sum(axis=0)
        if ((membership * sides.membership).sum(axis=0)[settled] > 0.5).all():
            return None
    counts = shards.sum(e_step, rates(membership))
    as_largest = meanings[membership.sum(axis=1).argmax()]
    return Counts(counts.answers[:, as_largest], counts.tasks[as_largest])


def _count_by_others(shard: Shard, rates: Rates) -> Floats:
    counts = np.zeros(rates.answers.shape)
    _add_beliefs(shard.starts, shard.worker, shard.label, responsibilities(shard, rates), 1 / rates.answers, counts)
    return counts


@kernel
def _add_beliefs(starts: Ints, worker: Ints, label: Ints, posterior: Floats, inverse: Floats, counts: Floats) -> None:
    """For each label, add its task's posterior without that label to [worker, answer, class].

    `inverse` has one over each rate, since dividing is slow.
    """
    classes = np.uint64(posterior.shape[1])
    for task in range(len(starts) - 1):
        for row in range(np.uint64(starts[task]), np.uint64(starts[task + 1])):
            who = np.uint64(worker[row])
            answer = np.uint64(label[row])
            total = 0.0
            for true in range(classes):
                total += posterior[task, true] * inverse[who, answer, true]
            scale = 1.0 / total
            for true in range(classes):
                counts[who, answer, true] += posterior[task, true] * inverse[who, answer, true] * scale
