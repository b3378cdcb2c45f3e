import datetime
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn.exceptions
from metrics.samples import assert_close, their
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import cross_val_score

from fitline import InputError, metrics

rng = np.random.default_rng(0)
Y, GUESS = rng.integers(0, 2, (2, 400))
P = rng.random(400)
WORDS = np.array(["no", "yes"])

NUMBERS = {
    "list": np.ndarray.tolist,
    "tuple": tuple,
    "column": lambda a: a[:, None],
    "strided": lambda a: np.repeat(a, 2)[::2],
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "objects": lambda a: a.astype(object),
    "pandas": lambda a: pd.Series(a, index=np.arange(len(a))[::-1]),
    "nullable": lambda a: pd.Series(a).convert_dtypes(),
    "frame": pd.DataFrame,
    "polars": pl.Series,
    "polars frame": pl.DataFrame,
    "arrow": pa.array,
}
LABELS = {
    "boolean": lambda y: y == 1,
    "nullable boolean": lambda y: pd.Series(y == 1, dtype="boolean"),
    "polars boolean": lambda y: pl.Series(y == 1),
    "number categories": lambda y: pd.Series(y, dtype="category"),
    "text list": lambda y: WORDS[y].tolist(),
    "text column": lambda y: WORDS[y][:, None].tolist(),
    "text frame": lambda y: pd.DataFrame(WORDS[y]),
    "bytes": lambda y: WORDS[y].astype("S"),
    "variable-width text": lambda y: WORDS[y].astype("T"),
    "pandas text": lambda y: pd.Series(WORDS[y]),
    "nullable text": lambda y: pd.Series(WORDS[y], dtype="string"),
    "unused category": lambda y: pd.Categorical(WORDS[y], ["yes", "maybe", "no"]),
    "polars text": lambda y: pl.Series(WORDS[y]),
    "polars categorical": lambda y: pl.Series(WORDS[y], dtype=pl.Categorical),
    "polars enum": lambda y: pl.Series(WORDS[y], dtype=pl.Enum(["yes", "maybe", "no"])),
    "arrow text": lambda y: pa.chunked_array([WORDS[y]]),
    "dates": lambda y: [datetime.date(2020, 1, 1 + day) for day in y],
    "timestamps": lambda y: pd.Series(pd.to_datetime(y, unit="D")),
}


@pytest.mark.parametrize("wrap", NUMBERS.values(), ids=NUMBERS)
def test_containers_of_numbers(wrap):
    y, p = np.tile(Y, 3), np.tile(P, 3)
    for name in ("roc_auc_score", "log_loss", "brier_score_loss", "r2_score", "roc_curve"):
        metric = getattr(metrics, name)
        assert_close(metric(wrap(y), wrap(p)), metric(y, p))
        assert_close(metric(y, p, sample_weight=wrap(p)), metric(y, p, sample_weight=p))


@pytest.mark.parametrize("n", [20, 400])
@pytest.mark.parametrize("wrap", LABELS.values(), ids=LABELS)
def test_kinds_of_label(wrap, n):
    y, guess, p = Y[:n], GUESS[:n], P[:n]
    assert_close(metrics.confusion_matrix(wrap(y), wrap(guess)), metrics.confusion_matrix(y, guess))
    assert metrics.roc_auc_score(wrap(y), p) == metrics.roc_auc_score(y, p)
    assert metrics.log_loss(wrap(y), p) == metrics.log_loss(y, p)


def test_two_containers_of_the_same_labels_match():
    assert metrics.accuracy_score(Y == 1, Y.astype(float)) == 1
    assert metrics.accuracy_score(WORDS[Y], pd.Series(WORDS[Y], dtype="category")) == 1
    assert metrics.accuracy_score(WORDS[Y], pl.Series(["no"] * 400)) == np.mean(Y == 0)


def test_tensors():
    torch = pytest.importorskip("torch")
    p = torch.tensor(P, requires_grad=True)
    assert metrics.log_loss(torch.tensor(Y), p) == metrics.log_loss(Y, P)
    half = p.bfloat16()
    assert metrics.roc_auc_score(Y, half) == metrics.roc_auc_score(Y, half.tolist())


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", [name for name in metrics.__all__ if name.islower()])
def test_inputs_are_never_written(name):
    takes_labels = any(word in name for word in ("accuracy", "conf", "report", "f1", "fbeta"))
    takes_labels |= name in ("precision_score", "recall_score", "precision_recall_fscore_support")
    args = [np.tile(a, 3) for a in (Y, GUESS if takes_labels else P, P)]
    for array in args:
        array.flags.writeable = False
    options = {"beta": 2} if name == "fbeta_score" else {}
    for weights in (None, args[2]):
        assert getattr(metrics, name)(*args[:2], sample_weight=weights, **options) is not None


