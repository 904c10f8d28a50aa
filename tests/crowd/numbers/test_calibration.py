import numpy as np
import pytest
from scipy.stats import siegelslopes

from crowd.numbers.calibration import Checked, calibrate, repeated_medians


def test_doubtful_tasks_do_not_tilt_the_line_of_an_unbiased_crowd():
    """Most tasks are near 0 and easy. The few large ones have large errors, and all of the leverage."""
    rng = np.random.default_rng(0)
    estimate = rng.exponential(0.7, 500)
    spread = 0.05 + 0.4 * estimate
    scales = []
    for _ in range(60):
        task = rng.choice(500, 20, replace=False)
        truth = estimate[task] + 2 * spread[task] * rng.normal(size=20)
        scales.append(calibrate(Checked(estimate, spread**2, task, truth)).scale)
    assert np.sqrt(np.mean((np.array(scales) - 1) ** 2)) < 0.12


@pytest.mark.parametrize("seed", range(5))
def test_the_repeated_medians_are_scipys(seed):
    x, y = np.random.default_rng(seed).integers(0, 9, (2, 20 + seed)).astype(float)
    assert repeated_medians(x, x + y) == pytest.approx(tuple(siegelslopes(x + y, x)))
