"""Finding input files, and replacing output files whole or not at all."""

from __future__ import annotations

import glob
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from fitline.errors import InputError

StrPath = str | os.PathLike[str]


def input_paths(data: Any) -> list[Path]:
    """The files that a path, a glob or a list of them stands for; none for a data frame."""
    if isinstance(data, str | os.PathLike):
        return _expand(Path(data).expanduser())
    if isinstance(data, list | tuple) and all(isinstance(p, str | os.PathLike) for p in data):
        return list(dict.fromkeys(path for item in data for path in input_paths(item)))
    return []


def _expand(path: Path) -> list[Path]:
    if os.path.isdir(path):  # noqa: PTH112 (Path's own raises on a name that is too long)
        raise InputError(f"{path} is a folder. Name a file, or several as in '{path / '*.csv'}'.")
    if os.path.exists(path):  # noqa: PTH110
        return [path]
    found = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207 (it may be absolute)
    if files := [Path(name) for name in found if Path(name).is_file()]:
        return files
    raise InputError(f"There is no file {path}. Check the name and the folder.")


def check_output(path: StrPath, inputs: Iterable[Any] = ()) -> None:
    """Refuse a path that is a folder or one of `inputs` (each as for `input_paths`).

    `replacing` does this too; call it first where long work comes before the writing.
    """
    with suppress(OSError):
        if Path(path).is_dir():
            raise InputError(f"{path} is a folder. Name a file to write.")
        for source in (source for data in inputs for source in input_paths(data)):
            if source.is_file() and source.samefile(path):
                raise InputError(f"Writing {path} would replace the input {source}. Change --out.")


@contextmanager
def replacing(path: StrPath, inputs: Iterable[Any] = ()) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only once the block has ended without error.

    Folders are made as needed, and an earlier file's permissions are kept. A device or a pipe,
    such as /dev/stdout, is written directly. A full disk or the like raises `InputError`. Nest
    several to replace none of them unless all were written (flush each inside the block).
    """
    path = Path(path).expanduser()
    check_output(path, inputs)
    try:
        if re.match(r"/dev/(std|fd/)|/proc/", str(path)) or (path.exists() and not path.is_file()):
            with path.open("ab") as stream:
                yield stream
        else:
            with _draft_of(Path(os.path.realpath(path))) as draft:
                yield draft
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Any earlier file is unchanged. "
            "Make room or choose another place with --out."
        ) from None


@contextmanager
def _draft_of(path: Path) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".fitline-{secrets.token_hex(6)}.part")
    nameless = _open_nameless(path.parent)
    try:
        with nameless or draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if nameless:
                # The unused folder descriptor selects `linkat`, which follows the link in /proc.
                os.link(f"/proc/self/fd/{file.fileno()}", draft, src_dir_fd=file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _open_nameless(folder: Path) -> BinaryIO | None:
    """On Linux a file can stay out of its folder until it is whole, so a kill leaves nothing."""
    with suppress(AttributeError, OSError):
        if Path("/proc/self/fd").is_dir():
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None
