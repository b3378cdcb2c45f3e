"""`fitline.fit` gives the same model in memory, through the scratch copy and on Dask."""

import json
import os
import resource
import signal
import socket
import subprocess
import sys
from functools import cache
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from independent import correlated, draw_classes

import fitline
from fitline import InputError
from fitline.cli.process import run
from fitline.tables import read_table

RNG = np.random.default_rng(0)
Z = correlated(RNG, 6000, 4)
FRAME = pd.DataFrame(
    {
        "a": Z[:, 0].round(3),
        "b": 1e4 + 100 * Z[:, 1],
        "c": np.where(RNG.random(len(Z)) < 0.1, np.nan, Z[:, 2].round(2)),
        # Only the first rows are from Aachen.
        "city": np.where(np.arange(len(Z)) < 90, "Aachen", RNG.choice(["北京", "Ulm"], len(Z))),
        "number": Z @ [1, 2, -1, 0.5] + RNG.normal(size=len(Z)),
        "two": np.array(["no", "yes"])[draw_classes(RNG, Z[:, 0] - 1)],
        "three": np.array(list("pqr"))[draw_classes(RNG, Z[:, :3])],
    }
)
JOBS = {
    "least squares": ("number", {"penalty": "none"}, 1e-9),
    "elastic net": ("number", {"penalty": "elastic-net", "degree": 1}, 1e-7),
    "binary": ("two", {"degree": 1}, 1e-4),
    "multinomial": ("three", {"degree": 1}, 1e-4),
}
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    """So that a small table is sampled and shared out as a large one is."""
    monkeypatch.setattr("fitline.study.prepared._SAMPLE_ROWS", 1000)
    monkeypatch.setattr("fitline.tables.delimited.CHUNK_BYTES", 30_000)
    monkeypatch.setattr("fitline.tables.delimited.SHARE_BYTES", 100_000)


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, **LOOPBACK) as cluster:
        yield cluster


def partitioned(frame, *ends):
    parts = [dask.delayed(frame[a:b]) for a, b in pairwise([0, *ends, len(frame)])]
    return dd.from_delayed(parts, meta=frame[:0])


def fit(data, job, **more):
    target, options, _ = JOBS[job]
    others = {"number", "two", "three"} - {target}
    return fitline.fit(data, target, drop=sorted(others), **options, **more)


@cache
def in_memory(job):
    return fit(FRAME, job)


def assert_same(found, job):
    wanted, tolerance = in_memory(job), JOBS[job][2]
    assert found.rows_used == wanted.rows_used == len(FRAME)
    ours, theirs = (pd.json_normalize(s.coefficients).iloc[0] for s in (found, wanted))
    assert any("city=Ulm" in name for name in ours.index)
    pd.testing.assert_series_equal(ours, theirs, rtol=tolerance, atol=tolerance / 100)
    assert found.scores == pytest.approx(wanted.scores, rel=max(tolerance, 1e-9))


@pytest.mark.parametrize("job", JOBS)
def test_through_the_scratch_copy(job, tmp_path, monkeypatch):
    FRAME.to_csv(tmp_path / "a.csv", index=False)
    with monkeypatch.context() as patch:
        patch.setattr("fitline.tables.store.MEMORY_BYTES", 20_000)
        found = fit(tmp_path / "a.csv", job)
    assert_same(found, job)


@pytest.mark.parametrize("ends", [(), (0, 90, 91, 91, 4000, 6000)], ids=["one", "uneven"])
@pytest.mark.parametrize("job", JOBS)
def test_on_dask(job, ends):
    assert_same(fit(partitioned(FRAME, *ends), job), job)


