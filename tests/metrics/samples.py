"""Random inputs for the metric tests, and the comparison with scikit-learn."""

import warnings

import numpy as np
import sklearn.calibration
import sklearn.metrics
from hypothesis import strategies as st

from fitline import metrics

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)

LABEL_SETS = [
    np.arange(5),
    np.array([-7, -1, 1, 3, 200]),
    np.array([2, 10**6, 10**12, 2**60, 2**60 + 1]),
    np.array([0, 1, 127, 128, 255], np.uint8),
    np.array([-128, -1, 0, 1, 127], np.int8),
    np.array([-1.0, 0.0, 1.0, 2.0, 5.0]),
    np.array(["10", "9", "b", "好", "差"]),
    np.array(["a", "ab", "b", "c", "long name here"], object),
]


def some_labels(rng, n_classes, n):
    """Sorted classes, and n rows in which each occurs."""
    pool = LABEL_SETS[rng.integers(len(LABEL_SETS))]
    classes = np.sort(rng.choice(pool, n_classes, replace=False))
    rest = rng.choice(n_classes, n - n_classes, p=rng.dirichlet(np.ones(n_classes)))
    return classes, classes[rng.permutation(np.r_[:n_classes, rest])]


def some_weights(rng, n, zeros=True):
    fractions = rng.random(n) + 0.01
    whole = np.r_[1, rng.integers(0 if zeros else 1, 4, n - 1)]
    return [None, None, fractions, whole, whole / 10][rng.integers(5)]


def some_scores(rng, n):
    z = rng.normal(size=n) * 3
    near_ties = 1 + rng.integers(0, 50, n) * 2.0**-52
    kinds = [z, z.round(), np.abs(z), -np.abs(z), z.astype(np.float32), z.astype(int), z > 0]
    kinds += [near_ties, z * 1e-320, np.zeros(n)]
    return kinds[rng.integers(len(kinds))]


def assert_close(ours, theirs):
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        assert_close(tuple(ours.values()), tuple(theirs.values()))
    elif isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_close(*pair)
    elif theirs is None or isinstance(theirs, str):
        assert ours == theirs
    else:
        assert np.shape(ours) == np.shape(theirs)
        np.testing.assert_allclose(ours, np.asarray(theirs, float), rtol=1e-12, atol=1e-14)


def their(name):
    return getattr(sklearn.calibration if name == "calibration_curve" else sklearn.metrics, name)


def assert_agrees(name, *args, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        assert_close(getattr(metrics, name)(*args, **options), their(name)(*args, **options))
