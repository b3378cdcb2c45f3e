import errno
import os
import subprocess
import sys

import pytest

from fitline.errors import InputError
from fitline.tables import replacing

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.fixture(params=["nameless", "named"])
def any_draft(request, monkeypatch):
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)


def write(path, content, inputs=(), error=None):
    with replacing(path, inputs) as file:
        file.write(content)
        if error:
            raise error


@pytest.mark.usefixtures("any_draft")
def test_permissions_are_ordinary_or_kept(save, tmp_path):
    write(path := tmp_path / "new" / "out", b"1")
    assert path.stat().st_mode == save("").stat().st_mode
    path.chmod(0o600)
    write(path, b"2")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"2", 0o600)


@pytest.mark.usefixtures("any_draft")
@pytest.mark.parametrize(
    ("error", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)],
)
def test_a_failure_leaves_the_earlier_file_alone(save, tmp_path, error, raised):
    path = save("earlier")
    with pytest.raises(raised):
        write(path, b"half", error=error)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("earlier", [path])


@linux_only
def test_a_kill_leaves_nothing(save, tmp_path):
    script = """
import os, sys
from fitline.tables import replacing
with replacing(sys.argv[1]) as file:
    file.write(b"half" * 10_000)
    os.kill(os.getpid(), 9)
"""
    path = save("earlier")
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -9
    assert (path.read_text(), list(tmp_path.iterdir())) == ("earlier", [path])


def test_never_over_an_input(save, tmp_path):
    path = save("data")
    (link := tmp_path / "link").symlink_to(path)
    with pytest.raises(InputError, match="would replace the input"):
        write(link, b"", [str(tmp_path / "*.csv")])
    assert path.read_text() == "data"


@linux_only
def test_a_descriptor_is_written_directly(save):
    with save("before ").open("ab") as file:
        write(f"/dev/fd/{file.fileno()}", b"after")
        assert os.fstat(file.fileno()).st_size == len("before after")
