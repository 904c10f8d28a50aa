"""Workers who miss tags and invent them, fitted by EM. The equations are in docs/models/tags.md.

A tag is ticked with probability 1 − exp(−rate), and the rate is a worker's factor times a tag's. So the evidence of
all who did not tick a tag is one sum over the task's workers, and no step visits answers × tags.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from crowd.core.answer_shard import AnswerShard
from crowd.core.kind import AnswerShards
from crowd.core.payloads import list_starts
from crowd.core.shards import PerShard
from crowd.core.sums import sum_by
from crowd.tags.ticks import candidates_of
from labelvet_base.arrays import Floats, Ints, Mask

TOLERANCE = 1e-3  # on the root mean square change of the factors' logarithms
MAX_PREVALENCE = 0.99
TINY = 1e-12  # keeps log-odds finite
PRIOR_TASKS = 0.3  # the shape of the gamma prior on a tag's prevalence
MAX_EVENTS = 10.0  # for one tick. At this rate it is certain, and without a limit a rate could grow for ever.
CROWD_SHAPE = 10.0  # of the gamma priors on the crowd's mean rates
PRIOR_HIT_RATE = 1.2  # a true tag is ticked 70% of the time
PRIOR_INVENTED_SHARE = 0.15  # of all ticks
MAX_SINGLE_SPREAD = 0.5  # of that of independent ticks: about what is left if half of the workers miss the one tag
PRIOR_SPREAD = 5.0  # so that a few answers of one tag prove nothing
POPULARITY_POWER = 0.3  # common tags are invented more often, but far from in proportion


class Shapes(NamedTuple):
    """Of the gamma priors on the factors: the number of ticks that it takes to move one away from the crowd's."""

    worker: float
    tag: float


HIT_SHAPES = Shapes(worker=2.0, tag=16.0)
# With three answers a task, a tag that is hard to notice looks like one that is often invented. These priors keep
# inventions alike among workers and tags, which prefers the first reading.
INVENTION_SHAPES = Shapes(worker=5.0, tag=20.0)


class Rates(NamedTuple):
    worker: Floats  # near 1 for a typical worker
    tag: Floats


class Model(NamedTuple):
    hit: Rates  # where the tag applies
    invention: Rates  # where it does not
    prevalence: Floats  # by tag
    per_task: float = 0.0  # what one more task with a tag adds to its prevalence
    single: float = 0.0  # the share of tasks whose tags exclude each other
    empty: float = 0.0  # the share of answers without a tag


class Counts(NamedTuple):
    """Expected Poisson events, and the sums of the other factor over the chances that there were for them."""

    worker_events: Floats
    worker_exposure: Floats
    tag_events: Floats
    tag_exposure: Floats


class Statistics(NamedTuple):
    hit: Counts
    invention: Counts
    tagged: Floats  # by tag: the expected number of tasks that it applies to


class Fitted(NamedTuple):
    model: Model
    statistics: Statistics
    converged: bool
    n_iter: int


class Ticks(NamedTuple):
    """A shard as the iterations read it."""

    task: Ints  # by candidate: a pair of a task and a tag that somebody ticked, sorted by both
    tag: Ints
    cell_worker: Ints  # by cell: a pair of a worker and a tag that they ticked, which has one rate
    cell_tag: Ints
    # A worker's repeats share the weight of one answer.
    ticked: csr_array  # candidate × cell
    answered: csr_array  # task × worker
    checked: Floats  # by task: 1 if it has two workers or more. The others cannot tell a hit from an invention.


def ticks_in(shard: AnswerShard) -> Ticks:
    task, tag, row, candidate = candidates_of(shard)
    row_task, weight = shard.task_of_label(), shard.repeat_shares()
    cells, cell = np.unique(shard.worker[row].astype(np.int64) * shard.n_classes + tag[candidate], return_inverse=True)
    return Ticks(
        task,
        tag,
        *np.divmod(cells, shard.n_classes),
        csr_array((weight[row], (candidate, cell)), (len(task), len(cells))),
        csr_array((weight, (row_task, shard.worker)), (shard.n_tasks, shard.n_workers)),
        (sum_by(row_task, shard.is_first_answer()) > 1).astype(float),
    )


