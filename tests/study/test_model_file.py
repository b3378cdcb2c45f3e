import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fitline
from fitline import InputError

pytestmark = pytest.mark.filterwarnings("ignore:.*(training range|unseen|training had none)")

# A released file must open, with the same meaning, in every later version. Never edit this one.
VERSION_1 = """{
 "format": "fitline-model", "version": 1,
 "target": {"name": "y", "kind": "number", "levels": [], "style": "."},
 "classes": [], "positive": null, "threshold": null, "log_target": null,
 "interval": [-1.0, 2.0], "baseline": [5.0],
 "formula": {
  "columns": [{"name": "x", "kind": "number", "levels": [], "style": "."},
              {"name": "g", "kind": "level", "levels": ["a", "b"], "style": ""}],
  "intercept": [10.0],
  "numbers": [{"column": 0, "mean": 1.0, "low": 0.0, "high": 4.0,
               "slope": [2.0], "missing": [0.5], "held": [0.0, 4.0]}],
  "curves": [{"numbers": [0, 0], "coef": [1.0]}],
  "factors": [{"column": 1, "part": "level", "baseline": 0, "effects": [[0.0], [3.0]],
               "missing": null, "unseen": [1.0]}]}}"""


@pytest.fixture(scope="module")
def saved(untidy, tmp_path_factory):
    table, targets = untidy
    folder, studies = tmp_path_factory.mktemp("models"), {}
    for kind, y in targets.items():
        task = "classification" if kind == "three" else None
        options = {"log_target": kind == "positive", "task": task, "alpha": 0.01, "degree": 2}
        studies[kind] = fitline.fit(table.assign(y=y), "y", **options)
        studies[kind].model.save(folder / kind)
    return folder, studies


def test_version_1_keeps_its_meaning(tmp_path):
    (tmp_path / "model.json").write_text(VERSION_1)
    rows = pd.DataFrame({"x": [3, 100, None], "g": ["B", "a", "new"]})
    out = fitline.load(tmp_path).predict(rows)
    assert out.prediction.tolist() == [21, 25, 11.5]
    assert (out.upper - out.prediction).tolist() == [2, 2, 2]


def test_a_loaded_model_predicts_the_same_in_the_callers_kind_of_table(untidy, saved):
    (table, _), (folder, studies) = untidy, saved
    for kind, study in studies.items():
        model, expected = fitline.load(folder / kind), study.model.predict(table)
        pd.testing.assert_frame_equal(model.predict(table), expected, check_exact=True)
        for other in (pl.from_pandas(table), pa.table(table)):
            out = model.predict(other)
            assert type(out) is type(other)
            assert np.array_equal(np.array(out["prediction"]), expected.prediction)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VERSION_1.replace('"version": 1', '"version": 2, "more": 1'), "newer fitline"),
        (VERSION_1[:200], "damaged"),
        (VERSION_1.replace("[10.0]", "[NaN]"), "damaged"),
        (VERSION_1.replace("[10.0]", "[1e999]"), "damaged"),
        (VERSION_1.replace("[[0.0], [3.0]]", "[[0.0]]"), "effect for each level"),
        ("x,y\n1,2\n", "not a fitline model"),
        ('{"a":' * 100_000, "damaged"),
        ("", "damaged"),
    ],
    ids=range(8),
)
def test_a_damaged_or_newer_file_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "mine.json").write_text(text)
    with pytest.raises(InputError, match=rf"mine\.json.*{message}"):
        fitline.load(tmp_path / "mine.json")


ODD = st.sampled_from(
    [
        None,
        -1,
        0,
        1,
        2,
        10**30,
        1e308,
        -0.5,
        "",
        "date",
        "level",
        "number",
        "hour",
        "%Y%Y",
        [],
        [0],
        [1.0, 2.0],
        ["a"],
        {},
    ]
)


@settings(max_examples=300)
@given(st.data(), st.sampled_from(["number", "positive", "two", "three"]))
def test_any_edit_gives_a_working_model_or_a_clear_error(untidy, saved, data, kind):
    (table, targets), (folder, _) = untidy, saved
    document = node = json.loads((folder / kind).read_text())
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        key = "formula" if node is document and data.draw(st.booleans()) else key
        if not (isinstance(node[key], dict | list) and node[key] and data.draw(st.integers(0, 5))):
            break
        node = node[key]
    if data.draw(st.integers(0, 4)):
        node[key] = data.draw(ODD)
    else:
        del node[key]
    (folder / "edited").write_text(json.dumps(document))
    rows = table.assign(y=targets[kind])[:20]
    try:
        model = fitline.load(folder / "edited")
        assert model.to_sql("sqlite").startswith("SELECT")
        assert model.predict(rows).prediction.notna().all()
        assert model.evaluate(rows).rows_used == 20
    except InputError:
        pass
