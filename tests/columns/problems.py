"""Wide and sparse data, and the optimality conditions in plain NumPy."""

import numpy as np
from scipy import sparse, special

import fitline

SHAPES = {
    "wide": (30, 300, 1.0),
    "nearly square": (50, 60, 1.0),
    "wide sparse": (40, 500, 0.15),
    "tall sparse": (2200, 120, 0.05),
}


def columns(rng, shape):
    """The dense values, and the same as the estimators get them."""
    n, p, density = SHAPES[shape]
    X = (rng.standard_normal((n, p)) + 0.5) * (rng.random((n, p)) < density)
    return X, (lambda X: X) if density == 1 else sparse.csr_array


def targets(rng, X, classes=0):
    y = X[:, :10] @ rng.standard_normal(10) + rng.standard_normal(len(X))
    return np.argsort(np.argsort(y)) * classes // len(y) if classes else y


def model(classes, alpha, l1_ratio, total_weight, **options):
    """The estimator that minimises mean loss + α·P."""
    if classes:
        C = 1 / (alpha * total_weight)
        return fitline.LogisticRegression(C=C, l1_ratio=l1_ratio, **options)
    if l1_ratio:
        return fitline.ElasticNet(alpha, l1_ratio=l1_ratio, **options)
    return fitline.Ridge(alpha * total_weight, **options)


def violation(X, y, coef, intercept, l1, l2, weight=None, fit_intercept=True, positive=False):
    """The largest subgradient that cannot be made 0, for columns of unit spread."""
    share = np.full(len(X), 1 / len(X)) if weight is None else weight / weight.sum()
    coef = np.atleast_2d(coef)
    scores = X @ coef.T + intercept
    if y.dtype.kind == "f":
        residual = scores - y.reshape(scores.shape)
    elif len(coef) == 1:
        residual = special.expit(scores) - y[:, None]
    else:
        residual = special.softmax(scores, axis=1) - np.eye(len(coef))[y]
    centred = X - share @ X * fit_intercept
    slope = (residual.T * share) @ centred + l2 * coef
    at_zero = np.maximum((-slope if positive else np.abs(slope)) - l1, 0)
    excess = np.where(coef == 0, at_zero, np.abs(slope + l1 * np.sign(coef)))
    spread = np.sqrt(share @ centred**2)
    level = np.abs(share @ residual).max() * fit_intercept
    return max((excess / np.where(spread > 0, spread, 1)).max(), level)


def assert_close(found, expected, share=1e-6):
    np.testing.assert_allclose(found, expected, rtol=0, atol=share * np.abs(expected).max())
