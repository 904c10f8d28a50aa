"""A fit's `refit` stands in for a new fit with other experts' answers."""

import numpy as np
import pytest

from crowd.core.answer_shard import AnswerShard
from crowd.core.design import simulate_design
from crowd.core.registry import find_kind
from crowd.core.shards import LocalShards


@pytest.mark.parametrize("name", ["number", "rating", "tags", "text", "pairs"])
@pytest.mark.parametrize("roles", [(8, 1, 1), (3, 0, 7)], ids=["honest", "hostile"])
def test_a_refit_is_the_same_as_a_new_fit(name, roles):
    kind, rng = find_kind(name), np.random.default_rng(0)
    design = simulate_design(120, np.repeat([0, 1, 2], roles), 5, 8, 0, rng)
    crowd = kind.simulate(design, rng)
    shard = AnswerShard.of(design.starts, design.worker, crowd.answer, 10, 8)
    first, second = (
        LocalShards([shard.with_gold(tasks, crowd.truth.take(tasks))]) for tasks in (np.arange(20), np.arange(30, 55))
    )
    refit = kind.methods["auto"](first).refit
    for shards in (second, LocalShards([shard])):
        again, new = refit(shards), kind.methods["auto"](shards)
        assert again.consensus.pieces[0].answer == new.consensus.pieces[0].answer
        assert np.array_equal(again.consensus.pieces[0].confidence, new.consensus.pieces[0].confidence)
        assert np.array_equal(again.weight, new.weight)
        assert again.decisions == new.decisions
