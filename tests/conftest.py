import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data that lies beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        if os.environ.get("CI"):
            pytest.fail(f"reference data is missing from {folder}")
        pytest.skip("the reference data is not beside this checkout")
    return folder


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def reference_fits(shared):
    """R's fits of one kind ("unpenalised" or "penalised"), each with its X and y."""
    import pandas as pd

    folder = shared / "data" / "real"
    reference = json.loads((folder / "reference.json").read_text())

    def fits(kind):
        for name, entry in reference.items():
            table = pd.read_csv(folder / f"{name}.csv", keep_default_na=False, na_values=["NA"])
            for fit in entry.get(kind, []):
                rows = table[[*fit["features"], fit["target"]]].dropna()
                terms = [
                    term.partition("=") for term in fit.get("terms", ["", *fit["features"]])[1:]
                ]
                X = np.column_stack(
                    [rows[c] == v if is_level else rows[c] for c, is_level, v in terms]
                )
                X = X.astype(float)
                if fit.get("scaling") == "zscore":
                    X = (X - X.mean(axis=0)) / X.std(axis=0)
                yield name, fit, X, rows[fit["target"]].to_numpy()

    return fits


@pytest.fixture(scope="session")
def nist(shared):
    """Each certified problem's name, values and fitted model."""
    import fitline

    folder, problems = shared / "data" / "nist", []
    for name, certified in json.loads((folder / "certified.json").read_text()).items():
        table = np.genfromtxt(folder / f"{name}.csv", delimiter=",", names=True)
        X = np.column_stack([table[column] for column in table.dtype.names if column != "y"])
        model = fitline.LinearRegression(fit_intercept=certified["intercept"])
        if certified["degree"] > 1:
            model = fitline.PolynomialRegression(certified["degree"])
        problems.append((name, certified, model.fit(X, table["y"])))
    return problems
