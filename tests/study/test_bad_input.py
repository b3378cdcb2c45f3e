import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fitline
from fitline import InputError

TABLE = pd.DataFrame(
    {
        "x": np.arange(30.0) % 7 - 1,
        "y": np.arange(30.0) - 3,
        "kind": ["a", "b", "c"] * 10,
        "flag": ["on", "off"] * 15,
        "gappy": [1.0, np.nan] * 15,
        "zero": 0.0,
    }
)


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("yy", {}, "Did you mean 'y'"),
        ("zero", {}, "nothing to learn"),
        ("y", {"weight": "x"}, "negative"),
        ("y", {"weight": "gappy"}, "missing in 15"),
        ("y", {"weight": "zero"}, "weight above 0"),
        ("y", {"weight": "kind"}, "needs numbers"),
        ("y", {"group": "y"}, "cannot be the target"),
        ("y", {"group": "kind", "drop": ["kind"]}, "Remove it from --drop"),
        ("y", {"time": "kind"}, "dates or numbers"),
        ("y", {"time": "x", "group": "kind"}, "not both"),
        ("y", {"log_target": True}, "above 0"),
        ("y", {"cost_fn": 3}, "two classes"),
        ("y", {"alpha": -1}, "--alpha must be"),
        ("y", {"alpha": float("nan")}, "--alpha must be"),
        ("y", {"l1_ratio": 2}, "from 0 to 1"),
        ("y", {"degree": 0}, "--degree must be"),
        ("y", {"penalty": "l3"}, "one of auto"),
        ("y", {"penalty": "none", "alpha": 1}, "takes no --alpha"),
        ("y", {"epochs": 5}, "needs --solver"),
        ("y", {"solver": "gd", "learning_rate": 50}, "rate"),
        ("y", {"drop": ["x", "kind", "flag", "gappy"]}, r"'zero' \(constant\)"),
        ("kind", {"task": "regression"}, "holds classes"),
        ("kind", {"positive": "a"}, "3 classes"),
        ("flag", {"positive": "maybe"}, "'off' or 'on'"),
    ],
)
def test_a_message_names_the_cause(target, options, message):
    with pytest.raises(InputError, match=message):
        fitline.fit(TABLE, target, **options)


def test_limits(rng):
    table = pd.DataFrame(rng.normal(size=(500, 40))).add_prefix("x")
    with pytest.raises(InputError, match="limit of 100"):
        fitline.fit(table, "x0", task="classification")
    with pytest.raises(InputError, match="limit is 2,000"):
        fitline.fit(table, "x0", degree=20)


CELLS = st.sampled_from(
    [
        st.sampled_from([0.0, 1.0, None]),
        st.sampled_from([-1e9, 0.1, 0.3, 1e-9, 7.0, None]),
        st.sampled_from(["a", "b", "c", None]),
        st.sampled_from(["2020-01-01", "2020-01-05", "2023-07-09", None]),
        st.floats(1, 100).map(lambda value: round(value, 2)),
    ]
)
OPTIONS = st.sampled_from(
    [
        {},
        {"penalty": "none"},
        {"group": "a"},
        {"time": "a"},
        {"weight": "a"},
        {"degree": 2},
        {"log_target": True},
    ]
)


@settings(max_examples=100)
@given(st.data(), st.integers(1, 30), OPTIONS)
@pytest.mark.filterwarnings("error", "ignore:.*(training range|unseen|training had none)")
def test_any_small_table_gives_a_sound_model_or_a_clear_error(tmp_path_factory, data, n, options):
    cells = {name: data.draw(st.lists(data.draw(CELLS), min_size=n, max_size=n)) for name in "abcy"}
    table = pd.DataFrame(cells)
    try:
        study = fitline.fit(table, "y", **options)
    except InputError:
        return
    path = tmp_path_factory.getbasetemp() / "fuzzed.json"
    study.model.save(path)
    assert fitline.load(path).predict(table).prediction.notna().all()
    assert "nan" not in repr(study).split("Linear regression\n")[0]
