"""A text file as UTF-8 chunks that end where a record does."""

from __future__ import annotations

import codecs
import csv
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fitline.errors import InputError

MAX_RECORD_BYTES = 1 << 25
_GZIP = b"\x1f\x8b"

csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_RECORD_BYTES))


@dataclass(frozen=True)
class TextFile:
    path: Path
    label: str
    encoding: str | None

    def blocks(self, size: int, skip: int = 0) -> Iterator[tuple[bytes, float]]:
        """The text after `skip` bytes, cut anywhere, with the share of the file read so far."""
        try:
            with self.path.open("rb") as raw:
                total = max(1, self.path.stat().st_size)
                stream = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == _GZIP else raw
                if stream is raw and not self.encoding:
                    skip -= raw.seek(skip)
                decoder = codecs.getincrementaldecoder(self.encoding or "utf-8")("fitline-mark")
                while block := stream.read(size):
                    if self.encoding:
                        block = decoder.decode(block).encode(errors="surrogatepass")
                    yield block[skip:], raw.tell() / total
                    skip = max(0, skip - len(block))
                yield decoder.decode(b"", final=True).encode(errors="surrogatepass"), 1.0
        except UnicodeError:
            raise self.not_text(1) from None
        except (OSError, EOFError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
            raise InputError(f"Cannot read {self.label}: {reason}.") from None

    def can_seek(self) -> bool:
        with self.path.open("rb") as raw:
            return not self.encoding and raw.read(2) != _GZIP

    def chunks(
        self, size: int, skip: int, separator: str, stop: int = sys.maxsize
    ) -> Iterator[tuple[bytes, int, float]]:
        """Whole records, with their offset in the text and the share of the file read.

        Empty lines go with the record after them, so those that end the text are left out.
        """
        rest, offset = b"", skip
        for block, progress in self.blocks(size, skip):
            data = (rest + block)[: stop - offset]
            end = _last_record_end(data, separator)
            if end:
                yield data[:end], offset, progress
            elif len(data) > MAX_RECORD_BYTES:
                raise InputError(
                    f"The row at {self.where(offset)} is over {MAX_RECORD_BYTES >> 20} MB long, "
                    "which is the limit. Look for a quotation mark that is never closed."
                )
            rest, offset = data[end:], offset + end
            if offset + len(rest) == stop:
                break
        if rest.strip(b"\r\n"):
            yield rest, offset, 1.0

    def decode(self, data: bytes, offset: int) -> str:
        try:
            text = data.decode()
        except UnicodeDecodeError as error:
            raise self.not_text(self.line_at(offset + error.start)) from None
        if "\0" in text:
            raise self.not_text(self.line_at(offset + data.index(b"\0")))
        return text

    def line_at(self, offset: int) -> int:
        """Counting lines is left until a message needs one."""
        line, last = 1, b""
        for block, _ in self.blocks(1 << 22):
            block = block[:offset]
            line += block.count(b"\n") + block.count(b"\r") - (last + block).count(b"\r\n")
            last, offset = block[-1:], offset - len(block)
            if not offset:
                break
        return line

    def where(self, offset: int, lines_on: int = 0) -> str:
        return f"line {self.line_at(offset) + lines_on:,} of {self.label}"

    def not_text(self, line: int) -> InputError:
        return InputError(
            f"Line {line:,} of {self.label} is not {self.encoding or 'UTF-8'} text. Name the "
            "file's encoding: --encoding gb18030 (Chinese Windows), --encoding cp1252 (Western "
            "Windows) or --encoding utf-16 (Excel's Unicode text). Or save it as CSV UTF-8."
        )


# A lone surrogate is not UTF-8, so an undecodable byte is reported later, with its line.
codecs.register_error("fitline-mark", lambda error: ("\udfff", error.end))


def count_byte(data: bytes, byte: bytes, end: int | None = None) -> int:
    """Faster than `bytes.count`, and other threads can run meanwhile."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8)[:end] == ord(byte)))


def _last_record_end(data: bytes, separator: str) -> int:
    filled = len(data.rstrip(b"\r\n"))
    if not filled:
        return 0
    end = data.rfind(b"\n", 0, filled + 1 + data.startswith(b"\r", filled)) + 1
    end = end or data.rfind(b"\r", 0, min(filled + 1, len(data) - 1)) + 1
    if b'"' not in data or count_byte(data, b'"', end) % 2 == 0:
        return end
    # Either a quoted cell runs over the line's end, or a quote is an ordinary character (5" nail).
    cell = f'(?: *"(?:[^"]++|"")*+"|(?! *"))[^{re.escape(separator)}\r\n]*+'
    records = f"(?:{cell}(?:{re.escape(separator)}{cell})*+[\r\n])*+"
    found = re.compile(records.encode()).match(data, 0, end)
    return found.end() if found else 0


def lines_of(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()
