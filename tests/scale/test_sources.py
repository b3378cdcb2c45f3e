"""The same model from memory, a mapped file, Dask and tensors."""

import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from independent import correlated, draw_classes
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import fitline
from fitline import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

RNG = np.random.default_rng(0)
Z = correlated(RNG, 45_000, 6)
# The last column is a level that only the first partition has.
X = np.column_stack([Z * [1, 100, 0.01, 1, 1, 1] + [0, 2e3, 0, 0, 1e8, 0], np.arange(len(Z)) < 60])
NUMBER = Z @ RNG.normal(size=6) + X[:, -1] + RNG.normal(size=len(Z))
TWO, FOUR = draw_classes(RNG, Z[:, 0] - 1), draw_classes(RNG, Z[:, :4]) * 10
WEIGHT = RNG.integers(0, 3, len(Z)).astype(float)


def as_tensor(values, tmp_path):
    if os.environ.get("CI"):
        import torch
    else:
        torch = pytest.importorskip("torch")
    return torch.from_numpy(values)


def as_mapped(values, tmp_path):
    path = tmp_path / f"{len(list(tmp_path.iterdir()))}.npy"
    np.save(path, values)
    return np.load(path, mmap_mode="r")


def as_uneven_partitions(values, tmp_path):
    return da.from_array(values, ((0, 100, 1, 0, 30_000, 14_899, 0), *values.shape[1:]))


def as_many_partitions(values, tmp_path):
    return da.from_array(values, (2500, 3)[: values.ndim] if values.ndim == 2 else 7000)


FORMS = [as_tensor, as_mapped, as_uneven_partitions, as_many_partitions]
JOBS = [
    (fitline.LinearRegression(), NUMBER, 1e-9),
    (fitline.PolynomialRegression(), NUMBER, 1e-8),
    (fitline.ElasticNetCV(alphas=10, standardize=True), NUMBER, 1e-9),
    (fitline.RidgeCV([1.0, 1e3]), NUMBER, 1e-9),
    (fitline.LogisticRegression(class_weight="balanced"), TWO, 1e-4),
    (fitline.LogisticRegression(l1_ratio=1), TWO, 1e-4),
    (fitline.LogisticRegression(C=np.inf), FOUR, 1e-4),
    (fitline.LogisticRegressionCV(Cs=[1e-3, 1.0], cv=2), TWO, 1e-4),
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("model", "y", "tolerance"), JOBS, ids=lambda v: repr(v)[:30])
def test_the_same_model(form, model, y, tolerance, tmp_path):
    wanted = clone(model).fit(X, y, sample_weight=WEIGHT)
    rows, targets, weights = (form(values, tmp_path) for values in (X, y, WEIGHT))
    found = clone(model).fit(rows, targets, sample_weight=weights)
    assert_allclose(found.coef_, wanted.coef_, rtol=tolerance, atol=tolerance * 1e-2)
    assert_allclose(
        found.summary().coef, wanted.summary().coef, rtol=10 * tolerance, atol=tolerance
    )
    for method in {"predict", "predict_proba"}.intersection(dir(model)):
        predicted = getattr(found, method)(rows)
        assert isinstance(predicted, np.ndarray if form is as_mapped else type(rows))
        assert_allclose(np.asarray(predicted), getattr(found, method)(X), atol=1e-6)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("noise", "dependent"), [(0, ((0, 3, 7),)), (1e-9, ())])
def test_dependent_and_nearly_dependent_columns(form, noise, dependent, tmp_path):
    hard = np.column_stack([X, Z[:, 0] + Z[:, 3] + noise * NUMBER**2])
    wanted = fitline.LinearRegression().fit(hard, NUMBER)
    found = fitline.LinearRegression().fit(form(hard, tmp_path), NUMBER)
    assert found.solution_.dependent == wanted.solution_.dependent == dependent
    assert_allclose(found.coef_, wanted.coef_, rtol=1e-7)