def prior_model(shards: AnswerShards, ticks: PerShard[Ticks]) -> Model:
    """Where the fit starts, and what its priors are centred on: equal workers, who miss more than they invent."""
    tag_ticks, answers, empty, from_one = shards.sum(_count_ticks, ticks)
    per_answer = (tag_ticks + 1 / len(tag_ticks)) / answers
    popularity = (tag_ticks + 1) ** POPULARITY_POWER
    invention = PRIOR_INVENTED_SHARE * per_answer.sum() * popularity / popularity.sum()
    prevalence = per_answer * (1 - PRIOR_INVENTED_SHARE) / -np.expm1(-PRIOR_HIT_RATE)
    equal = np.ones(shards.size.workers)
    hit = np.full(len(tag_ticks), PRIOR_HIT_RATE)
    single = _single_share(np.minimum(per_answer, 1), answers, from_one)
    rates = Rates(equal, hit), Rates(equal, invention)
    return Model(*rates, np.minimum(prevalence, MAX_PREVALENCE), single=single, empty=empty / answers)


def _single_share(per_answer: Floats, answers: float, from_one: float) -> float:
    """Where tags exclude each other, the answers' sizes stay far nearer to 1 than independent ticks would."""
    if_independent = answers * (per_answer @ (1 - per_answer) + (per_answer.sum() - 1) ** 2)
    spread = (from_one + PRIOR_SPREAD) / (if_independent + PRIOR_SPREAD)
    return float(max(1 - spread / MAX_SINGLE_SPREAD, 0))


def run(shards: AnswerShards, ticks: PerShard[Ticks], prior: Model, distrusted: Mask | None, n_iter: int) -> Fitted:
    """`distrusted` workers are held to be no better than chance."""
    model = prior if distrusted is None else _at_most_chance(prior, distrusted)
    for iteration in range(1, n_iter + 1):
        statistics = shards.sum(e_step, ticks, model)
        before, model = model, m_step(statistics, model, prior, shards.size.tasks)
        if distrusted is not None:
            model = _at_most_chance(model, distrusted)
        if _change(before, model) < TOLERANCE:
            return Fitted(model, statistics, True, iteration)
    return Fitted(model, statistics, False, n_iter)


def task_sums(ticks: Ticks, rates: Rates) -> Floats:
    """By task: the sum of its workers' factors."""
    return ticks.answered @ rates.worker


def log_odds(shard: AnswerShard, ticks: Ticks, model: Model) -> Floats:
    """By candidate: that the tag applies to the task."""
    task, tag = ticks.task, ticks.tag
    # The evidence of no tick at all, and then that of each tick.
    hit, invention = (task_sums(ticks, rates)[task] * rates.tag[tag] for rates in model[:2])
    evidence = (
        invention - hit + ticks.ticked @ (_tick_log_odds(ticks, model.hit) - _tick_log_odds(ticks, model.invention))
    )
    # A rare tag would vouch for itself through its prevalence, so the task's own part of that is taken out.
    own = ticks.checked[task] * expit(logit(model.prevalence)[tag] + evidence)
    prevalence = np.maximum(model.prevalence[tag] - own * model.per_task, PRIOR_TASKS * model.per_task)
    independent = np.log(prevalence / (1 - prevalence)) + evidence
    if not model.single:
        return independent
    exclusive = _shares_of_task(task, np.log(prevalence) + evidence, model.empty, shard.n_tasks)
    applies = model.single * exclusive + (1 - model.single) * expit(independent)
    return logit(np.clip(applies, TINY, 1 - TINY))


def _shares_of_task(task: Ints, log_weight: Floats, weight_of_none: float, n_tasks: int) -> Floats:
    """By candidate: its share of the weights of its task's candidates and of "none applies"."""
    total = np.full(n_tasks, np.log(weight_of_none) if weight_of_none else -np.inf)
    np.logaddexp.at(total, task, log_weight)
    return np.exp(log_weight - total[task])


def e_step(shard: AnswerShard, ticks: Ticks, model: Model) -> Statistics:
    task, tag = ticks.task, ticks.tag
    applies = expit(log_odds(shard, ticks, model))
    # A true tag is a candidate only if somebody ticked it. So each also stands for those that all workers missed.
    tagged = applies / -np.expm1(-task_sums(ticks, model.hit)[task] * model.hit.tag[tag])

    hit = _counts(shard, ticks, model.hit, applies, tagged)
    # The chances to invent a tag are all pairs of an answer and a tag, less those where it applies.
    invention = _counts(shard, ticks, model.invention, 1 - applies, -tagged, every_tag=True)
    return Statistics(hit, invention, sum_by(tag, tagged, shard.n_classes))