@pytest.mark.parametrize(
    ("name", "args", "options", "message"),
    [
        ("accuracy_score", (["0", "1"], [0, 1]), {}, "Mix of label types"),
        ("accuracy_score", ([0, "a"], [0, 1]), {}, "mix of label types"),
        ("accuracy_score", (["a", None], ["a", "b"]), {}, "missing"),
        ("accuracy_score", (["a", np.nan], ["a", "b"]), {}, "missing"),
        ("accuracy_score", (pd.Series(["a", None] * 200), WORDS[Y]), {}, "missing"),
        ("accuracy_score", (pl.Series(["a", None] * 200), WORDS[Y]), {}, "missing"),
        ("accuracy_score", (pd.Series([True, None], dtype="boolean"), [0, 1]), {}, "missing"),
        ("accuracy_score", (pd.Series([1, None], dtype="Int64"), [0, 1]), {}, "missing"),
        ("accuracy_score", ([0, 1], [0.2, 0.9]), {}, "continuous"),
        ("accuracy_score", ([0, 1], [[0.8, 0.2], [0.1, 0.9]]), {}, "most probable class"),
        ("accuracy_score", ([0, 1], [[1, 0], [0, 1]]), {}, "shape"),
        ("accuracy_score", ([0, 1], [0]), {}, "2 rows and y_pred has 1"),
        ("accuracy_score", ([], []), {}, "empty"),
        ("accuracy_score", (1, 1), {}, "shape"),
        ("accuracy_score", (Y, Y), {"sample_weight": 0 * P}, "every weight is zero"),
        ("accuracy_score", (Y, Y), {"sample_weight": -P}, "negative"),
        ("accuracy_score", (Y, Y), {"sample_weight": P * np.nan}, "NaN"),
        ("confusion_matrix", (Y, Y), {"labels": ["0", "1"]}, "Mix of label types"),
        ("confusion_matrix", (Y, Y), {"labels": [5]}, "None of labels"),
        ("confusion_matrix", (Y, Y), {"labels": [0, 1, 1]}, "more than once"),
        ("f1_score", ([0, 1, 2], [0, 1, 2]), {}, "multiclass"),
        ("f1_score", (WORDS, WORDS), {}, "pos_label=1 is not a valid label"),
        ("f1_score", ([1, 1], [1, 1]), {"pos_label": "1"}, "Mix of label types"),
        ("f1_score", (Y, Y), {"average": "samples"}, "average='samples'"),
        ("f1_score", (Y, Y), {"zero_division": 2}, "zero_division"),
        ("roc_auc_score", ([0, 1], [0.1, np.nan]), {}, "NaN .* at row 1"),
        ("roc_auc_score", ([0, 1], [0.1, np.inf]), {}, "infinity"),
        ("roc_auc_score", ([0, 1], ["a", "b"]), {}, "text"),
        ("roc_auc_score", ([0, 1], np.eye(2)), {}, "positive class"),
        ("roc_auc_score", ([0, 1, 2], np.eye(3)), {}, "multi_class"),
        ("roc_auc_score", ([0, 1, 2], 2 * np.eye(3)), {"multi_class": "ovr"}, "sum up to 1"),
        ("roc_curve", (WORDS, [0.1, 0.2]), {}, "pos_label is not specified"),
        ("roc_curve", ([0, 1, 2], [1, 2, 3]), {"pos_label": "1"}, "Mix of label types"),
        ("roc_curve", ([], []), {}, "empty"),
        ("log_loss", ([1, 1], [0.5, 0.5]), {}, "only one label"),
        ("log_loss", ([0, 1], [0.5, 1.5]), {}, "outside"),
        ("log_loss", ([0, 2], [0.5, 0.5]), {"labels": [0, 1]}, "not in labels"),
        ("brier_score_loss", ([0, 1, 2], [0, 0, 0]), {}, "more than two"),
        ("calibration_curve", (Y, P), {"n_bins": 0}, "n_bins"),
        ("r2_score", ([1, 2], [1, None]), {}, "y_pred contains NaN"),
        ("r2_score", ([1, np.nan], [1, 2]), {"sample_weight": [1, 0]}, "y_true contains NaN"),
        ("r2_score", ([1, np.inf], [1, np.inf]), {}, "infinity"),
        ("r2_score", (np.ma.masked_equal([1, 2], 1), [1, 2]), {}, "masked"),
        ("mean_squared_error", ([1, 2], [[1, 2], [1, 2]]), {}, "shape"),
        ("mean_squared_error", ([[1, 2], [1]], [1, 2]), {}, "differ in length"),
        ("mean_squared_error", ([1, 2], [1, 2]), {"multioutput": [1, 2]}, "multioutput"),
    ],
)
def test_bad_input(name, args, options, message):
    with pytest.raises(InputError, match=message):
        getattr(metrics, name)(*args, **options)


@pytest.mark.parametrize("counts", [(-1, 0, 0), ([1, 2], [1], [1, 2]), (np.nan, 0, 0), ("a", 0, 0)])
def test_bad_counts(counts):
    with pytest.raises(InputError, match="Give tp, fp and fn"):
        metrics.ClassCounts(*counts)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("f1_score", {"pos_label": "no"}),
        ("recall_score", {"average": "macro", "pos_label": None}),
        ("roc_auc_score", {"response_method": "decision_function"}),
        ("average_precision_score", {"response_method": "predict_proba", "pos_label": "no"}),
        ("log_loss", {"response_method": "predict_proba", "greater_is_better": False}),
    ],
)
def test_as_a_scikit_learn_scorer(name, options):
    scorers = (make_scorer(f, **options) for f in (getattr(metrics, name), their(name)))
    X = np.c_[P + Y / 3]
    ours, theirs = (
        cross_val_score(
            LogisticRegression(),
            X,
            WORDS[Y],
            scoring=pickle.loads(pickle.dumps(s)),
            error_score="raise",
        )
        for s in scorers
    )
    assert_close(ours, theirs)


def test_filters_for_scikit_learns_warning_apply():
    with pytest.warns(sklearn.exceptions.UndefinedMetricWarning):
        metrics.precision_score([0, 1], [0, 0])


def test_no_heavy_library_is_imported():
    code = (
        "import sys; from fitline import metrics; metrics.roc_auc_score([0, 1], [0, 1]);"
        "print({'sklearn', 'scipy', 'numba', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
