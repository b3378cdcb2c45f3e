import csv
import io
import json
import shlex
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import fitline
from fitline.cli.process import run

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        code = run(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed

    return call


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_fit_opens_with_the_verdict_and_writes_both_files(cli):
    out = cli("fit", PENGUINS, "--target", "body_mass_g").out
    assert out.startswith("The model beats the baseline")
    assert "342 used; left out 2 with no target" in out
    assert sorted(path.name for path in Path("penguins-fit").iterdir()) == [
        "model.json",
        "report.html",
    ]


def test_json_is_the_study_and_its_command_repeats_it(cli):
    arguments = "--target", "species", "--drop", "island", "--seed", "3"
    found = strict_json(cli("fit", PENGUINS, *arguments, "--json", "--no-report").out)
    study = fitline.fit(PENGUINS, "species", drop=["island"], seed=3)
    assert (found["task"], found["rows_used"]) == ("classification", 344)
    assert (found["scores"], found["baseline"]) == (study.scores, study.baseline)
    assert found["coefficients"] == study.coefficients
    assert list(found["coefficients"]) == ["Adelie", "Chinstrap", "Gentoo"]
    assert found["findings"] == [{"kind": f.kind, "message": f.message} for f in study.findings]
    assert (
        strict_json(cli(*shlex.split(found["command"])[1:], "--json", "--no-report").out) == found
    )


def test_json_has_null_for_scores_that_do_not_exist(cli):
    Path("few.csv").write_text("x,y\n1,3\n2,5\n3,7\n")
    found = strict_json(cli("fit", "few.csv", "--target", "y", "--json", "--penalty", "none").out)
    assert found["scores"] == {"r2": None, "rmse": None, "mae": None}


def test_no_penalty_prints_the_summary(cli):
    out = cli("fit", PENGUINS, "--target", "sex", "--penalty", "none", "--no-report").out
    assert "std error" in out
    assert "odds ratio" in out


@pytest.fixture
def model(cli):
    Path("train.csv").write_text(
        "x,g,y\n" + "".join(f"{i},{'ab'[i % 2]},{2 * i + i % 2}\n" for i in range(20))
    )
    cli("fit", "train.csv", "--target", "y", "--no-report")
    return "train-fit/model.json"


def test_predict_passes_columns_through_as_typed(cli, model):
    Path("new.csv").write_text("id,G,prediction,x\n00123456789012345678,b,=1+1,1.50\n2,c,-3,99\n")
    printed = cli("predict", model, "new.csv")
    header, first, second = csv.reader(io.StringIO(printed.out))
    assert header == ["id", "G", "prediction", "x", "prediction_2", "lower", "upper"]
    assert first[:4] == ["00123456789012345678", "b", "'=1+1", "1.50"]
    assert [float(first[4]), float(second[4])] == pytest.approx([4, 198.5])
    assert "1 unseen level" in printed.err
    assert "1 value outside the training range" in printed.err
    cli("predict", model, "new.csv", "--out", "new.parquet")
    assert pq.read_table("new.parquet")["prediction"].to_pylist() == ["=1+1", "-3"]


def test_evaluate_and_export(cli, model):
    found = strict_json(cli("evaluate", model, "train.csv", "--json").out)
    assert found["scores"]["r2"] == pytest.approx(1)
    assert found["baseline"]["r2"] == pytest.approx(0)
    assert "predicts y exactly" in cli("evaluate", model, "train.csv").out
    assert (
        'FROM "sales"."rows"'
        in cli("export", model, "--sql", "sqlite", "--table", "sales.rows").out
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit absent.csv --target y", "no file absent.csv"),
        ("fit train.csv", "--target"),
        ("fit train.csv --target y --degree two", "--degree must be"),
        ("fit train.csv --target y --out train.csv", "is a file"),
        ("predict train-fit train.csv --out train.csv", "would replace the input"),
        ("predict train-fit train.csv --out train-fit/model.json", "Cannot write"),
        ("predict train.csv train.csv", "not a fitline model"),
        ("evaluate absent.json train.csv", "Cannot read the model absent.json"),
    ],
)
def test_bad_input_exits_with_2_and_changes_nothing(cli, model, arguments, message):
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    printed = cli(*arguments.split(), status=2)
    assert message in printed.err
    assert not printed.out
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_ctrl_c_leaves_the_earlier_model(cli, model, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    before = Path(model).read_bytes()
    monkeypatch.setattr("os.fsync", interrupt)
    cli("fit", "train.csv", "--target", "x", "--no-report", status=130)
    assert [path.read_bytes() for path in Path("train-fit").iterdir()] == [before]


def test_users_text_cannot_steer_the_terminal(cli, monkeypatch):
    rows = "".join(f"{i % 7},\x1b[31m{'ab'[i % 2]},{i % 7 + 9 * (i % 2)}\n" for i in range(30))
    Path("odd.csv").write_text(f"\x1b]0;x\x07,g,y\n{rows}")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    for command in (
        "fit odd.csv --target y --penalty none --no-report",
        "predict odd-fit odd.csv",
        "export odd-fit --sql duckdb",
    ):
        printed = "".join(cli(*command.split()))
        assert "\x1b" not in printed
        assert r"\x1b]0;x\x07" in printed
