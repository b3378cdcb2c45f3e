"""What only a real process shows."""

import subprocess
import sys
from pathlib import Path

import pytest

import fitline

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("fit") / "model.json"
    fitline.fit(PENGUINS, "sex").model.save(path)
    return path


def imported(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "fitline", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}


def test_each_command_loads_only_what_it_needs(model, tmp_path):
    heavy = {"sklearn", "numba", "pandas"}
    assert not imported("--help") & {*heavy, "numpy"}
    assert (
        not imported("fit", PENGUINS, "--target", "sex", "--out", tmp_path, "--no-report") & heavy
    )
    for command in (["predict", PENGUINS], ["evaluate", PENGUINS], ["export", "--sql", "duckdb"]):
        assert not imported(command[0], model, *command[1:]) & {*heavy, "scipy"}


def test_a_closed_pipe_is_quiet(model):
    command = [sys.executable, "-m", "fitline", "predict", model, PENGUINS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


@pytest.mark.skipif(sys.platform != "linux", reason="ulimit -v is Linux's")
def test_a_fit_works_under_a_limit_on_address_space(tmp_path):
    fit = [sys.executable, "-m", "fitline", "fit", PENGUINS, "--target", "sex", "--out", tmp_path]
    command = ["sh", "-c", 'ulimit -v 2000000; OMP_NUM_THREADS=2 exec "$@"', "-", *fit]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert run.stderr.startswith("Warning: The report has no charts")
    assert "beats the baseline" in (tmp_path / "report.html").read_text()
