"""Transformers, checked against their definitions."""

from collections.abc import Callable
from itertools import combinations_with_replacement
from pkgutil import resolve_name

import numpy as np

from benchmarks import data
from benchmarks.job import Data, Entrant, Floats, Job, Trial


def z_scores(X: Floats) -> Floats:
    return np.asarray((X - X.mean(axis=0)) / X.std(axis=0))


def cubic_terms(X: Floats) -> Floats:
    terms = (t for n in range(4) for t in combinations_with_replacement(range(X.shape[1]), n))
    return np.array([X[:, list(term)].prod(axis=1) for term in terms]).T


def transform(
    name: str,
    goal: str,
    shape: tuple[int, int],
    definition: Callable[[Floats], Floats],
    kind: str,
    *settings: int,
) -> Job:
    def entrant(label: str, module: str) -> Entrant:
        def prepare(arrays: Data, _: float | None) -> Trial:
            build = resolve_name(f"{module}.{kind}")
            return Trial(lambda: build(*settings).fit_transform(arrays.X))

        return Entrant(label, module.partition(".")[0], prepare)

    return Job(
        name,
        f"{kind}({', '.join(map(str, settings))}).fit_transform, {shape[0]:,} × {shape[1]}",
        goal,
        lambda _: {"X": data.dense(*shape, raw=True)["X"]},
        lambda _, columns: np.abs(columns[::97]).mean(axis=0),
        [entrant("fitline", "fitline"), entrant("scikit-learn", "sklearn.preprocessing")],
        Entrant("reference", "numpy", lambda arrays, _: Trial(lambda: definition(arrays.X))),
        minimised=False,
    )


JOBS = [
    transform("scaler", "8x", (1_000_000, 100), z_scores, "StandardScaler"),
    transform("polynomial", "6x", (200_000, 10), cubic_terms, "PolynomialFeatures", 3),
]
