"""The two quantiles that the intervals need. SciPy has them, but takes a tenth of a second to import."""

import math
from statistics import NormalDist

import numpy as np

LARGE_SHAPE = 1e6  # from here on, Wilson and Hilferty's approximation is as exact as the series
LARGE_FREEDOM = 1e5  # likewise the first term of Fisher's expansion
MOST_STEPS = 100
TOLERANCE = 1e-8  # Newton's next step would be its square


def gamma_quantile(share: float, shape: float) -> float:
    """With scale 1. The log of the distribution function is concave in log x, so Newton's steps rise to the root."""
    if shape > LARGE_SHAPE:
        return shape * (1 - 1 / (9 * shape) + NormalDist().inv_cdf(share) / (3 * math.sqrt(shape))) ** 3
    log_target = math.log(share) + math.lgamma(shape + 1)
    log_x = log_target / shape
    divisors = shape + np.arange(1, 50 + 15 * math.sqrt(shape))
    for _ in range(MOST_STEPS):
        x = math.exp(log_x)
        series = 1 + float(np.cumprod(x / divisors).sum())
        step = (log_target - shape * log_x + x - math.log(series)) * series / shape
        log_x += step
        if step < TOLERANCE:
            break
    return math.exp(log_x)


def t_quantile(share: float, freedom: int) -> float:
    """Student's t, for a share above a half, by Newton's steps up from the normal quantile."""
    t = NormalDist().inv_cdf(share)
    if freedom > LARGE_FREEDOM:
        return t + (t**3 + t) / (4 * freedom)
    half = (freedom + 1) / 2
    at_zero = math.exp(math.lgamma(half) - math.lgamma(freedom / 2)) / math.sqrt(freedom * math.pi)
    for _ in range(MOST_STEPS):
        density = at_zero * math.exp(-half * math.log1p(t**2 / freedom))
        # The mass between 0 and t is t × density × a hypergeometric series.
        x = t**2 / (freedom + t**2)
        terms = np.arange(60 / (1 - x))
        series = 1 + float(np.cumprod(x * (half + terms) / (1.5 + terms)).sum())
        step = (share - 0.5) / density - t * series
        t += step
        if step < TOLERANCE:
            break
    return t
