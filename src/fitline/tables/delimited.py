"""CSV and its kin. Arrow parses regular chunks; the `csv` module takes the rest, and says why."""

from __future__ import annotations

import csv
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, pairwise

import pyarrow as pa
import pyarrow.csv

from fitline.errors import InputError
from fitline.tables import arrow
from fitline.tables.arrow import Rows
from fitline.tables.pieces import (
    HEADER_SEARCH_ROWS,
    SHARE_BYTES,
    Part,
    Piece,
    Pieces,
    Plain,
    blank_rows,
    check_width,
    find_header,
)
from fitline.tables.spelling import MISSING_AS_TYPED, SPACES
from fitline.tables.text import TextFile, count_byte, lines_of

CHUNK_BYTES = 1 << 22
_HEAD_BYTES = 1 << 22
_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"


def open_delimited(file: TextFile, wanted: Sequence[str], keep_blank: bool) -> Part:
    lines, start = _head(file)
    separator, top = _find_layout(lines, wanted, file.label)
    reader = csv.reader(lines[top:], delimiter=separator, skipinitialspace=True)
    header = next(reader, [])
    body = top + reader.line_num
    below = [row for row in islice(reader, 20) if any(row)]
    # Some programs end every row with a separator, but not the header; others do the reverse.
    widths = {len(row) for row in below}
    width = widths.pop() if len(widths) == 1 else len(header)
    if any(cell.strip() for row in (header, *below) for cell in row[min(width, len(header)) :]):
        width = len(header)
    header = (header + [""] * width)[:width]
    padded = separator == " " or any(f'{separator} "' in line for line in lines[top : body + 20])
    start += len("".join(lines[:body]).encode())
    layout = _Layout(file, separator, header, start, padded, keep_blank)
    english_marks = {",": ".,", ";": ""}.get(separator, ".")
    return Part(file.label, header, layout.pieces, layout.shares, english_marks, is_padded=True)


def _head(file: TextFile) -> tuple[list[str], int]:
    """The first lines, and the length of the byte-order mark before them."""
    data, progress = next(file.blocks(_HEAD_BYTES))
    start = 3 if data.startswith(b"\xef\xbb\xbf") else 0
    lines = data[start:].splitlines(keepends=True)
    if len(lines) > 1 and (progress < 1 or len(data) >= _HEAD_BYTES):
        lines.pop()
    size = 0
    for count, line in enumerate(lines):
        size += len(line)
        if count >= HEADER_SEARCH_ROWS or (count > 10 and size > 1 << 18):
            del lines[count:]
            break
    text = file.decode(b"".join(lines), start)
    if not text.strip(SPACES):
        raise InputError(f"{file.label} is empty. It needs a header and a row for each case.")
    return lines_of(text), start


def _find_layout(lines: list[str], wanted: Sequence[str], label: str) -> tuple[str, int]:
    """The separator and the header's line: those under which a row names the wanted columns."""
    declared = re.match(r'"?sep=(.)"?[,;\s]*$', lines[0], re.IGNORECASE)
    first = 1 if declared else 0
    separators = [s for s in _SEPARATORS if any(s in line for line in lines)]
    if declared and declared[1].isascii() and declared[1] not in '"\r\0':
        separators = [declared[1]]
    found = []
    for separator in [*separators, _NO_SEPARATOR, *([] if separators else [" "])]:
        reader = csv.reader(lines[first:], delimiter=separator, skipinitialspace=True)
        rows, starts = [], [first]
        for row in reader:
            check_width(len(row), label)
            rows.append(row)
            starts.append(first + reader.line_num)
        top, named, filled = find_header(rows, wanted)
        if len(rows) > top and len(rows[top]) == 1 and separator != _NO_SEPARATOR:
            filled = 0  # one column, in which this character is part of a cell
        found.append(((named, filled), separator, starts[top]))
    return max(found, key=lambda layout: layout[0])[1:]


