"""From the probability of each tag to a set of tags, and the F1 to expect of it."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from crowd.core.answer_shard import AnswerShard
from crowd.core.kind import AnswerShards, Consensus
from crowd.core.shards import PerShard
from crowd.core.sums import sum_by
from crowd.tags.model import Model, Ticks, log_odds, task_sums
from crowd.tags.ticks import sets_of
from labelvet_base.arrays import Floats, Ints

FACTOR_SUMS = np.geomspace(1e-2, 1e3, 120)  # the sums of a task's hit factors at which all tags are visited


class Beliefs(NamedTuple):
    task: Ints  # by candidate
    tag: Ints
    log_odds: Floats
    unticked: Floats  # by task: the expected number of true tags that nobody ticked


def beliefs_of(shard: AnswerShard, ticks: Ticks, model: Model) -> Beliefs:
    task, tag = ticks.task, ticks.tag
    # For unticked tags, the workers' invention factors are taken to equal their hit factors. That leaves a function
    # of one number, which is interpolated.
    prior = logit(model.prevalence)
    evidence = np.maximum(model.hit.tag - model.invention.tag, 0)
    workers = task_sums(ticks, model.hit)
    of_all_tags = np.interp(workers, FACTOR_SUMS, [expit(prior - each * evidence).sum() for each in FACTOR_SUMS])
    of_candidates = sum_by(task, expit(prior[tag] - workers[task] * evidence[tag]), shard.n_tasks)
    unticked = (1 - model.single) * np.maximum(of_all_tags - of_candidates, 0)
    return Beliefs(task, tag, log_odds(shard, ticks, model), unticked)


def threshold_of(shards: AnswerShards, beliefs: PerShard[Beliefs]) -> float:
    """The log-odds above which a tag is kept. It raises F1 if its probability is more than half of that F1."""
    twice_right, sizes = shards.sum(_f1_terms, beliefs)
    return float(logit((twice_right + 1) / (sizes + 1) / 2))


def consensus(shard: AnswerShard, beliefs: Beliefs, threshold: float) -> Consensus:
    task = beliefs.task
    applies = expit(beliefs.log_odds)
    kept = beliefs.log_odds > threshold

    def by_task(values: Floats) -> Floats:
        return sum_by(task, values, shard.n_tasks)

    # A kept tag that applies adds 2 / (tags kept + true tags) to F1. Its mean is expanded to the second order.
    n_kept = by_task(kept.astype(float))
    spread = applies * (1 - applies)
    sizes = (n_kept + by_task(applies) + beliefs.unticked)[task] + 1 - applies
    variance = (by_task(spread) + beliefs.unticked)[task] - spread
    f1 = by_task(kept * applies * 2 * (1 / sizes + variance / sizes**3))
    none_applies = np.exp(-by_task(np.logaddexp(0, beliefs.log_odds)) - beliefs.unticked)
    confidence = np.where(n_kept > 0, np.clip(f1, 0, 1), none_applies)
    return Consensus(sets_of(task[kept], beliefs.tag[kept], shard.n_tasks), confidence)


def _f1_terms(_: AnswerShard, beliefs: Beliefs) -> tuple[float, float]:
    """Of the expected F1 of keeping the tags that are more likely than not."""
    applies = expit(beliefs.log_odds)
    kept = beliefs.log_odds > 0
    return 2 * applies[kept].sum(), kept.sum() + applies.sum() + beliefs.unticked.sum()
