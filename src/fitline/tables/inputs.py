"""Any data as one header and one run of batches, loaded on threads."""

from __future__ import annotations

import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from fitline.design.lazy import cached_property
from fitline.design.progress import progress_line
from fitline.design.threads import ordered_map, thread_count
from fitline.errors import InputError
from fitline.tables.arrow import Rows
from fitline.tables.cells import Locate
from fitline.tables.delimited import open_delimited
from fitline.tables.files import input_paths
from fitline.tables.frames import open_frame, open_parquet
from fitline.tables.pieces import Part, Piece, Plain
from fitline.tables.schema import ReadOptions
from fitline.tables.spelling import SPACES, level_key, listed, name_key, no_such_columns, shown
from fitline.tables.text import TextFile
from fitline.tables.totals import Foot, Label, check_foot, foot_of, occurrences

T = TypeVar("T")


class Task(NamedTuple):
    file: int
    order: list[int] | None  # where the first file's columns are; None if in the same places
    piece: Piece

    def load(self, plain: Plain) -> Rows:
        if self.order is None:
            return self.piece.load(plain)
        return self.piece.load(Plain()).select(self.order)


def run_tasks(
    tasks: Iterator[Task],
    function: Callable[[Rows, Locate], T],
    plain: Callable[[], Plain],
    threads: int,
) -> Iterator[tuple[Task, Foot, T]]:
    """The result for each batch that has rows, in order.

    The first batch is done alone, and `plain` is asked once its result has been handled.
    """

    def work(numbers: Plain, task: Task) -> tuple[Task, Foot, T] | None:
        rows, locate = task.load(numbers), task.piece.locate
        return (task, foot_of(rows, locate), function(rows, locate)) if len(rows) else None

    yield from islice(filter(None, map(partial(work, Plain()), tasks)), 1)
    yield from filter(None, ordered_map(partial(work, plain()), tasks, threads))


class Input(ExitStack):
    """Files are matched by column name to the first. The header is the row that names `wanted`.

    A row of empty cells is skipped in a text file or a spreadsheet, unless `keep_blank`.
    """

    def __init__(
        self, data: Any, wanted: Sequence[str], options: ReadOptions, keep_blank: bool = False
    ) -> None:
        super().__init__()
        self._wanted, self._options, self._keep_blank = wanted, options, keep_blank
        self.paths = input_paths(data)
        self.levels: Container[str] = ()  # keys that are known levels, so not labels of totals
        self._copies: dict[Path, Path] = {}
        self.first = self._open(self.paths[0]) if self.paths else open_frame(data)
        self.names = _names(self.first.header)
        self.english_marks = self.first.english_marks  # those of every file opened so far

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
        """As `run_tasks`, over every file."""
        # Each thread holds several batches, and a parser's buffers for every column.
        threads = min(thread_count(), 8, 1 + 10_000 // (1 + len(self.names)))
        n_files = max(1, len(self.paths))
        tasks = chain.from_iterable(map(self._tasks, range(n_files)))
        results = run_tasks(tasks, function, plain, threads)
        with progress_line(f"Reading {self.first.label}") as show:
            for file, batches in groupby(results, lambda result: result[0].file):
                foot: Foot = []
                for task, its_foot, result in batches:
                    show((file + task.piece.progress) / n_files)
                    foot += its_foot
                    yield result
                check_foot(foot, partial(self._count, file))

    def part(self, file: int) -> tuple[Part, list[int] | None]:
        """A file by its number, and its `Task.order`."""
        part = self._open(self.paths[file]) if file else self.first
        self.english_marks = "".join(m for m in self.english_marks if m in part.english_marks)
        return part, self._order(part) if file else None

    def _tasks(self, file: int) -> Iterator[Task]:
        part, order = self.part(file)
        return (Task(file, order, piece) for piece in part.pieces())

    def _count(self, file: int, label: Label) -> Iterator[tuple[int, int]]:
        if level_key(label.cell.text) not in self.levels:
            yield from ordered_map(lambda t: occurrences(label, t.load(Plain())), self._tasks(file))

    def _order(self, part: Part) -> list[int] | None:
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
            # A worker may have started in another folder.
            file = path.absolute() if path.is_file() else self._copy_of_pipe(path)
            with file.open("rb") as stream:
                magic = stream.read(4)
        except OSError as error:
            raise InputError(f"Cannot read {label}: {error.strerror}.") from None
        if magic == b"PAR1":
            part = open_parquet(file, label)
        elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            from fitline.tables.sheets import open_sheet

            part = open_sheet(file, label, self._options.sheet, self._wanted, self._keep_blank)
        else:
            text = TextFile(file, label, self._options.encoding)
            part = open_delimited(text, self._wanted, self._keep_blank)
        return replace(part, shares=None) if path in self._copies else part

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
