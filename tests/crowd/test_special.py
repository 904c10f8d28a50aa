"""Special functions, against SciPy."""

import numpy as np
from scipy import special

from crowd.core.special import log_beta, log_gamma, normal_cdf


def test_each_equals_scipy():
    positive = np.geomspace(1e-6, 1e7, 600).reshape(20, 30).T
    np.testing.assert_allclose(log_gamma(positive), special.gammaln(positive), rtol=1e-13, atol=1e-14)
    np.testing.assert_allclose(log_gamma(np.arange(1, 5)), np.log([1, 1, 2, 6]), atol=1e-15)
    np.testing.assert_allclose(log_beta(positive, positive[:, :1]), special.betaln(positive, positive[:, :1]), 0, 1e-6)
    scores = np.append(np.linspace(-30, 30, 601), [-np.inf, np.inf, np.nan])
    np.testing.assert_allclose(normal_cdf(scores), special.ndtr(scores), rtol=1e-12)
