"""Answers worked out without fitline: exact arithmetic and optimality conditions."""

from fractions import Fraction

import numpy as np
from scipy.special import expit, softmax


def exact_ridge(X, y, alpha=0, weight=None, intercept=True):
    """(coef, intercept) by Gaussian elimination on fractions. X may hold fractions itself."""
    rows = [
        [Fraction(v) for v in row] + [Fraction(1)] * intercept for row in np.asarray(X).tolist()
    ]
    y = [Fraction(v) for v in np.asarray(y).tolist()]
    s = [Fraction(v) for v in (np.ones(len(y)) if weight is None else np.asarray(weight)).tolist()]
    size = len(rows[0])
    system = [
        [sum(w * row[i] * row[j] for w, row in zip(s, rows, strict=True)) for j in range(size)]
        + [sum(w * row[i] * t for w, row, t in zip(s, rows, y, strict=True))]
        for i in range(size)
    ]
    for i in range(size - intercept):
        system[i][i] += Fraction(alpha)
    for i in range(size):
        system[i] = [v / system[i][i] for v in system[i]]
        for k in set(range(size)) - {i}:
            system[k] = [a - system[k][i] * b for a, b in zip(system[k], system[i], strict=True)]
    solved = np.array([float(row[-1]) for row in system])
    return solved[: size - intercept], solved[-1] if intercept else 0.0


def optimality_violation(model, X, y, l1, l2, weight=None):
    """The worst violation of the conditions for mean loss + l1·|w| + l2·w²/2, on unit columns."""
    weight = np.ones(len(X)) if weight is None else weight
    weight = weight / weight.sum()
    coef = np.atleast_2d(model.coef_)
    z = X @ coef.T + model.intercept_
    if not hasattr(model, "classes_"):
        residual = (z - y.reshape(z.shape)) / y.std()
        l1, l2 = l1 / y.std(), l2 / y.std()
    elif len(coef) == 1:
        residual = expit(z) - (y == model.classes_[1])[:, None]
    else:
        residual = softmax(z, axis=1) - (y[:, None] == model.classes_)
    centred = X - weight @ X if model.fit_intercept else X
    slope = (residual.T * weight) @ centred + l2 * coef
    pull = np.maximum(-slope, 0) if model.positive else np.abs(slope)
    excess = np.where(coef == 0, np.maximum(pull - l1, 0), np.abs(slope + l1 * np.sign(coef)))
    scale = np.sqrt(weight @ centred**2)
    level = np.abs(weight @ residual).max() if model.fit_intercept else 0.0
    return max(level, (excess / np.where(scale > 0, scale, 1)).max())


def correlated(rng, n, p, rho=0.6):
    return np.sqrt(1 - rho) * rng.normal(size=(n, p)) + np.sqrt(rho) * rng.normal(size=(n, 1))


def draw_classes(rng, z):
    """Labels from log-odds (one column) or from a score for each class."""
    if z.ndim == 1:
        return (rng.random(len(z)) < expit(z)).astype(int)
    return (z + rng.gumbel(size=z.shape)).argmax(axis=1)
