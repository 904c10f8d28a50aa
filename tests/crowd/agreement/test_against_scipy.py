"""The quantiles and the order of the heat map, which SciPy has too."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import leaves_list, linkage, to_tree
from scipy.special import gammaincinv, stdtrit

from crowd.agreement.quantiles import gamma_quantile, t_quantile
from crowd.agreement.seriation import similar_together


@pytest.mark.parametrize("share", [0.025, 0.975])
def test_gamma_quantiles(share):
    shapes = np.geomspace(1e-9, 1e12, 85)
    found = [gamma_quantile(share, shape) for shape in shapes]
    np.testing.assert_allclose(found, gammaincinv(shapes, share), rtol=1e-9, atol=1e-300)


def test_t_quantiles():
    freedom = np.unique(np.geomspace(1, 1e9, 100).astype(int))
    np.testing.assert_allclose([t_quantile(0.975, each) for each in freedom], stdtrit(freedom, 0.975), rtol=1e-9)


@pytest.mark.parametrize("workers", [2, 3, 5, 12, 30])
@pytest.mark.parametrize("seed", range(3))
def test_the_order_keeps_scipys_clusters_together_and_is_no_longer(workers, seed):
    kappa = np.random.default_rng(seed).uniform(-0.5, 0.5, (workers, workers))
    kappa += kappa.T
    distance = 1 - kappa
    np.fill_diagonal(kappa, np.nan)
    order = similar_together(kappa)
    assert sorted(order) == list(range(workers))
    tree = linkage(distance[np.triu_indices(workers, 1)], "average", optimal_ordering=True)
    for cluster in to_tree(tree, rd=True)[1]:
        assert np.ptp(np.argsort(order)[cluster.pre_order()]) == cluster.count - 1
    theirs = leaves_list(tree)
    assert distance[order[:-1], order[1:]].sum() <= distance[theirs[:-1], theirs[1:]].sum() + 1e-12