def m_step(statistics: Statistics, model: Model, prior: Model, n_tasks: int) -> Model:
    hit = _update(statistics.hit, model.hit, prior.hit, HIT_SHAPES)
    invention = _update(statistics.invention, model.invention, prior.invention, INVENTION_SHAPES)
    per_task = 1 / (n_tasks + PRIOR_TASKS / prior.prevalence.mean())
    prevalence = (statistics.tagged + PRIOR_TASKS) * per_task
    return Model(hit, invention, np.minimum(prevalence, MAX_PREVALENCE), per_task, prior.single, prior.empty)


def typical_rates(model: Model) -> tuple[Floats, Floats]:
    """By worker: their hit rate and their invention rate, averaged over the tags by prevalence."""
    hit, invention = (rates.worker * np.average(rates.tag, weights=model.prevalence) for rates in model[:2])
    return hit, invention


def _at_most_chance(model: Model, workers: Mask) -> Model:
    hit, invention = typical_rates(model)
    excess = np.where(workers, np.maximum(hit / invention, 1), 1)
    return model._replace(hit=model.hit._replace(worker=model.hit.worker / excess))


def _update(counts: Counts, rates: Rates, prior: Rates, shapes: Shapes) -> Rates:
    """Each factor's posterior mean, given the others."""
    # The true tags that nobody ticked are an estimate, which can leave less than no chance to invent one.
    worker_exposure = np.maximum(counts.worker_exposure, 0)
    tag_exposure = np.maximum(counts.tag_exposure, 0)
    events = counts.tag_events.sum()
    level = (events + CROWD_SHAPE) / (tag_exposure @ prior.tag + CROWD_SHAPE)
    tag = (counts.tag_events + shapes.tag) / (tag_exposure + shapes.tag / (level * prior.tag))
    # The tags' factors take up any change of the whole crowd. If the workers' did too, the fit would oscillate.
    growth = (events + CROWD_SHAPE) / (worker_exposure @ rates.worker + CROWD_SHAPE)
    worker = (counts.worker_events + shapes.worker) / (growth * worker_exposure + shapes.worker)
    return Rates(worker, tag)


def _cell_rates(ticks: Ticks, rates: Rates) -> Floats:
    return rates.worker[ticks.cell_worker] * rates.tag[ticks.cell_tag]


def _tick_log_odds(ticks: Ticks, rates: Rates) -> Floats:
    rate = _cell_rates(ticks, rates)
    return rate + np.log(-np.expm1(-rate))


def _counts(
    shard: AnswerShard, ticks: Ticks, rates: Rates, share: Floats, chances: Floats, every_tag: bool = False
) -> Counts:
    """By candidate, `share` is the part of its ticks that these rates made, and `chances` its part in the exposure."""
    task, tag = ticks.task, ticks.tag
    rate = np.minimum(_cell_rates(ticks, rates), MAX_EVENTS)
    events = (share * ticks.checked[task]) @ ticks.ticked * rate / -np.expm1(-rate)  # a tick is one event or more

    workers = task_sums(ticks, rates) * ticks.checked
    tags = sum_by(task, chances * rates.tag[tag], shard.n_tasks) + every_tag * rates.tag.sum()
    return Counts(
        sum_by(ticks.cell_worker, events, shard.n_workers),
        (tags * ticks.checked) @ ticks.answered,
        sum_by(ticks.cell_tag, events, shard.n_classes),
        sum_by(tag, chances * workers[task], shard.n_classes) + every_tag * workers.sum(),
    )


def _count_ticks(shard: AnswerShard, ticks: Ticks) -> tuple[Floats, float, float, float]:
    """The ticks by tag, the answers, the empty ones, and the sum of (an answer's size − 1)²."""
    weight, size = shard.repeat_shares(), np.diff(list_starts(shard.answer))
    by_tag = sum_by(ticks.tag, ticks.ticked.sum(axis=1), shard.n_classes)
    return by_tag, weight.sum(), weight[size == 0].sum(), (weight * (size - 1) ** 2).sum()


def _change(before: Model, after: Model) -> float:
    pairs = zip((*before.hit, *before.invention), (*after.hit, *after.invention), strict=True)
    return max(float(np.sqrt(np.mean(np.log(new / old) ** 2))) for old, new in pairs)
