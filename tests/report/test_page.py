"""Reports, opened in Chromium."""

import dataclasses
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import fitline
from fitline import metrics
from fitline.report import figures
from fitline.study.wording import number, percent

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
NAMES = ["价格", "a.b", "x[0]", "</script>"]


def fit_columns(n_rows, n_columns, target, **options):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_columns, n_rows))
    y = target(X[0] + random.normal(size=n_rows))
    return fitline.fit(pa.table({f"x{j}": x for j, x in enumerate(X)} | {"y": y}), "y", **options)


def fit_odd_names(n_classes):
    random = np.random.default_rng(0)
    X, levels = random.normal(size=(3, 300)), random.integers(4, size=300)
    score = X.sum(axis=0) + levels + random.normal(size=300)
    classes = np.take(NAMES[::-1], score.argsort().argsort() * n_classes // 300)
    table = dict(zip(NAMES, [*X, np.take(NAMES, levels)], strict=True))
    table["<img src=x>"] = classes if n_classes else score
    table["day"] = np.datetime64("2020-01-01") + (50 * score + random.normal(0, 99, 300)).astype(
        int
    )
    return fitline.fit(pa.table(table), "<img src=x>")


STUDIES = {
    "regression": lambda: fitline.fit(PENGUINS, "body_mass_g"),
    "binary": lambda: fitline.fit(PENGUINS, "sex", cost_fn=5),
    "many classes": lambda: fitline.fit(PENGUINS, "species"),
    "intervals": lambda: fitline.fit(PENGUINS, "body_mass_g", penalty="none", log_target=True),
    "300 terms": lambda: fit_columns(600, 300, np.array, penalty="ridge", degree=1),
    "20 classes": lambda: fit_columns(
        800, 2, lambda z: [f"kind {k}" for k in z.argsort().argsort() // 40]
    ),
    "5 rows": lambda: fit_columns(5, 1, np.array),
    "5 rows, two classes": lambda: fit_columns(5, 1, lambda z: z > np.median(z)),
    "noise": lambda: fit_columns(200, 2, np.flip),
    "tall": lambda: fit_columns(200_000, 2, np.array),
    "tall, two classes": lambda: fit_columns(200_000, 2, lambda z: z > 3),
}

# For each chart, how many of its data's marks take up room on the page.
MARKS_DRAWN = """charts => charts.map(chart => [...chart.querySelectorAll('.role-mark > *')]
    .map(mark => mark.getBoundingClientRect()).filter(box => box.width && box.height).length)"""


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", STUDIES)
def test_a_report_opens_on_a_phone_with_every_chart_drawn(name, visit):
    study = STUDIES[name]()
    page = visit(study, width=360)
    drawn = page.locator("figure svg").evaluate_all(MARKS_DRAWN)
    assert len(drawn) == sum(map(len, figures.by_section(study.result).values())) > 0
    assert all(drawn)
    assert "NaN" not in page.content()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.inner_text(".verdict") == study.verdict
    assert all(finding.fact in page.inner_text(".findings") for finding in study.findings)
    assert page.inner_text("pre") == study.result.command
    assert all(column.name in page.text_content(".columns") for column in study.result.columns)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_names_appear_as_typed(n_classes, visit):
    page = visit(fit_odd_names(n_classes))
    assert page.inner_text("h1") == "Predicting <img src=x>"
    assert page.locator("img").count() == 0
    assert set(NAMES) <= set(page.locator("h3").all_inner_texts())
    levels = page.locator("figure", has=page.get_by_role("heading", name="</script>"))
    assert set(NAMES) <= set(levels.locator("svg text").all_text_contents())


def test_the_slider_shows_the_metrics_of_the_held_out_rows(visit):
    study = STUDIES["binary"]()
    page, result = visit(study), study.result
    rows, positive = result.validation.sample, result.classes.index(result.positive)
    assert len(rows.actual) == result.rows.used

    def check(threshold):
        true, called = rows.actual == positive, rows.probabilities[:, positive] >= threshold
        tn, fp, fn, tp = metrics.confusion_matrix(true, called).ravel()
        counts = {
            "threshold": threshold,
            "tp": tp,
            "fp": fp,
            "fn": fn,
            "tn": tn,
            "cost": fp + 5 * fn,
        }
        expected = {name: number(count) for name, count in counts.items()}
        expected["recall"] = percent(metrics.recall_score(true, called))
        expected["precision"] = percent(metrics.precision_score(true, called)) if tp + fp else "n/a"
        assert {name: page.inner_text(f"[data-reading={name}]") for name in expected} == expected
        rule, grid = (
            page.locator(f"form .{part}").first.bounding_box()
            for part in ("mark-rule.role-mark", "mark-line")
        )
        assert (rule["x"] - grid["x"]) / grid["width"] == pytest.approx(threshold, abs=0.02)

    check(1 / 6)
    for threshold in (0, 0.07, 0.29, 0.5, 0.93, 1):
        page.fill("#slider", str(threshold))
        check(threshold)
    page.click("button[type=reset]")
    check(1 / 6)


def test_the_widest_results_stay_small(visit):
    study = STUDIES["many classes"]()
    result, names = study.result, [f"measurement number {j}" for j in range(20_000)]
    study.result = dataclasses.replace(
        result,
        columns=[dataclasses.replace(result.columns[1], name=name, note=name) for name in names],
        coefficients={str(k): dict.fromkeys(names, -1 / 3) for k in range(50)},
    )
    assert "more columns are not shown" in visit(study).inner_text("main")


def test_a_report_is_still_written_when_the_engine_fails(visit, monkeypatch, tmp_path):
    study = STUDIES["binary"]()
    (tmp_path / "vl_convert.py").write_text("raise MemoryError")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.warns(UserWarning, match="no charts"):
        page = visit(study)
    page.fill("#slider", "0")
    assert page.inner_text("[data-reading=recall]") == "100%"
    assert "could not be drawn" in page.inner_text("header")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_reports_need_no_home_or_altair_and_survive_a_fork(tmp_path):
    script = f"""
import os, signal, sys, fitline
study = fitline.fit({str(PENGUINS)!r}, "body_mass_g", penalty="none")
study.report("parent.html")
assert not {{"altair", "sklearn"}} & set(sys.modules)
if not os.fork():
    signal.alarm(60)
    study.report("child.html")
    os._exit(0)
os.wait()
"""
    environment = os.environ | {"HOME": str(tmp_path / "absent")}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["child.html", "parent.html"]
    assert (tmp_path / "child.html").read_bytes() == (tmp_path / "parent.html").read_bytes()
