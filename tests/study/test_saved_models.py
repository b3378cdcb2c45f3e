"""Files of a released format must always open and predict as they did. Never rewrite them."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

import fitline

pytestmark = pytest.mark.filterwarnings("ignore:.*(training range|unseen)")

SAVED = Path(__file__).parent / "saved" / "version-1"


@pytest.mark.parametrize("task", ["number", "logarithm", "two-classes", "three-classes"])
def test_a_saved_model_predicts_as_it_did(task):
    expected = json.loads((SAVED / "predictions.json").read_bytes())[task]
    found = fitline.load(SAVED / f"{task}.json").predict(SAVED / "rows.csv").to_pydict()
    for column, values in expected.items():
        assert found[column] == pytest.approx(values, abs=1e-11)


def test_the_documented_example_means_what_the_page_says(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "model-file.md").read_bytes()
    (tmp_path / "model.json").write_bytes(re.search(rb"```json(.*?)```", page, re.DOTALL)[1])
    rows = pd.DataFrame({"area": [100, 250, None], "city": ["York", "Leeds", "Hull"]})
    expected = [290 + 25 - 0.3 + 45, 290 + 2.5 * 150 - 0.003 * 150**2, 290 - 4 + 20]
    found = fitline.load(tmp_path).predict(rows)
    assert found.prediction.tolist() == pytest.approx(expected)
    assert (found.upper - found.prediction).tolist() == pytest.approx([24.5] * 3)