@pytest.mark.parametrize("form", FORMS)
def test_robust_errors_and_descent(form, tmp_path):
    rows, model = form(X, tmp_path), fitline.LinearRegression().fit(X, NUMBER)
    wanted = model.summary(X, NUMBER, cov_type="HC3").std_error
    assert_allclose(model.summary(rows, NUMBER, cov_type="HC3").std_error, wanted)
    assert_allclose(model.predict_interval(rows), model.predict_interval(X), atol=1e-6)
    descended = fitline.LinearRegression(solver="gd").fit(rows, NUMBER)
    assert_allclose(descended.score(rows, NUMBER), model.score(X, NUMBER), rtol=1e-4)


@pytest.mark.parametrize("form", FORMS)
def test_bad_input_is_named(form, tmp_path):
    bad, weight = X.copy(), WEIGHT.copy()
    bad[40_000, 2], weight[31_000] = np.nan, -1
    with pytest.raises(InputError, match="row 40000, column 2"):
        fitline.LogisticRegression().fit(form(bad, tmp_path), TWO)
    with pytest.raises(InputError, match="row 31000"):
        fitline.Ridge().fit(form(X, tmp_path), NUMBER, form(weight, tmp_path))


def test_dask_frames_with_text_labels():
    frame = pd.DataFrame(X, columns=list("abcdefg")).assign(kind=np.array(["no", "yes"])[TWO])
    lazy = dd.from_pandas(frame, npartitions=5)
    lazy, frame = lazy[lazy.d > 0], frame[frame.d > 0]
    wanted = fitline.LogisticRegression().fit(frame[list("abc")], frame.kind)
    found = fitline.LogisticRegression().fit(lazy[list("abc")], lazy.kind)
    assert_allclose(found.coef_, wanted.coef_, rtol=1e-6)
    assert_array_equal(
        found.predict(lazy[list("abc")]).compute(), wanted.predict(frame[list("abc")])
    )
    with pytest.raises(InputError, match="'kind' holds"):
        fitline.Ridge().fit(lazy, lazy.a)


def test_a_model_too_wide_for_blocks_is_refused():
    with pytest.raises(InputError, match="not in memory"):
        fitline.Lasso().fit(da.zeros((50, 30_000)), np.arange(50))


def test_killing_a_worker_changes_nothing(tmp_path):
    marker = tmp_path / "killed"

    def die_on_a_later_pass(block):
        with (tmp_path / "reads").open("a") as reads:
            reads.write(".")
        if len(block) and (tmp_path / "reads").stat().st_size > 8 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    rows = da.from_array(X, (12_000, -1))
    with dask.config.set(scheduler="synchronous"):
        wanted = fitline.LogisticRegression().fit(rows, TWO)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(dashboard_address=None, **options) as cluster, Client(cluster):
        found = fitline.LogisticRegression().fit(
            rows.map_blocks(die_on_a_later_pass, meta=X[:0]), TWO
        )
    assert marker.exists()
    assert_array_equal(found.coef_, wanted.coef_)


@pytest.mark.parametrize("step", ["shuffle", "merge", "sort"])
def test_a_shuffled_frame_keeps_its_rows_together(step):
    frame = pd.DataFrame({"a": Z[:, 0], "b": Z[:, 1], "key": FOUR + TWO}).eval("y = a + 2 * b")
    lazy, keys = dd.from_pandas(frame, 6), dd.from_pandas(frame[["key"]].drop_duplicates(), 3)
    steps = {
        "shuffle": lazy.shuffle("key"),
        "merge": lazy.merge(keys),
        "sort": lazy.sort_values("key"),
    }
    X, y = steps[step][["a", "b"]], steps[step].y
    model = fitline.LinearRegression().fit(X, y, sample_weight=steps[step].key + 1)
    assert_allclose(model.coef_, [1, 2])
    assert_allclose(model.score(X, y), 1)
