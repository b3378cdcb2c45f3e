import errno
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fitline.errors import InputError
from fitline.tables import read_table


@pytest.mark.usefixtures("any_batches")
def test_profiles_and_blocks_agree_with_pandas(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "row": range(200),
            "x": np.where(random.random(200) < 0.3, np.nan, random.normal(1e9, 1, 200)),
            "y": random.integers(3, size=200),
            "city": random.choice(["b", "a", "c", None], 200),
            "nothing": None,
        }
    )
    frame.to_csv(tmp_path / "a.csv", index=False)
    with read_table(tmp_path / "a.csv", "Y") as table:
        row, x, y, city, nothing = table.profiles.values()
        source = table.source(["city", "x"])
        blocks = list(source.map(lambda block: block))
        assert source.reduce(len, int.__add__) == table.n_rows == 200
    assert (row.whole, row.increasing, row.distinct_share) == (True, True, 1)
    assert (x.whole, x.increasing, x.values, x.n_missing) == (
        False,
        False,
        (),
        frame.x.isna().sum(),
    )
    assert (x.minimum, x.maximum) == (frame.x.min(), frame.x.max())
    assert x.mean == pytest.approx(frame.x.mean(), rel=1e-14)
    assert x.sd == pytest.approx((frame.x - 1e9).std(ddof=0), rel=1e-6)
    assert dict(zip(y.values, y.counts, strict=True)) == frame.y.value_counts().to_dict()
    assert list(zip(city.levels, city.counts, strict=True)) == sorted(
        frame.city.value_counts().items()
    )
    assert (nothing.kind, nothing.n_missing) == ("empty", 200)
    expected = np.column_stack([frame.city.map({"a": 0, "b": 1, "c": 2}), frame.x])
    np.testing.assert_array_equal(np.vstack([block.X for block in blocks]), expected)
    assert [row for block in blocks for row in block.index] == list(range(200))


def test_many_levels_are_text_unless_asked_for():
    data = pa.table({"who": [f"user {i}" for i in range(20_000)], "y": range(20_000)})
    with read_table(data, "y") as table:
        who = table.profiles["who"]
        assert (who.kind, who.levels, who.n_present) == ("text", (), 20_000)
    with read_table(data, "y", categorical=["who", "y"]) as table:
        assert len(table.profiles["who"].levels) == 20_000
        assert table.profiles["y"].levels[:3] == ("0", "1", "2")


def test_too_many_levels_are_refused(monkeypatch):
    monkeypatch.setattr("fitline.tables.survey.MAX_ASKED_LEVELS", 5)
    with pytest.raises(InputError, match="more levels than the limit of 5"):
        read_table(pa.table({"y": range(6)}), "y", categorical=["y"])


@pytest.mark.usefixtures("small_batches")
def test_the_scratch_copy_has_no_name_to_leave_behind(save, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with read_table(save("x,y\n" + "1,2\n" * 100), "y") as table:
        source = table.source(["x"])
        assert source.whole() is None
        assert not list(scratch.iterdir())
    with pytest.raises(ValueError, match="closed"):
        source.reduce(len, int.__add__)


@pytest.mark.usefixtures("small_batches")
def test_a_full_disk_is_explained(save, monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(InputError, match=r"No space left.*TMPDIR"):
        read_table(save("x,y\n" + "1,2\n" * 100), "y")


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_on_a_terminal_only(save, monkeypatch, capsys, terminal):
    monkeypatch.setattr("fitline.design.progress._QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    read_table(save("x,y\n" + "1,2\n" * 100), "y").close()
    assert ("100%" in capsys.readouterr().err) == terminal


def test_files_do_not_wait_for_pandas(save):
    path = save('day;x;city;y\n13/01/2024;"1.234,5 €";=a;\n;;;\n14/01/2024;NA;Köln;2\n')
    script = """
import sys
from fitline.tables import *
fields = [p.field for p in read_table(sys.argv[1], "y").profiles.values()]
write_results(((b, {"p": b.X[:, 0]}) for b in read_batches(sys.argv[1], fields)), None)
sys.exit("pandas" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, path], check=True, capture_output=True)
