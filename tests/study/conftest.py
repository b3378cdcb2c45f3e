import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def untidy():
    """Every kind of column, with gaps, rare levels and awkward names, and a target of each kind."""
    rng, n = np.random.default_rng(1), 600
    cities = ["北京", "O'Hare", 'say "hi"', "back\\slash", "Évry", "None"]
    city = rng.choice(cities, n).astype(object)
    city[:3] = ["rare a", "rare b", "rare c"]
    when = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900 * 24, n), "h")
    a, b = rng.normal(2000, 5, n), rng.uniform(-2, 2, n)
    signal = 0.2 * (a - 2000) + 2 * b**2 + (city == "北京") + (when.day_of_week == 5)
    table = pd.DataFrame(
        {"面积": a, 'b "x"': b, "it's city": city, "when": when, "flag": rng.random(n) < 0.4}
    )
    for name in ("面积", "it's city", "when"):
        table.loc[rng.choice(np.arange(3, n), 20), name] = None
    noisy = signal + rng.normal(0, 0.5, n)
    targets = {
        "number": noisy,
        "positive": np.exp(noisy / 3),
        "two": np.where(noisy > 3.5, "d'accord", "否"),
        "three": np.digitize(noisy, [2, 4]) * 10,
    }
    return table, targets