@dataclass(frozen=True)
class _Layout:
    file: TextFile
    separator: str
    header: list[str]
    start: int  # the offset of the first row
    padded: bool  # spaces come before opening quotes, which Arrow does not allow
    keep_blank: bool

    def shares(self) -> list[Pieces]:
        """Only a look at every quotation mark can tell where records begin."""
        if not self.file.can_seek():
            return [self.pieces]
        starts = [self.start]
        for _, offset, _ in self.file.chunks(CHUNK_BYTES, self.start, self.separator):
            if offset - starts[-1] >= SHARE_BYTES:
                starts.append(offset)
        spans = pairwise([*starts, sys.maxsize])
        return [partial(replace(self, start=start).pieces, stop) for start, stop in spans]

    def pieces(self, stop: int = sys.maxsize) -> Iterator[Piece]:
        # Wide rows get larger chunks, to repay the work done per column.
        size = CHUNK_BYTES * min(4, 1 + len(self.header) // 500)
        for data, offset, progress in self.file.chunks(size, self.start, self.separator, stop):
            locate = partial(self._locate, offset, len(data))
            yield Piece(partial(self._load, data, offset), locate, progress)

    def _load(self, data: bytes, offset: int, plain: Plain) -> Rows:
        if not self.padded and b"\0" not in data:
            # For each column of text Arrow reserves the chunk's size in address space,
            # which a limit on memory may refuse.
            with suppress(pa.ArrowInvalid, pa.ArrowMemoryError):
                return self._load_regular(data, offset, plain)
            if plain.positions:
                return self._load(data, offset, Plain())
        records = [cells for _, cells in self._records(data, offset)]
        columns = zip(*records, strict=True) if records else [()] * len(self.header)
        return pa.RecordBatch.from_arrays(list(map(arrow.from_texts, columns)), self.header)

    def _load_regular(self, data: bytes, offset: int, plain: Plain) -> Rows:
        names = list(map(str, range(len(self.header))))
        number, text = pa.float64(), pa.string()
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=True,
                ignore_empty_lines=not self._keeps_empty_lines,
            ),
            pyarrow.csv.ConvertOptions(
                column_types={
                    name: number if j in plain.positions else text for j, name in enumerate(names)
                },
                # Arrow builds a look-up table of these for each column.
                null_values=list(MISSING_AS_TYPED) if len(names) < 500 else ["", "NA"],
                decimal_point=plain.mark,
            ),
        )
        if not table.num_rows:
            raise pa.ArrowInvalid("blank lines only")
        rows = table.combine_chunks().to_batches()[0].rename_columns(self.header)
        if b'"' in data and (len(rows) != count_byte(data, b"\n") or not data.endswith(b"\n")):
            # Arrow lets an unclosed quote swallow the rows below it.
            for _ in self._records(data, offset):
                pass
        blank = blank_rows(rows)
        if self.keep_blank or not blank.any():
            return rows
        if plain.positions:
            raise pa.ArrowInvalid("only the text can tell a blank row from a row of NA")
        return rows.filter(arrow.from_numpy(~blank))

    @property
    def _keeps_empty_lines(self) -> bool:
        """With one column, an empty line is how an empty cell is written."""
        return self.keep_blank and len(self.header) == 1

    def _records(self, data: bytes, offset: int) -> Iterator[tuple[int, list[str]]]:
        """Each row that counts, after the number of lines above it in the chunk."""
        lines = lines_of(self.file.decode(data, offset))
        if self.separator == " ":
            lines = [line.strip() + "\n" for line in lines]
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=self.padded)
        width, line = len(self.header), 0
        for cells in reader:
            if reader.line_num - line > 1 or reader.line_num == len(lines):
                self._check_quotes(lines[line : reader.line_num], offset, line)
            if (width == 1 and cells) or "".join(cells).strip(SPACES):
                if len(cells) != width:
                    raise InputError(
                        f"The header has {width:,} cells, but {self.file.where(offset, line)} has "
                        f"{len(cells):,}. Put quotes round a cell that holds {self.separator!r}, "
                        "add the cells that are lacking, or remove the line if it is a note."
                    )
                yield line, cells
            elif self._keeps_empty_lines or (self.keep_blank and len(cells) > 1):
                yield line, [""] * width
            line = reader.line_num

    def _check_quotes(self, record: list[str], offset: int, line: int) -> None:
        gap = re.escape(self.separator)
        cell = f'(?: *"(?:[^"]++|"")*+" *|(?!")[^{gap}\r\n]*+)'
        if not re.fullmatch(f"{cell}(?:{gap}{cell})*+[\r\n]*", "".join(record)):
            raise InputError(
                f"A quotation mark at {self.file.where(offset, line)} is not closed at the end "
                'of its cell. Close or remove it; inside quotes, write " as "".'
            )

    def _locate(self, offset: int, size: int, row: int) -> str:
        data = b""
        for block, _ in self.file.blocks(CHUNK_BYTES, offset):
            if len(data := data + block) >= size:
                break
        line, _ = next(islice(self._records(data[:size], offset), row, None), (0, []))
        return self.file.where(offset, line)
