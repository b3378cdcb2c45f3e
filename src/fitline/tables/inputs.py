"""Any data as one header and one run of batches, loaded on threads."""

from __future__ import annotations

import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import ExitStack
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from fitline.design.lazy import cached_property
from fitline.design.progress import progress_line
from fitline.design.threads import ordered_map, thread_count
from fitline.errors import InputError
from fitline.tables.arrow import Rows
from fitline.tables.cells import Cell, Locate
from fitline.tables.delimited import open_delimited
from fitline.tables.files import input_paths
from fitline.tables.frames import open_frame, open_parquet
from fitline.tables.pieces import Part, Piece, Plain
from fitline.tables.schema import ReadOptions
from fitline.tables.spelling import SPACES, listed, name_key, no_such_columns, shown
from fitline.tables.text import TextFile
from fitline.tables.totals import totals_error, totals_label

T = TypeVar("T")


class _Task(NamedTuple):
    file: int
    order: list[int] | None
    piece: Piece


class Input(ExitStack):
    """Files are matched by column name to the first. The header is the row that names `wanted`."""

    def __init__(self, data: Any, wanted: Sequence[str], options: ReadOptions) -> None:
        super().__init__()
        self._wanted, self._options = wanted, options
        self._paths = input_paths(data)
        self.levels: Container[str] = ()  # keys that are known levels, so not labels of totals
        self._copies: dict[Path, Path] = {}
        self.first = self._open(self._paths[0]) if self._paths else open_frame(data)
        self.names = _names(self.first.header)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(name_key(name), []).append(position)
        return positions

    def find(self, names: Sequence[str]) -> list[list[int]]:
        """For each name, the positions of the columns that bear it."""
        found = [self._positions.get(name_key(str(name)), []) for name in names]
        if absent := [name for name, places in zip(names, found, strict=True) if not places]:
            raise no_such_columns(absent, self.names, self.first.label)
        # Names that differ only in case, such as B and b, are told apart if typed exactly.
        return [
            [j for j in places if self.names[j] == name] or places
            for name, places in zip(names, found, strict=True)
        ]

    def find_each(self, names: Sequence[str]) -> list[int]:
        """For each name, the position of its one column."""
        found = self.find(names)
        for name, places in zip(names, found, strict=True):
            if len(places) > 1:
                raise InputError(
                    f"{self.first.label} has duplicate headers: columns "
                    f"{' and '.join(str(j + 1) for j in places[:5])} are each named {shown(name)}. "
                    "Rename or remove all but one."
                )
        return [places[0] for places in found]

    def map(
        self, function: Callable[[Rows, Locate], T], plain: Callable[[], Plain] = Plain
    ) -> Iterator[T]:
        """The result for each batch that has rows, in order.

        The first batch is done alone, and `plain` is asked once its result has been handled.
        """

        def work(task: tuple[_Task, Plain]) -> tuple[_Task, list[tuple[Cell | None, T]]]:
            (_, order, piece), numbers = task
            rows = piece.load(numbers) if order is None else piece.load(Plain()).select(order)
            if not len(rows):
                return task[0], []
            total = totals_label(rows, piece.locate, self.levels)
            return task[0], [(total, function(rows, piece.locate))]

        def results() -> Iterator[tuple[_Task, list[tuple[Cell | None, T]]]]:
            tasks = self._tasks()
            for task in tasks:
                yield (result := work((task, Plain())))
                if result[1]:
                    break
            # Each thread holds several batches, and a parser's buffers for every column.
            threads = min(thread_count(), 8, 1 + 10_000 // (1 + len(self.names)))
            yield from ordered_map(work, zip(tasks, repeat(plain())), threads)

        total, last_file = None, 0
        with progress_line(f"Reading {self.first.label}") as show:
            for (file, _, piece), found in results():
                if total and file != last_file:
                    break
                show((file + piece.progress) / max(1, len(self._paths)))
                for total, result in found:  # noqa: B007 (the last is kept)
                    last_file = file
                    yield result
        if total:
            raise totals_error(str(total))

    def _tasks(self) -> Iterator[_Task]:
        for file in range(max(1, len(self._paths))):
            part = self._open(self._paths[file]) if file else self.first
            order = self._order(part) if file else None
            for piece in part.pieces():
                yield _Task(file, order, piece)

    def _order(self, part: Part) -> list[int] | None:
        """Where the first file's columns are in another; None if in the same places."""
        ours, theirs = (list(map(name_key, _names(p.header))) for p in (self.first, part))
        if ours == theirs:
            return None
        if odd := list((Counter(ours) - Counter(theirs)) + (Counter(theirs) - Counter(ours))):
            raise InputError(
                f"{self.first.label} and {part.label} differ in the columns {listed(odd)}. "
                "Files that are read together need the same columns."
            )
        places: dict[str, list[int]] = {}
        for position, key in enumerate(theirs):
            places.setdefault(key, []).append(position)
        return [places[key].pop(0) for key in ours]

    def _open(self, path: Path) -> Part:
        label = str(path)
        try:
            path = path if path.is_file() else self._copy_of_pipe(path)
            with path.open("rb") as file:
                magic = file.read(4)
        except OSError as error:
            raise InputError(f"Cannot read {label}: {error.strerror}.") from None
        if magic == b"PAR1":
            return open_parquet(path, label)
        if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            from fitline.tables.sheets import open_sheet

            return open_sheet(path, label, self._options.sheet, self._wanted)
        return open_delimited(TextFile(path, label, self._options.encoding), self._wanted)

    def _copy_of_pipe(self, path: Path) -> Path:
        """A pipe can be read only once. The copy has no name on disk, so it cannot be left over."""
        if path not in self._copies:
            with path.open("rb") as pipe:
                copy = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                shutil.copyfileobj(pipe, copy)
            copy.flush()
            self._copies[path] = Path(f"/dev/fd/{copy.fileno()}")
        return self._copies[path]


def _names(header: list[str]) -> list[str]:
    return [name.strip(SPACES) or f"(column {j + 1})" for j, name in enumerate(header)]