@pytest.mark.parametrize("job", JOBS)
def test_files_on_a_cluster(job, cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME[:90].to_csv("part-1.csv.gz", index=False)
    FRAME[:0].to_csv("part-2.csv", index=False)
    FRAME[90:3000].iloc[:, ::-1].to_csv("part-3.csv", index=False, sep=";")
    FRAME[3000:].to_parquet("part-4.parquet", row_group_size=1000)
    assert_same(fit("part-*", job, scheduler=cluster.scheduler_address), job)


def test_the_command_on_a_cluster(cluster, tmp_path, capsys):
    FRAME.to_csv(path := tmp_path / "a.csv", index=False)
    command = ["fit", str(path), "--target", "number", "--json", "--no-report"]
    command += ["--penalty", "none", "--out", str(tmp_path)]
    results = []
    for more in ([], ["--scheduler", cluster.scheduler_address]):
        assert run(command + more) == 0
        results.append(json.loads(capsys.readouterr().out)["coefficients"])
    assert results[1] == pytest.approx(results[0], rel=1e-9)


def test_predictions_stay_on_dask(cluster):
    with Client(cluster):
        data = partitioned(FRAME, 0, 90, 4000)
        for job in ("least squares", "multinomial"):
            model = fit(data, job).model
            predicted = model.predict(data)
            assert isinstance(predicted, dd.DataFrame)
            wanted = model.predict(FRAME)
            pd.testing.assert_frame_equal(predicted.compute(), wanted, check_dtype=False)
            assert model.evaluate(data).scores == pytest.approx(model.evaluate(FRAME).scores)


def test_killing_a_worker_changes_nothing(cluster):
    def total(block):
        return np.nansum(block.X, axis=0)

    with Client(cluster) as client, read_table(partitioned(FRAME, 90, 2000, 4000), "two") as table:
        source = table.source(["a", "city"])
        before = source.reduce(total, np.add)
        busiest = max(client.has_what().items(), key=lambda item: len(item[1]))[0]
        os.kill(client.run(os.getpid)[busiest], signal.SIGKILL)
        np.testing.assert_array_equal(source.reduce(total, np.add), before)
        client.wait_for_workers(2)


def rows_of(data, **options):
    with read_table(data, "y", **options) as table:
        blocks = table.source(list(table.profiles)).map(lambda block: block.X)
        return [p.field for p in table.profiles.values()], np.vstack(list(blocks))


@pytest.mark.parametrize(
    "cells",
    [
        ["1.250"] * 40 + ["2,5"],
        ["None"] * 40 + ["Brick"],
        ["01/02/2024"] * 40 + ["13/02/2024"],
        [None] * 20 + ["b", "B ", "B", "a"] * 5,
        ["Total"] + ["Shell"] * 39 + ["Total"],
        [f"id{i}" for i in range(10_050)],
    ],
    ids=lambda cells: cells[-1],
)
def test_a_column_is_judged_on_all_its_partitions(cells):
    frame = pd.DataFrame({"x": cells, "y": np.arange(len(cells)) % 3})
    np.testing.assert_equal(rows_of(partitioned(frame, 20, 20, 39)), rows_of(frame))


def test_a_file_is_cut_between_records(tmp_path):
    notes = RNG.choice(['a\n"b",1\n', "c", "d\r\n\r\ne"], 30_000)
    pd.DataFrame({"x": notes, "y": range(len(notes))}).to_csv(tmp_path / "a.csv", index=False)
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOOPBACK) as threads:
        found = rows_of(tmp_path / "a.csv", scheduler=threads.scheduler_address)
    np.testing.assert_equal(found, rows_of(tmp_path / "a.csv"))


@pytest.mark.parametrize(
    ("last", "message"),
    [("many", "'many' at row 1 of partition 1"), ("Total", "totals row"), (None, "no rows")],
)
def test_bad_partitions(last, message):
    frame = pd.DataFrame({"x": [*map(str, range(50)), last], "y": 1.5})
    with pytest.raises(InputError, match=message):
        read_table(partitioned(frame if last else frame[:0], 50), "y")


def test_what_a_cluster_cannot_read(cluster, tmp_path):
    FRAME[:9].to_excel(tmp_path / "a.xlsx", index=False)
    for data in (FRAME, tmp_path / "a.xlsx"):
        with pytest.raises(InputError, match="only in this process"):
            read_table(data, "two", scheduler=cluster.scheduler_address)


def test_a_scheduler_that_cannot_serve(monkeypatch):
    monkeypatch.setattr("fitline.tables.scheduler._PATIENCE_SECONDS", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        for wrong in (address, address.replace("tcp", "tpc")):
            with pytest.raises(InputError, match=f"Cannot reach a Dask scheduler at {wrong}"):
                fitline.fit(FRAME, "two", scheduler=wrong)
        with (
            LocalCluster(n_workers=0, **LOOPBACK) as idle,
            pytest.raises(InputError, match="has no workers"),
        ):
            fitline.fit(FRAME, "two", scheduler=idle.scheduler_address)
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(InputError, match="its dask extra"):
            fitline.fit(FRAME, "two", scheduler=address)


def test_a_full_disk_leaves_earlier_predictions_whole(tmp_path):
    FRAME.to_csv(tmp_path / "a.csv", index=False)
    fit(FRAME, "least squares").model.save(tmp_path / "model.json")
    (tmp_path / "out.csv").write_text("earlier")
    done = subprocess.run(
        [sys.executable, "-m", "fitline", "predict", "model.json", "a.csv", "--out", "out.csv"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    assert done.returncode == 2
    assert "Cannot write out.csv: File too large" in done.stderr
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert {path.name for path in tmp_path.iterdir()} == {"a.csv", "model.json", "out.csv"}
