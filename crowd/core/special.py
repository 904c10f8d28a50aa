"""Special functions of arrays. Importing SciPy's would add a tenth to the time of a usual run."""

import math

import numpy as np

from labelvet_base.arrays import Floats
from labelvet_base.compile import kernel


def log_gamma(values: Floats) -> Floats:
    return _log_gamma(np.ravel(values).astype(np.float64, copy=False)).reshape(np.shape(values))


def log_beta(first: Floats, second: Floats) -> Floats:
    return log_gamma(first) + log_gamma(second) - log_gamma(first + second)


def normal_cdf(values: Floats) -> Floats:
    return _normal_cdf(np.ravel(values).astype(np.float64, copy=False)).reshape(np.shape(values))


@kernel
def _log_gamma(values: Floats) -> Floats:
    results = np.empty(len(values))
    for place in range(len(values)):
        results[place] = math.lgamma(values[place])
    return results


@kernel
def _normal_cdf(values: Floats) -> Floats:
    results = np.empty(len(values))
    for place in range(len(values)):
        results[place] = math.erfc(-values[place] / math.sqrt(2)) / 2
    return results
