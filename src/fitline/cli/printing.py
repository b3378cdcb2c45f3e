"""Results for programs, on standard output."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from io import BytesIO, TextIOWrapper
from typing import Any

import msgspec

from fitline.study.wording import visible


def print_json(value: Any) -> None:
    """NaN, which JSON lacks, is written as null."""
    print_utf8(msgspec.json.format(msgspec.json.encode(value), indent=2).decode())


def print_utf8(text: str) -> None:
    with harmless_on_a_terminal():
        sys.stdout.buffer.write(f"{text}\n".encode(errors="replace"))


@contextmanager
def harmless_on_a_terminal() -> Iterator[None]:
    """Bytes reach a file or pipe as they are, but a terminal gets no control characters."""
    if not sys.stdout.isatty():
        yield
        return
    terminal = sys.stdout

    class Filter(BytesIO):
        def write(self, data: Any) -> int:
            lines = bytes(data).decode(errors="replace").split("\n")
            terminal.write("\n".join(map(visible, lines)))
            return len(data)

    with redirect_stdout(TextIOWrapper(Filter())):
        yield
