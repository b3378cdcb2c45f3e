import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

import fitline


@pytest.mark.filterwarnings("error")
def test_sigmoid():
    wanted = [0.11920, 0.26894, 0.5, 0.73106, 0.88080]
    assert_allclose(fitline.sigmoid([-2, -1, 0, 1, 2]), wanted, atol=5e-6)
    assert (fitline.sigmoid(-1000), fitline.sigmoid(1000)) == (0, 1)


def test_costs_worked_by_hand():
    assert fitline.squared_cost([1, 2], [300, 500], 200, 100) == 0
    assert fitline.squared_cost([1, 2], [1, 2], 3, ridge=2, lasso=1) == (4 + 16) / 4 + (9 + 3) / 2
    assert fitline.logistic_cost([[1, 2], [3, 0]], [0, 1], [1, 1], -3) == pytest.approx(np.log(2))
    assert fitline.logistic_cost([1000], [0], 1) == 1000


@pytest.mark.parametrize("name", ["squared", "logistic"])
def test_gradients_match_finite_differences(name):
    cost, gradient = getattr(fitline, f"{name}_cost"), getattr(fitline, f"{name}_gradient")
    X, y, theta = np.random.default_rng(0).normal(size=(9, 2)), np.arange(9) % 2, [0.3, -1, 0.5]
    wanted = approx_fprime(theta, lambda t: cost(X, y, t[:2], t[2], ridge=3))
    assert_allclose(np.append(*gradient(X, y, theta[:2], theta[2], ridge=3)), wanted, atol=1e-6)


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [([1, 2], [0], "one y for each row"), ([1, np.nan], [0, 1], "finite"), ([1], [2], "0 and 1")],
)
def test_bad_input_is_refused(X, y, cause):
    with pytest.raises(fitline.InputError, match=cause):
        fitline.logistic_cost(X, y, 1.0)
